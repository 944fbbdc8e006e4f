package notebook

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"nbferry/notebook/internal/job"
	"nbferry/notebook/internal/remote"
)

// Sharing is how a request's shared environment stands, as far as the login node can tell.
type Sharing struct {
	// Folder is the real path, which means the same to everyone.
	Folder string `json:"folder"`
	// Owner has the folder, or is to make it.
	Owner string `json:"owner"`
	// Mine is set where that is this user, and Writable where they could make a folder there.
	Mine     bool `json:"mine"`
	Writable bool `json:"writable"`
	// Built means that a job of the owner's has left all that this request needs.
	Built bool `json:"built"`
	// ClosedAt is a folder on the way that others cannot enter.
	ClosedAt string `json:"closed_at,omitempty"`
	// Groups are those that a reader must be in, and AccessLists the folders whose lists must let them in.
	Groups      []string `json:"groups,omitempty"`
	AccessLists []string `json:"access_lists,omitempty"`
	// ExposedAt is a folder on the way in which others can rename what is not theirs.
	ExposedAt string `json:"exposed_at,omitempty"`
}

// CanBuild reports whether a job of this user's would build there.
func (s Sharing) CanBuild() bool { return s.Mine && s.Writable }

// Pinned returns r with the shared environment named as another user needs it. An owner that r names stays, unless the folder is this user's.
func (s Sharing) Pinned(r Request) Request {
	r.SharedEnv, r.SharedEnvOwner = s.Folder, cmp.Or(when(!s.Mine, r.SharedEnvOwner), s.Owner)
	return r
}

// Sharing looks at r's shared folder, and changes nothing. Where r has none, it suggests one with that name,
// in the first of the user's project folders that others can enter.
func (s Site) Sharing(ctx context.Context, r Request, name string) (Sharing, error) {
	function, args := "sharing", []string{strings.TrimSpace(r.SharedEnv), sharedKey(r), r.RequirementsPath(), strings.TrimSpace(r.Dir)}
	if args[0] == "" {
		function, args = "project_folders", []string{name}
	}
	parts, err := s.inBackground().callIn(ctx, remote.Environments, function, args...)
	var all []Sharing
	for _, group := range groups(parts, "folder") {
		all = append(all, readSharing(group, oneLine(byName(parts)["user"]), r.SharedEnvOwner))
	}
	if len(all) == 0 {
		return Sharing{}, cmp.Or[error](err, &FolderError{Detail: "there is no folder to write to"})
	}
	return all[max(0, slices.IndexFunc(all, func(s Sharing) bool { return s.CanBuild() && s.ClosedAt == "" }))], nil
}

func readSharing(parts []remote.Part, user, namedOwner string) Sharing {
	found := byName(parts)
	s := Sharing{Folder: oneLine(found["folder"]), Owner: cmp.Or(namedOwner, user)}
	_, s.Built = found["built"]
	_, s.Writable = found["writable"]
	// A variable that the login node lacks has stayed in the path.
	s.Writable = s.Writable && !strings.Contains(s.Folder, "$")
	for _, step := range modesOf(parts, "step") {
		if path.Clean(step.path) == s.Folder {
			s.Owner = step.owner
		}
		s.passThrough(step)
	}
	s.Mine = s.Owner == user
	return s
}

// passThrough takes in a folder on the way.
func (s *Sharing) passThrough(folder fileMode) {
	switch enters := folder.audience(false); {
	case enters == listedAccounts:
		s.AccessLists = append(s.AccessLists, folder.path)
	case enters == nobodyElse:
		s.ClosedAt = cmp.Or(s.ClosedAt, folder.path)
	case enters == groupMembers && !slices.Contains(s.Groups, folder.group):
		s.Groups = append(s.Groups, folder.group)
	}
	mode := folder.mode
	if sticky := mode[9] == 't' || mode[9] == 'T'; !sticky && (mode[8] == 'w' || mode[5] == 'w' && folder.hasMembers()) {
		s.ExposedAt = cmp.Or(s.ExposedAt, folder.path)
	}
}

// sharedKey names a request in the shared folder, where all can read it.
func sharedKey(r Request) string { return downloadKey(r.Masked()) }

// sharedSuffices reports whether a job would find all that it needs in r's shared folder. It is false where that cannot be told.
func (s Site) sharedSuffices(ctx context.Context, r Request) bool {
	if r.SharedEnv == "" {
		return false
	}
	parts, _ := s.inBackground().callIn(ctx, remote.Environments, "shared_suffices",
		s.loginVariables(r), r.PipText(), job.Archive(job.Batch), r.SharedEnvOwner)
	return len(parts) > 0
}
