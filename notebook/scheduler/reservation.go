package scheduler

import (
	"context"
	"slices"
	"time"
)

// A ReservationReader is a Scheduler that ends a job with its reservation, whatever time the job has left.
type ReservationReader interface {
	// ReservationWindow is nil where there is no such reservation. cluster is a Submission's.
	ReservationWindow(ctx context.Context, sh Shell, cluster, reservation string) (*ReservationWindow, error)
}

// A ReservationWindow is when the jobs of a reservation may run, counted from now.
type ReservationWindow struct {
	Name string
	// Opens is zero once it has begun. Closes is zero if jobs may outlast it for as long as they like.
	Opens, Closes time.Duration
}

// noReservation overrides a reservation that the user's shell exports.
const noReservation = "--reservation="

func namesReservation(arg string) bool { return isOption(arg, "--reservation") }

// Unreserved returns r outside any reservation, whether that is its own, an extra argument's or the shell's.
func (r Resources) Unreserved() Resources {
	r.Reservation, r.Args = "", append(slices.DeleteFunc(slices.Clone(r.Args), namesReservation), noReservation)
	return r
}

// ChosenReservation is the one that r names, which may be none. Unless chosen is set, one that the user's shell exports applies.
func (r Resources) ChosenReservation() (name string, chosen bool) {
	return r.option("--reservation", noReservation, r.Reservation), r.Reservation != "" || slices.ContainsFunc(r.Args, namesReservation)
}
