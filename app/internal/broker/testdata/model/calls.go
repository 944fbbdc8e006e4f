package model

import (
	"context"
	"slices"
	"time"

	"nbferry/notebook/scheduler"
)

// A Call is a kind of thing that a computer asks of the cluster.
type Call string

// The Calls that tests count, delay or fail.
const (
	Dial     Call = "dial" // an attempt to sign in
	SignIn   Call = "sign-in"
	Push     Call = "push"
	Rejected Call = "rejected password"

	Detect     Call = "detect"
	Discover   Call = "discover"
	Read       Call = "read folders"
	Output     Call = "read output"
	Launch     Call = "launch"
	Submit     Call = "submit" // by the submit command, which a Launch starts
	Abort      Call = "abort"
	Cancel     Call = "cancel"
	Close      Call = "close"
	Download   Call = "download"
	Try        Call = "try a request"
	Package    Call = "look up a package"
	Modules    Call = "list modules"
	Disk       Call = "check the disk"
	Shell      Call = "shell"
	StartAgent Call = "start an agent"
	NodeSSH    Call = "sign in to a node"

	ListFiles   Call = "resolve paths"
	ScanFiles   Call = "scan files"
	CopyFiles   Call = "read or write files"
	MarkProject Call = "mark a project"

	Query    Call = "query"
	List     Call = "list"
	Estimate Call = "estimate"
	Survey   Call = "survey"
	Account  Call = "accounting"
	Outcome  Call = "outcome"
	Window   Call = "reservation"
	Inspect  Call = "inspect"

	other Call = "other"
)

var needController = []Call{Query, List, Estimate, Survey, Outcome, Window, Inspect}

var errController = &scheduler.CommandError{Message: "Unable to contact slurm controller"}

const roundTrip = 20 * time.Millisecond

// Count is how often these calls have been made, by any computer.
func (c *Cluster) Count(calls ...Call) (n int) {
	defer c.lock()()
	for _, call := range calls {
		n += c.counts[call]
	}
	return n
}

// ask runs a script on the login node. answer has the lock.
func ask[T any](ctx context.Context, c *conn, call Call, answer func() (T, error)) (none T, _ error) {
	unlock := c.lock()
	delay := c.rules.Delays[call]
	unlock()
	if err := c.wait(ctx, roundTrip+delay); err != nil {
		return none, err
	}
	defer c.lock()()
	if c.startShell(); c.rules.CutBefore == call {
		c.rules.CutBefore = ""
		c.end()
	}
	if err := c.Err(); err != nil {
		return none, err
	}
	c.counts[call]++
	if err := c.rules.Errors[call]; err != nil {
		return none, err
	}
	if c.rules.ControllerDown && slices.Contains(needController, call) {
		return none, errController
	}
	result, err := answer()
	if c.rules.CutAfter == call {
		c.rules.CutAfter = ""
		c.end()
		return none, c.Err()
	}
	return result, err
}

// do is ask for a script with no result.
func do(ctx context.Context, c *conn, call Call, script func() error) error {
	_, err := ask(ctx, c, call, func() (struct{}, error) { return struct{}{}, script() })
	return err
}
