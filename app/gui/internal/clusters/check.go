package clusters

import (
	"fmt"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/prompt"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A checkPage is "Check connection": each thing that a start needs, and a report for a help desk.
type checkPage struct {
	frame.Frame
	page    *frame.Page
	cluster func() settings.Cluster
	fixes   forms.SignInFixes

	result          frame.Slot
	text            string
	again, copyText *ui.Button
}

func showCheck(fr frame.Frame, cluster settings.Cluster) {
	c := &checkPage{Frame: fr, cluster: func() settings.Cluster { return forms.AsSaved(fr.State, cluster) }}
	c.fixes = forms.FixesFor(fr, cluster, c.run)
	c.open()
}

// checkUnsaved is showCheck for a form's cluster. Its fixes go back to that form.
func checkUnsaved(fr frame.Frame, cluster settings.Cluster, inForm forms.SignInFixes) {
	c := &checkPage{Frame: fr, cluster: func() settings.Cluster { return cluster }}
	back := func(fix func()) func() {
		return func() {
			c.page.Leave()
			fix()
		}
	}
	c.fixes = forms.SignInFixes{User: back(inForm.User), HostKey: back(inForm.HostKey)}
	c.open()
}

func (c *checkPage) open() {
	c.page, c.result = c.Win.NewPage(msg.WithValue("check.title", c.cluster().Name)), frame.NewSlot()
	c.copyText = c.Win.CopyButton(msg.Text("check.copy"), theme.ContentCopyIcon(), func() string { return c.text })
	c.again = ui.NewButton(msg.Text("check.again"), theme.ViewRefreshIcon(), c.run)
	c.run()
	c.page.Open(nil, ui.Scrolled(c.result.Container), ui.Row(8, ui.Grow(ui.Small(msg.Text("check.no-secret"))), c.again, c.copyText))
}

func (c *checkPage) run() {
	c.again.Disable()
	c.copyText.Disable()
	c.result.Note(msg.Text("check.running"))
	cluster := c.cluster()
	frame.Call(c.Win, func() (session.Report, error) {
		return c.Broker.Check(c.page.Ctx, prompt.Caller(c.Frame, c.fixes.User), cluster)
	}, func(report session.Report, err error) {
		c.again.Enable()
		if err != nil {
			c.result.Set(frame.ProblemPanel(msg.ProblemOf(err)))
			return
		}
		c.text = reportText(report)
		c.copyText.Enable()
		c.result.Set(verdict(report), ui.Card(ui.Column(10, ui.Each(report.Steps, c.stepRow)...)))
	})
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

func (c *checkPage) stepRow(step session.CheckStep) fyne.CanvasObject {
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
		text.Objects = append(text.Objects, c.fixes.Buttons(*step.Problem)...)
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
