package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chromedp/chromedp"
)

// A Wine is a Windows computer that shows its windows on a Screen, whose Opener is its default browser.
// Its methods fail the test that made the screen.
type Wine struct {
	// Home is the user's folder as the test sees it. Its name has a space and accents.
	Home string

	screen     *Screen
	dir, proxy string
}

var proxyAddress = regexp.MustCompile(`proxy (\S+)\r?\n`)

// Wine starts a new Windows. It needs the programs that "make test-windows" builds.
func (s *Screen) Wine() *Wine {
	t := s.t
	t.Helper()
	w := &Wine{screen: s, dir: shortTempDir(t)}
	w.Home = filepath.Join(w.dir, "drive_c", "users", "Zoé Lefèvre")
	s.Run(wineScript(), "--new", w.dir)
	t.Cleanup(func() { s.Run(wineScript(), "--end", w.dir) })

	// Wine runs for as long as this program does.
	proxy := s.start("", w.Program("browser.exe"), "proxy")
	proxy.await(t, "Wine", func() bool { return proxyAddress.MatchString(readLog(t, proxy.log)) })
	w.proxy = proxyAddress.FindStringSubmatch(readLog(t, proxy.log))[1]
	open := fmt.Sprintf(`"%s" open "%s" "%%1"`, w.Path(windowsBinary("browser.exe")), w.Path(s.Opener.log))
	w.Run("reg", "add", `HKCR\http\shell\open\command`, "/ve", "/d", open, "/f")
	return w
}

func wineScript() string { return filepath.Join(checkout(), "testdata", "wine", "wine") }

func windowsBinary(name string) string {
	return filepath.Join(checkout(), "bin", "test", "windows", name)
}

// Program returns a Linux program that runs the named one of those that were built for Windows.
func (w *Wine) Program(name string) string {
	t := w.screen.t
	t.Helper()
	_, err := os.Stat(windowsBinary(name))
	must(t, err)
	script := filepath.Join(w.dir, name+".sh")
	writeProgram(t, script, fmt.Sprintf("NBFERRY_TEST_CACHE=%s PATH=$PATH:/usr/bin exec %s --in %s %s \"$@\"",
		Quote(os.Getenv("NBFERRY_TEST_CACHE")), Quote(wineScript()), Quote(w.dir), Quote(windowsBinary(name))))
	return script
}

// Run runs one of Windows's own programs, and returns its trimmed stdout.
func (w *Wine) Run(argv ...string) string {
	w.screen.t.Helper()
	return w.screen.Run(append([]string{"env", "NBFERRY_TEST_CACHE=" + os.Getenv("NBFERRY_TEST_CACHE"), wineScript(), "--in", w.dir}, argv...)...)
}

// Path is a file's name on Windows.
func (w *Wine) Path(path string) string {
	drive := "Z:"
	if rest, onC := strings.CutPrefix(path, filepath.Join(w.dir, "drive_c")); onC {
		drive, path = "C:", rest
	}
	return drive + strings.ReplaceAll(path, "/", `\`)
}

// Credentials counts nbferry's entries in the credential store, which Wine keeps in the registry.
func (w *Wine) Credentials() int {
	w.screen.t.Helper()
	return strings.Count(w.Run("reg", "query", `HKCU\Software\Wine`, "/s"), `Credential Manager\Generic: nbferry:`)
}

// Browser starts a Chromium whose connections are those of a program of this Windows user's.
func (w *Wine) Browser() *Chromium {
	w.screen.t.Helper()
	return startBrowser(w.screen.t, chromedp.Flag("no-proxy-server", false), chromedp.ProxyServer("socks5://"+w.proxy), chromedp.Flag("proxy-bypass-list", "<-loopback>"))
}
