package session

import (
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// A RenewRequest says what the next job of a session asks for.
type RenewRequest struct {
	// Request is nil for that of the current job, or of the renewal that there is. It is usually RenewalRequest with
	// the user's time and memory, and a requirements file on this computer must have been read into it, as for a start.
	Request *notebook.Request `json:"request,omitempty"`
	// Switch is the user's yes to leaving the current job, and its variables, once the new one is ready.
	Switch bool `json:"switch,omitempty"`
}

// ProfileIn returns what the session's profile asks for today. It is nil if there is none, or it is for another cluster.
func (s Session) ProfileIn(config *settings.Settings) *notebook.Request {
	profile, found := config.Profile(s.Profile)
	if !found {
		return nil
	}
	if profile.Cluster != "" {
		if cluster, _ := config.Cluster(profile.Cluster); cluster.Name != s.Cluster {
			return nil
		}
	}
	return &profile.Request
}

// RenewalRequest is what a renewal of s starts from: today's profile, or with none the current job's request.
// What a flag of the start replaced stays as the job has it, unless the profile has been changed there since.
func RenewalRequest(s Session, profile *notebook.Request) notebook.Request {
	if profile == nil {
		return s.Request
	}
	edited := func(name string) bool {
		field, found := settings.FieldNamed(name)
		if !found {
			return false
		}
		before, overridden := s.Overridden[name]
		if !overridden {
			before = field.Get(s.Request)
		}
		return field.Get(*profile) != before
	}
	flags := settings.Change{}
	for _, field := range settings.Fields {
		if _, overridden := s.Overridden[field.Name]; overridden && !edited(field.Name) && !edited(field.Excludes) {
			flags[field.Name] = field.Get(s.Request)
		}
	}
	if _, kept := flags["requirements"]; kept {
		// A file on this computer has been read into the text.
		flags["requirements-text"] = s.Request.RequirementsText
	}
	request, err := flags.Apply(*profile)
	if err != nil {
		// The flags do not go with the profile as it is now, which is the later word.
		request = *profile
	}
	return InPlaceOf(s.Request, request)
}

// RenewalFields are those that the user is asked about: the time, and the memory as r gives it, where the site takes any.
func RenewalFields(r notebook.Request, cluster settings.Cluster) (fields []settings.Field) {
	memory := "mem"
	if r.MemoryPerCPU != 0 {
		memory = "mem-per-cpu"
	}
	for _, field := range settings.Fields {
		if field.Name == "time" || field.Name == memory && !cluster.Preset().NoMemory {
			fields = append(fields, field)
		}
	}
	return fields
}

// InPlaceOf returns next with what an open tab relies on: the folder and its project, as it saves by a relative path, and
// the interface that it shows. The kernel also keeps the packages that %pip has added, and no file of a course changes under it.
func InPlaceOf(current, next notebook.Request) notebook.Request {
	next.Dir, next.CreateDir, next.Interface, next.Additions = current.Dir, current.CreateDir, current.Interface, current.Additions
	next.Project, next.Handout, next.Open = current.Project, current.Handout, current.Open
	return next
}
