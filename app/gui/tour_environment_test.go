package gui

import (
	"os"
	"path/filepath"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// withProjectFile is the profile thesis with a project that has one file.
func (v *tourist) withProjectFile(name, text string) settings.Profile {
	p := thesis
	p.Request.Project = filepath.Join(v.t.TempDir(), "survey")
	if err := os.Mkdir(p.Request.Project, 0o700); err != nil {
		v.t.Fatal(err)
	}
	write(v.t, filepath.Join(p.Request.Project, name), text)
	return p
}

func environmentScenes() []scene {
	return []scene{
		{"environment-chosen", signedIn, func(v *tourist) {
			v.edit(v.withProjectFile("pyproject.toml", "project.dependencies = ['pandas']"))
			v.sees(i18n.With("environment-file.chosen", i18n.Args{"Subject": "pyproject.toml"}))
		}},
		{"environment-unreadable", signedIn, func(v *tourist) {
			v.edit(v.withProjectFile("environment.yml", "dependencies:\n  - numpy, pandas"))
			v.sees(i18n.Text("offer.no-environment"))
		}},
		{"environment-conda-forbidden", func(w *world) {
			signedIn(w)
			w.preview = func(r session.StartRequest) session.Preview {
				return session.Preview{Scheduler: "slurm", Problem: session.CondaObjection(settings.Cluster{Site: "rorqual"}, r.Request)}
			}
		}, func(v *tourist) {
			v.edit(v.withProjectFile("environment.yml", "dependencies: [numpy]"))
			v.sees(i18n.Text("offer.pip"))
		}},
		{"environment-with-pip", signedIn, func(v *tourist) {
			p := v.withProjectFile("environment.yml", "dependencies: [numpy]")
			p.Request.NoConda = true
			v.edit(p)
			v.sees(i18n.Text("gui.field.no-conda.tick"))
		}},
	}
}
