package gui

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/editor"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

func (s *student) edit(p settings.Profile) {
	editor.Show(s.u.Frame, p, "")
	s.settle()
}

func (s *student) editNew() {
	editor.ShowNew(s.u.Frame)
	s.settle()
}

func (s *student) addOptions(labels ...string) {
	s.t.Helper()
	for _, label := range labels {
		s.click("Add an option", label)
	}
}

func (s *student) typeKeys(text string) {
	for _, typed := range text {
		s.u.Win.Canvas().Focused().TypedRune(typed)
	}
	s.settle()
}

func (s *student) fieldsShown() (n int) {
	for _, thing := range s.view() {
		if thing.Kind == sight.Entry {
			n++
		}
	}
	return n
}

func (s *student) isEditing(want bool) {
	s.t.Helper()
	require.Equal(s.t, want, s.view().Has("[Add an option]"), s.view().String())
}

// small is what the profile Thesis has, with more.
func small(more settings.Change) settings.Change {
	for name, text := range (settings.Change{"cpus-per-task": "1", "mem": "2G", "time": "1h"}) {
		if more[name] == "" {
			more[name] = text
		}
	}
	return more
}

func TestTheEditorFitsOneScreen(t *testing.T) {
	for _, language := range []i18n.Language{i18n.English, i18n.French} {
		restore := i18n.SpeakInTest(language)
		for _, sc := range editorsOnOneScreen() {
			t.Run(string(language)+"/"+sc.name, func(t *testing.T) {
				firstRun(t, sc.prepare, func(s *student) {
					sc.play(&tourist{world: s.world, t: s.t, u: s.u, do: func(f func()) {
						s.settle()
						f()
					}})
					s.layOut()
					page := s.u.Win.Canvas().Content().(*fyne.Container).Objects[0].(*fyne.Container)
					body := page.Objects[1].(*container.Scroll)
					require.LessOrEqual(s.t, body.Content.MinSize().Height, body.Size().Height)
				})
			})
		}
		restore()
	}
}

func TestANewProfileNeedsNoTyping(t *testing.T) {
	firstRun(t, signedIn, func(s *student) {
		s.editNew()
		s.sees("<My notebook>", "<2>", "<4 GB>", "<2 h>")
		s.seesNo("Cluster")
		require.Equal(s.t, 1+7, s.fieldsShown())

		s.click("One GPU", "Deep learning")
		s.sees("<Deep learning (One GPU)>", "<h100:1>", "<gpu>", "<12>", "<120 GB>", "<30 min>", "<python>", "<torch torchvision numpy matplotlib>")
		s.click("Small")
		s.sees("<Deep learning>")
		require.Equal(s.t, 1+7, s.fieldsShown())

		name, _ := s.view().Field("Profile name")
		s.u.Win.Focus(name.Object.(*ui.Entry))
		s.typeKeys("Vision")
		s.fill("Time", "5h")
		s.click("Large memory", "Data science", "Deep learning", "Save")
		s.hasSaved("Vision", settings.Change{
			"cpus-per-task": "4", "mem": "64G", "time": "5h", "idle-stop": "1h",
			"module": "python", "package": "numpy\nmatplotlib\npandas\nscipy\nseaborn\nscikit-learn",
		})
	})
}

func TestANewProfilesSizeFollowsTheClusterUntilItIsChanged(t *testing.T) {
	trillium := settings.Cluster{Name: "trillium", Host: "trillium.invalid", Site: "trillium", User: "ada"}
	firstRun(t, having([]settings.Cluster{rorqual, trillium}, thesis), func(s *student) {
		s.editNew()
		s.pickUnder("Cluster", "trillium")
		s.settle()
		s.sees("<python>", "(Large memory)", "(One GPU)", "On trillium, memory is not something that you ask for. trillium has no GPU")
		s.seesNo("Memory\n")
		s.pickUnder("Cluster", "rorqual")
		s.wait(previewPause)
		s.seesNo("<python>")

		s.click("One GPU", "Sign in and check")
		s.sees("GPUs\n<1>")
		s.offerings = campus()
		s.end(s.called("survey rorqual"), nil)
		s.sees("<h100:1>", "<12>")

		s.fill("Cores", "3")
		s.wait(previewPause)
		s.click("Sign in and check")
		s.end(s.called("survey rorqual"), nil)
		s.sees("Cores\n<3>")
	})
}

func TestEveryFieldIsOfferedWhereItMeansSomething(t *testing.T) {
	offered := func(scheduler settings.Scheduler) (names []string) {
		laterRun(t, func(s *student) {
			s.offerings.Scheduler = scheduler
			s.edit(thesis)
			form := s.view()
			s.click("Add an option")
			s.seesNo("gui.")
			list := s.view()
			for _, field := range settings.Fields {
				label := msg.Text("field." + i18n.ID(field.Name) + ".label")
				option, listed := list.Button(label)
				if listed {
					require.Equal(s.t, sight.Text, list[slices.Index(list, option)+1].Kind, "%s does not say what it is for", label)
				}
				if listed || form.Has("\n"+label+"\n") {
					names = append(names, field.Name)
				}
			}
		})
		return names
	}
	require.Len(t, offered(""), len(settings.Fields))
	slurm, server := offered("slurm"), offered("none")
	require.Len(t, slurm, len(settings.Fields)-2)
	for _, name := range []string{"cards", "dockerfile"} {
		require.NotContains(t, slurm, name)
		require.Contains(t, server, name)
	}
	require.NotContains(t, server, "partition")
}

func TestOptionsAreFoundByWhatTheyAreForAndStayWhileSet(t *testing.T) {
	laterRun(t, func(s *student) {
		s.edit(thesis)
		for search, typed := range map[string]string{"workshop": "stats101", "--qos": "long", "whole n": ""} {
			s.click("Add an option")
			s.typeKeys(search)
			s.press(fyne.KeyReturn)
			s.typeKeys(typed)
		}
		s.fill("Quality", "")
		s.sees("Quality")
		s.click("Save")
		s.hasSaved("Thesis", small(settings.Change{"reservation": "stats101", "exclusive": "true"}))

		s.offerings.Scheduler = "none"
		s.edit(s.saved().Profiles[0])
		s.sees("<stats101>", "Whole node")
		s.seesNo("Quality")
	})
}

func TestTheEditorOpensAtAField(t *testing.T) {
	laterRun(t, func(s *student) {
		p := thesis
		p.Request.Packages = strings.Fields("numpy pandas scipy matplotlib seaborn scikit-learn tabulte")
		for name, want := range map[string]string{"package": "tabultex>", "account": "Account\n<x>"} {
			editor.Show(s.u.Frame, p, name)
			s.typeKeys("x")
			s.sees(want)
			s.click("Cancel", "Discard")
		}
	})
}

func TestFindingsComeTogetherEachWithItsFix(t *testing.T) {
	firstRun(t, signedIn, func(s *student) {
		s.edit(withMistakes(thesis))
		s.seesNo("Checked")
		s.wait(previewPause)
		s.sees("not one of the cluster's modules.\n[Move pandas to Packages]\nPackages", "There is no package tabulte.\n[Use tabulate]\nFiles", "does not exist on the cluster.\n[Create")
		s.seesNo("Checked")
		s.seesNo("Sign in")

		// The other offer's list has no pandas, so it must wait for the next answer.
		s.tabTo("Move pandas to Packages")
		s.press(fyne.KeyReturn)
		s.sees("<python/3.12>", "<tabulte pandas>", "does not exist")
		s.seesNo("Use tabulate")
		s.seesNo("Fix all")
		modules, _ := s.view().Field("Modules")
		require.True(s.t, modules.Focused)

		s.wait(previewPause)
		s.sees("Checked on the cluster: 1 module.", "[Skip these checks]")
		s.click("Fix all")
		s.wait(previewPause)
		s.sees("Checked on the cluster: 2 packages.", "Create the folder if it is not there")
		s.fill("Packages", "pandas tabulate x")
		s.sees("Read as 3 packages")
		s.click("Save")
		s.hasSaved("Thesis", small(settings.Change{"module": "python/3.12", "package": "pandas\ntabulate\nx", "dir": "~/thesis", "create-dir": "true"}))
	})
}

func TestAnOfferNeverUndoesWhatWasTypedSince(t *testing.T) {
	firstRun(t, signedIn, func(s *student) {
		s.edit(withMistakes(thesis))
		s.wait(previewPause)
		s.fill("Packages", "tabulte, ")
		s.sees("[Move pandas to Packages]", "[Use tabulate]")
		s.fill("Packages", "numpy")
		s.sees("(Move pandas to Packages)")
		s.wait(previewPause)
		s.click("Move pandas to Packages")
		s.sees("<numpy pandas>")
	})
}

func TestFindingsMoveNeitherSaveNorTheFieldBeingTypedIn(t *testing.T) {
	firstRun(t, signedIn, func(s *student) {
		places := func() [2]fyne.Position {
			s.layOut()
			save, _ := s.view().Button("Save")
			folder, _ := s.view().Field("Folder")
			require.True(s.t, folder.Focused)
			return [2]fyne.Position{save.Middle, folder.Middle}
		}
		near := func(want, got [2]fyne.Position) {
			require.Equal(s.t, want[0], got[0])
			require.InDelta(s.t, want[1].Y, got[1].Y, 0.5)
		}
		editor.Show(s.u.Frame, withMistakes(thesis), "dir")
		before := places()
		s.wait(previewPause)
		s.sees("Move pandas")
		near(before, places())

		// They go from above it too, even where there is nothing to scroll back.
		s.press(fyne.KeyPageUp)
		before = places()
		s.previews(func(session.StartRequest) session.Preview { return session.Preview{Scheduler: "slurm"} })
		s.typeKeys("2")
		s.wait(previewPause)
		s.seesNo("Move pandas")
		near(before, places())
	})
}

func TestTheClusterIsAskedOnlyAboutWhatChanged(t *testing.T) {
	laterRun(t, func(s *student) {
		s.wait(previewPause)
		var asked int
		s.previews(func(session.StartRequest) session.Preview {
			asked++
			return session.Preview{Scheduler: "slurm", Checking: asked == 1, Checked: slices.Repeat([]string{"package"}, asked-1)}
		})
		p := thesis
		p.Request.Packages = []string{"numpy"}
		s.edit(p)
		s.wait(previewPause)
		s.sees("Checking software and folders…", "Read as 1 package")
		s.wait(previewPause)
		s.fill("Profile name", "Other")
		s.wait(10 * previewPause)
		s.sees("Checked on the cluster: 1 package.")
		s.seesNo("Checking")
		require.Equal(s.t, 2, asked)
	})
}

func TestARequirementsFileOnTheLaptopIsCheckedByItsText(t *testing.T) {
	laterRun(t, func(s *student) {
		file := filepath.Join(s.home, "needs.txt")
		write(s.t, file, "tabulte\n")
		s.previews(func(r session.StartRequest) session.Preview {
			if r.Request.Requirements != "" {
				s.t.Errorf("the cluster was asked about %s", r.Request.Requirements)
			}
			if r.Request.RequirementsText == "" {
				return session.Preview{}
			}
			p := &session.Problem{Field: "requirements-text", Message: "No " + r.Request.RequirementsText + "."}
			return session.Preview{Problem: p.Offer("use", "tabulate", settings.Change{"requirements-text": "tabulate"})}
		})
		s.edit(thesis)
		s.addOptions("Requirements file")
		s.choose("Requirements file")
		s.click("needs.txt")
		s.wait(previewPause)
		s.sees("needs.txt>\n[Browse]\nNo tabulte.\nFiles")

		write(s.t, file, "import numpy\n")
		s.fill("Cores", "2")
		s.wait(previewPause)
		s.sees("could not be read", "is not a requirement")
	})
}

func TestEveryPathOnTheClusterCanBeBrowsedFor(t *testing.T) {
	laterRun(t, func(s *student) {
		s.putOnCluster("work/image.sif")
		for _, c := range []struct{ label, click, want string }{
			{"Folder", "Choose this folder", "~/work"}, {"Your own virtualenv", "Choose this folder", "~/work"},
			{"Your own conda environment", "Choose this folder", "~/work"}, {"Shared environment", "Choose this folder", "~/work"},
			{"Container image", "image.sif", "~/work/image.sif"}, {"Dockerfile", "image.sif", "~/work/image.sif"},
		} {
			if s.edit(thesis); c.label != "Folder" {
				s.addOptions(c.label)
			}
			s.choose(c.label)
			s.click("work", c.click)
			s.sees(c.label + "\n<" + c.want + ">\n[Browse]")
			s.click("Back", "Discard")
		}
	})
}

func TestTheEditorNeverDiscardsChangesUnasked(t *testing.T) {
	for name, leave := range map[string]func(*student){
		"Back": func(s *student) { s.click("Back") }, "Cancel": func(s *student) { s.click("Cancel") }, "Escape": func(s *student) { s.press(fyne.KeyEscape) },
		"Quit": func(s *student) {
			s.u.actions.Quit()
			s.settle()
		},
		"the tray": func(s *student) { s.clickTray("Quit") },
		"closing with no tray": func(s *student) {
			s.noTray = true
			s.closeWindow()
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, answer := range []string{"Save", "Discard"} {
				laterRun(t, func(s *student) {
					s.edit(thesis)
					s.fill("Cores", "4")
					leave(s)
					s.click("Keep editing")
					s.sees("<4>")
					s.called()
					leave(s)
					s.click(answer)
					s.isEditing(false)
					s.hasSaved("Thesis", small(settings.Change{"cpus-per-task": msg.IfElse(answer == "Save", "4", "1")}))
					if slices.Contains([]string{"Back", "Cancel", "Escape"}, name) {
						s.called()
					} else {
						s.called("quit")
					}
				})
			}
		})
	}
}

func TestQuitWaitsForAFormThatCannotBeSaved(t *testing.T) {
	laterRun(t, func(s *student) {
		s.edit(thesis)
		s.fill("Memory", "16")
		s.choose("Folder")
		s.u.actions.Quit()
		s.u.actions.Quit()
		s.click("Save")
		s.sees("16 needs a unit")
		s.called()
	})
}

func TestAFormThatIsAsItOpenedIsLeftUnasked(t *testing.T) {
	firstRun(t, signedIn, func(s *student) {
		s.editNew()
		s.wait(previewPause)
		s.press(fyne.KeyEscape)
		s.isEditing(false)

		s.edit(thesis)
		s.addOptions("Account")
		s.fill("Cores", "4")
		s.fill("Cores", "1")
		s.click("Cancel")
		s.isEditing(false)
	})
}

func TestSavingKeepsWhatWasChangedElsewhere(t *testing.T) {
	for answer, memory := range map[string]string{"Keep mine": "8G", "Keep the other": "32G"} {
		laterRun(t, func(s *student) {
			s.edit(thesis)
			s.fill("Profile name", "Survey")
			s.fill("Cores", "4")
			s.fill("Memory", "8 GB")
			s.changeElsewhere(settings.Change{"mem": "16G", "package": "numpy"})
			s.click("Save")
			s.sees("Memory\nYours: 8 GB\nThe other: 16 GB")
			s.seesNo("Packages")
			s.click("Cancel", "Save")

			// An answer holds only for what was shown.
			s.changeElsewhere(settings.Change{"mem": "32G"})
			if s.click(answer); answer == "Keep mine" {
				s.sees("The other: 32 GB")
				s.click(answer)
			}
			s.hasSaved("Survey", small(settings.Change{"cpus-per-task": "4", "mem": memory, "package": "numpy"}))
			require.Len(s.t, s.saved().Profiles, 1)
		})
	}
}

func TestAKitDoesNotReplaceTextThatCannotBeRead(t *testing.T) {
	laterRun(t, func(s *student) {
		s.edit(thesis)
		s.fill("Packages", "--pre mine")
		s.click("Data science")
		s.sees("<--pre mine>", "begins with a dash")
		kit, _ := s.view().Button("Data science")
		require.False(s.t, kit.Object.(*ui.Check).Checked)
	})
}
