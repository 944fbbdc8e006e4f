package session

import (
	"cmp"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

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
		if _, overridden := s.Overridden[field.Name]; overridden && !edited(field.Name) && !edited(field.Rival) {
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
	return inPlaceOf(s.Request, request)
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

// inPlaceOf returns next with what an open tab relies on: the folder, as it saves by a relative path, and the
// interface that it shows. The kernel also keeps the packages that %pip has added.
func inPlaceOf(current, next notebook.Request) notebook.Request {
	next.Dir, next.CreateDir, next.Interface, next.Additions = current.Dir, current.CreateDir, current.Interface, current.Additions
	return next
}

// renewalWish makes the checks of a start that need no cluster, unless the request is the current job's.
func (k *known) renewalWish(r RenewRequest) (renewWished, *Problem) {
	wish := renewWished{switchWhenReady: r.Switch}
	if r.Request == nil {
		return wish, nil
	}
	current := k.request()
	start := StartRequest{Cluster: k.Cluster, Request: inPlaceOf(current, *r.Request)}
	if err := start.Request.Check(); err != nil {
		return wish, problemAbout(badRequest, err.Error(), "")
	}
	wish.request = new(withTime(start.completed(), k.Scheduler))
	if sameRequest(*wish.request, current) {
		return wish, nil
	}
	return wish, Objection(k.Cluster, start.Request)
}

// renewsOtherwise reports whether there is a renewal that asks for something else than request, where that is not nil.
func (k *known) renewsOtherwise(request *notebook.Request) bool {
	next := k.successor()
	if next == nil || request == nil {
		return false
	}
	asked, has := *request, k.requestOf(next)
	if asked.AskedGPUs().Count > 0 {
		// The checks may have found a partition for them.
		asked.Partition = cmp.Or(asked.Partition, has.Partition)
	}
	return !sameRequest(asked, has)
}

func sameRequest(a, b notebook.Request) bool { return len(settings.Between(a, b)) == 0 }

// request is that of the job that people see.
func (k *known) request() notebook.Request { return k.requestOf(k.current()) }

// requestOf is what a job asks for. j is nil in an attached session.
func (k *known) requestOf(j *job) notebook.Request {
	if j == nil || j.Request == nil {
		return k.Request
	}
	return *j.Request
}

// submitted is a job's request as the scheduler gets it.
func (k *known) submitted(j *job) notebook.Request {
	r := k.requestOf(j)
	if j.Batch {
		r.Submit = scheduler.SubmitBatch
	}
	if j.Unreserved {
		r.Resources = r.Unreserved()
	}
	return r
}
