package assets

import (
	"os"
	"regexp"
	"testing"
)

func TestTheTopLevelFyneAppTomlIsTheBuiltInOne(t *testing.T) {
	top, err := os.ReadFile("../FyneApp.toml")
	// Where git may not make links, as on Windows, it writes the target's name instead.
	if string(top) != string(fyneApp) && string(top) != "assets/FyneApp.toml" {
		t.Errorf("FyneApp.toml is no longer a link to assets/FyneApp.toml, and differs; \"make metadata\" mends that (%v)", err)
	}
}

func TestMetadataSuitsEveryKindOfPackage(t *testing.T) {
	p := Product()
	for pattern, value := range map[string]string{
		`^[a-z][a-z0-9-]+$`:       p.Name,
		`^[a-z]+(\.[a-z]+){2,}$`:  p.ID,
		`^\d{1,4}(\.\d{1,4}){2}$`: p.Version,
	} {
		if !regexp.MustCompile(pattern).MatchString(value) {
			t.Errorf("%q does not match %s", value, pattern)
		}
	}
}
