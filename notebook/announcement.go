package notebook

import (
	"encoding/json"
	"net"
	"net/url"
	"regexp"
	"strings"
)

// An announcement is one of the URLs that Jupyter prints, or one runtime file.
type announcement struct {
	// host is empty where the URL names no machine, as with 0.0.0.0 or 127.0.0.1.
	host   string
	port   int
	base   string
	token  string
	hidden bool
	secure bool
}

var (
	// Notebook 5.7 prints "(c101 or 127.0.0.1)" where the host should be.
	announcedURL = regexp.MustCompile(`\b(https?)://(?:\(([\w.-]+) or [\w.-]+\)|([\w.-]+)|\[([\da-fA-F:]+)\]):(\d{1,5})` +
		`(/[\w./~%+@-]*)?(?:\?([^\s"'<>)]*))?`)
	page      = regexp.MustCompile(`/(lab|tree|notebooks|login)(/.*)?$`)
	hostName  = regexp.MustCompile(`^\w[\w.-]{0,252}$`)
	basePath  = regexp.MustCompile(`^/(([\w.~+@-]|%[[:xdigit:]]{2})+/)*$`)
	tokenText = regexp.MustCompile(`^[!-~]{1,512}$`)
)

func announcements(text string) []announcement {
	var all []announcement
	for _, m := range announcedURL.FindAllStringSubmatch(PlainText(text), -1) {
		query, _ := url.ParseQuery(m[7])
		a := announcement{host: m[2] + m[3] + m[4], port: number(m[5]), base: page.ReplaceAllString(m[6], ""), secure: m[1] == "https"}
		if a.token = query.Get("token"); a.token == "..." {
			a.token, a.hidden = "", true
		}
		if a, ok := a.checked(); ok {
			all = append(all, a)
		}
	}
	return all
}

func readRuntimeFile(text string) (announcement, bool) {
	var file struct {
		Hostname string `json:"hostname"`
		Port     int    `json:"port"`
		Base     string `json:"base_url"`
		Token    string `json:"token"`
		Secure   bool   `json:"secure"`
	}
	if json.Unmarshal([]byte(text), &file) != nil {
		return announcement{}, false
	}
	return announcement{host: file.Hostname, port: file.Port, base: file.Base, token: file.Token, secure: file.Secure}.checked()
}

// checked tidies a, and refuses what could not safely be dialled or put into a URL.
func (a announcement) checked() (announcement, bool) {
	ip := net.ParseIP(a.host)
	if a.host == "localhost" || ip.IsLoopback() || ip.IsUnspecified() {
		a.host = ""
	}
	a.base = strings.TrimSuffix(a.base, "/") + "/"
	return a, a.port > 0 && a.port < 1<<16 && basePath.MatchString(a.base) &&
		(a.host == "" || ip != nil || hostName.MatchString(a.host)) && (a.token == "" || tokenText.MatchString(a.token))
}
