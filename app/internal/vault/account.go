package vault

import (
	"fmt"
	"net/url"
	"strings"

	"nbferry/tunnel"
)

// accountOf is a secret's name as the keyring has it. macOS lists a name that is not plain
// ASCII in a form that the library cannot read back, so the passphrase of a key
// in /Users/zoé could be saved but never listed or forgotten.
func accountOf(goos string, name tunnel.SecretName) string {
	if goos != "darwin" {
		return string(name)
	}
	var account strings.Builder
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || strings.IndexByte(`%"'\`, b) >= 0 {
			fmt.Fprintf(&account, "%%%02X", b)
		} else {
			account.WriteByte(b)
		}
	}
	return account.String()
}

func nameOf(goos, account string) tunnel.SecretName {
	if name, err := url.PathUnescape(account); goos == "darwin" && err == nil {
		return tunnel.SecretName(name)
	}
	return tunnel.SecretName(account)
}
