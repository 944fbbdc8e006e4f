//go:build linux || darwin

package peer

// checkUID lets root in too. It can read this process's memory anyway, and the relays that bring
// a host's browser into WSL or a virtual machine connect as root.
func checkUID(client, own uint32) error {
	if client != own && client != 0 {
		return ErrOtherUser
	}
	return nil
}
