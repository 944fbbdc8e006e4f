// Package files is the section for a cluster's files: its folders, changes to them, and copies both ways. It knows no other section.
package files

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"

	"nbferry/app/gui/internal/forms"
	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/gui/internal/prompt"
	"nbferry/app/gui/internal/ui"
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/results"
	"nbferry/app/internal/session"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// transfersShare is how much of the screen's height the copies may take.
const transfersShare = 0.45

// A Section remembers where the user was from one visit to the next.
type Section struct {
	frame.Frame
	// Button is the sidebar's.
	Button *ui.Button

	lastCluster  string
	lastFolder   map[string]notebook.Path
	lastDownload string
}

func NewSection(fr frame.Frame) *Section {
	s := &Section{Frame: fr, lastFolder: map[string]notebook.Path{}}
	s.Button = ui.NewButton(msg.Text("folder.title"), theme.FolderIcon(), s.Show)
	return s
}

// Update has the sidebar's button tell of a copy that is under way, or that needs the user.
func (s *Section) Update() {
	icon := theme.FolderIcon()
	switch transfers := s.State.Snapshot.Transfers; {
	case slices.ContainsFunc(transfers, needsUser):
		icon = theme.NewWarningThemedResource(theme.WarningIcon())
	case slices.ContainsFunc(transfers, func(t session.Transfer) bool { return !t.State.Over() }):
		icon = theme.NewPrimaryThemedResource(theme.ViewRefreshIcon())
	}
	if icon.Name() != s.Button.Icon.Name() {
		s.Button.SetIcon(icon)
	}
	s.Button.SetEnabled(len(s.State.Settings.Clusters) > 0)
}

// screen is the section while it shows.
type screen struct {
	*Section
	page    *frame.Page
	cluster settings.Cluster
	browser *browser
	// surveyed is set once the cluster's usual folders have been asked for over a connection.
	surveyed bool
	places   []string

	upload, makeFolder, download, rename, remove, more *ui.Button
	transfers                                          *transferList
}

// Show opens the screen where the user last was. It signs in only where that needs nobody.
func (s *Section) Show() {
	cluster, found := s.State.Settings.Cluster(s.lastCluster)
	if !found {
		cluster, found = s.State.ChosenCluster()
	}
	if clusters := s.State.Settings.Clusters; len(clusters) == 0 {
		return
	} else if !found {
		cluster = clusters[0]
	}
	v := &screen{Section: s, cluster: cluster}
	s.lastCluster = cluster.Name
	v.upload = ui.NewButton(msg.Text("folder.upload"), theme.UploadIcon(), func() { chooseUpload(v.Win, v.shownFolder(), v.uploadFiles) }).Primary()
	v.makeFolder = ui.NewButton(msg.Text("folder.new"), nil, v.askForFolder)
	v.download = ui.NewButton(msg.Text("row.download"), nil, func() { v.downloadTo(results.Downloads(v.Win.Computer.Env().Home), v.browser.selectedPaths()) })
	v.rename, v.remove = ui.NewButton(msg.Text("folder.rename"), nil, v.askToRename), ui.NewButton(msg.Text("folder.delete"), nil, v.askToDelete)
	v.more = ui.NewMoreButton(v.showMenu)

	body := container.NewStack() // Its parts need the page.
	v.page = s.Win.NewSection(msg.Text("folder.title"), body, v.clusterChoice(), v.makeFolder, v.upload)
	v.browser = newBrowser(v.page.Ctx, s.Win, func() forms.Computer { return v.node(false) }, v.enableTools, v.download, v.rename, v.remove, v.more)
	v.browser.failed = v.showFailure
	v.transfers = newTransferList(s.Frame, v.uploadEnded)
	drawer := ui.Drawer(v.browser.box, v.transfers.box, transfersShare)
	body.Add(drawer)
	v.page.Update = func() {
		v.transfers.update()
		ui.Arrange(drawer)
	}
	v.page.OnDrop = v.takeDrop
	v.page.OpenSection()
	v.survey(session.Remembered)
	v.browser.visitOn(v.node(true), slices.Compact([]string{cmp.Or(string(s.lastFolder[cluster.Name]), "~"), "~"})...)
}

// clusterChoice is hidden where there is only one.
func (v *screen) clusterChoice() *ui.Select {
	list := ui.NewSelect(v.State.Settings.ClusterNames())
	list.Selected, list.PlaceHolder = v.cluster.Name, strings.Repeat("n", min(14, len(v.cluster.Name)+2)) // It is as wide as its placeholder.
	list.OnChanged = func(name string) {
		v.lastCluster = name
		v.Win.Focus(v.Button)
		v.Show()
	}
	list.Hidden = len(list.Options) < 2
	return list
}

func (v *screen) saved() settings.Cluster { return forms.AsSaved(v.State, v.cluster) }

// node signs in if need be. If it is unattended, it fails where that would take a person.
func (v *screen) node(unattended bool) forms.Computer {
	fr := v.Frame
	return forms.LoginNode(frame.Broker{Service: fr.Broker.Service, Caller: func() session.Caller {
		caller := prompt.Caller(fr, nil)
		caller.Unattended = unattended
		return caller
	}}, v.saved())
}

func (v *screen) survey(effort session.Effort) {
	cluster := v.saved()
	frame.Call(v.Win, func() (session.Offerings, error) {
		return v.Broker.Survey(v.page.Ctx, v.Broker.Caller(), cluster, effort)
	}, func(found session.Offerings, _ error) {
		if len(found.Folders) > 0 && !slices.Equal(found.Folders, v.places) {
			v.places = found.Folders
			v.browser.setPlaces(forms.ClusterPlaces(cluster, found.Folders))
		}
	})
}

func (v *screen) showFailure(err error, again func()) {
	button := func(label i18n.ID) *ui.Button {
		return ui.NewButton(msg.Text(label), nil, func() {
			v.Win.Focus(v.browser.path)
			again()
		})
	}
	switch problem := msg.ProblemOf(err); {
	case problem.Code == session.SignInNeeded || msg.Cancelled(err):
		v.browser.notice.Set(ui.NotePanel(ui.Body(msg.WithValue("folder.signed-out", v.cluster.Name)), button("row.sign-in").Primary()))
	case isNoFolder(err):
		v.browser.notice.Fail(err)
	default:
		v.browser.notice.Set(frame.ProblemPanel(problem, ui.Row(8, append(forms.FixesFor(v.Frame, v.cluster, again).Buttons(problem), button("row.try-again"))...)))
	}
}

func (v *screen) enableTools() {
	ready, ticked := v.browser.ready(), len(v.browser.selection())
	for button, enabled := range map[*ui.Button]bool{
		v.upload: ready, v.makeFolder: ready, v.more: ready, v.download: ticked > 0, v.rename: ticked == 1, v.remove: ticked > 0,
	} {
		button.SetEnabled(enabled)
	}
	if !ready {
		return
	}
	if v.lastFolder[v.cluster.Name] = v.browser.folder.Path; !v.surveyed {
		v.surveyed = true
		v.survey(session.Quiet)
	}
}

func (v *screen) showMenu() {
	var items []*ui.Button
	add := func(label i18n.ID, do func()) { items = append(items, ui.NewButton(msg.Text(label), nil, do)) }
	paths := v.browser.selectedPaths()
	if paths != nil {
		add("folder.download-to", func() {
			forms.ChooseFolder(v.Win, msg.Text("folder.download-title"), v.lastDownload, func(folder string) {
				v.lastDownload = folder
				v.downloadTo(folder, paths)
			})
		})
	}
	add("folder.copy-path", func() {
		var lines []string
		for _, at := range paths {
			lines = append(lines, string(at))
		}
		v.Win.SetClipboard(cmp.Or(strings.Join(lines, "\n"), string(v.browser.folder.Path)))
	})
	for _, by := range []order{byName, byDate, bySize} {
		if by != v.browser.order {
			add(i18n.ID(by), func() {
				v.browser.sort(by)
				v.browser.list.ScrollToRow(0)
			})
		}
	}
	v.Win.Dialogs.ShowMenu(v.more, items)
}

func (v *screen) shownFolder() string {
	folder := v.browser.folder
	name := string(folder.Path.FromHome(folder.Home))
	return msg.OnCluster(msg.IfElse(name == "~", msg.Text("overnight.home"), forms.ShortName(name, 40)), v.cluster.Name)
}

func (v *screen) takeDrop(paths []string) bool {
	if !v.browser.ready() {
		v.Win.Ask(msg.Text("folder.upload-failed"), ui.Body(msg.Text("folder.drop-nowhere")), msg.Text("close"))
		return true
	}
	v.uploadFiles(pathsOf(paths))
	return true
}

// A destination ends in a slash, so that a folder which has gone meanwhile is never taken for the copy's new name.

func (v *screen) uploadFiles(sources []notebook.Path) {
	into := notebook.Path(strings.TrimSuffix(string(v.browser.folder.Path), "/") + "/")
	request := session.CopyRequest{Cluster: v.saved(), Direction: session.Upload, Sources: sources, Destination: into}
	v.start("folder.upload-failed", func() (session.Transfer, error) { return v.Broker.Copy(v.Win.Ctx, v.Broker.Caller(), request) })
}

func (v *screen) downloadTo(folder string, sources []notebook.Path) {
	into := notebook.Path(strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator))
	request := session.CopyRequest{Cluster: v.saved(), Direction: session.Download, Sources: sources, Destination: into}
	v.Win.Focus(v.more)
	v.browser.untick()
	v.start("pages.download-failed", func() (session.Transfer, error) {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return session.Transfer{}, msg.FileProblem("files.unwritable", folder, err)
		}
		return v.Broker.Copy(v.Win.Ctx, v.Broker.Caller(), request)
	})
}

// start says that something is happening until the broker lists the copy, which outlives the screen.
func (v *screen) start(failed i18n.ID, begin func() (session.Transfer, error)) {
	v.transfers.starting++
	v.page.Update()
	frame.Call(v.Win, begin, func(_ session.Transfer, err error) {
		v.transfers.starting--
		v.page.Update()
		v.Win.Report(msg.Text(failed), err)
	})
}

func (v *screen) uploadEnded(t session.Transfer) {
	if t.Cluster == v.cluster.Name && v.browser.ready() {
		v.browser.reread(v.node(true))
	}
}
