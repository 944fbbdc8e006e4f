package gui

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
)

type portList struct {
	box    *fyne.Container
	button *look.Button
}

func newPortList(*ui) *portList { return &portList{look.Column(0), look.NewButton("", nil, func() {})} }

func (p *portList) show(session.Session) {
	p.box.Hide()
	p.button.Hide()
}
