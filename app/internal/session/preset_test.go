package session

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"nbferry/app/internal/settings"
	"nbferry/notebook"
	"nbferry/notebook/scheduler"
)

func TestPresetsObjectWithoutConnecting(t *testing.T) {
	const day = scheduler.Duration(24 * time.Hour)
	for _, c := range []struct {
		site   string
		asked  scheduler.Resources
		code   Code
		words  string
		offers string
	}{
		{"edge-nd1", scheduler.Resources{}, NoNotebooks, "edge-mst1.isti.cnr.it", "[]"},
		{"rorqual", scheduler.Resources{GPUs: scheduler.GPUs{Count: 2}}, GPUModelNeeded, "Rorqual", "[{Use 2 × h100 map[gpus:h100:2]}]"},
		{"narval", scheduler.Resources{GRES: "gpu:1"}, GPUModelNeeded, "Narval", "[{Use 1 × a100 map[gres:gpu:a100:1]} {Use 1 × a100_1g.5gb map[gres:gpu:a100_1g.5gb:1]}]"},
		{"trillium", scheduler.Resources{Memory: 1024}, MemoryRefused, "Trillium", "[{Use the site's own amount of memory map[mem:]}]"},
		{"fir", scheduler.Resources{Time: 8 * day}, "refused-time", "allows 7 days, and you asked for 8 days", "[{Use 7 days map[time:7d]}]"},
	} {
		p := wantProblem(t, Objection(settings.Cluster{Site: c.site}, notebook.Request{Resources: c.asked}), c.code)
		if !strings.Contains(p.Message+p.Hint, c.words) || fmt.Sprint(p.Offers) != c.offers {
			t.Errorf("%s: %+v", c.site, p)
		}
	}
}

func TestAJobForAnEditorIsRefusedWithTheSitesRule(t *testing.T) {
	p := wantProblem(t, Objection(settings.Cluster{Site: "edge-nd1"}, notebook.Request{Interface: "none"}), NoEditors)
	if !strings.Contains(p.Detail, "interactive services are forbidden") {
		t.Errorf("%+v", p)
	}
}
