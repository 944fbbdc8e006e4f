package control

import (
	"errors"
	"fmt"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// IsGone reports whether err is the problem Gone.
func IsGone(err error) bool {
	problem, ok := errors.AsType[*session.Problem](err)
	return ok && problem.Code == Gone
}

func gone(cause error) *session.Problem {
	detail := ""
	if cause != nil {
		detail = cause.Error()
	}
	return session.NewProblem(Gone, nil, detail)
}

func (c *Client) otherVersion(broker Identity) *session.Problem {
	return session.NewProblem(OtherVersion, i18n.Args{"Theirs": broker.Release, "Ours": settings.Product().Version},
		fmt.Sprintf("the broker has protocol %d, and this program %d", broker.Version, c.version))
}

// The problems of the connection itself.
const (
	// Gone means that no broker answered, or that it ended during the call.
	Gone session.Code = "broker-gone"
	// OtherVersion means that the broker speaks another version, and did nothing.
	OtherVersion session.Code = "broker-version"
)
