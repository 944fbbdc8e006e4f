package apps

import "context"

// behindFront is an app that is guarded from outside, by the job's folder front.
type behindFront struct{ withToken }

// Probe implements App.
func (behindFront) Probe(ctx context.Context, dial Dialer, at Server, token string) error {
	return probe(ctx, dial, at, token, "nbferry/alive")
}

// forEditors is what an editor needs to run a notebook's cells by itself.
func forEditors() Needs {
	return Needs{Modules: []string{"ipykernel.kernelapp"}, Kernel: "ipykernel", Optional: true}
}
