package assets

import _ "embed"

// Trays take only PNG, so each drawing is kept in both forms.
//go:generate rsvg-convert -w 256 -o icons/nbferry.png icons/nbferry.svg
//go:generate rsvg-convert -w 64 -o icons/idle.png icons/nbferry.svg
//go:generate rsvg-convert -w 64 -o icons/running.png icons/running.svg
//go:generate rsvg-convert -w 64 -o icons/attention.png icons/attention.svg

// The app's icon and the three states of its tray icon, as PNG.
var (
	//go:embed icons/nbferry.png
	Icon []byte
	//go:embed icons/idle.png
	TrayIdle []byte
	//go:embed icons/running.png
	TrayRunning []byte
	//go:embed icons/attention.png
	TrayAttention []byte
)
