// Package job holds the programs that run on the cluster. They need only bash
// 4.2, coreutils and the standard library of Python 3.6, and know nothing of the
// user's computer, which may be off.
package job

import "embed"

// Files are copied into each job's folder. wrapper.sh is where the job begins.
//
//go:embed *.sh *.py *.js
var Files embed.FS
