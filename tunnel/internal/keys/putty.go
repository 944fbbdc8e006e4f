package keys

import (
	"bytes"
	"encoding/base64"
	"errors"
	"regexp"

	"golang.org/x/crypto/ssh"
)

// The key of a .ppk file can be used only while an agent, such as Pageant, holds it.
var errPuTTY = errors.New("it is in PuTTY's format, and no agent holds it")

func isPuTTY(text []byte) bool { return bytes.HasPrefix(text, []byte("PuTTY-User-Key-File-")) }

// The public half is never encrypted. Only the headers around it have a colon.
var publicLines = regexp.MustCompile(`(?m)^Public-Lines: \d+\s+([^:]+)^[\w-]+:`)

// puttyPublic is nil for a damaged file.
func puttyPublic(text []byte) ssh.PublicKey {
	found := publicLines.FindSubmatch(text)
	if found == nil {
		return nil
	}
	blob, _ := base64.StdEncoding.DecodeString(string(found[1])) // It passes over the ends of lines.
	key, _ := ssh.ParsePublicKey(blob)
	return key
}
