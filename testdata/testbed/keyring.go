package testbed

import (
	"testing"

	"github.com/godbus/dbus/v5"
)

const (
	secretsName = "org.freedesktop.secrets"
	secretsPath = "/org/freedesktop/secrets"
	loginPath   = dbus.ObjectPath(secretsPath + "/collection/login")
	secretAPI   = "org.freedesktop.Secret."
)

// Keyring starts a bus with an empty, unlocked gnome-keyring on it. It needs no display.
func Keyring(t testing.TB) *Bus {
	t.Helper()
	b := NewBus(t)
	b.startKeyring()
	return b
}

func (b *Bus) startKeyring() {
	b.t.Helper()
	keyring := b.serve(secretsName, "keyring password", "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.await(b.t, "the login keyring", func() bool {
		locked := true
		err := b.Conn.Object(secretsName, loginPath).StoreProperty(secretAPI+"Collection.Locked", &locked)
		return err == nil && !locked
	})
}

// Secret is an item in the keyring. The names are those that go-keyring gives its attributes.
type Secret struct{ Service, User, Value string }

// Secrets returns all that the keyring holds.
func (b *Bus) Secrets() []Secret {
	t := b.t
	t.Helper()
	service := b.Conn.Object(secretsName, secretsPath)
	var (
		unused  dbus.Variant
		session dbus.ObjectPath
		items   []dbus.ObjectPath
		secrets []Secret
	)
	must(t, service.Call(secretAPI+"Service.OpenSession", 0, "plain", dbus.MakeVariant("")).Store(&unused, &session))
	must(t, b.Conn.Object(secretsName, loginPath).Call(secretAPI+"Collection.SearchItems", 0, map[string]string{}).Store(&items))
	var values map[dbus.ObjectPath]struct {
		Session           dbus.ObjectPath
		Parameters, Value []byte
		ContentType       string
	}
	must(t, service.Call(secretAPI+"Service.GetSecrets", 0, items, session).Store(&values))
	for _, item := range items {
		var attributes map[string]string
		// An item that the program under test has just deleted is left out.
		if b.Conn.Object(secretsName, item).StoreProperty(secretAPI+"Item.Attributes", &attributes) == nil {
			secrets = append(secrets, Secret{attributes["service"], attributes["username"], string(values[item].Value)})
		}
	}
	return secrets
}
