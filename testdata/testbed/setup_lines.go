package testbed

import (
	"fmt"
	"testing"
)

// Set-up lines for a request, which make its job cheaper or quicker.
var (
	// QuickVirtualenv has environments made in a tenth of the time, where no module brings a virtualenv.
	QuickVirtualenv = "PATH=$PATH:/etc/quick-virtualenv\n"
	// QuickSupervisor has the job poll Jupyter every 0.25 s, and write its heartbeat every 0.75 s.
	QuickSupervisor = override("supervisor.py", "TICK_SECONDS", "TICK_SECONDS / 8")
	// QuickDiskWatch has the job check its disks, and try a write, every 0.25 s.
	QuickDiskWatch = override("disk_watch.py", "CHECK_SECONDS", "0.25") + override("disk_watch.py", "PROBE_SECONDS", "0.25")
	// QuickPings has Jupyter ping a websocket every 0.5 s, and close it after 1.75 s without a pong.
	QuickPings = override("user_config.py", "PINGS", "{name: value // 4 for name, value in PINGS.items()}")
	// QuickClose has Tornado wait 0.5 s for the answer to a websocket's close, and not 5.
	QuickClose = `cat >>"$nbf_job/sockets.py" <<'END'
def track_unsent(original=track_unsent):
    from tornado import ioloop, websocket
    def close(self, *args, original=websocket.WebSocketProtocol13.close):
        original(self, *args)
        ioloop.IOLoop.current().call_later(0.5, self.stream.close)
    websocket.WebSocketProtocol13.close = close
    original()
END
`
)

// override gives a constant in one of the job's Python files another value. It fails the job if there is no such constant.
func override(file, name, expression string) string {
	return fmt.Sprintf(`grep -q '^%[2]s = ' "$nbf_job/%[1]s"; sed -i 's|^%[2]s = .*|&; %[2]s = %[3]s|' "$nbf_job/%[1]s"`+"\n", file, name, expression)
}

// Override is for a constant of a program that starts before a job's set-up lines do. It holds from the user's next sign-in.
func (u *User) Override(t testing.TB, file, name, expression string) {
	t.Helper()
	// A job's folder is the last but one of nohup's arguments.
	u.WriteFile(t, "overrides/"+file+"-"+name+".sh", override(file, name, expression))
	u.WriteFile(t, "overrides/nohup", `#!/bin/bash -e
nbf_job=${*: -2:1}
for lines in ~/overrides/*.sh; do source "$lines"; done
exec /usr/bin/nohup "$@"`)
	u.Run(t, `{ echo; echo 'PATH=~/overrides:$PATH'; } >>~/.bash_profile`)
}
