package scheduler

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
)

var lsfKind = Kind{
	Name: "lsf",
	Options: []Option{
		{"gpu-syntax", []string{"gpu", "rusage"}},
		{"gpu-whole-node", []string{"no", "yes"}},
		// By default -M counts KB and rusage MB. LSF_UNIT_FOR_LIMITS sets both.
		{"mem-unit", []string{"default", "kb", "mb", "gb", "tb"}},
		{"mem-per", []string{"job", "slot"}},
	},
	Unused: []string{"cards", "submit"},
	New:    func(options Options) Scheduler { return &lsf{options: options, ids: map[string]string{}} },
	detect: lsfDetect,
}

// Only files are read, as LSF's commands wait for a server that may be down.
const lsfDetect = `has bjobs || exit
conf=${LSF_ENVDIR:-/etc}/lsf.conf
setting() { sed -n "s/^[[:space:]]*$1[[:space:]]*=[[:space:]\"]*\([^[:space:]\"#]*\).*/\1/p" "${@:2}" 2>/dev/null | tail -n 1; }
unit=$(setting LSF_UNIT_FOR_LIMITS "$conf")
[[ -n $unit || ! -e ${conf%/*}/volclava.sh ]] || unit=MB
[[ -z $unit ]] || echo "mem-unit=${unit:0:1}b"
folder=$(setting LSB_CONFDIR "$conf")
[[ $(setting 'RESOURCE_RESERVE_PER_[ST][A-Z]*' "${folder:-${conf%/*}}"/{,*/configdir/}lsb.params) != [Yy]* ]] || echo mem-per=slot
folder=$(setting LSF_CONFDIR "$conf")
if [[ $(setting LSB_GPU_NEW_SYNTAX "$conf") != [YyEe]* ]] && grep -qs '^[[:space:]]*ngpus_excl_p' "${folder:-${conf%/*}}/lsf.shared"; then
  echo gpu-syntax=rusage
fi
exit 0`

// lsf is IBM's LSF and those like it. It uses no `bjobs -o`, which old versions lack.
type lsf struct {
	options Options

	// ids saves a listing, so that a poll is one command while no job is new.
	mu  sync.Mutex
	ids map[string]string
}

// Exported settings change what LSF's commands print, and its dates follow the language.
const lsfPlain = "unset LSB_BJOBS_FORMAT LSB_BQUEUES_FORMAT LSB_SHORT_HOSTLIST LSB_BJOBS_PENDREASON_LEVEL; export LC_ALL=C\n"

// With no job to show, bjobs fails, and says so in these words.
var lsfNothing = regexp.MustCompile(`(?m)^(No (unfinished |matching )?job found|Job <[^>]*>:? (is not found|No matching job found)).*\n?`)

func lsfRun(ctx context.Context, sh Shell, command string) (Output, error) {
	out, err := run(ctx, sh, lsfPlain+command)
	if out.Exit > 0 && lsfNothing.MatchString(out.Stderr) && strings.TrimSpace(lsfNothing.ReplaceAllString(out.Stderr, "")) == "" {
		return out, nil
	}
	return out, err
}

// find returns the ids of those of the named jobs that LSF knows.
func (l *lsf) find(ctx context.Context, sh Shell, names []string) (ids []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.ContainsFunc(names, func(name string) bool { return l.ids[name] == "" }) {
		out, err := lsfRun(ctx, sh, patience+"bjobs -a -w")
		if err != nil {
			return nil, err
		}
		if err := readLSFListing(out, names, l.ids); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if id := l.ids[name]; id != "" {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (l *lsf) Query(ctx context.Context, sh Shell, names []string) (map[string]Status, error) {
	ids, err := l.find(ctx, sh, names)
	if err != nil || ids == nil {
		return map[string]Status{}, err
	}
	out, err := lsfRun(ctx, sh, lsfDate+patience+"bjobs -l "+strings.Join(ids, " "))
	if err != nil {
		return nil, err
	}
	_, text := lsfDated(out.Stdout)
	if err := accountedFor(out, len(lsfBlocks(text)), len(ids)); err != nil {
		return nil, err
	}
	return readLSFJobs(out.Stdout), nil
}

// accountedFor fails unless each job that was asked about is described or said to be unknown, since a live one could look gone.
func accountedFor(out Output, described, asked int) error {
	if described+len(lsfNothing.FindAllString(out.Stderr+"\n"+out.Stdout, -1)) < asked {
		return &CommandError{Words: firstWords(out.Stderr + "\n" + out.Stdout)}
	}
	return nil
}

func (l *lsf) Cancel(ctx context.Context, sh Shell, name string) error {
	ids, err := l.find(ctx, sh, []string{name})
	if err != nil || ids == nil {
		return err
	}
	return bkill(ctx, sh, ids[0])
}

func bkill(ctx context.Context, sh Shell, id string) error {
	// To bkill, 0 means every job.
	if readID(id).number == 0 {
		return &CommandError{Words: firstWords(id)}
	}
	out, err := lsfRun(ctx, sh, patience+"bkill "+shellescape.Quote(id))
	if strings.Contains(out.Stderr, "already finished") {
		return nil
	}
	return err
}

func (l *lsf) Version(ctx context.Context, sh Shell) (string, error) {
	out, err := lsfRun(ctx, sh, patience+"bqueues >/dev/null && bjobs -V 2>&1 | head -n 1")
	return cmp.Or(strings.TrimSpace(out.Stdout), "LSF"), err
}

func (l *lsf) History(ctx context.Context, sh Shell, id string) (History, error) {
	out, err := lsfRun(ctx, sh, "bhist -l "+shellescape.Quote(id))
	return readLSFHistory(out.Stdout), err
}

// Join prefers battach, which alone puts the shell under the job's limits. It needs LSF 10.1 with cgroups, and a terminal.
func (*lsf) Join(id, node string, terminal bool) string {
	var attach string
	if terminal {
		attach = `if type -P battach >/dev/null && as_file "$@"; then
  battach -L "$HOME/$file" ` + shellescape.Quote(id) + `
  code=$?
  ((code != 0)) && ls "$HOME/$2" | grep -qxF "${file##*/}" || exit "$code"
fi
`
	}
	return joinByHost(node, terminal, attach)
}
