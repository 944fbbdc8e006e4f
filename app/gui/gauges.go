package gui

import (
	"fyne.io/fyne/v2"

	"nbferry/app/gui/internal/look"
	"nbferry/app/internal/session"
)

type gauges struct{ box *fyne.Container }

func newGauges(*ui) *gauges { return &gauges{look.Column(0)} }

func (g *gauges) show(session.Session) { g.box.Hide() }
