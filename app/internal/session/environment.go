package session

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// What can be wrong with an environment file.
const (
	EnvironmentUnread Code = "environment-file-unreadable"
	CondaForbidden    Code = "conda-forbidden"
	CondaMissing      Code = "conda-missing"
	CondaFailed       Code = "conda-failed"
	PythonUnfit       Code = "python-unfit"
)

// UnreadEnvironment is the problem of an environment file, on either computer. It leaves any other error as it is.
func UnreadEnvironment(r notebook.Request, err error) error {
	fault, ok := errors.AsType[*profileio.EnvironmentError](err)
	if !ok {
		return err
	}
	p := EnvironmentUnread.About(path.Base(fault.Path), CleanDetail(strings.TrimPrefix(fault.Err.Error(), fault.Path+", ")))
	if errors.Is(err, notebook.ErrJobOnly) || errors.Is(err, fs.ErrNotExist) && !strings.HasPrefix(p.Detail, path.Dir(fault.Path)+"/") && r.Environment != "" {
		p.SetHint("problem.environment-file-unreadable.hint-missing", i18n.Args{"Subject": fault.Path})
	}
	p.Field = "environment"
	return p.OfferNoEnvironment()
}

// OfferNoEnvironment adds the offer to do without the environment file.
func (p *Problem) OfferNoEnvironment() *Problem {
	return p.Offer("no-environment", "", settings.Change{"environment": notebook.NoEnvironment})
}

// CondaObjection is nil unless a request has a conda file and its site forbids conda.
func CondaObjection(cluster settings.Cluster, r notebook.Request) *Problem {
	site := cluster.Preset()
	if !site.NoConda || r.FromFile.Conda == "" || r.InContainer() {
		return nil
	}
	p := NewProblem(CondaForbidden, i18n.Args{"Subject": site.Title, "Name": r.FromFile.Name()}, "")
	p.Field = "environment"
	return p.OfferPip()
}

// OfferPip adds the offer to do without conda.
func (p *Problem) OfferPip() *Problem { return p.Offer("pip", "", settings.Change{"no-conda": "true"}) }

// EnvironmentNote says which file of its project a request takes its packages from. It is empty unless nbferry has chosen one.
func EnvironmentNote(r notebook.Request) string {
	if r.FromFile.Path == "" || r.Environment+r.EnvironmentText != "" {
		return ""
	}
	return i18n.With("environment-file.chosen", i18n.Args{"Subject": r.FromFile.Name()})
}
