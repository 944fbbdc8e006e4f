package batch

import (
	"nbferry/app/gui/internal/actions"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/internal/settings"
)

// ShowOvernight asks which notebook to run for a night.
func ShowOvernight(fr frame.Frame, acts *actions.Actions, profile settings.Profile) {
	ShowOvernightFile(fr, acts, profile, "")
}

// ShowOvernightFile is ShowOvernight with a notebook on this computer already chosen.
func ShowOvernightFile(fr frame.Frame, acts *actions.Actions, profile settings.Profile, path string) {
	fr.Win.Raise()
	f := newRunForm(fr, acts, profile, nil)
	f.kind.SetSelectedIndex(runsFile)
	f.file.SetText(path)
	f.time.SetText("12h")
	f.open()
}
