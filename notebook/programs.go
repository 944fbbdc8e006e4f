package notebook

import (
	"errors"
	"strings"

	"nbferry/notebook/internal/job"
	"nbferry/notebook/internal/remote"
)

// programs put a job's programs into its draft. They are 200 KB, which a home's uplink takes longer to send
// than all else before the queue, so the cluster keeps a copy of the last that it got.
type programs struct {
	// send has them sent, in the place of using that copy.
	send bool
	// name is the copy's.
	name string
}

func (p *programs) unpack(script *remote.Script, m Manifest) {
	main := job.Batch
	if p.name = "batch"; m.Work == nil {
		main, p.name = m.Request.App().Files(), m.Request.App().Interfaces()[0]
	}
	if script.Use(remote.Programs); p.send {
		script.Call("unpack_sent", job.Archive(main))
	} else {
		script.Call("unpack_copy", p.name, job.Checksum(main))
	}
}

// keep comes last, so that on a disk that is nearly full the job's own files are written first.
func (p *programs) keep(script *remote.Script) {
	if p.send {
		script.Call("keep_copy", p.name)
	}
}

// lacksCopy reports whether a launch has ended, with nothing submitted, because the cluster has no copy of these very programs.
func lacksCopy(err error) bool {
	failure, ok := errors.AsType[*FolderError](err)
	return ok && strings.Contains(failure.Detail, "nbferry: there is no copy of the programs")
}
