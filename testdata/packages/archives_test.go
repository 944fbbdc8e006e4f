package packages

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tc-hib/winres"
	"github.com/tc-hib/winres/version"
)

func TestEveryPackageHasItsChecksum(t *testing.T) {
	files, _ := filepath.Glob(inCheckout(t, "dist", product.Name+"*"))
	if len(files) != 8 {
		t.Errorf("the packages are %q, want four with the window and four without", files)
	}
	sums := read(t, inCheckout(t, "dist", "SHA256SUMS"))
	for _, file := range files {
		holds(t, sums, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, file))), filepath.Base(file)))
	}
}

func TestCommandLinesAreForTheSystemsThatTheyName(t *testing.T) {
	for arch, want := range map[string]struct {
		elf   elf.Machine
		macho macho.Cpu
	}{"amd64": {elf.EM_X86_64, macho.CpuAmd64}, "arm64": {elf.EM_AARCH64, macho.CpuArm64}} {
		program := func(system string) *strings.Reader {
			dir := unpack(t, fmt.Sprintf("%s-cli-%s-%s-%s", product.Name, product.Version, system, arch))
			hasNotices(t, read(t, dir, "THIRD-PARTY-NOTICES.txt"), false)
			hasEveryNotice(t, read(t, dir, "THIRD-PARTY-NOTICES.txt"), filepath.Join(dir, "nbferry"))
			if info, err := os.Stat(filepath.Join(dir, "nbferry")); err != nil || info.Mode() != 0o755 {
				t.Errorf("the program for %s cannot be run: %v", system, err)
			}
			return strings.NewReader(read(t, dir, "nbferry"))
		}
		linux, err := elf.NewFile(program("linux"))
		must(t, err)
		if libraries, _ := linux.ImportedLibraries(); linux.Machine != want.elf || len(libraries) > 0 {
			t.Errorf("for Linux on %s it is %v, and needs %q", arch, linux.Machine, libraries)
		}
		mac, err := macho.NewFile(program("macos"))
		if must(t, err); mac.Cpu != want.macho {
			t.Errorf("for macOS on %s it is %v", arch, mac.Cpu)
		}
	}
}

func windowsZip(t *testing.T) fs.FS {
	t.Helper()
	folder := release + "-windows-amd64"
	archive, err := zip.OpenReader(inCheckout(t, "dist", folder+".zip"))
	must(t, err)
	t.Cleanup(func() { must(t, archive.Close()) })
	files, err := fs.Sub(archive, folder)
	must(t, err)
	return files
}

func TestWindowsInstallerAsksForNoAdministratorAndHasNoConsole(t *testing.T) {
	data := read(t, inCheckout(t, "dist", release+"-windows-amd64-setup.exe"))
	program, err := pe.NewFile(strings.NewReader(data))
	must(t, err)
	if got := program.OptionalHeader.(*pe.OptionalHeader64).Subsystem; got != pe.IMAGE_SUBSYSTEM_WINDOWS_GUI {
		t.Errorf("it has the subsystem %d", got)
	}
	resources, err := winres.LoadFromEXE(strings.NewReader(data))
	must(t, err)
	holds(t, string(resources.Get(winres.RT_MANIFEST, winres.ID(1), winres.LCIDDefault)), `level="asInvoker"`, ">true</dpiAware>")
}

func TestWindowsProgramsHaveAnIconAVersionAndTheRightConsole(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, windowsZip(t)))
	file := func(name string) []byte { return []byte(read(t, dir, name)) }
	hasNotices(t, string(file("THIRD-PARTY-NOTICES.txt")), true)
	hasEveryNotice(t, string(file("THIRD-PARTY-NOTICES.txt")), filepath.Join(dir, "nbferry.exe"), filepath.Join(dir, "nbferry-desktop.exe"))
	holds(t, string(file("Start here.txt")), product.Version, "Run anyway")

	partOfWindows := regexp.MustCompile(`(?i):(kernel32|user32|gdi32|shell32|opengl32|msvcrt)\.dll$`)
	for name, subsystem := range map[string]uint16{"nbferry.exe": pe.IMAGE_SUBSYSTEM_WINDOWS_CUI, "nbferry-desktop.exe": pe.IMAGE_SUBSYSTEM_WINDOWS_GUI} {
		data := file(name)
		program, err := pe.NewFile(bytes.NewReader(data))
		must(t, err)
		if got := program.OptionalHeader.(*pe.OptionalHeader64).Subsystem; got != subsystem {
			t.Errorf("%s has the subsystem %d, want %d", name, got, subsystem)
		}
		symbols, err := program.ImportedSymbols()
		must(t, err)
		for _, symbol := range symbols {
			if !partOfWindows.MatchString(symbol) {
				t.Errorf("%s needs %s", name, symbol)
			}
		}
		resources, err := winres.LoadFromEXE(bytes.NewReader(data))
		must(t, err)
		if _, err := resources.GetIcon(winres.Name("GLFW_ICON")); err != nil {
			t.Errorf("%s has no icon: %v", name, err)
		}
		holds(t, string(resources.Get(winres.RT_MANIFEST, winres.ID(1), winres.LCIDDefault)), "asInvoker", "permonitorv2", ">true</longPathAware>")
		info, err := version.FromBytes(resources.Get(winres.RT_VERSION, winres.ID(1), version.LangDefault))
		must(t, err)
		says, n := info.Table().GetMainTranslation(), info.FileVersion
		got := fmt.Sprintf("%s %s %s %s %d.%d.%d", says[version.OriginalFilename], says[version.FileDescription],
			says[version.ProductName], says[version.ProductVersion], n[0], n[1], n[2])
		if want := strings.Join([]string{name, product.Name, product.Name, product.Version, product.Version}, " "); got != want {
			t.Errorf("the version is %q, want %q", got, want)
		}
	}
}
