// Package instructions writes the sheet of instructions that goes to students with a class profile. It knows
// the window's buttons only by their messages, and reads and writes no file.
package instructions

import (
	"bytes"
	"cmp"
	_ "embed" // for the page
	"html"
	"html/template"
	"slices"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

//go:embed page.html
var pageText string

// labels are the window's own words, by the placeholders that the sheet's sentences have for them.
var labels = map[string]i18n.ID{
	"UserName": "gui.cluster.user.label", "Agree": "gui.import.agree",
	"Update": "gui.update.confirm", "Start": "gui.launcher.start", "Open": "gui.row.open", "Stop": "gui.row.stop",
	"Trust": "gui.prompt.host-key.trust", "Clusters": "gui.clusters.title", "Check": "gui.check.label", "CopyReport": "gui.check.copy",
}

// These many letters of the teacher's text leave the sheet on one page.
const longestValue, longestList = 60, 120

type sheet struct {
	Language    i18n.Language
	Title, Lead string
	Facts       []fact
	Sections    []section
}

type fact struct {
	Label, Value string
	// Exact marks what is compared letter by letter.
	Exact bool
}

type section struct {
	Heading  string
	Numbered bool
	Items    []template.HTML
}

// Page gives the sheet for an export as one HTML file, in this process's language.
func Page(export profileio.Export) ([]byte, error) {
	// The sheet then tells of just what students get.
	class, err := profileio.Read([]byte(export.Text), "")
	if err != nil {
		return nil, err
	}
	page, err := template.New("").Parse(pageText)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, sheet{
		Language: i18n.Current(), Title: class.Profile.Name, Lead: i18n.Text("instructions.lead"), Facts: facts(class), Sections: sections(class),
	})
	return out.Bytes(), err
}

func facts(class profileio.Import) []fact {
	c, r := class.Cluster, class.Profile.Request
	software := slices.Concat(r.Modules, []string{cmp.Or(r.Container, r.Dockerfile), r.Venv, r.Conda}, r.Packages, strings.Split(r.RequirementsText, "\n"))
	all := []fact{
		{"cluster", i18n.Clip(i18n.Join(", ", c.Address().String(), i18n.When(c.Jump != "", i18n.With("gui.import.jump", i18n.Args{"Value": c.Jump}))), longestList), true},
		{"fingerprint", c.HostKey, true},
		{"request", i18n.Clip(i18n.Join(" · ", session.SpellResources(r), r.Account, r.Partition, r.Reservation), longestList), false},
		{"software", i18n.Clip(i18n.Join(", ", software...), longestList), false},
		{"folder", i18n.Clip(session.WithCourseFolder(c, r).Dir, longestValue), true},
		{"handout", i18n.Clip(r.HandoutSource().String(), longestValue), true},
		{"open", i18n.Clip(r.OpenPath(), longestValue), true},
	}
	for i := range all {
		all[i].Label = i18n.Text(i18n.ID("instructions.fact." + all[i].Label))
	}
	return slices.DeleteFunc(all, func(f fact) bool { return f.Value == "" })
}

func sections(class profileio.Import) []section {
	r, pinned := class.Profile.Request, class.Cluster.HostKey != ""
	args := i18n.Args{"Time": html.EscapeString(i18n.Duration(time.Duration(r.Time))), "Idle": html.EscapeString(i18n.Duration(time.Duration(r.IdleStop)))}
	for name, id := range labels {
		args[name] = "<b>" + html.EscapeString(i18n.Text(id)) + "</b>"
	}
	// Each item is made of sentences. Those have none of the teacher's text, so they can be taken as HTML.
	part := func(name string, numbered bool, items ...[]string) section {
		s := section{Heading: i18n.Text(i18n.ID("instructions." + name + ".title")), Numbered: numbered}
		for _, ids := range items {
			var sentences []string
			for _, id := range slices.DeleteFunc(ids, func(id string) bool { return id == "" }) {
				sentences = append(sentences, i18n.With(i18n.ID("instructions."+name+"."+id), args))
			}
			s.Items = append(s.Items, template.HTML(strings.Join(sentences, " ")))
		}
		return s
	}
	return []section{
		part("start", true, []string{"install"}, []string{"open"}, []string{i18n.When(pinned, "compare"), i18n.When(!pinned, "compare-address"), "agree"},
			[]string{"start", i18n.When(!pinned, "trust")}, []string{"browser", i18n.When(installs(r), "slow"), "again", i18n.When(r.Handout != "", "handout")}),
		part("stop", false, []string{"stop"}, []string{"tab", i18n.When(r.Time > 0, "time"), i18n.When(r.IdleStop > 0, "idle"), "files"}),
		part("trouble", false, []string{"queue"}, []string{"failed"}, []string{"password"}, []string{"newer"}, []string{"report"}),
	}
}

func installs(r notebook.Request) bool {
	return len(r.Packages) > 0 || r.RequirementsText+r.EnvironmentText != ""
}
