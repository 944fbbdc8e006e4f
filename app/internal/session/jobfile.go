package session

import "nbferry/notebook"

// A JobFile is one of the files that a batch job writes.
type JobFile string

// The files of a batch job.
const (
	ResultFile JobFile = "result" // a notebook's executed copy
	OutputFile JobFile = "output"
	ErrorFile  JobFile = "errors"
)

// Path is where that file is on the cluster. It is empty while the job has named none, and for a session that is no batch job.
func (s *Session) Path(file JobFile) string {
	if s.Work == nil {
		return ""
	}
	path := map[JobFile]string{ResultFile: s.Work.Result, OutputFile: s.Work.Output, ErrorFile: s.Work.Errors}[file]
	if path == "/dev/null" {
		return ""
	}
	return path
}

// A FilePiece is a part of a JobFile.
type FilePiece struct {
	notebook.Piece
	// Session is how the job stood before the part was read. Where that names no such file, there is no Piece.
	Session Session `json:"session"`
}

// Why a batch job's files cannot be shown or saved.
const (
	ResultNotYet       Code = "result-not-yet"
	ResultNone         Code = "result-none"
	ResultTooLarge     Code = "result-too-large"
	ResultDamaged      Code = "result-damaged"
	JobFileMissing     Code = "job-file-missing"
	JobFileUnreadable  Code = "job-file-unreadable"
	JobFileChanging    Code = "job-file-changing"
	JobFileCutOff      Code = "job-file-cut-off"
	NothingToDownload  Code = "nothing-to-download"
	DownloadUnwritable Code = "download-unwritable"
)
