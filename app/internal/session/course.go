package session

import (
	"nbferry/app/internal/settings"
	"nbferry/notebook"
)

// What keeps a course from starting.
const (
	HandoutFailed Code = "handout-failed"
	OpenMissing   Code = "open-missing"
)

// WithCourseFolder gives a request's handout its folder, which is not at home where the site's jobs cannot write there.
func WithCourseFolder(cluster settings.Cluster, r notebook.Request) notebook.Request {
	return r.WithCourseFolder(cluster.Preset().StateDir)
}
