package machine

import (
	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func sameRequest(a, b notebook.Request) bool { return len(settings.Between(a, b)) == 0 }

// request is that of the job that people see.
func (st *State) request() notebook.Request { return st.RequestOf(st.Current()) }

// RequestOf is what a job asks for. j is nil in an attached session.
func (st *State) RequestOf(j *Job) notebook.Request {
	if j == nil || j.Request == nil {
		return st.Request
	}
	return *j.Request
}

// submitted is a job's request as the scheduler gets it.
func (st *State) submitted(j *Job) notebook.Request {
	r := st.RequestOf(j)
	if j.AsBatch {
		r.Submit = scheduler.SubmitBatch
	}
	if j.Unreserved {
		r.Resources = r.Unreserved()
	}
	return r
}
