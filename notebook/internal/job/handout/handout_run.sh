# How handout.py is run, in the job and on the login node.

# nbf_handout_python prints a Python that can run it.
nbf_handout_python() {
  local python
  for python in "$(type -P python3)" /usr/bin/python3 /usr/libexec/platform-python "$(type -P python)"; do
    "$python" -ES -c 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null && echo "$python" && return
  done
  return 1
}

# nbf_run_handout PYTHON FOLDER OPTION... takes the folder that has the programs. A file system that hangs holds no start for good.
nbf_run_handout() { timeout --foreground 900 "$1" -BES "$2/handout.py" "${@:3}"; }
