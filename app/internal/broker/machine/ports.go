package machine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"nbferry/app/internal/broker/timing"
	"nbferry/app/internal/session"
	"nbferry/notebook/apps"
)

// TokenRetired keeps a session's token from the next one at its link.
type TokenRetired struct{}

func (TokenRetired) apply(st *State, _ time.Time, _ *timing.Timing) { st.TokenExposed = true }

// PortAssigned gives a session the link that it was added without.
type PortAssigned struct {
	Port      int
	TokenFrom session.ID
	KeyHash   string
}

func (e PortAssigned) apply(st *State, _ time.Time, _ *timing.Timing) {
	st.LocalPort, st.TokenFrom, st.KeyHash = e.Port, e.TokenFrom, e.KeyHash
}

// setToken notes the token that the session's folder has. That may not be the one that it was to inherit.
func (st *State) setToken(token string) {
	if token = cmp.Or(token, st.Token); token != st.Token {
		st.Token, st.KeyHash = token, KeyHash(apps.TabKey(token))
	}
}

// KeyHash is what may be stored of the key that a signed-in page has.
func KeyHash(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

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
