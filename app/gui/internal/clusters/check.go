package clusters

import (
	"fmt"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// showCheck is "Check connection": each thing that a start needs, and a report for a help desk.
func showCheck(win *frame.Window, broker frame.Broker, cluster settings.Cluster) {
	var text string
	page, result := win.NewPage(msg.WithValue("check.title", cluster.Name)), frame.NewSlot()
	copyText := win.CopyButton(msg.Text("check.copy"), theme.ContentCopyIcon(), func() string { return text })
	again := ui.NewButton(msg.Text("check.again"), theme.ViewRefreshIcon(), nil)
	again.OnTapped = func() {
		again.Disable()
		copyText.Disable()
		result.Note(msg.Text("check.running"))
		frame.Call(win, func() (session.Report, error) {
			return broker.Check(page.Ctx, broker.Caller(), cluster)
		}, func(report session.Report, err error) {
			again.Enable()
			if err != nil {
				result.Set(frame.ProblemPanel(msg.ProblemOf(err)))
				return
			}
			text = reportText(report)
			copyText.Enable()
			result.Set(verdict(report), ui.Card(ui.Column(10, ui.Each(report.Steps, stepRow)...)))
		})
	}
	again.OnTapped()
	page.Open(nil, ui.Scrolled(result.Container), ui.Row(8, ui.Grow(ui.Small(msg.Text("check.no-secret"))), again, copyText))
}

func verdict(report session.Report) fyne.CanvasObject {
	had := func(outcome session.Outcome) bool {
		return slices.ContainsFunc(report.Steps, func(step session.CheckStep) bool { return step.Outcome == outcome })
	}
	switch {
	case had(session.Failed):
		return ui.WarningPanel(ui.Strong(msg.Text("check.verdict.failed")))
	case had(session.Warned):
		return ui.WarningPanel(ui.Strong(msg.Text("check.verdict.warning")))
	}
	return ui.NotePanel(ui.Strong(msg.Text("check.verdict.passed")))
}

func stepRow(step session.CheckStep) fyne.CanvasObject {
	icon, tone := theme.ContentRemoveIcon(), ui.Quiet
	switch step.Outcome {
	case session.Passed:
		icon, tone = theme.ConfirmIcon(), ui.Good
	case session.Warned:
		icon, tone = theme.WarningIcon(), ui.Caution
	case session.Failed:
		icon, tone = theme.ErrorIcon(), ui.Bad
	}
	text := ui.Column(5, ui.TopRow(10, ui.Strong(step.Title).NoWrap(), ui.Grow(ui.Body(msg.Printable(step.Found)).Coloured(ui.Quiet))))
	if step.Problem != nil {
		text.Add(ui.Body(i18n.Join(" ", step.Problem.Message, step.Problem.Hint)))
		text.Add(frame.OutputPanel(step.Problem.Detail, 10))
	}
	return ui.TopRow(10, ui.Icon(icon, tone), ui.Grow(text), ui.Body(outcomeLabel(step.Outcome)).Coloured(tone).NoWrap())
}

func outcomeLabel(outcome session.Outcome) string {
	return msg.Text("check.outcome." + i18n.ID(outcome))
}

func reportText(report session.Report) string {
	var text strings.Builder
	fmt.Fprintln(&text, "nbferry:", msg.WithValue("check.title", report.Cluster))
	for _, step := range report.Steps {
		fmt.Fprintf(&text, "[%s] %s\n", outcomeLabel(step.Outcome), i18n.Join(": ", step.Title, step.Found))
		if p := step.Problem; p != nil {
			fmt.Fprintln(&text, "    "+strings.ReplaceAll(i18n.Join("\n", p.Message, p.Hint, strings.TrimSpace(p.Detail)), "\n", "\n    "))
		}
	}
	return msg.Printable(text.String())
}
