//go:build !windows

package app

// RegisterFileType has nothing to do here, where the package declares the type.
func (*App) RegisterFileType() {}
