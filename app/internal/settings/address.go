package settings

import (
	"encoding/base64"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"nbferry/notebook/wording"
)

// An Address is [USER@]HOST[:PORT]. An empty User and a zero Port defer to ssh_config.
type Address struct {
	User string
	Host string
	Port int
}

const (
	maxPort        = 65535
	maxAddressPart = 255
)

var hostName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+-]*$`)

// ParseAddress reads [USER@]HOST[:PORT], or the same as an ssh:// link. An IPv6
// address needs brackets only before a port.
func ParseAddress(text string) (Address, error) {
	rest := strings.TrimSpace(text)
	if link, ok := strings.CutPrefix(rest, "ssh://"); ok {
		rest = strings.TrimSuffix(link, "/")
	}
	if strings.Contains(rest, "://") {
		return Address{}, wording.Errorf("that is a web address; give the cluster's address for signing in, like login.example.org")
	}
	var a Address
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if a.User, rest = rest[:at], rest[at+1:]; a.User == "" {
			return Address{}, wording.Errorf("the user name before the @ is missing")
		}
	}
	a.Host = rest
	if host, port, err := net.SplitHostPort(rest); err == nil {
		a.Host = host
		if a.Port, err = parsePort(port); err != nil {
			return Address{}, err
		}
	} else if strings.HasPrefix(rest, "[") && strings.HasSuffix(rest, "]") {
		a.Host = rest[1 : len(rest)-1]
	}
	if a.Host == "" {
		return Address{}, wording.Errorf("the host is missing")
	}
	if err := a.check(); err != nil {
		return Address{}, err
	}
	return a, nil
}

// String gives the form that ParseAddress reads.
func (a Address) String() string {
	text := a.Host
	if a.Port != 0 {
		text = net.JoinHostPort(a.Host, strconv.Itoa(a.Port))
	}
	if a.User != "" {
		text = a.User + "@" + text
	}
	return text
}

// check refuses what a ProxyCommand would run as shell, since %h and %r are put into it.
func (a Address) check() error {
	switch {
	case max(len(a.User), len(a.Host)) > maxAddressPart:
		return wording.Errorf("the host or user name is longer than %d characters", maxAddressPart)
	case strings.Contains(a.User, ":"):
		// What follows the colon is not repeated, as it is likely a password.
		return wording.Errorf("the user name holds a colon; leave the password out, as it is asked for when signing in")
	case strings.HasPrefix(a.User, "-"):
		return wording.Errorf("the user name %q begins with a dash, so it would be read as an option", a.User)
	case strings.HasPrefix(a.Host, "-"):
		return wording.Errorf("the host %q begins with a dash, so it would be read as an option", a.Host)
	case strings.ContainsFunc(a.User, notInUserName) || strings.HasSuffix(a.User, `\`):
		return wording.Errorf("%q is not a user name; it may not hold spaces, quotes or shell signs", a.User)
	case a.Host != "" && !isHost(a.Host):
		return wording.Errorf("%q is not a host; give only a name like login.example.org, an ssh alias or an IP address", a.Host)
	case a.Port < 0 || a.Port > maxPort:
		return notAPort(strconv.Itoa(a.Port))
	}
	return nil
}

func notInUserName(r rune) bool {
	return !unicode.IsPrint(r) || strings.ContainsRune(" '\"`$;&|<>(){},*?!#", r)
}

func isHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Zone() == "" || hostName.MatchString(ip.Zone())
	}
	return hostName.MatchString(host)
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, notAPort(text)
	}
	return int(port), nil
}

func notAPort(text string) error {
	return wording.Errorf("%.20q is not a port; give a number from 1 to %d", text, maxPort)
}

// ParseFingerprint returns a host key's SHA256 fingerprint as ssh prints it.
func ParseFingerprint(text string) (string, error) {
	kind, hash, _ := strings.Cut(strings.TrimSpace(text), ":")
	hash = strings.TrimRight(strings.TrimSpace(hash), "=.")
	sum, err := base64.RawStdEncoding.DecodeString(hash)
	if !strings.EqualFold(kind, "SHA256") || err != nil || len(sum) != 32 || len(hash) != 43 {
		return "", wording.Errorf("%.80q is not a host key's fingerprint; it is SHA256: and 43 characters", text)
	}
	return "SHA256:" + hash, nil
}
