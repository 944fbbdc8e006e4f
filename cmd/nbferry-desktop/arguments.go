package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"nbferry/app/gui"
)

type arguments struct {
	file string
	// hidden and home are for the entry that starts the app at login, which can set no variables.
	hidden bool
	home   string
}

// errAnswered means that a question such as --version was all that was asked.
var errAnswered = errors.New("answered")

func readArguments(args []string, stdout io.Writer) (asked arguments, err error) {
	flags := pflag.NewFlagSet(metadata.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&asked.hidden, "hidden", false, "")
	flags.StringVar(&asked.home, "home", "", "")
	version, help := flags.Bool("version", false, ""), flags.BoolP("help", "h", false, "")
	// macOS adds a process serial number the first time that it opens a downloaded app.
	err = flags.Parse(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-psn_") }))
	switch {
	case err != nil:
		return asked, fmt.Errorf("%w\n\n%s", err, gui.Usage())
	case *version:
		fmt.Fprintln(stdout, metadata.Name, metadata.Version, metadata.ID)
		return asked, errAnswered
	case *help:
		fmt.Fprintln(stdout, gui.Usage())
		return asked, errAnswered
	}
	asked.file = flags.Arg(0)
	return asked, nil
}
