package gui

import (
	"path/filepath"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"github.com/stretchr/testify/require"

	"nbferry/app/gui/internal/clusters"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/prompt"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/tunnel"
)

var (
	// mistyped is as the import of a class file saves a cluster, with a gateway that has a name of its own added.
	mistyped        = settings.Cluster{Name: "rorqual", Host: rorqual.Host, User: "adda", Jump: "adda@gate.example.org,guest@inner.example.org:2222"}
	refusedPassword = tunnel.Prompt{Kind: tunnel.AskPassword, Hop: "adda@gate.example.org", Rejected: true, CanRemember: true}
)

func failedSignIn(kind tunnel.Kind) *session.Problem {
	return session.Explain(&tunnel.Error{Kind: kind, Hop: "ada@" + rorqual.Host})
}

func reportOf(p *session.Problem) session.Report {
	return session.Report{Cluster: "rorqual", Steps: []session.CheckStep{{Title: i18n.Text("check.sign-in"), Outcome: session.Failed, Problem: p}}}
}

// askedIn puts a question through the Prompter that a call came with.
func (s *student) askedIn(c *call, question tunnel.Prompt) <-chan reply {
	replies := make(chan reply, 1)
	go func() {
		answer, err := c.caller.Prompter.Ask(c.ctx, question)
		replies <- reply{answer, err}
	}()
	s.settle()
	return replies
}

func (s *student) hasKeyboardIn(label string) {
	s.t.Helper()
	field, found := s.view().Field(label)
	require.True(s.t, found && field.Focused, "the keyboard is not in %q:\n%s", label, s.view())
}

func (s *student) showClusters() {
	clusters.Show(s.u.Frame, nil)
	s.settle()
}

func TestARefusedPasswordLeadsToTheUserName(t *testing.T) {
	// The other cluster still signs in to the gateway under the old name.
	other := settings.Cluster{Name: "other", Host: "gate.example.org", User: "adda"}
	firstRun(t, having([]settings.Cluster{mistyped, other}, thesis), func(s *student) {
		first := refusedPassword
		first.Rejected = false
		s.asked(s.t.Context(), first)
		s.seesNo("Change user name")
		s.click("Cancel")

		replies := s.asked(s.t.Context(), refusedPassword)
		s.sees("adda@gate.example.org", "The password or the user name above is wrong")
		s.click("Change user name")
		s.replied(replies, tunnel.Answer{}, prompt.ErrDismissed)
		s.hasKeyboardIn("User name")
		for typed, why := range map[string]string{" ": "Type your user name", "ada lovelace": "is not a user name", "-ada": "dash"} {
			s.fill("User name", typed)
			s.press(fyne.KeyReturn)
			s.sees(why)
			s.called()
		}
		s.fill("User name", "ada")
		s.press(fyne.KeyReturn)

		mended := mistyped
		mended.User, mended.Jump = "ada", "ada@gate.example.org,guest@inner.example.org:2222"
		require.Equal(s.t, []settings.Cluster{mended, other}, s.saved().Clusters)
		again := s.called("sign in rorqual", "forget password:adda@rorqual.example.org:22")
		require.Equal(s.t, mended, again.cluster)
		s.end(again, failedSignIn(tunnel.Denied))
		s.sees("did not accept your sign-in", "[Change user name]")
	})
}

func TestAStartIsMadeAgainUnderTheMendedName(t *testing.T) {
	firstRun(t, having([]settings.Cluster{{Name: "rorqual", Host: rorqual.Host, User: "adda"}}, thesis), func(s *student) {
		s.click("Start notebook")
		start := s.called("start")
		s.askedIn(start, refusedPassword)
		s.click("Change user name")
		s.end(start, session.SignInCancelled.Problem())
		s.fill("User name", "ada")
		s.click("Save and try again")
		require.Equal(s.t, rorqual, s.called("start", "forget password:adda@rorqual.example.org:22").start.Cluster)
	})
}

func TestARefusedRowStartsAgainHoweverSoonItIsMended(t *testing.T) {
	firstRun(t, having([]settings.Cluster{{Name: "rorqual", Host: rorqual.Host, User: "adda"}}), func(s *student) {
		s.click("Start notebook")
		first, refused := s.called("start"), failed(notebookIn(session.Ended), failedSignIn(tunnel.Denied))
		refused.Profile = first.start.Profile
		first.caller.Progress(refused)
		s.shown(refused)
		s.end(first, refused.Problem)
		s.wait(doubleClickTime)
		s.click("Change user name")
		s.fill("User name", "ada")
		s.click("Save and try again")
		require.Equal(s.t, rorqual, s.called("start", "dismiss a", "forget password:adda@rorqual.example.org:22").start.Cluster)
	})
}

func TestABatchJobIsSubmittedAgainUnderTheMendedName(t *testing.T) {
	firstRun(t, having([]settings.Cluster{{Name: "rorqual", Host: rorqual.Host, User: "adda"}}, thesis), func(s *student) {
		s.click("⋯", "Run as a batch job")
		s.fill("Command", "python train.py")
		s.fill("How long may it run?", "3h")
		s.click("Submit")
		first := s.called("run")
		s.askedIn(first, refusedPassword)
		s.click("Change user name")
		s.end(first, session.SignInCancelled.Problem())
		s.fill("User name", "ada")
		s.click("Save and try again")
		want := first.run
		want.Cluster = rorqual
		require.Equal(s.t, want, s.called("run", "forget password:adda@rorqual.example.org:22").run)
	})
}

func TestAGatewayKeepsANameThatIsTypedForIt(t *testing.T) {
	firstRun(t, having([]settings.Cluster{mistyped}, thesis), func(s *student) {
		var saves int
		forms.AskUserName(s.u.Frame, mistyped, func() { saves++ })
		s.click("Cancel")
		forms.AskUserName(s.u.Frame, mistyped, func() { saves++ })
		s.fill("User name on the gateway gate.example.org", "visitor")
		s.fill("User name", "ada")
		s.click("Save and try again")
		require.Equal(s.t, 1, saves)
		require.Equal(s.t, "visitor@gate.example.org,guest@inner.example.org:2222", s.saved().Clusters[0].Jump)
	})
}

func TestTheClustersFormRenamesTheUserOnItsGatewayToo(t *testing.T) {
	firstRun(t, having([]settings.Cluster{mistyped}, thesis), func(s *student) {
		s.showClusters()
		s.click("Edit")
		s.fill("User name", "ada")
		s.click("Save")
		require.Equal(s.t, "ada@gate.example.org,guest@inner.example.org:2222", s.saved().Clusters[0].Jump)
		s.end(s.called("forget password:adda@gate.example.org:22"), nil)
		s.end(s.called("forget password:adda@rorqual.example.org:22"), nil)
		s.called()
	})
}

func TestTheFirstRunLeadsBackToARefusedUserName(t *testing.T) {
	firstRun(t, nil, func(s *student) {
		s.fill("Cluster address", rorqual.Host)
		s.fill("User name", "adda")
		s.click("Sign in")
		signIn := s.called("sign in rorqual")
		replies := s.askedIn(signIn, refusedPassword)
		s.click("Change user name")
		s.replied(replies, tunnel.Answer{}, prompt.ErrDismissed)
		s.end(signIn, session.SignInCancelled.Problem())
		s.hasKeyboardIn("User name")
		s.sees("Is this your name on the cluster?")

		s.click("Sign in")
		s.end(s.called("sign in rorqual"), failedSignIn(tunnel.Denied))
		s.sees("[Change user name]")
		s.click("Check connection")
		check := s.called("check rorqual")
		check.report = reportOf(failedSignIn(tunnel.Denied))
		s.end(check, nil)
		s.click("Change user name")
		s.hasKeyboardIn("User name")
		require.Empty(s.t, s.saved().Clusters)
	})
}

func TestAChangedHostKeyIsTrustedOnlyAsTyped(t *testing.T) {
	laterRun(t, func(s *student) {
		checked := func(p *session.Problem) {
			check := s.called("check rorqual")
			check.report = reportOf(p)
			s.end(check, nil)
		}
		s.showClusters()
		s.click("Check connection")
		checked(session.Explain(&tunnel.Error{Kind: tunnel.HostKeyChanged, Hop: "ada@gate", AtJumpHost: true}))
		s.sees("delete the line that the details name")
		s.seesNo("Enter the new fingerprint")

		s.click("Check again")
		checked(failedSignIn(tunnel.HostKeyChanged))
		s.click("Enter the new fingerprint", "Save and try again")
		s.sees("Paste the fingerprint that your site gave you.")
		s.fill("Fingerprint", someFingerprint[:30])
		s.click("Save and try again")
		s.sees("is not a host key's fingerprint")
		require.Empty(s.t, s.saved().Clusters[0].HostKey)
		s.fill("Fingerprint", " "+strings.Replace(someFingerprint, "SHA", "sha", 1)+"=")
		s.click("Save and try again")
		require.Equal(s.t, someFingerprint, s.called("check rorqual").cluster.HostKey)
	})
}

func TestTheKeyFileIsBrowsedFor(t *testing.T) {
	laterRun(t, func(s *student) {
		write(s.t, s.home+"/cluster.pem", "key")
		s.showClusters()
		s.click("Edit", "Advanced")
		browse, found := s.view().Chooser("Key file")
		require.True(s.t, found)
		browse.Object.(*ui.Button).OnTapped()
		s.settle()
		s.click("cluster.pem", "Save")
		require.Equal(s.t, filepath.Join(s.home, "cluster.pem"), s.saved().Clusters[0].Identity)
	})
}

func TestAPuTTYKeyThatWasCopiedAsAPath(t *testing.T) {
	laterRun(t, func(s *student) {
		s.showClusters()
		s.click("Edit", "Advanced")
		s.fill("Key file", `"C:\Users\Zoé L\uni.PPK"`)
		s.sees("This is a PuTTY key. Add the key to Pageant, or open it in PuTTYgen")
		s.click("Save")
		require.Equal(s.t, `C:\Users\Zoé L\uni.PPK`, s.saved().Clusters[0].Identity)
	})
}

func signInScenes() []scene {
	class := having([]settings.Cluster{mistyped}, thesis)
	refused := func(v *tourist) {
		v.u.Win.Go(func() { _, _ = v.u.caller().Prompter.Ask(v.u.Win.Ctx, refusedPassword) })
		v.sees(msg.Text("user.change"))
	}
	changedKey := func(v *tourist) {
		v.do(func() { clusters.Show(v.u.Frame, nil) })
		v.click("check.label")
		v.answer("check", nil, func(c *call) { c.report = reportOf(failedSignIn(tunnel.HostKeyChanged)) })
		v.sees(msg.Text("new-key.enter"))
	}
	return []scene{
		{"sign-in-refused", class, refused},
		{"sign-in-user", class, func(v *tourist) {
			refused(v)
			v.click("user.change")
		}},
		{"sign-in-first-run", untouched, func(v *tourist) {
			v.fill("cluster.host.label", rorqual.Host)
			v.fill("cluster.user.label", "adda")
			v.click("cluster.sign-in")
			v.answer("sign in", failedSignIn(tunnel.Denied))
			v.click("user.change")
		}},
		{"sign-in-putty-key", untouched, func(v *tourist) {
			v.fill("cluster.host.label", rorqual.Host)
			v.fill("cluster.user.label", "ada")
			v.click("advanced")
			v.fill("cluster.identity.label", "~/uni.ppk")
			v.click("cluster.sign-in")
			v.answer("sign in", session.Explain(&tunnel.Error{Kind: tunnel.Denied, Hop: "ada@" + rorqual.Host, PuTTYKey: "uni.ppk"}))
			v.sees(i18n.With("putty.denied", i18n.Args{"Host": rorqual.Host, "Subject": "uni.ppk"}))
		}},
		{"sign-in-key-changed", usual, changedKey},
		{"sign-in-key-new", usual, func(v *tourist) {
			changedKey(v)
			v.click("new-key.enter")
		}},
	}
}
