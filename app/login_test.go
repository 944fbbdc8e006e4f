package app

import "testing"

func TestStartAtLoginIsForThisProgramAndItsHome(t *testing.T) {
	useOwnLoginEntry(t)
	t.Setenv(homeVariable, t.TempDir())
	a, err := New()
	must(t, err)
	for _, on := range []bool{false, true, true, false, true} {
		if must(t, a.SetStartAtLogin(on)); a.StartsAtLogin() != on {
			t.Fatalf("it is not %v after being set so", on)
		}
	}
	if other := (&App{folders: folders{config: t.TempDir()}}); other.StartsAtLogin() {
		t.Error("the entry counts for other settings")
	}
	if must(t, addLoginEntry([]string{"moved", "--hidden"})); a.StartsAtLogin() {
		t.Error("the entry of another copy counts for this one")
	}
}

func TestPlacesThatAreGoneByTheNextLogin(t *testing.T) {
	for program, want := range map[string]bool{
		"/private/var/folders/x/T/AppTranslocation/1F/d/nbferry.app/Contents/MacOS/nbferry-desktop": true,
		`C:\Users\ada\AppData\Local\Temp\Temp1_nbferry.zip\nbferry-desktop.exe`:                     true,
		`C:\Users\ada\AppData\Local\Temp\5e0c_nbferry.zip.e0c\nbferry-desktop.exe`:                  true,
		`C:\Users\ada\Downloads\nbferry.zip-files\nbferry-desktop.exe`:                              false,
		"/Volumes/nbferry 1/nbferry.app/Contents/MacOS/nbferry-desktop":                             true,
		"/Volumes/Apps/nbferry.app/Contents/MacOS/nbferry-desktop":                                  false,
		"/Applications/nbferry.app/Contents/MacOS/nbferry-desktop":                                  false,
	} {
		if isTemporary(program) != want {
			t.Errorf("%s: want %v", program, want)
		}
	}
}
