package status

import (
	"path"
	"path/filepath"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
)

// TransferName is what a copy is called on its card and in notifications.
func TransferName(t session.Transfer) string {
	var first string
	if len(t.Sources) > 0 {
		first = i18n.Clip(msg.Printable(path.Base(filepath.ToSlash(t.Sources[0]))), 30)
	}
	more := i18n.When(len(t.Sources) > 1, msg.Count("transfer.more", len(t.Sources)-1))
	return msg.With("transfer."+i18n.ID(t.Direction), i18n.Args{"Name": i18n.Join(" ", first, more), "Cluster": t.Cluster})
}

// TransferLine is where a copy stands, with the next step after a failure.
func TransferLine(t session.Transfer) string {
	if t.State == session.TransferFailed && t.Problem != nil {
		return msg.Printable(i18n.Join(" ", t.Problem.Message, t.Problem.Hint))
	}
	return msg.Printable(t.Status)
}
