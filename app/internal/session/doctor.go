package session

// A Report is the outcome of Check, in order. It holds no secret.
type Report struct {
	Cluster string      `json:"cluster"`
	Steps   []CheckStep `json:"steps"`
}

// A CheckStep is one thing that a start needs.
type CheckStep struct {
	Name    StepName `json:"name"`
	Title   string   `json:"title"`
	Outcome Outcome  `json:"outcome"`
	// Found is what was seen, such as a version or a fingerprint.
	Found   string   `json:"found,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// Outcome is how a CheckStep went.
type Outcome string

// The outcomes of a step. It is skipped when one that it rests on has failed.
const (
	Passed  Outcome = "passed"
	Warned  Outcome = "warning"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// A StepName is the stable name of a CheckStep.
type StepName string

// The steps of a check. Each up to the shell rests on the one before.
const (
	CheckName       StepName = "name"
	CheckPort       StepName = "port"
	CheckHostKey    StepName = "host-key"
	CheckSignIn     StepName = "sign-in"
	CheckShell      StepName = "shell"
	CheckScheduler  StepName = "scheduler"
	CheckForwarding StepName = "forwarding"
	CheckFolder     StepName = "folder"
	CheckPython     StepName = "python"
)
