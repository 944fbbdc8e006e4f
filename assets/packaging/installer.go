package main

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tc-hib/winres"
	"golang.org/x/image/bmp"
	"golang.org/x/image/draw"

	"nbferry/assets"
)

// writeInstallerParts writes the files that templates/installer.nsi names.
func writeInstallerParts(folder string) error {
	icon, picture, err := windowsIcon()
	if err != nil {
		return err
	}
	var ico, side, languages bytes.Buffer
	err = errors.Join(icon.SaveICO(&ico), bmp.Encode(&side, sidePicture(picture)), writeLanguages(&languages))
	for name, data := range map[string][]byte{"icon.ico": ico.Bytes(), "side.bmp": side.Bytes(), "languages.nsh": languages.Bytes()} {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), data, 0o644))
	}
	return err
}

// windowsIcon also returns the picture that it is made from.
func windowsIcon() (*winres.Icon, image.Image, error) {
	picture, err := png.Decode(bytes.NewReader(assets.Icon))
	if err != nil {
		return nil, nil, err
	}
	icon, err := winres.NewIconFromResizedImage(picture, []int{256, 64, 48, 32, 24, 16})
	return icon, picture, err
}

// sidePicture is for the left of the first and last pages. It is shown as it is, since NSIS would stretch it to the shape of the system's font.
func sidePicture(icon image.Image) image.Image {
	side := image.NewRGBA(image.Rect(0, 0, 150, 150))
	draw.Draw(side, side.Bounds(), image.White, image.Point{}, draw.Src)
	draw.CatmullRom.Scale(side, image.Rect(22, 20, 142, 140), icon, icon.Bounds(), draw.Over, nil)
	return side
}

// writeLanguages gives NSIS each page's words under their key.
func writeLanguages(out io.Writer) error {
	asScript := strings.NewReplacer("{{.Version}}", "${VERSION}", "{{.Detail}}", "$Detail", "$", "$$", `"`, `$\"`, "\n", `$\r$\n`)
	for _, language := range []struct{ code, name string }{{"en", "English"}, {"fr", "French"}} {
		text, err := fs.ReadFile(assets.Translations, "translations/installer."+language.code+".toml")
		if err != nil {
			return err
		}
		var words struct {
			Installer struct{ Page map[string]string }
		}
		if err := toml.Unmarshal(text, &words); err != nil {
			return err
		}
		fmt.Fprintf(out, "!insertmacro MUI_LANGUAGE %s\n", language.name)
		for _, key := range slices.Sorted(maps.Keys(words.Installer.Page)) {
			fmt.Fprintf(out, "LangString %s ${LANG_%s} \"%s\"\n", key, strings.ToUpper(language.name), asScript.Replace(words.Installer.Page[key]))
		}
	}
	return nil
}
