package tunnel

// A Result is what a script printed, and its exit status.
type Result struct {
	Stdout, Stderr []byte
	Exit           int
}

// Identity says who is signed in where, and how. It holds no secret.
type Identity struct {
	User, Host string
	Port       int
	// KeyType and Fingerprint describe the host key. They are empty over a
	// ControlMaster, which checked the key itself.
	KeyType, Fingerprint string
	// Methods are the steps that the server accepted, in order: "publickey",
	// "password", "keyboard-interactive", or "control-master" alone.
	Methods []string
}
