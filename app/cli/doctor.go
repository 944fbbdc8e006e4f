package cli

import (
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nbferry/app/cli/internal/format"
	"nbferry/app/cli/internal/terminal"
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
		if err := in.runChecks(ctx, &d, s.Clusters); err != nil {
			return err
		}
		if err := terminal.Result(in.out, d, d.String()); err != nil || !d.failed() {
			return err
		}
		return errReported
	})
	cmd.ValidArgsFunction = firstOnly(in.completeClusters)
	return cmd
}

func (in *invocation) runChecks(ctx context.Context, d *diagnosis, clusters []settings.Cluster) error {
	service, err := in.service(ctx)
	if d.add("broker", "", err, session.Failed); err != nil {
		return ctx.Err()
	}
	_, err = service.Secrets(ctx)
	d.add("keyring", "", err, session.Warned)
	for _, cluster := range clusters {
		in.out.Say("doctor.checking", "Name", cluster.Name)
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
	step := session.CheckStep{Name: name, Title: format.Message("doctor.step." + string(name)), Found: found, Outcome: session.Passed}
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
	sections := []string{d.build.String(), format.Steps(format.Message("doctor.computer"), d.Computer)}
	for _, report := range d.Clusters {
		sections = append(sections, format.Steps(format.Message("doctor.cluster", "Name", report.Cluster), report.Steps))
	}
	return strings.Join(sections, "\n\n")
}

type build struct {
	Version string `json:"version"`
	System  string `json:"system"`
}

func thisBuild() build {
	return build{Version: settings.Product().Version, System: runtime.GOOS + "/" + runtime.GOARCH}
}

func (b build) String() string { return settings.Product().Name + " " + b.Version + " " + b.System }

func (in *invocation) version() *cobra.Command {
	return in.command("version", "version", 0, 0, func(context.Context, []string) error {
		return terminal.Result(in.out, thisBuild(), thisBuild().String())
	})
}
