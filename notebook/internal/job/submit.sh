#!/bin/bash
# Runs detached on the login node: runs the scheduler's command ($2) for the job
# in folder $1, and records what it printed and how it ended.

# A process reaper signals this shell along with its child. Outlive it, to record that.
signalled=''
trap 'signalled=signalled' TERM HUP INT

bash -c "$2" submit "$1/wrapper.sh" "$1" "$1/output" >>"$1/submit.log" 2>&1
code=$?
((code == 0)) || cat "$1/submit.log" >>"$1/output"
echo "$code $signalled" >"$1/submit.exit"
