//go:build !windows

package forms

// OtherDrives has none where all disks are below one root.
func OtherDrives(string) []Place { return nil }

func systemsOwn(string) bool { return false }
