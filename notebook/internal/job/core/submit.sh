#!/bin/bash
# Runs detached on the login node: runs the scheduler's command ($2) for the job
# in folder $1, and records what it printed and how it ended.

# A process reaper signals this shell along with its child. Outlive it, to record that.
signalled=''
trap 'signalled=signalled' TERM HUP INT

bash -c "$2" submit "$1/wrapper.sh" "$1" "$1/output" >>"$1/submit.log" 2>&1
code=$?
# A job that ended by itself cancelled its allocation, and the scheduler's message about that would mislead.
if ((code != 0)) && ! grep -s '^ending=.' "$1/status" | grep -qvE '=(signal|killed)$'; then
  cat "$1/submit.log" >>"$1/output"
fi
echo "$code $signalled" >"$1/submit.exit"
