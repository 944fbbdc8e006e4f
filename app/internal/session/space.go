package session

import (
	"context"
	"maps"
	"slices"

	"nbferry/app/internal/i18n"
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// The alerts on the room in Jupyter's folder. Each offers Space.
const (
	AlertDiskLow  AlertKind = "disk-low"
	AlertDiskFull AlertKind = "disk-full"
)

// FilesMoved is the notice that a visible folder has taken in files of the user's.
const FilesMoved Code = "files-moved"

// Space implements Service.
func (b *Broker) Space(ctx context.Context, caller Caller, cluster settings.Cluster, clean bool) (all []notebook.Space, err error) {
	err = b.onCluster(ctx, caller, cluster, func(ctx context.Context, l *link, conn *connection) (err error) {
		if clean {
			if err := conn.files().ClearEnded(ctx); err != nil {
				return err
			}
		}
		l.findMoved(ctx, conn)
		all, err = conn.files().Space(ctx)
		return err
	})
	return all, err
}

// DescribeSpace names what takes the room, and says what becomes of it.
func DescribeSpace(s notebook.Space) (title, fate string) {
	id := i18n.ID("space.kind." + s.Kind)
	return i18n.Text(id + ".title"), i18n.Text(id + ".fate")
}

// TotalSpace is a sentence with the sum.
func TotalSpace(all []notebook.Space) string {
	var bytes int64
	for _, s := range all {
		bytes += s.Bytes
	}
	return i18n.With("space.total", i18n.Args{"Subject": i18n.Bytes(bytes)})
}

func (j *job) diskAlerts() []Alert {
	kind := AlertKind(j.report.Disk)
	if kind == "" || j.report.Status == nil {
		return nil
	}
	return []Alert{{kind, i18n.With(i18n.ID("alert."+kind), i18n.Args{"Subject": j.report.Status.Dir})}}
}

// findMoved follows a change that may have moved files. If it fails, the next sign-in finds them.
func (l *link) findMoved(ctx context.Context, conn *connection) {
	if folders, err := conn.files().Moved(ctx); err == nil {
		l.noticeMoved(folders)
	}
}

func (l *link) noticeMoved(folders []string) {
	b, cluster := l.broker, l.cluster.get().Name
	var notices []Problem
	for _, folder := range folders {
		notices = append(notices, *NewProblem(FilesMoved, i18n.Args{"Subject": folder, "Name": cluster}, ""))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(notices)+len(b.moved[cluster]) > 0 {
		b.moved[cluster] = notices
		b.publish()
	}
}

// allNotices needs b.mu.
func (b *Broker) allNotices() []Problem {
	all := slices.Clone(b.notices)
	for _, cluster := range slices.Sorted(maps.Keys(b.moved)) {
		all = append(all, b.moved[cluster]...)
	}
	return all
}
