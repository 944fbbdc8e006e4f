package app

import (
	"crypto/rand"
	"testing"

	"golang.org/x/sys/windows/registry"

	"nbferry/app/internal/settings"
)

func useOwnLoginEntry(t *testing.T) {
	for _, key := range []*string{&runKey, &approvalKey} {
		was := *key
		*key = `Software\nbferry-test-` + rand.Text()
		t.Cleanup(func() {
			_ = registry.DeleteKey(registry.CURRENT_USER, *key)
			*key = was
		})
	}
}

func TestAnEntryThatTaskManagerHasDisabledIsOff(t *testing.T) {
	useOwnLoginEntry(t)
	a := newApp(t)
	must(t, a.SetStartAtLogin(true))
	approvals, _, err := registry.CreateKey(registry.CURRENT_USER, approvalKey, registry.SET_VALUE)
	must(t, err)
	defer approvals.Close()
	if must(t, approvals.SetBinaryValue(settings.Product().Name, []byte{3, 0, 0, 0})); a.StartsAtLogin() {
		t.Error("it is still on")
	}
	if must(t, a.SetStartAtLogin(true)); !a.StartsAtLogin() {
		t.Error("it cannot be switched on again")
	}
}
