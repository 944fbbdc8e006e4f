package editor

import (
	"cmp"
	"reflect"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/editor/starter"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// starters are the sizes and kits. They only fill fields, and are marked for as long as the fields hold what they gave.
type starters struct {
	e     *editor
	sizes []*size
	kits  []*kit
	// lacks says why a size is greyed out.
	lacks *ui.Text

	// picked is the last size that was picked, and replaced is the request that it was fitted to.
	picked   *size
	replaced notebook.Request
	// name is the one that a new profile has given itself. It is empty for any other profile.
	name string
}

type size struct {
	starter.Size
	button *ui.Button
	fitted notebook.Request
}

type kit struct {
	starter.Kit
	check *ui.Check
}

func newStarters(e *editor) *starters {
	s := &starters{e: e, lacks: ui.Small("")}
	for _, offered := range starter.Sizes() {
		z := &size{Size: offered}
		z.button = ui.NewButton(z.Title(), theme.RadioButtonIcon(), func() { s.pick(z) }).Flat().Leading()
		s.sizes = append(s.sizes, z)
	}
	for _, offered := range starter.Kits() {
		k := &kit{Kit: offered, check: ui.NewCheck(offered.Title())}
		k.check.OnChanged = func(ticked bool) { s.tick(k, ticked) }
		s.kits = append(s.kits, k)
	}
	return s
}

func (s *starters) lists() (sizes, kits fyne.CanvasObject) {
	return ui.Column(0, ui.Each(s.sizes, func(z *size) fyne.CanvasObject { return z.button })...),
		ui.Column(0, ui.Each(s.kits, func(k *kit) fyne.CanvasObject { return k.check })...)
}

// begin gives a new profile its size and its name.
func (s *starters) begin() {
	s.rename(nil, nil)
	s.pick(s.sizes[0])
}

// own is the request without what the last size put there, as far as the user has left that alone.
func (s *starters) own() notebook.Request {
	r := s.e.typed()
	if s.picked == nil {
		return r
	}
	for _, spec := range settings.Fields {
		if text := spec.Get(s.replaced); spec.Get(r) == spec.Get(s.picked.fitted) && spec.Get(r) != text {
			_ = spec.Set(&r, text) // The field has spelled it.
		}
	}
	return r
}

func (s *starters) pick(z *size) {
	own := s.own()
	fitted, lack := z.Fit(own, s.e.choices.known())
	if lack != "" {
		s.showLacks()
		return
	}
	s.picked, s.replaced, z.fitted = z, own, fitted
	change := settings.Between(s.e.typed(), fitted)
	for _, f := range s.e.fields {
		if f.group == resources && f.Mistake() != nil && f.Control != s.e.Win.Canvas().Focused() {
			change[f.Spec.Name] = f.Spec.Get(fitted)
		}
	}
	s.e.apply(change)
}

// fit follows what is known of the cluster, and so does the picked size until its resources are changed.
func (s *starters) fit() {
	if s.picked != nil && reflect.DeepEqual(s.e.typed().Resources, s.picked.fitted.Resources) {
		s.pick(s.picked)
	}
	s.showLacks()
	s.mark()
}

func (s *starters) showLacks() {
	var lacks []string
	own, cluster := s.own(), s.e.choices.known()
	for _, z := range s.sizes {
		fitted, lack := z.Fit(own, cluster)
		if z != s.picked {
			z.fitted = fitted
		}
		if z.button.SetEnabled(lack == ""); lack != "" {
			lacks = append(lacks, msg.WithValue("editor.lack."+i18n.ID(lack), s.e.choices.cluster.Name))
		}
	}
	s.lacks.Set(i18n.Join(" ", slices.Compact(lacks)...))
}

func (s *starters) tick(k *kit, ticked bool) {
	r := s.e.typed()
	packages := s.e.field("package")
	switch {
	case ticked == k.In(r):
	case packages.Mistake() != nil: // The kit would take the place of what was typed.
		packages.ShowNote(packages.Mistake())
		s.mark()
	case ticked:
		s.e.apply(settings.Between(r, k.AddTo(r, s.e.choices.known())))
	default:
		s.e.apply(settings.Between(r, k.TakeFrom(r)))
	}
}

// mark shows which size and kits the fields hold, and has a new profile's name follow them.
func (s *starters) mark() {
	r := s.e.typed()
	holds := func(z *size) bool {
		return z != nil && !z.button.Disabled() && r.CPUsPerTask == z.fitted.CPUsPerTask && r.Memory == z.fitted.Memory && r.AskedGPUs() == z.fitted.AskedGPUs()
	}
	var held *size
	candidates := append([]*size{s.picked}, s.sizes...)
	if i := slices.IndexFunc(candidates, holds); i >= 0 {
		held = candidates[i]
	}
	for _, z := range s.sizes {
		icon := theme.RadioButtonIcon()
		if z == held {
			icon = theme.NewPrimaryThemedResource(theme.RadioButtonCheckedIcon())
		}
		if z.button.Icon.Name() != icon.Name() {
			z.button.SetIcon(icon)
		}
	}
	var kits []string
	for _, k := range s.kits {
		if k.check.SetChecked(k.In(r)); k.check.Checked {
			kits = append(kits, k.Title())
		}
	}
	if s.name != "" && s.name == s.e.name.Value() {
		s.rename(held, kits)
	}
}

func (s *starters) rename(held *size, kits []string) {
	name := i18n.Join(" + ", kits...)
	if folder := s.e.typed().Project; folder != "" {
		name = projectName(folder)
	}
	if held != nil && held != s.sizes[0] {
		name = msg.IfElse(name == "", held.Title(), name+" ("+held.Title()+")")
	}
	plain := frame.StarterProfile(s.e.choices.cluster, "", nil).Name
	if name = settings.FreeName(cmp.Or(name, plain), s.e.State.ProfileNames()); name != s.name {
		s.name = name
		s.e.name.Fill(name)
	}
}
