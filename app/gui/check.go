package gui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// check is "Check connection": each thing that a start needs, and a report for a help desk.
type check struct {
	u           *ui
	page        *page
	cluster     settings.Cluster
	result      slot
	report      session.Report
	copy, again *look.Button
}

func newCheck(u *ui, cluster settings.Cluster) *check {
	c := &check{u: u, cluster: cluster, result: newSlot()}
	ctx, cancel := context.WithCancel(u.ctx)
	c.again = look.NewButton(say("check.again"), theme.ViewRefreshIcon(), func() { c.run(ctx) })
	c.copy = u.copyButton(say("check.copy"), theme.ContentCopyIcon(), func() string { return reportText(c.report) })
	c.page = u.window.frame(&page{leave: cancel}, sayOf("check.title", cluster.Name), scrolled(c.result.Container),
		look.Row(8, look.Grow(look.Small(say("check.no-secret"))), c.again, c.copy))
	c.run(ctx)
	return c
}

func (c *check) run(ctx context.Context) {
	c.again.Disable()
	c.copy.Disable()
	c.result.note(say("check.running"))
	var report session.Report
	c.u.background(func() (err error) {
		report, err = c.u.service.Check(ctx, c.u.caller(), c.cluster)
		return err
	}, func(err error) {
		c.again.Enable()
		if err != nil {
			c.result.set(problemPanel(problemOf(err)))
			return
		}
		c.report = report
		c.copy.Enable()
		steps := look.Column(10)
		for _, step := range report.Steps {
			steps.Add(stepRow(step))
		}
		c.result.set(verdict(report), look.Card(steps))
	})
}

func verdict(report session.Report) fyne.CanvasObject {
	had := func(outcome session.Outcome) bool {
		return slices.ContainsFunc(report.Steps, func(step session.CheckStep) bool { return step.Outcome == outcome })
	}
	switch {
	case had(session.Failed):
		return warningPanel(look.Strong(say("check.verdict.failed")))
	case had(session.Warned):
		return warningPanel(look.Strong(say("check.verdict.warning")))
	}
	return notePanel(look.Strong(say("check.verdict.passed")))
}

func stepRow(step session.CheckStep) fyne.CanvasObject {
	icon, tone := theme.ContentRemoveIcon(), look.Quiet
	switch step.Outcome {
	case session.Passed:
		icon, tone = theme.ConfirmIcon(), look.Good
	case session.Warned:
		icon, tone = theme.WarningIcon(), look.Caution
	case session.Failed:
		icon, tone = theme.ErrorIcon(), look.Bad
	case session.Skipped:
	}
	text := look.Column(5, look.TopRow(10, look.Strong(step.Title).Whole(), look.Grow(look.Body(printable(step.Found)).In(look.Quiet))))
	if step.Problem != nil {
		text.Add(look.Body(join(" ", step.Problem.Message, quoteCommands(step.Problem.Hint))))
		text.Add(quoted(step.Problem.Detail, 10))
	}
	return look.TopRow(10, look.Icon(icon, tone), look.Grow(text), look.Body(outcomeLabel(step.Outcome)).In(tone).Whole())
}

func outcomeLabel(outcome session.Outcome) string { return say("check.outcome." + i18n.ID(outcome)) }

func reportText(report session.Report) string {
	var text strings.Builder
	fmt.Fprintln(&text, "nbferry:", sayOf("check.title", report.Cluster))
	for _, step := range report.Steps {
		fmt.Fprintf(&text, "[%s] %s\n", outcomeLabel(step.Outcome), join(": ", step.Title, step.Found))
		if p := step.Problem; p != nil {
			fmt.Fprintln(&text, "    "+strings.ReplaceAll(join("\n", p.Message, p.Hint, strings.TrimSpace(p.Detail)), "\n", "\n    "))
		}
	}
	return printable(text.String())
}
