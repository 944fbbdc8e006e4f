package session

import (
	"slices"

	"nbferry/notebook"
)

// A JobPort is a port of a job's node that was found, or is forwarded, or both.
type JobPort struct {
	Number int `json:"port"`
	// Name is empty unless it was found.
	Name string `json:"name,omitempty"`
	// The rest is its Forward's, if it has one.
	Address string `json:"address,omitempty"`
	URL     string `json:"url,omitempty"`
	Status  string `json:"status,omitempty"`
}

// Found reports whether a program of the job listens on that port.
func (s Session) Found(number int) bool {
	return slices.ContainsFunc(s.Ports, func(p notebook.Port) bool { return p.Number == number })
}

// AllPorts are the session's Ports, and then the others that it forwards.
func (s Session) AllPorts() (all []JobPort) {
	for _, p := range s.Ports {
		all = append(all, JobPort{Number: p.Number, Name: p.Name})
	}
	for _, f := range s.Forwards {
		i := slices.IndexFunc(all, func(p JobPort) bool { return p.Number == f.Port })
		if i < 0 {
			i, all = len(all), append(all, JobPort{Number: f.Port})
		}
		all[i].Address, all[i].URL, all[i].Status = f.Address, f.URL, f.Status
	}
	return all
}
