package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
)

// A diagnosis is all that doctor found. It holds no secret.
type diagnosis struct {
	build
	Computer []session.CheckStep `json:"computer"`
	Clusters []session.Report    `json:"clusters"`
}

func (in *invocation) doctor() *cobra.Command {
	cmd := in.command("doctor", "doctor [CLUSTER]", 0, 1, func(ctx context.Context, args []string) error {
		s, err := in.local.Settings().Load()
		if err == nil && len(args) > 0 {
			cluster, err := chooseCluster(&s, args[0])
			if err != nil {
				return err
			}
			s.Clusters = []settings.Cluster{cluster}
		}
		d := diagnosis{build: thisBuild(), Clusters: []session.Report{}}
		if err == nil && len(s.Clusters) == 0 {
			d.add("settings", in.local.Settings().Path(), problem("no-clusters"), session.Warned)
		} else {
			d.add("settings", in.local.Settings().Path(), err, session.Failed)
		}
		if err := in.examine(ctx, &d, s.Clusters); err != nil {
			return err
		}
		if err := result(in.out, d, d.String()); err != nil {
			return err
		}
		if d.failed() {
			return errReported
		}
		return nil
	})
	cmd.ValidArgsFunction = firstOnly(in.completeClusters())
	return cmd
}

func (in *invocation) examine(ctx context.Context, d *diagnosis, clusters []settings.Cluster) error {
	service, err := in.service(ctx)
	if d.add("broker", "", err, session.Failed); err != nil {
		return ctx.Err()
	}
	_, err = service.Secrets(ctx)
	d.add("keyring", "", err, session.Warned)
	for _, cluster := range clusters {
		in.out.note(say("doctor.checking", "Name", cluster.Name))
		report, err := service.Check(ctx, in.caller(nil), cluster)
		if err != nil {
			return err
		}
		d.Clusters = append(d.Clusters, report)
	}
	return ctx.Err()
}

// add records a step on this computer, with the outcome that err has there.
func (d *diagnosis) add(name session.StepName, found string, err error, outcome session.Outcome) {
	step := session.CheckStep{Name: name, Title: say("doctor.step." + string(name)), Found: found, Outcome: session.Passed}
	if err != nil {
		step.Outcome, step.Problem = outcome, problemOf(err)
	}
	d.Computer = append(d.Computer, step)
}

func (d *diagnosis) failed() bool {
	steps := slices.Clone(d.Computer)
	for _, report := range d.Clusters {
		steps = append(steps, report.Steps...)
	}
	return slices.ContainsFunc(steps, func(s session.CheckStep) bool { return s.Outcome == session.Failed })
}

func (d *diagnosis) String() string {
	sections := []string{d.build.String(), section(say("doctor.computer"), d.Computer)}
	for _, report := range d.Clusters {
		sections = append(sections, section(say("doctor.cluster", "Name", report.Cluster), report.Steps))
	}
	return strings.Join(sections, "\n\n")
}

func section(title string, steps []session.CheckStep) string {
	const margin = "           "
	text := []string{title}
	for _, step := range steps {
		line := "  " + say("doctor.outcome."+string(step.Outcome))
		line += margin[min(len([]rune(line)), len(margin)-1):] + step.Title
		if step.Found != "" {
			line += ": " + strings.Join(strings.Fields(step.Found), " ")
		}
		text = append(text, line)
		if step.Problem != nil {
			text = append(text, indent(margin, explain(step.Problem)))
		}
	}
	return lines(text...)
}
