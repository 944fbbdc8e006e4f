package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
)

// A Tab is one of several parts that take turns on a page. One with no label is not offered.
type Tab struct {
	Label   string
	Content fyne.CanvasObject
}

// Tabs shows one Tab at a time. Fyne's own cannot be reached from the keyboard.
type Tabs struct {
	*fyne.Container
	OnChosen func()

	tabs    []Tab
	buttons []*Button
	marks   []*shape
	chosen  int
}

func NewTabs(chosen int, tabs []Tab) *Tabs {
	t, bar, parts := &Tabs{tabs: tabs}, Row(4), container.NewStack()
	for i, tab := range tabs {
		button := NewButton(tab.Label, nil, func() {
			// A focus ring left on another tab would look like a selection.
			if t.choose(i); canvasOf(t.Container) != nil {
				canvasOf(t.Container).Focus(t.Button())
			}
			t.OnChosen()
		}).Flat()
		mark := newShape(&shape{radius: 1, least: fyne.NewSize(0, 3)})
		t.buttons, t.marks = append(t.buttons, button), append(t.marks, mark)
		if parts.Add(tab.Content); tab.Label != "" {
			bar.Add(Column(ringGap, button, mark))
		}
	}
	line := Rule()
	t.Container = Border(Pad(ringGap, PageMargin, Column(0, bar, line)), parts, Column(0))
	t.choose(chosen)
	return t
}

func (t *Tabs) choose(chosen int) {
	t.chosen = chosen
	for i, tab := range t.tabs {
		SetVisible(tab.Content, i == chosen)
		t.marks[i].fill = map[bool]Tone{true: Accent}[i == chosen]
	}
	t.Refresh()
}

func (t *Tabs) Chosen() int { return t.chosen }

// Button is that of the chosen tab.
func (t *Tabs) Button() *Button { return t.buttons[t.chosen] }
