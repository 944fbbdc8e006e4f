package gui

import (
	"slices"

	"nbferry/app/gui/internal/editor"
	"nbferry/app/gui/internal/editor/starter"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

// signedIn gives the usual cluster a survey and a connection, over which checking finds three common mistakes.
func signedIn(w *world) {
	usual(w)
	w.offerings, w.preview = campus(), checking
	w.offerings.Partitions = append(w.offerings.Partitions, scheduler.Partition{Name: "main", Default: true, Usable: true})
}

// checking stands in for the broker's checks. Its offers hold whole lists, as the real ones do.
func checking(asked session.StartRequest) session.Preview {
	r, answer := asked.Request, session.Preview{Scheduler: "slurm", Status: i18n.Text("estimate.at-once")}
	var found []session.Problem
	fixed := r
	check := func(field, subject string, faulty bool, words, offer i18n.ID, fix func(*notebook.Request)) {
		if !faulty {
			answer.Checked = append(answer.Checked, field)
			return
		}
		mended := r
		fix(&mended)
		fix(&fixed)
		p := &session.Problem{Field: field, Message: i18n.With(words, i18n.Args{"Subject": subject})}
		found = append(found, *p.Offer(offer, map[i18n.ID]string{"use": "tabulate", "to-packages": subject}[offer], settings.Between(r, mended)))
	}
	without := func(list []string, item string) []string {
		return slices.DeleteFunc(slices.Clone(list), func(other string) bool { return other == item })
	}
	check("module", "pandas", slices.Contains(r.Modules, "pandas"), "finding.module-is-package.message", "to-packages", func(r *notebook.Request) {
		r.Modules, r.Packages = without(r.Modules, "pandas"), append(slices.Clip(r.Packages), "pandas")
	})
	check("package", "tabulte", slices.Contains(r.Packages, "tabulte"), "finding.package-misspelled.message", "use", func(r *notebook.Request) {
		r.Packages = append(without(r.Packages, "tabulte"), "tabulate")
	})
	check("dir", r.Dir, r.Dir == "~/thesis" && !r.CreateDir, "finding.folder-missing.message", "create-dir", func(r *notebook.Request) { r.CreateDir = true })
	if found != nil {
		found[len(found)-1] = *found[len(found)-1].Offer("skip-checks", "", settings.Change{"skip-checks": "true"})
		answer.Problem = new(found[0])
		if answer.Problem.Others = found[1:]; len(found) > 1 {
			answer.Problem.FixAll = &session.Offer{Label: i18n.Text("offer.fix-all"), Change: settings.Between(r, fixed)}
		}
	}
	return answer
}

func withMistakes(p settings.Profile) settings.Profile {
	p.Request.Modules, p.Request.Packages, p.Request.Dir = []string{"python/3.12", "pandas"}, []string{"tabulte"}, "~/thesis"
	return p
}

func (v *tourist) edit(p settings.Profile) { v.do(func() { editor.Show(v.u.Frame, p, "") }) }

func (v *tourist) addOption(label i18n.ID) { v.click("editor.add", label) }

// editorsOnOneScreen are the states of the editor in which nothing is out of sight.
func editorsOnOneScreen() []scene {
	estimated := func(v *tourist) { v.sees(i18n.Text("estimate.at-once")) }
	return []scene{
		{"editor-new", usual, func(v *tourist) {
			v.do(func() { editor.ShowNew(v.u.Frame) })
			v.sees(msg.Text("choices.sign-in"))
		}},
		{"editor-new-gpu", func(w *world) {
			signedIn(w)
			having([]settings.Cluster{dgx})(w)
		}, func(v *tourist) {
			v.do(func() { editor.ShowNew(v.u.Frame) })
			estimated(v)
			v.clickOn(starter.Sizes()[2].Title())
			v.clickOn(starter.Kits()[1].Title())
			estimated(v)
		}},
		{"editor-new-server", func(w *world) {
			usual(w)
			w.offerings = session.Offerings{Scheduler: "none", SurveyedAt: campus().SurveyedAt}
		}, func(v *tourist) {
			v.do(func() { editor.ShowNew(v.u.Frame) })
			v.sees(msg.WithValue("editor.lack.gpu", rorqual.Name))
			v.sees(msg.Text("choices.sign-in"))
		}},
		{"editor-signed-in", signedIn, func(v *tourist) {
			v.edit(thesis)
			v.clickOn(starter.Kits()[0].Title())
			estimated(v)
		}},
		{"editor-findings", signedIn, func(v *tourist) {
			v.edit(withMistakes(thesis))
			v.sees(i18n.Text("offer.fix-all"))
		}},
		{"editor-too-long", func(w *world) {
			signedIn(w)
			w.preview = func(r session.StartRequest) session.Preview {
				capped := r.Request.Resources
				capped.Time /= 2
				over := &scheduler.Violation{Limit: scheduler.LimitTime, Capped: capped, Partition: scheduler.Partition{Name: "short"}}
				return session.Preview{Scheduler: "slurm", Problem: session.OverLimit(r.Request, over, "").OfferResources(r.Request, capped), Caution: session.LoginNode.Problem()}
			}
		}, func(v *tourist) {
			v.edit(thesis)
			v.sees(session.LoginNode.Problem().Message)
		}},
		{"editor-mistakes", signedIn, func(v *tourist) {
			v.edit(thesis)
			v.fill("field.mem.label", "16")
			v.fill("field.time.label", "soon")
			v.click("save")
		}},
	}
}

func editorScenes() []scene {
	picking := func(name string, label i18n.ID, option bool) scene {
		return scene{"editor-" + name, signedIn, func(v *tourist) {
			if v.edit(thesis); option {
				v.addOption(label)
			}
			v.choose(label)
		}}
	}
	changed := func(v *tourist) {
		v.edit(thesis)
		v.fill("field.mem.label", "8G")
	}
	return append(editorsOnOneScreen(),
		scene{"editor-options", signedIn, func(v *tourist) {
			v.edit(thesis)
			v.click("editor.add")
		}},
		scene{"editor-every-option", signedIn, func(v *tourist) {
			v.edit(thesis)
			for _, field := range settings.Fields {
				label := i18n.ID("field." + field.Name + ".label")
				v.click("editor.add")
				if _, offered := v.view().Button(msg.Text(label)); !offered {
					label = "cancel"
				}
				v.click(label)
			}
		}},
		picking("gpus", "field.gpus.label", true), picking("modules", "field.module.label", false), picking("partitions", "field.partition.label", true),
		scene{"editor-interface", signedIn, func(v *tourist) {
			inBrowser := thesis
			inBrowser.Request.Interface = "code-server"
			v.edit(inBrowser)
			v.sees(msg.Text("field.interface.code-server"))
		}},
		scene{"editor-unsaved", usual, func(v *tourist) {
			changed(v)
			v.click("cancel")
		}},
		scene{"editor-clash", usual, func(v *tourist) {
			changed(v)
			v.changeElsewhere(settings.Change{"mem": "16G"})
			v.click("save")
			v.sees(msg.Text("editor.clash.title"))
		}},
		scene{"editor-delete", usual, func(v *tourist) {
			v.edit(thesis)
			v.click("editor.delete")
		}},
	)
}

// changeElsewhere changes the profile Thesis as the command line would.
func (w *world) changeElsewhere(change settings.Change) {
	if err := w.file.Update(func(s *settings.Settings) (err error) {
		s.Profiles[0].Request, err = change.Apply(s.Profiles[0].Request)
		return err
	}); err != nil {
		panic(err)
	}
}
