package settings

import (
	"time"

	"nbferry/notebook"
	"nbferry/notebook/scheduler"
	"nbferry/notebook/wording"
)

// A Profile is a saved request for one cluster.
type Profile struct {
	Name    string           `json:"name"`
	Cluster string           `json:"cluster"`
	Request notebook.Request `json:"request"`
}

// StarterRequest is small enough to start soon anywhere, and enough to run Jupyter.
func StarterRequest() notebook.Request {
	return notebook.Request{Resources: scheduler.Resources{CPUsPerTask: 1, Memory: 2048, Time: scheduler.Duration(time.Hour)}}
}

// Check reports the first thing in p that cannot be saved. Its cluster need not exist.
func (p Profile) Check() error {
	if err := CheckName(p.Name); err != nil {
		return err
	}
	if p.Cluster != "" {
		if err := CheckName(p.Cluster); err != nil {
			return err
		}
	}
	return p.Request.Check()
}

func (p Profile) name() string { return p.Name }

func (p Profile) wrapError(err error) error { return wording.Errorf("profile %.80q: %w", p.Name, err) }

func (p Profile) nameTakenError() error {
	return wording.Errorf("there is already a profile named %q", p.Name)
}
