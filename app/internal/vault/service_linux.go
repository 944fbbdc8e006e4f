package vault

import "github.com/godbus/dbus/v5"

// findService fails where there is no session bus. The keyring library would
// start a bus of its own there, which holds no keyring and never exits.
func findService() error {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return err
	}
	return bus.Close()
}
