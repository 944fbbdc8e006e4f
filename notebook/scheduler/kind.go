package scheduler

// A Kind is one scheduler, or the lack of one, as settings and detection know it.
type Kind struct {
	// Name is the value of a cluster's scheduler setting.
	Name string
	// Options are the settings in which its sites differ.
	Options []Option
	// Unused names the fields of a request that it ignores, by their keys in a profile.
	Unused []string
	// Local is set where jobs run on the host that was signed in to, for as long as they like.
	Local bool
	// New ignores the options of other kinds.
	New func(Options) Scheduler
	// Arrays is nil where there are no job arrays.
	Arrays ArrayIDs
	// Dialect is nil where there are no directives.
	Dialect *Dialect

	// Detect is bash that succeeds where the scheduler is. It may print OPTION=VALUE lines, and call `has COMMAND`.
	Detect string
	// Traces are bash words for files that show the scheduler to be installed, even if its commands are not on PATH.
	Traces string
	// BatchVariables is bash that exports what a script written for this scheduler expects. It runs before
	// a batch job's work under every scheduler, so that such a script runs anywhere.
	BatchVariables string
}

// An Option is a setting of one Kind. The first of its Choices holds where nothing says otherwise.
type Option struct {
	Name    string
	Choices []string
}

// Options map the Name of an Option to one of its Choices.
type Options map[string]string
