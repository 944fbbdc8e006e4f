package session

import (
	"context"
	"maps"
	"slices"

	"nbferry/app/internal/settings"
	"nbferry/app/internal/words"
	"nbferry/notebook"
)

// SpaceService is the part of Service that tells how much disk nbferry takes on a cluster.
type SpaceService interface {
	// Space measures it, after removing the folders of ended sessions if clean is set.
	Space(ctx context.Context, c Caller, cluster settings.Cluster, clean bool) ([]Space, error)
}

// Space is the room that one kind of nbferry's files takes in one place.
type Space = notebook.Space

// The kinds of Space that nbferry can free.
const (
	SpaceEnvironments = notebook.SpaceEnvironments
	SpaceEnded        = notebook.SpaceEnded
)

// The alerts on the room in Jupyter's folder. Each offers Space.
const (
	AlertDiskLow  AlertKind = "disk-low"
	AlertDiskFull AlertKind = "disk-full"
)

// FilesMoved is the notice that a visible folder has taken in files of the user's.
const FilesMoved Code = "files-moved"

// Space implements Service.
func (b *Broker) Space(ctx context.Context, caller Caller, cluster settings.Cluster, clean bool) (all []Space, err error) {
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
func DescribeSpace(s Space) (title, fate string) {
	id := words.ID("space.kind." + s.Kind)
	return words.Text(id + ".title"), words.Text(id + ".fate")
}

// TotalSpace is a sentence with the sum.
func TotalSpace(all []Space) string {
	var bytes int64
	for _, s := range all {
		bytes += s.Bytes
	}
	return words.With("space.total", words.Args{"Subject": Size(bytes)})
}

func (j *job) diskAlerts() []Alert {
	kind := AlertKind(j.report.Disk)
	if kind == "" || j.report.Status == nil {
		return nil
	}
	return []Alert{{kind, words.With(words.ID("alert."+kind), words.Args{"Subject": j.report.Status.Dir})}}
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
		notices = append(notices, *NewProblem(FilesMoved, words.Args{"Subject": folder, "Name": cluster}, ""))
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
