//go:build unix

package app

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"nbferry/app/internal/settings"
	"nbferry/notebook/disk"
)

func loginFile() (string, error) {
	if runtime.GOOS == "darwin" {
		home, err := os.UserHomeDir()
		return filepath.Join(home, "Library", "LaunchAgents", settings.Product().ID+".plist"), err
	}
	config, err := os.UserConfigDir()
	return filepath.Join(config, "autostart", settings.Product().ID+".desktop"), err
}

// switchedOff is how a desktop's own settings disable an entry without removing it.
var switchedOff = regexp.MustCompile(`(?m)^(Hidden\s*=\s*true|X-\w+-Autostart-enabled\s*=\s*false)`)

func hasLoginEntry(command []string) bool {
	path, err := loginFile()
	if err != nil {
		return false
	}
	text, _ := os.ReadFile(path)
	if runtime.GOOS == "darwin" {
		return strings.Contains(string(text), plistStrings(command))
	}
	return strings.Contains(string(text), "\nExec="+execLine(command)) && !switchedOff.Match(text)
}

func addLoginEntry(command []string) error {
	path, err := loginFile()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if runtime.GOOS == "darwin" {
		return disk.Replace(path, []byte(launchAgent(command)))
	}
	return disk.Replace(path, []byte(autostartEntry(command)))
}

func removeLoginEntry() error {
	path, err := loginFile()
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// autostartEntry has TryExec, so that desktops pass over it once the program has been removed.
func autostartEntry(command []string) string {
	return fmt.Sprintf("[Desktop Entry]\nType=Application\nName=%[1]s\nIcon=%[1]s\nTryExec=%s\nExec=%s\nTerminal=false\n",
		settings.Product().Name, escapeValue(command[0]), execLine(command))
}

var (
	escapeValue    = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace
	escapeArgument = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", `$`, `\$`, `%`, `%%`).Replace
)

// execLine escapes twice, as the Desktop Entry Specification asks: each argument, and then the whole value.
func execLine(command []string) string {
	var quoted []string
	for _, argument := range command {
		quoted = append(quoted, `"`+escapeArgument(argument)+`"`)
	}
	return escapeValue(strings.Join(quoted, " "))
}

// launchAgent abandons the process group, or launchd would end the browser that the app has opened along with it.
func launchAgent(command []string) string {
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
	<key>Label</key><string>%[1]s</string>
	<key>AssociatedBundleIdentifiers</key><string>%[1]s</string>
	<key>ProgramArguments</key><array>%s</array>
	<key>RunAtLoad</key><true/>
	<key>AbandonProcessGroup</key><true/>
	<key>LimitLoadToSessionType</key><string>Aqua</string>
	<key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`, settings.Product().ID, plistStrings(command))
}

func plistStrings(values []string) string {
	var text strings.Builder
	for _, value := range values {
		text.WriteString("<string>")
		_ = xml.EscapeText(&text, []byte(value)) // A Builder takes every write.
		text.WriteString("</string>")
	}
	return text.String()
}
