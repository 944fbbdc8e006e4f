// Package tunnel signs in to a cluster over SSH as OpenSSH would, and offers a
// shell and TCP connections over that one sign-in. It knows nothing of jobs.
package tunnel

// Options say how to sign in.
type Options struct {
	Env Env
	// Prompter is used only during Dial. Nil means that nobody can be asked.
	Prompter Prompter
	// Secrets may be nil.
	Secrets Secrets
	// NeedMaster makes Dial fail, with nothing dialled, unless it can use a ControlMaster.
	NeedMaster bool
	Timing     Timing
}
