package frame

import (
	"slices"

	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/ui"
)

// Unsaved is how a page keeps its changes from being lost, when it is left or the app is quit.
type Unsaved struct {
	Changed func() bool
	// Save leaves the page and calls saved, or stays and shows why it could not save.
	Save func(saved func())

	question *ui.Dialog
}

func (p *Page) changed() bool { return p != nil && p.Unsaved != nil && p.Unsaved.Changed() }

// LeaveUnasked is Leave for a page whose changes were saved or given up.
func (p *Page) LeaveUnasked() {
	p.Unsaved = nil
	p.Leave()
}

// AfterUnsaved calls then once no page has changes, which may take a question. It never does if the user goes on editing.
func (w *Window) AfterUnsaved(then func()) {
	for _, p := range slices.Backward(w.pages) {
		if p.changed() {
			p.askToSave(func() { w.AfterUnsaved(then) })
			return
		}
	}
	then()
}

// askToSave calls left once the page has been left, and with it those above, which have no changes.
func (p *Page) askToSave(left func()) {
	w, unsaved := p.win, p.Unsaved
	answer := func(act func()) func() {
		return func() {
			for slices.Contains(w.pages, p) && !p.OnTop() {
				w.top().LeaveUnasked()
			}
			act()
		}
	}
	discard := ui.NewButton(msg.Text("unsaved.discard"), nil, answer(func() {
		p.LeaveUnasked()
		left()
	}))
	save := ui.NewButton(msg.Text("save"), nil, answer(func() { unsaved.Save(left) }))
	w.Dialogs.Close(unsaved.question)
	unsaved.question = w.Ask(msg.Text("unsaved.title"), ui.Body(msg.Text("unsaved.explain")), msg.Text("unsaved.keep"), discard, save.Primary())
}
