# shellcheck shell=bash
# Has the login node's own ssh forward a socket in a private folder to a port on a compute node.

# relay_start NODE PORT KNOWN_HOSTS prints the folder. The relay lasts until that is removed, or
# the shell that runs our scripts has gone.
relay_start() {
	local dir trust=()
	# TMPDIR can be too long for a socket's name, or on a file system that has no sockets.
	dir=$(mktemp -d /tmp/nbferry.XXXXXXXXXX || mktemp -d /dev/shm/nbferry.XXXXXXXXXX) || return
	if [[ -n $3 ]]; then
		if ! printf '%s' "$3" >"$dir/known_hosts"; then
			rm -rf "$dir"
			return 1
		fi
		trust=(-o HostKeyAlias=node -o "UserKnownHostsFile=$dir/known_hosts" -o GlobalKnownHostsFile=/dev/null -o CheckHostIP=no)
	fi
	(
		trap 'kill "$ssh"; rm -rf "$dir"' EXIT
		ssh -N -a -x -o BatchMode=yes -o StrictHostKeyChecking=yes "${trust[@]}" -o ControlPath=none \
			-o ClearAllForwardings=no -o ConnectTimeout=10 -o ServerAliveInterval=15 -o LogLevel=ERROR \
			-L "$dir/socket:127.0.0.1:$2" -- "$1" 2>"$dir/log" &
		ssh=$!
		echo "$ssh" >"$dir/pid"
		while [[ -d $dir ]] && kill -0 $$; do sleep 1; done
	) >/dev/null 2>&1 &
	printf '%s' "$dir"
}

# relay_state FOLDER waits a moment. It exits with 0 if the socket is there, and 75 if it may yet come.
relay_state() {
	for _ in {1..10}; do
		if [[ ! -d $1 ]] || { [[ -s $1/pid ]] && ! kill -0 "$(<"$1/pid")" 2>/dev/null; }; then
			tail -c 2000 "$1/log" >&2
			return 1
		fi
		[[ ! -S $1/socket || ! -s $1/pid ]] || return 0
		sleep 0.05
	done
	return 75
}
