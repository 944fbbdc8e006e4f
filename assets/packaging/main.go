// Command packaging writes the files that describe nbferry to each system, for the pack script
// beside it. It takes every fact from FyneApp.toml or the go command, and builds nothing.
package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"slices"
	"strings"
	"text/template"

	"github.com/tc-hib/winres"
	"github.com/tc-hib/winres/version"
	"golang.org/x/image/draw"

	"nbferry/assets"
)

const usage = `usage: packaging fill <TEMPLATE             fill a template from FyneApp.toml and the environment
       packaging icns                       the icon for macOS
       packaging resources PROGRAM.exe      the icon, version and manifest, as an object to link in
       packaging installer FOLDER           the pictures and words of the Windows installer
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
	case len(args) == 2 && args[0] == "installer":
		return writeInstallerParts(args[1])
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

// writeICNS writes a list of PNGs, each under the code that stands for its size.
func writeICNS(out io.Writer) error {
	icon, err := png.Decode(bytes.NewReader(assets.Icon))
	if err != nil {
		return err
	}
	var entries []byte
	for _, entry := range []struct {
		code string
		side int
	}{{"ic11", 32}, {"ic12", 64}, {"ic07", 128}, {"ic08", 256}, {"ic13", 256}} {
		scaled := image.NewNRGBA(image.Rect(0, 0, entry.side, entry.side))
		draw.CatmullRom.Scale(scaled, scaled.Bounds(), icon, icon.Bounds(), draw.Src, nil)
		var data bytes.Buffer
		if err := png.Encode(&data, scaled); err != nil {
			return err
		}
		entries = append(entries, icnsBlock(entry.code, data.Bytes())...)
	}
	_, err = out.Write(icnsBlock("icns", entries))
	return err
}

func icnsBlock(code string, data []byte) []byte {
	const header = 8
	return slices.Concat([]byte(code), binary.BigEndian.AppendUint32(nil, uint32(header+len(data))), data)
}

func writeResources(out io.Writer, program string) error {
	icon, _, err := windowsIcon()
	if err != nil {
		return err
	}
	product := assets.Product()
	var info version.Info
	for key, value := range map[string]string{
		// Task Manager and notifications show the description as the program's name.
		version.FileDescription: product.Name, version.ProductName: product.Name, version.InternalName: product.ID,
		version.Comments: product.LinuxAndBSD.Comment, version.OriginalFilename: program,
	} {
		err = errors.Join(err, info.Set(version.LangDefault, key, value))
	}
	info.SetFileVersion(product.Version)
	info.SetProductVersion(product.Version)

	var resources winres.ResourceSet
	resources.SetVersionInfo(info)
	resources.SetManifest(winres.AppManifest{
		Compatibility: winres.Win10AndAbove, ExecutionLevel: winres.AsInvoker, DPIAwareness: winres.DPIPerMonitorV2,
		LongPathAware: true, UseCommonControlsV6: true,
	})
	// GLFW gives its windows the icon of this name, and Explorer shows the first that it finds.
	if err := errors.Join(err, resources.SetIcon(winres.Name("GLFW_ICON"), icon)); err != nil {
		return err
	}
	return resources.WriteObject(out, winres.ArchAMD64)
}
