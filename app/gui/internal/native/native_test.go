package native

import "testing"

func TestMenuLabelsStayText(t *testing.T) {
	for goos, want := range map[string]string{"linux": "my__lab R&D 2", "windows": "my_lab R&&D 2", "darwin": "my_lab R&D 2"} {
		if got := MenuLabel(goos, "my_lab\tR&D\r\n2"); got != want {
			t.Errorf("on %s the label is %q, want %q", goos, got, want)
		}
	}
}

func TestNotificationsStayText(t *testing.T) {
	if got, want := escapeMarkup("<b>R&D</b>"), "&lt;b&gt;R&amp;D&lt;/b&gt;"; got != want {
		t.Errorf("as markup it is %q, want %q", got, want)
	}
}
