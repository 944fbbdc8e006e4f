package results

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/adrg/xdg"

	"nbferry/app/internal/files/local"
	"nbferry/app/internal/session"
)

// Downloads is the folder for downloads of the user with that home. The system may have moved or translated it.
func Downloads(home string) string {
	if home == xdg.Home {
		return xdg.UserDirs.Download
	}
	return filepath.Join(home, "Downloads")
}

// folderName is that of the job's file or profile, with the job's id.
func folderName(s session.Session) string {
	var file string
	if s.Work != nil && s.Work.File != "" {
		file = stem(s.Work.File)
	}
	return safeName(cmp.Or(file, s.Profile)) + "-" + safeName(cmp.Or(s.JobID, string(s.ID)))
}

func stem(clusterPath string) string {
	return strings.TrimSuffix(path.Base(clusterPath), path.Ext(clusterPath))
}

// safeName makes one name that every system can hold, that is not hidden, and that reads as what it is.
func safeName(name string) string {
	// Two of these and a number stay well within the 260 characters of a path on Windows.
	const longest = 60
	name = strings.Map(func(c rune) rune {
		if strings.ContainsRune(`<>:"/\|?*`, c) || c == unicode.ReplacementChar || !unicode.IsGraphic(c) {
			return '_'
		}
		return c
	}, name)
	name = strings.Trim(strings.ToValidUTF8(name[:min(len(name), longest)], ""), ". ")
	if !local.WindowsHolds(name) {
		return "_" + name
	}
	return cmp.Or(name, "nbferry")
}
