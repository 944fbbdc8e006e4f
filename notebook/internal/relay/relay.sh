# Keeps port_relay.py running in a job, from the login node.

# relay_open SECRET prints a private folder, and runs relay_step with the secret as its input. That
# input ends when the folder is removed, or the shell that runs our scripts has gone.
relay_open() {
	local dir
	dir=$(mktemp -d /tmp/nbferry.XXXXXXXXXX || mktemp -d /dev/shm/nbferry.XXXXXXXXXX) || return
	(
		trap 'rm -rf "$dir"' EXIT
		{
			printf '%s\n' "$1"
			while [[ -d $dir ]] && kill -0 $$; do sleep 1; done
		} | {
			relay_step >"$dir/log" 2>&1
			: >"$dir/ended"
		}
	) >/dev/null 2>&1 &
	printf '%s' "$dir"
}

# relay_state FOLDER waits a moment. It prints the relay's port, or exits with 75 if that may yet come.
relay_state() {
	for _ in {1..5}; do
		if [[ ! -d $1 || -e $1/ended ]]; then
			tail -c 2000 "$1/log" >&2
			return 1
		fi
		grep -s '^nbferry-relay ' "$1/log" && return
		sleep 0.1
	done
	return 75
}
