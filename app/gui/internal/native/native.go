// Package native owns what differs between desktops: whether there is a tray,
// how a notification is sent, and which characters they would read as markup.
// It knows nothing of sessions or of the window.
package native

import (
	"strings"
	"unicode"
)

// A Notification is one notification. Its words are plain text.
type Notification struct {
	Title, Body string
	// Action labels a button, where the desktop's notifications have them.
	Action string
	// OnAction is for that button and OnClick for the rest. They run on another goroutine.
	OnAction, OnClick func()
}

// MenuLabel makes text show as it is in the tray's menu on the given system.
func MenuLabel(goos, text string) string {
	text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
	switch goos {
	case "darwin":
		return text
	case "windows":
		return strings.ReplaceAll(text, "&", "&&")
	}
	return strings.ReplaceAll(text, "_", "__")
}

var escapeMarkup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
