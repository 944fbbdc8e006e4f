package machine

import (
	"slices"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
)

func (st *State) ForwardIndex(number int) int {
	return slices.IndexFunc(st.Forwards, func(f session.Forward) bool { return f.Port == number })
}

// These events leave the list that they find as it is, since earlier States share it.

type ForwardRequested struct{ Port int }

func (e ForwardRequested) apply(st *State, _ time.Time, _ *timing.Timing) {
	if !st.Ended() && st.ForwardIndex(e.Port) < 0 {
		st.Forwards = append(slices.Clone(st.Forwards), session.Forward{Port: e.Port, State: session.ForwardConnecting})
	}
}

type ForwardStopped struct{ Port int }

func (e ForwardStopped) apply(st *State, _ time.Time, _ *timing.Timing) {
	if i := st.ForwardIndex(e.Port); i >= 0 {
		st.Forwards = slices.Concat(st.Forwards[:i], st.Forwards[i+1:])
	}
}

type ForwardChanged struct{ To session.Forward }

func (e ForwardChanged) apply(st *State, _ time.Time, _ *timing.Timing) {
	if i := st.ForwardIndex(e.To.Port); i >= 0 {
		st.Forwards = slices.Clone(st.Forwards)
		st.Forwards[i] = e.To
	}
}
