package apps

import (
	"io/fs"

	"nbferry/notebook/internal/job"
)

// CodeServer is VS Code in a browser.
type CodeServer struct{ behindFront }

// Interfaces implements App.
func (CodeServer) Interfaces() []string { return []string{"code-server"} }

// Traits implements App.
func (CodeServer) Traits() Traits { return Traits{Name: "code-server", Page: true} }

// Needs implements App.
func (CodeServer) Needs(string) Needs {
	needs := forEditors()
	needs.Program, needs.Checked, needs.Command = "code-server", "code-server", "code-server"
	return needs
}

// Files implements App.
func (CodeServer) Files() fs.FS { return job.Served("front", "code-server") }
