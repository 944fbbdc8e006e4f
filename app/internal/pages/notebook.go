package pages

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

// A tone is a class of pages.css.
type tone string

const (
	good    tone = "good"
	warning tone = "warning"
	bad     tone = "bad"
	notRun  tone = "not-run"
)

type notebookPage struct {
	Title, Facts, Footer string
	Status, Hint         string
	Tone                 tone
	Cells                []cell
	// Last is the cell where a job that has not finished failed, stopped or had got to.
	Last *cell
}

type cell struct {
	Kind          string
	Tone          tone
	Label, Source string
	Outputs       []output
	// Mark and Error are set only for the page's Last.
	Mark, Error string
}

// Notebook makes the page of a batch job's executed notebook.
func Notebook(text []byte, s session.Session) ([]byte, error) {
	where := s.Path(session.ResultFile)
	file, err := readNotebook(text)
	if err != nil {
		return nil, session.ResultDamaged.About(where, err.Error())
	}
	page := notebookPage{Title: path.Base(where), Footer: i18n.With("pages.result.footer", i18n.Args{"File": where, "Cluster": s.Cluster})}
	page.describe(s)
	// Cells are numbered as the job counts them: all the code cells, and no others.
	var code []int
	last := -1
	for i, data := range file.Cells {
		page.Cells = append(page.Cells, newCell(data))
		if data.Type != "code" {
			continue
		}
		code = append(code, i)
		if page.Cells[i].Label = strconv.Itoa(len(code)); data.Count != nil || len(data.Outputs) > 0 {
			last = len(code) - 1
		}
	}
	for _, i := range code[last+1:] {
		page.Cells[i].Tone = notRun
	}
	if last >= 0 && s.Ending != session.Finished {
		page.Last = &page.Cells[code[last]]
		page.markLast(file.Cells[code[last]], s, i18n.Args{"Number": strconv.Itoa(last + 1), "Count": strconv.Itoa(len(code))})
	}
	return render("notebook", page)
}

// describe says how the job stands.
func (p *notebookPage) describe(s session.Session) {
	var took string
	switch {
	case s.State != session.Ended:
		p.Status, p.Hint = i18n.With("pages.result.running", i18n.Args{"Time": i18n.Moment(time.Now())}), i18n.Text("pages.result.running-hint")
	case s.Ending == session.Finished:
		p.Tone, p.Status = good, i18n.Text("pages.result.finished")
	default:
		p.Tone, p.Status = warning, s.Status
	}
	if !s.StartedAt.IsZero() && s.EndedAt.After(s.StartedAt) {
		took = i18n.With("pages.result.took", i18n.Args{"Time": i18n.RoughDuration(s.EndedAt.Sub(s.StartedAt)), "End": i18n.Moment(s.EndedAt)})
	}
	p.Facts = i18n.Join(" · ", s.Profile, i18n.With("pages.result.job", i18n.Args{"Job": s.JobID, "Cluster": s.Cluster}), took)
}

func (p *notebookPage) markLast(data cellData, s session.Session, place i18n.Args) {
	failure := slices.IndexFunc(data.Outputs, func(o outputData) bool { return o.Type == "error" })
	switch {
	case failure >= 0:
		raised := data.Outputs[failure]
		value, _, _ := strings.Cut(notebook.PlainText(raised.ErrorValue), "\n")
		p.Last.Tone, p.Last.Mark = bad, i18n.With("pages.result.failed-in", place)
		p.Last.Error = i18n.Clip(i18n.Join(": ", notebook.PlainText(raised.ErrorName), value), 300)
		if s.Ending == session.WorkFailed {
			p.Tone, p.Status = bad, i18n.Text("pages.result.failed")
		}
	case s.State == session.Ended:
		p.Last.Tone, p.Last.Mark = warning, i18n.With("pages.result.stopped-in", place)
	default:
		p.Last.Mark = i18n.With("pages.result.reached", place)
	}
}

func newCell(data cellData) cell {
	source := strings.TrimRight(string(data.Source), "\n")
	switch data.Type {
	case "markdown":
		return cell{Kind: "markdown", Outputs: []output{markdownOutput(source, data.Attachments)}}
	case "code":
		return cell{Kind: "code", Source: source, Outputs: outputsOf(data.Outputs)}
	}
	return cell{Kind: "raw", Source: source}
}
