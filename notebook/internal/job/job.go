// Package job holds the programs that run on the cluster. They need only bash
// 4.2, coreutils and the standard library of Python 3.6, and know nothing of the
// user's computer, which may be off.
//
// The folders are for the reader. A job gets their files side by side, so no two may have the same name.
package job

import (
	"embed"
	"io/fs"
)

//go:embed */*.sh */*.py */*.js
var files embed.FS

var (
	// Core claims the job's folder, sets the shell up and cleans up. The job begins in its wrapper.sh.
	Core = folder("core")
	// Python finds or builds the Python environment, and registers its kernel.
	Python = folder("python")
	// Sampler measures what the job uses.
	Sampler = folder("sampler")
	// Batch runs a batch job's work.
	Batch = folder("batch")
	// Jupyter runs and supervises Jupyter.
	Jupyter = folder("jupyter")
)

func folder(name string) fs.FS {
	sub, err := fs.Sub(files, name)
	if err != nil {
		panic(err)
	}
	return sub
}
