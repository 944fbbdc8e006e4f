package notebook

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Port is one that a program of the job listens on.
type Port struct {
	Number int `json:"port"`
	// Name is a known program's, such as TensorBoard, or else that of its file. It is short, and safe to print.
	Name string `json:"name"`
}

// readPorts reads NUMBER=NAME lines, and passes over those that are damaged.
func readPorts(text, token string) (ports []Port) {
	const mostPorts, longestName = 32, 32
	for line := range strings.Lines(text) {
		digits, name, _ := strings.Cut(line, "=")
		number, err := strconv.ParseUint(digits, 10, 16)
		letters := slices.DeleteFunc([]rune(oneLine(Redact(name, token))), func(r rune) bool { return !unicode.IsPrint(r) })
		if len(letters) > longestName {
			letters = append(letters[:longestName-1], '…')
		}
		port := Port{Number: int(number), Name: strings.TrimSpace(string(letters))}
		listed := slices.ContainsFunc(ports, func(p Port) bool { return p.Number == port.Number })
		if err == nil && port.Number > 0 && port.Name != "" && !listed && len(ports) < mostPorts {
			ports = append(ports, port)
		}
	}
	return ports
}
