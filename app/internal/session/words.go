package session

import (
	"maps"

	"nbferry/app/internal/i18n"
	"nbferry/notebook/apps"
)

// AppMissing is for an app whose program is not on the job's PATH.
const AppMissing Code = "app-missing"

// Words are the messages as they read for a session of one app. The catalogue's own are for the default app.
// For another, app.INTERFACE.ID takes the place of ID, or else app.any.ID, in which {{.App}} is the app's name.
type Words struct{ app apps.App }

// WordsOf returns an app's.
func WordsOf(app apps.App) Words { return Words{app} }

// Words are those of its app.
func (s Session) Words() Words { return WordsOf(s.Request.App()) }

func (w Words) choose(id i18n.ID) i18n.ID {
	if w.app != apps.All()[0] {
		for _, owner := range []string{w.app.Interfaces()[0], "any"} {
			if own := i18n.ID("app."+owner+".") + id; i18n.Has(own) {
				return own
			}
		}
	}
	return id
}

func (w Words) withName(args i18n.Args) i18n.Args {
	all := i18n.Args{"App": w.app.Traits().Name}
	maps.Copy(all, args)
	return all
}

// Text is as i18n's.
func (w Words) Text(id i18n.ID) string { return w.With(id, nil) }

// With is as i18n's.
func (w Words) With(id i18n.ID, args i18n.Args) string {
	return i18n.With(w.choose(id), w.withName(args))
}

// Problem is as NewProblem.
func (w Words) Problem(code Code, args i18n.Args, detail string) *Problem {
	p := &Problem{Code: code, Message: w.With(i18n.ID("problem."+code+".message"), args), Detail: detail}
	p.SetHint(w.choose(i18n.ID("problem."+code+".hint")), w.withName(args))
	return p
}
