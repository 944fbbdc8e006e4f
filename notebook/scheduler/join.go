package scheduler

import "al.essio.dev/pkg/shellescape"

// Join makes a step that shares all that the job has on the node. Before 22.05 only --mem=0 shares its memory too.
// Exported settings of srun could send the streams elsewhere, or ask for more than the job has.
func (slurm) Join(id, node string, terminal bool) string {
	args := []string{"--jobid=" + id, "--nodelist=" + node}
	if terminal {
		args = append(args, "--pty")
	}
	return `unset ` + slurmShape + ` SLURM_{LABELIO,STD{IN,OUT,ERR}MODE,MEM_PER_{CPU,GPU,NODE},GRES,EXACT,EXCLUSIVE,TIMELIMIT} "${!SLURM_GPUS@}"
SLURM_OVERLAP=1 exec srun --nodes=1 --ntasks=1 --ntasks-per-node=1 --mem=0 --export=ALL --job-name=nbferry-shell ` +
		shellescape.QuoteCommand(args) + ` bash -c "$1"`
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

func (plain) Join(_, node string, terminal bool) string { return joinByHost(node, terminal, "") }

// joinByHost runs the script here if this is the node, and otherwise over ssh, which trusts the keys that the job wrote down.
// The script goes as a file, since the user's login shell may be of any kind. That removes itself, which shows that it ran.
func joinByHost(node string, terminal bool, first string) string {
	return "node=" + shellescape.Quote(node) + " tty=" + map[bool]string{true: "-tt", false: "-T"}[terminal] + ` file=
as_file() {
  [[ -z $file ]] || return 0
  file=$(cd && mktemp "$2/shell.XXXXXX") && printf '#!/bin/bash\nrm -f "$0"\n%s\n' "$1" >"$HOME/$file" && chmod u+x "$HOME/$file"
}
trap '[[ -z $file ]] || rm -f "$HOME/$file"' EXIT
` + first + `if [[ ${node%%.*} == "${HOSTNAME%%.*}" ]]; then
  [[ -z $file ]] || rm -f "$HOME/$file"
  exec bash -c "$1"
fi
as_file "$@" && sed 's/^/node /' "$HOME/$2/host-keys" >"$HOME/$2/known-hosts" || exit
ssh "$tty" -a -x -e none -o BatchMode=yes -o StrictHostKeyChecking=yes -o HostKeyAlias=node -o "UserKnownHostsFile=~/$2/known-hosts" \
  -o CheckHostIP=no -o ControlPath=none -o ConnectTimeout=20 -o ServerAliveInterval=15 -o LogLevel=ERROR -- "$node" "bash $file"`
}
