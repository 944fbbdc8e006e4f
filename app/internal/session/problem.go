package session

import (
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// A Code is the stable name of a problem or an ending.
type Code string

// A Problem is a failure as data.
type Problem struct {
	Code Code `json:"code"`
	// Message is one plain sentence, and Hint the next step.
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Detail is the cluster's own words.
	Detail string `json:"detail"`
	// Link is a page of the site's that may say more.
	Link string `json:"link,omitempty"`
	// Offers are changes to the request, each of which would mend it.
	Offers []Offer `json:"offers,omitempty"`
}

// An Offer is a change that the user can take with one click.
type Offer struct {
	Label  string          `json:"label"`
	Change settings.Change `json:"change"`
}

func (p *Problem) Error() string { return p.Message }

// NewProblem takes its words from problem.CODE.message and problem.CODE.hint in the catalogue.
func NewProblem(code Code, args i18n.Args, detail string) *Problem {
	return &Problem{
		Code:    code,
		Message: i18n.With(i18n.ID("problem."+code+".message"), args),
		Hint:    i18n.With(i18n.ID("problem."+code+".hint"), args),
		Detail:  detail,
	}
}

// Problem is the code's problem, where its words have no places to fill.
func (c Code) Problem() *Problem { return NewProblem(c, nil, "") }

// About is the code's problem, where its words name a subject.
func (c Code) About(subject, detail string) *Problem {
	return NewProblem(c, i18n.Args{"Subject": subject}, detail)
}

// Codes that front ends act on.
const (
	// Stopped is the ending of a session that the user stopped or cancelled.
	Stopped Code = "stopped"
	// SignInCancelled means that the user dismissed a prompt.
	SignInCancelled Code = "sign-in-cancelled"
	// LoginEndedSalloc is an ending after which starting again with sbatch is the cure.
	LoginEndedSalloc Code = "login-ended-salloc"
)

// Codes that the broker acts on, from a Vault and from a Prompter.
const (
	// KeyringMissing means that there is no keyring, and so nothing in one.
	KeyringMissing Code = "keyring-missing"
	// CannotAsk means that the caller has nowhere to put a prompt.
	CannotAsk Code = "cannot-ask"
)

// WithLocalFiles reads a requirements file that is on this computer.
func WithLocalFiles(r notebook.Request) (notebook.Request, error) {
	read, err := profileio.WithLocalFiles(r)
	if err != nil {
		return r, UnreadRequirements(r.Requirements, err)
	}
	return read, nil
}

// UnreadRequirements is the problem of a requirements file, on either computer.
func UnreadRequirements(path string, why error) *Problem {
	return RequirementsUnread.About(path, CleanDetail(why.Error()))
}

// Because makes one problem the detail of another.
func Because(p *Problem) string {
	if p == nil || p.Code == SignInNeeded {
		return ""
	}
	return strings.TrimSpace(p.Message + "\n" + p.Detail)
}
