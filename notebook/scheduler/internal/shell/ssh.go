package shell

import "al.essio.dev/pkg/shellescape"

// OverSSH is a Scheduler's Join where there are no job steps. After the bash in first, it runs the script here
// if this is the node, and otherwise over ssh, which trusts the keys that the job wrote down.
// The script goes as a file, since the user's login shell may be of any kind. That removes itself, which shows that it ran.
func OverSSH(node string, terminal bool, first string) string {
	tty := "-T"
	if terminal {
		tty = "-tt"
	}
	return "node=" + shellescape.Quote(node) + " tty=" + tty + ` file=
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
