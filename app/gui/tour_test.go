package gui

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/gui/testdata/sight"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/tunnel"
)

// A scene leads to one screen of the product in one state. It names buttons by their ids, so it plays in any language.
type scene struct {
	name string
	// prepare gives the computer its settings.
	prepare func(*world)
	play    func(*tourist)
}

// A tourist plays scenes, in memory or in the real window.
type tourist struct {
	*world
	t *testing.T
	u *application
	// do runs a function on Fyne's goroutine.
	do func(func())
}

func (v *tourist) view() (view sight.View) {
	v.do(func() { view = sight.Of(v.u.Win.Canvas()) })
	return view
}

func (v *tourist) until(what string, done func() bool) {
	v.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.t.Fatalf("there is no %s:\n%s", what, v.view())
		}
	}
}

func (v *tourist) find(what string, find func(sight.View) (sight.Thing, bool)) fyne.CanvasObject {
	v.t.Helper()
	var thing sight.Thing
	v.until(what, func() (found bool) {
		thing, found = find(v.view())
		return found
	})
	return thing.Object
}

func (v *tourist) sees(text string) {
	v.t.Helper()
	v.until(text, func() bool { return v.view().Has(text) })
}

func (v *tourist) tap(object fyne.CanvasObject) {
	v.do(func() { object.(fyne.Tappable).Tapped(&fyne.PointEvent{Position: fyne.NewPos(10, 15)}) })
}

func (v *tourist) clickOn(label string) {
	v.t.Helper()
	v.tap(v.find("button "+label, func(view sight.View) (sight.Thing, bool) { return view.Button(label) }))
}

func (v *tourist) click(ids ...i18n.ID) {
	v.t.Helper()
	for _, id := range ids {
		v.clickOn(msg.Text(id))
	}
}

// fromMenu picks from the first row's menu.
func (v *tourist) fromMenu(id i18n.ID) {
	v.t.Helper()
	v.clickOn("⋯")
	v.click(id)
}

func (v *tourist) choose(label i18n.ID) {
	v.t.Helper()
	v.tap(v.find("choice for "+msg.Text(label), func(view sight.View) (sight.Thing, bool) { return view.Chooser(msg.Text(label)) }))
}

func (v *tourist) fill(label i18n.ID, text string) {
	v.t.Helper()
	entry := v.find("field "+msg.Text(label), func(view sight.View) (sight.Thing, bool) { return view.Field(msg.Text(label)) }).(*ui.Entry)
	v.do(func() {
		ui.Focus(v.u.Win.Canvas(), entry)
		entry.SetText(text)
	})
}

// answer ends the first call whose name begins so, with the result that fill gives it.
func (v *tourist) answer(name string, err error, fill ...func(*call)) {
	v.t.Helper()
	var c *call
	v.until("call "+name, func() bool {
		v.do(func() {})
		v.mu.Lock()
		defer v.mu.Unlock()
		if i := slices.IndexFunc(v.calls, func(c *call) bool { return strings.HasPrefix(c.name, name) }); i >= 0 {
			c = v.calls[i]
			v.calls = slices.Delete(v.calls, i, i+1)
		}
		return c != nil
	})
	for _, f := range fill {
		f(c)
	}
	c.outcome <- err
}

func (v *tourist) show(snapshot session.Snapshot) {
	v.do(func() {
		v.u.State.Snapshot = snapshot
		v.u.redraw()
	})
}

func (v *tourist) shown(sessions ...session.Session) { v.show(session.Snapshot{Sessions: sessions}) }

func (v *tourist) asked(question tunnel.Prompt) {
	question.Hop = "ada@" + rorqual.Host
	v.u.Win.Go(func() { _, _ = v.u.caller().Prompter.Ask(v.u.Win.Ctx, question) })
	v.sees(question.Hop)
}

func TestEveryScreenFitsAndWorksFromTheKeyboardInEachLanguage(t *testing.T) {
	for _, language := range []i18n.Language{i18n.English, i18n.French} {
		restore := i18n.SpeakInTest(language)
		var all []scene
		synctest.Test(t, func(*testing.T) { all = scenes() }) // Their times are then those of the student's clock.
		for _, sc := range all {
			t.Run(string(language)+"/"+sc.name, func(t *testing.T) {
				firstRun(t, sc.prepare, func(s *student) {
					sc.play(&tourist{world: s.world, t: s.t, u: s.u, do: func(f func()) {
						s.settle()
						f()
					}})
					for _, s.size = range []fyne.Size{frame.WindowSize, ui.SmallestWindow} {
						s.layOut()
						s.readsAllOfIt(language)
					}
					s.tabsThroughIt()
					s.escapesFromIt()
				})
			})
		}
		restore()
	}
}

var (
	unfilled = regexp.MustCompile(`(gui|problem|session|alert|unit)\.[a-z]|<no value>|\{\{|%!`)
	english  = regexp.MustCompile(`(?i)(^|\s)(the|and|your?|is|are|not|it|of|to|for|with|this|left|in)(\s|\.?$)`)
)

// readsAllOfIt fails for words that are cut off, outside the window, unfilled, or in the wrong language.
func (s *student) readsAllOfIt(language i18n.Language) {
	s.t.Helper()
	if least := s.u.Win.Native.Content().MinSize().Width; least > s.size.Width {
		s.t.Errorf("it needs a width of %v, and the window has %v", least, s.size.Width)
	}
	for _, thing := range s.view() {
		text, size, style, room := drawn(thing)
		if s.app.Driver().AbsolutePositionForObject(thing.Object).X+thing.Object.Size().Width > s.size.Width {
			s.t.Errorf("%q reaches out of the window", text)
		}
		if room > 0 && fyne.MeasureText(text, size, style).Width > room+1 {
			s.t.Errorf("%q is cut off", text)
		}
		// A machine's own words are in the fixed-width font.
		if unfilled.MatchString(text) || language != i18n.English && !style.Monospace && english.MatchString(text) {
			s.t.Errorf("%q is not a message in %s", text, language)
		}
	}
}

// drawn gives a thing's words as they are on the screen, and the width that cuts them off, if one does.
func drawn(thing sight.Thing) (text string, size float32, style fyne.TextStyle, room float32) {
	text, size = thing.Words, theme.TextSize()
	switch o := thing.Object.(type) {
	case *ui.Text:
		rich := test.WidgetRenderer(o).Objects()[0].(*widget.RichText)
		segment := rich.Segments[0].(*widget.TextSegment).Style
		if size, style = theme.Size(segment.SizeName), segment.TextStyle; rich.Wrapping == fyne.TextWrapOff {
			room = o.Size().Width
		}
	case *ui.Select:
		room = o.Size().Width - theme.IconInlineSize() - 3*theme.InnerPadding()
	case *ui.Entry:
		if style = o.TextStyle; text == "" && !o.MultiLine {
			text, room = o.PlaceHolder, o.Size().Width-2*theme.InnerPadding()
		}
	}
	return text, size, style, room
}

// tabsThroughIt wants Tab to reach every control in reading order, and to bring each into sight.
func (s *student) tabsThroughIt() {
	s.t.Helper()
	canvas := s.u.Win.Canvas()
	if focused := canvas.Focused(); focused != nil && !slices.ContainsFunc(s.view(), func(t sight.Thing) bool { return t.Focused }) {
		s.t.Errorf("the keyboard is on a %T that cannot be seen", focused)
	}
	canvas.Unfocus()
	for i, control := range s.view() {
		if control.Kind == sight.Text || control.Disabled {
			continue
		}
		canvas.FocusNext()
		if now := s.view()[i]; !now.Focused || now.Scroll != 0 {
			s.t.Fatalf("Tab gives %q the keyboard: %v, and leaves it out of sight: %v", control.Words, now.Focused, now.Scroll != 0)
		}
	}
}

// escapesFromIt wants Escape to lead back to the first screen, one step at a time.
func (s *student) escapesFromIt() {
	s.t.Helper()
	canvas := s.u.Win.Canvas()
	page := func() fyne.CanvasObject { return canvas.Content().(*fyne.Container).Objects[0] }
	first := s.u.home.Page
	if s.u.welcome != nil {
		first = s.u.welcome.Page
	}
	for !first.OnTop() || canvas.Overlays().Top() != nil {
		before, dialog := page(), canvas.Overlays().Top()
		if s.press(fyne.KeyEscape); dialog == nil && s.view().Has(msg.Text("unsaved.title")) {
			s.click(msg.Text("unsaved.discard"))
		}
		if leftPage := page() != before; leftPage != (dialog == nil) || dialog != nil && canvas.Overlays().Top() == dialog {
			s.t.Fatalf("Escape does not go one step back from:\n%s", s.view())
		}
	}
}
