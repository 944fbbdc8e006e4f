package machine

import (
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
)

// A Project is the pair of folders that a session was started with on this computer.
type Project struct {
	Folder string `json:"folder"`
	Dir    string `json:"dir"`
	// Sent is set once the job has been told that its files are there.
	Sent bool `json:"sent,omitempty"`
}

// ProjectSent says that the job has been told.
type ProjectSent struct{}

func (ProjectSent) apply(st *State, _ time.Time, _ *timing.Timing) {
	st.Project = &Project{Folder: st.Project.Folder, Dir: st.Project.Dir, Sent: true}
}

// ProjectFailed ends a job whose files will not come.
type ProjectFailed struct{ Why *session.Problem }

func (e ProjectFailed) apply(st *State, _ time.Time, _ *timing.Timing) {
	for i := range st.Jobs {
		st.Jobs[i].cancel(e.Why)
	}
}

// HandedOver holds once a batch job needs nothing more from this computer.
func (o *Snapshot) HandedOver() bool { return o.Submitted() && (o.Project == nil || o.Project.Sent) }
