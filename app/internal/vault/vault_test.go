package vault

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/zalando/go-keyring"

	"nbferry/app/internal/session"
	"nbferry/testdata/testbed"
	"nbferry/tunnel"
)

const name tunnel.SecretName = "password:me@login:22"

func use(t *testing.T, bus *testbed.Bus) {
	bus.Setenv()
	// The library keeps one connection for the whole process.
	t.Cleanup(func() {
		if shared, err := dbus.SessionBus(); err == nil {
			_ = shared.Close()
		}
	})
}

func codeOf(err error) session.Code {
	if p, ok := errors.AsType[*session.Problem](err); ok {
		return p.Code
	}
	return ""
}

func TestSecretsRestInTheRealKeyring(t *testing.T) {
	bus := testbed.Keyring(t)
	use(t, bus)
	k, ctx := New(), t.Context()
	if secret, err := k.Get(ctx, name); secret != "" || err != nil {
		t.Fatalf("an empty keyring gave %q, %v", secret, err)
	}
	const password = ` pä$$ "word" `
	if err := errors.Join(k.Set(ctx, name, "old"), k.Set(ctx, name, password)); err != nil {
		t.Fatal(err)
	}
	if held := bus.Secrets(); !slices.Equal(held, []testbed.Secret{{Service: "nbferry", User: string(name), Value: password}}) {
		t.Errorf("the keyring holds %q", held)
	}
	secret, getErr := New().Get(ctx, name)
	names, namesErr := New().Names(ctx)
	if secret != password || !slices.Equal(names, []tunnel.SecretName{name}) {
		t.Errorf("got %q, %v and %q, %v", secret, getErr, names, namesErr)
	}
	if err := errors.Join(k.Delete(ctx, name), k.Delete(ctx, name)); err != nil || len(bus.Secrets()) != 0 {
		t.Errorf("deleting gave %v, and left %q", err, bus.Secrets())
	}
}

func TestNoKeyringIsAProblemAtOnce(t *testing.T) {
	for what, arrange := range map[string]func(*testing.T){
		"a bus with no keyring": func(t *testing.T) { use(t, testbed.NewBus(t)) },
		"no bus": func(t *testing.T) {
			testbed.NewBus(t)
			t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+t.TempDir()+"/none")
		},
	} {
		t.Run(what, func(t *testing.T) {
			arrange(t)
			k := New()
			_, getErr := k.Get(t.Context(), name)
			_, namesErr := k.Names(t.Context())
			for _, err := range []error{getErr, namesErr, k.Set(t.Context(), name, "x")} {
				if codeOf(err) != session.KeyringMissing {
					t.Errorf("got %#v", err)
				}
			}
		})
	}
}

// mute stands in for a keyring whose unlock prompt nobody answers.
type mute struct {
	asked *atomic.Int32
	until <-chan struct{}
}

func (m mute) Unlock([]dbus.ObjectPath) *dbus.Error {
	m.asked.Add(1)
	<-m.until
	return dbus.MakeFailedError(context.Canceled)
}

func TestAnUnansweredKeyringIsGivenUpOn(t *testing.T) {
	bus := testbed.NewBus(t)
	use(t, bus)
	var asked atomic.Int32
	err := bus.Conn.Export(mute{&asked, t.Context().Done()}, "/org/freedesktop/secrets", "org.freedesktop.Secret.Service")
	if _, nameErr := bus.Conn.RequestName("org.freedesktop.secrets", 0); err != nil || nameErr != nil {
		t.Fatal(err, nameErr)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() { _, err := New().Get(ctx, name); result <- err }()
	testbed.Eventually(t, "the unlock prompt", func() bool { return asked.Load() == 1 })
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}

	k := &Keyring{timeout: 50 * time.Millisecond}
	if _, err := k.Get(t.Context(), name); codeOf(err) != Unanswered {
		t.Errorf("got %#v", err)
	}
	// The next call would now outlast the test, if it waited at all.
	k.timeout = time.Hour
	if err := k.Set(t.Context(), name, "x"); codeOf(err) != Unanswered {
		t.Errorf("the next call gave %#v", err)
	}
}

func TestNamesSurviveEachKeyring(t *testing.T) {
	const odd = `passphrase:/Users/zoé/"a\b" 100%41`
	for goos, want := range map[string]string{"linux": odd, "windows": odd, "darwin": "passphrase:/Users/zo%C3%A9/%22a%5Cb%22 100%2541"} {
		if account := accountOf(goos, odd); account != want || nameOf(goos, account) != odd {
			t.Errorf("on %s the account is %q, which reads back as %q", goos, account, nameOf(goos, account))
		}
	}
}

// The limit is that of Windows and macOS, so here the library's answer is made up.
func TestASecretPastTheLimitIsNotAMissingKeyring(t *testing.T) {
	use(t, testbed.NewBus(t))
	_, err := call(t.Context(), New(), func() (struct{}, error) { return struct{}{}, keyring.ErrSetDataTooBig })
	if codeOf(err) != TooLong {
		t.Errorf("got %#v", err)
	}
}
