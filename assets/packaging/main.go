// Command packaging writes the files that describe nbferry to each system, for the pack script
// beside it. It takes every fact from FyneApp.toml or the go command, and builds nothing.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/template"

	"nbferry/assets"
)

const usage = `usage: packaging fill <TEMPLATE             fill a template from FyneApp.toml and the environment
       packaging icns                       the icon for macOS
       packaging resources PROGRAM.exe      the icon, version and manifest, as an object to link in
       packaging notices PACKAGE...         the licences of all that these link, for GOOS and GOARCH`

func main() {
	if err := run(os.Args[1:], os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func run(args []string, in io.Reader, out io.Writer) error {
	switch {
	case len(args) == 1 && args[0] == "fill":
		return fill(in, out)
	case len(args) == 1 && args[0] == "icns":
		return writeICNS(out)
	case len(args) == 2 && args[0] == "resources":
		return writeResources(out, args[1])
	case len(args) > 1 && args[0] == "notices":
		return writeNotices(out, args[1:])
	}
	return errors.New(usage)
}

func fill(in io.Reader, out io.Writer) error {
	text, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	form, err := template.New("").Funcs(template.FuncMap{"env": os.Getenv, "join": strings.Join}).Parse(string(text))
	if err != nil {
		return err
	}
	return form.Execute(out, assets.Product())
}
