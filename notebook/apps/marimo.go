package apps

import (
	"io/fs"

	"nbferry/notebook/internal/job"
)

// Marimo is marimo's editor of notebooks.
type Marimo struct{ behindFront }

// Interfaces implements App.
func (Marimo) Interfaces() []string { return []string{"marimo"} }

// Traits implements App.
func (Marimo) Traits() Traits { return Traits{Name: "marimo", Page: true} }

// Needs implements App.
func (Marimo) Needs(string) Needs {
	return Needs{Modules: []string{"marimo._cli.cli"}, Scripts: []string{"marimo"}, Kernel: "marimo", Checked: "marimo", Command: "marimo edit"}
}

// Files implements App.
func (Marimo) Files() fs.FS { return job.Served("front", "marimo") }
