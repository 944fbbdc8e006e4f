package main

import (
	"bytes"
	"encoding/binary"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoticesCoverModulesFontsAndCLibraries(t *testing.T) {
	t.Setenv("CGO_ENABLED", "1")
	var out strings.Builder
	if err := writeNotices(&out, []string{"nbferry/cmd/nbferry-desktop"}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"Go and its standard library", "golang.org/x/crypto v", "Apache License", ": glfw/LICENSE.md", ": harfbuzz/LICENSE",
		"SIL OPEN FONT LICENSE", "The font NotoSans-Regular.ttf\n\nCopyright", "CC-BY 4.0",
		"Bigelow & Holmes", "The Khronos Group Inc.",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
	if strings.Contains(out.String(), "chromedp") {
		t.Error("the notices have a module that only tests use")
	}
}

func TestAModuleWithNoLicenceIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "license.go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	err := notices{}.add(linked{Dir: dir, Module: &module{Path: "example.org/bare", Dir: dir}})
	if err == nil || !strings.Contains(err.Error(), "example.org/bare") {
		t.Errorf("got %v", err)
	}
}

func TestICNSHoldsPicturesOfTheSizesThatItsCodesStandFor(t *testing.T) {
	var out bytes.Buffer
	if err := writeICNS(&out); err != nil {
		t.Fatal(err)
	}
	data := out.Bytes()
	if string(data[:4]) != "icns" || int(binary.BigEndian.Uint32(data[4:])) != len(data) {
		t.Fatalf("%d bytes begin with %q", len(data), data[:8])
	}
	want := map[string]int{"ic11": 32, "ic12": 64, "ic07": 128, "ic08": 256, "ic13": 256}
	for data = data[8:]; len(data) > 0; {
		code, length := string(data[:4]), binary.BigEndian.Uint32(data[4:])
		if picture, err := png.DecodeConfig(bytes.NewReader(data[8:length])); err != nil || picture.Width != want[code] {
			t.Errorf("%s is %d wide: %v", code, picture.Width, err)
		}
		delete(want, code)
		data = data[length:]
	}
	if len(want) > 0 {
		t.Errorf("it lacks %v", want)
	}
}
