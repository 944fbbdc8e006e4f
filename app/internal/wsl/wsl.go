// Package wsl tells whether this is a Linux inside Windows. It knows nothing of what follows from that.
package wsl

import (
	"os"
	"runtime"
	"strings"
)

// Version is that of the Windows Subsystem for Linux, or 0 outside it.
func Version() int {
	if runtime.GOOS != "linux" {
		return 0
	}
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return version(strings.TrimSpace(string(release)), os.Getenv("WSL_DISTRO_NAME"))
}

// Inside reports whether this is any version of it.
func Inside() bool { return Version() > 0 }

func version(kernelRelease, distribution string) int {
	switch {
	case strings.HasPrefix(kernelRelease, "4.4.0-") && strings.HasSuffix(kernelRelease, "-Microsoft"):
		return 1
	// The variable is lost under sudo and ssh, and the kernel's name with a kernel of the user's own.
	case distribution != "" || strings.Contains(strings.ToLower(kernelRelease), "microsoft"):
		return 2
	}
	return 0
}
