package forms

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"nbferry/app/gui/internal/frame"
	"nbferry/app/gui/internal/msg"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// ChooseWithin asks for a file on the cluster, beginning in the first of these folders. It gives the file's path from
// the first folder that holds it, or "" if none does. A folder that is really a file stands for the one that it is in.
func ChooseWithin(fr frame.Frame, cluster settings.Cluster, folders []string, chosen func(name string)) {
	ChooseOnCluster(fr, cluster, WantFile, folders[0], func(file string) {
		node := loginNode{fr.Broker, AsSaved(fr.State, cluster), ""}
		frame.Call(fr.Win, func() (string, error) { return node.nameWithin(context.Background(), folders, file), nil }, func(name string, _ error) { chosen(name) })
	})
}

// nameWithin takes the file as spell gives it.
func (n loginNode) nameWithin(ctx context.Context, folders []string, file string) string {
	for _, folder := range folders {
		found, err := n.Browse(ctx, folder)
		top := n.spell(found)
		if found.Kind == notebook.PathFile {
			top = path.Dir(top)
		}
		if name, inside := strings.CutPrefix(file, top+"/"); inside && err == nil {
			return name
		}
	}
	return ""
}

// ChooseWithinLocal is ChooseWithin for one folder on this computer.
func ChooseWithinLocal(win *frame.Window, folder string, chosen func(name string)) {
	f := newFileChooser(win, WantFile, msg.Text("files.open-title"), func(file string) {
		name, err := filepath.Rel(folder, file)
		if err != nil || !filepath.IsLocal(name) {
			name = ""
		}
		chosen(filepath.ToSlash(name))
	})
	f.open(f.addLaptop(), folder)
}
