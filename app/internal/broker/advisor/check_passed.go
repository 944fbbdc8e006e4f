package advisor

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/store"
	"nbferry/app/internal/session"
	"nbferry/notebook"
)

const passesKept = 256

// checkedEndings are those that a check might have foreseen.
var checkedEndings = []session.Code{
	session.ModuleFailed, session.ModuleGone, session.PackageMissing, session.InstallFailed,
	session.FolderMissing, session.EnvironmentMissing, session.ClusterDisk, session.CondaMissing, session.AppMissing,
}

// passKey stands for all that a check looks at. With a requirements file on the cluster, it begins with the key for no file.
func passKey(r notebook.Request, file []byte) string {
	fields := []string{
		r.Dir, strconv.FormatBool(r.CreateDir), r.Setup, r.Venv, r.Conda, r.Requirements, r.PipText() + r.FromFile.Conda,
		strconv.FormatBool(r.Download), r.SharedEnv, r.Container, r.Dockerfile, strconv.FormatBool(r.ArgsMayProvide()),
	}
	if r.Handout+r.Open != "" {
		fields = append(fields, r.Handout, r.Open)
	}
	if name := r.Needs().Checked; name != "" {
		fields = append(fields, name)
	}
	key := fmt.Sprintf("%.6x", sha256.Sum256([]byte(keyOf(notebook.ModuleNames(r), r.Packages, fields))))
	if len(file) > 0 {
		key += fmt.Sprintf("%.6x", sha256.Sum256(file))
	}
	return key
}

func (a *Advisor) hasPassed(key string) bool {
	return slices.Contains(a.store.Memory(a.cluster.Key).Passed, key)
}

func (a *Advisor) rememberPass(key string) {
	a.store.Remember(a.cluster.Life, a.cluster.Key, func(m *store.ClusterMemory) {
		if !slices.Contains(m.Passed, key) {
			m.Passed = append([]string{key}, m.Passed[:min(len(m.Passed), passesKept-1)]...)
		}
	})
}

func (a *Advisor) forgetPass(r notebook.Request) {
	key := passKey(r, nil)
	a.store.Remember(a.cluster.Life, a.cluster.Key, func(m *store.ClusterMemory) {
		m.Passed = slices.DeleteFunc(slices.Clone(m.Passed), func(kept string) bool { return strings.HasPrefix(kept, key) })
	})
}

// NoteOutcomes learns from a session's step: what has started needs no check, and what has failed needs a new one.
func (a *Advisor) NoteOutcomes(before, now *machine.Snapshot) {
	for i := range now.Jobs {
		j := &now.Jobs[i]
		switch old := before.Job(j.Number); {
		case old == nil:
		case j.WasReady && !old.WasReady:
			a.rememberPass(passKey(withoutApp(now.RequestOf(j), now.Kind() == machine.KindBatch), nil))
		case j.LaunchAttempted && old.Ending == nil && j.Ending != nil && slices.Contains(checkedEndings, j.Ending.Code):
			a.forgetPass(withoutApp(now.RequestOf(j), now.Kind() == machine.KindBatch))
			a.answers.voidBefore.Set(time.Now())
		}
	}
}
