package editor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"nbferry/app/gui/internal/editor/starter"
	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// AddProject chooses the profile that has a folder as its project, and calls done with it. Where none has, it saves
// one that is named after the folder and has the first size. That takes the place of the first run's profile, if nothing has been done with it.
func AddProject(fr frame.Frame, folder string, done func(settings.Profile)) {
	cluster, found := fr.State.ChosenCluster()
	if clusters := fr.State.Settings.Clusters; !found && len(clusters) > 0 {
		cluster = clusters[0]
	}
	var profile settings.Profile
	neverStarted := len(fr.State.Snapshot.Sessions) == 0
	fr.Win.Background(func() error {
		if err := CheckProject(fr.Win, folder); err != nil {
			return err
		}
		// Neither signs in. Without their answers, the site's preset has the say.
		offerings, _ := fr.Broker.Survey(fr.Win.Ctx, fr.Broker.Caller(), cluster, session.Remembered)
		asked, _ := fr.Broker.Preview(fr.Win.Ctx, session.StartRequest{Cluster: cluster})
		known := starter.Cluster{Site: cluster.Preset(), Offerings: offerings, Scheduler: cmp.Or(cluster.NamedScheduler(), asked.Scheduler, offerings.Scheduler)}
		defer fr.State.Reload()
		return fr.State.File.Update(func(s *settings.Settings) error {
			if i := slices.IndexFunc(s.Profiles, func(p settings.Profile) bool { return sameFolder(p.Request.Project, folder) }); i >= 0 {
				profile = s.Profiles[i]
				return nil
			}
			if first := frame.StarterProfile(cluster, known.Scheduler, nil); neverStarted && s.LastProfile == "" && reflect.DeepEqual(s.Profiles, []settings.Profile{first}) {
				s.RemoveProfile(first.Name)
			}
			request, _ := starter.Sizes()[0].Fit(notebook.Request{Project: folder, Modules: known.Site.Modules}, known)
			if known.Scheduler == "" {
				request.Time = 0 // It gets its hour at the start, unless the host turns out to be a plain server.
			}
			profile = settings.Profile{Name: settings.FreeName(projectName(folder), s.ProfileNames()), Cluster: cluster.Name, Request: request}
			return s.AddProfile(profile)
		})
	}, func(err error) {
		if fr.Win.Report(msg.Text("project.refused"), err); err == nil {
			fr.State.Choose(profile.Name)
			done(profile)
		}
	})
}

// CheckProject refuses a folder that a profile cannot name, or that holds the user's whole home.
func CheckProject(win *frame.Window, folder string) error {
	if !notebook.Path(folder).Typable() {
		return &session.Problem{Message: msg.WithValue("browse.odd-name", forms.ShownName(folder)), Hint: msg.Text("project.odd-name-hint")}
	}
	if forms.Within(win.Computer.Env().Home, folder) {
		return session.ProjectTooWide.About(folder, "")
	}
	return nil
}

// sameFolder blocks.
func sameFolder(a, b string) bool {
	first, err := os.Stat(a)
	second, err2 := os.Stat(b)
	return err == nil && err2 == nil && os.SameFile(first, second)
}

// projectName is a folder's name, as far as a profile can have it.
func projectName(folder string) string {
	const longest = 40
	name := i18n.Clip(strings.TrimLeftFunc(filepath.Base(folder), func(r rune) bool { return r == '-' || unicode.IsSpace(r) }), longest)
	return msg.IfElse(settings.CheckName(name) == nil, name, msg.Text("project.unnamed"))
}

// wholeProjectPath reads what was typed as the project's folder.
func (e *editor) wholeProjectPath(typed string) (string, error) {
	if typed = forms.Unquoted(typed); typed == "" {
		return "", nil
	}
	folder, whole := forms.Laptop(e.Win).Resolve("", typed)
	if !whole {
		return "", errors.New(msg.Text("project.not-whole"))
	}
	if err := CheckProject(e.Win, folder); err != nil {
		return "", errors.New(msg.ProblemOf(err).Message)
	}
	return folder, nil
}

func (e *editor) spellProjectPath(folder string) string {
	return forms.FromHome(folder, e.Win.Computer.Env().Home)
}

func (e *editor) setProject(folder string) {
	if err := CheckProject(e.Win, folder); err != nil {
		e.Win.Report(msg.Text("project.refused"), err)
		return
	}
	e.apply(settings.Change{"project": folder})
}

// takeDrop makes a folder the project.
func (e *editor) takeDrop(paths []string) bool {
	if len(paths) > 1 || !forms.IsFolder(paths[0]) {
		return false
	}
	e.setProject(paths[0])
	return true
}

// explainFolders says what an empty folder on the cluster stands for, which a project or a course changes.
// A finding about either folder takes the place of the help of both.
func (e *editor) explainFolders() {
	project, dir := e.field("project"), e.field("dir")
	help := func(id i18n.ID) string {
		return i18n.When(project.Verdict() != forms.Faulty && dir.Verdict() != forms.Faulty, msg.Text(id))
	}
	project.Explain(msg.Text("field.project.example"), help("field.project.help"))
	if project.Text() != "" {
		dir.Explain(msg.Text("project.dir.example"), help("project.dir.help"))
		return
	}
	course := session.WithCourseFolder(e.choices.cluster, notebook.Request{Handout: e.field("handout").Text()})
	dir.Explain(cmp.Or(course.Dir, msg.Text("field.dir.example")), help("field.dir.help"))
}
