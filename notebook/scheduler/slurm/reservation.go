package slurm

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"nbferry/notebook/scheduler"
	"nbferry/notebook/scheduler/internal/parse"
	"nbferry/notebook/scheduler/internal/shell"

	"al.essio.dev/pkg/shellescape"
)

// showWindow prints the section that readWindow reads, for the reservation that a shell word names.
// ResvOverRun is how long the site lets jobs outlast a reservation.
func showWindow(word string) string {
	return "printf '\\n@window\\n'\n" + printNow +
		shell.Timeout + "scontrol --oneliner show reservation " + word + " 2>&1\n" +
		shell.Timeout + "scontrol show config | grep '^ResvOverRun'\n"
}

func (slurm) ReservationWindow(ctx context.Context, sh scheduler.Shell, cluster, reservation string) (*scheduler.ReservationWindow, error) {
	out, err := runScript(ctx, sh, onCluster(cluster)+showWindow(shellescape.Quote(reservation)))
	if err != nil {
		return nil, err
	}
	if !strings.Contains(out.Stdout, "ReservationName=") && !strings.Contains(out.Stdout, "not found") {
		return nil, shell.Failure(out.Stdout)
	}
	return readWindow(out.Stdout), nil
}

var reservationOverrun = regexp.MustCompile(`ResvOverRun *= *(\w+)`)

func readWindow(text string) *scheduler.ReservationWindow {
	text = strings.Join(parse.Sections(text)["window"], " ")
	s := settingsOf(text)
	if s["EndTime"] == "" {
		return nil
	}
	if slices.Contains(names(s["Flags"]), "FLEX") {
		return &scheduler.ReservationWindow{Name: s["ReservationName"]} // Its jobs may run before it and after it.
	}
	now := unixTime(s["Now"])
	w := &scheduler.ReservationWindow{Name: s["ReservationName"], Opens: max(0, unixTime(s["StartTime"]).Sub(now))}
	overrun := append(reservationOverrun.FindStringSubmatch(text), "", "")[1]
	if overrun != "UNLIMITED" {
		w.Closes = max(time.Second, unixTime(s["EndTime"]).Sub(now)+time.Duration(parse.Int(overrun))*time.Minute)
	}
	return w
}
