# The job's agent runs this, and it becomes the user's shell, or their command ($1), or the SFTP server. The caller sets nbf_session,
# nbf_number, nbf_wrapper, nbf_dir, nbf_terminal, nbf_sftp and nbf_prefixes, with which the scheduler's variables begin.
# For ssh the agent adds nbf_python, and NBFERRY_SSH, which is the job's folder.
# shellcheck disable=SC2154

# nbf_find_work sets nbf_pid to the last program that the job's wrapper has started and that still runs: the
# supervisor, a batch job's work, or a step of the set-up. Its environment is the job's, and nothing has to be run twice.
nbf_find_work() {
  local process line word newest=0 fields
  local -A wrappers parents began
  for process in /proc/[1-9]*; do
    { [[ -O $process ]] && IFS= read -r line <"$process/stat"; } || continue
    read -ra fields <<<"${line##*)}"
    # This flag marks a subshell.
    ((fields[6] & 64)) && continue
    parents[$process]=/proc/${fields[1]} began[$process]=${fields[19]}
    while IFS= read -r -d '' word; do
      [[ $word != */sessions/"$nbf_session/$nbf_number/$nbf_wrapper" ]] || wrappers[$process]=1
    done <"$process/cmdline"
  done
  for process in "${!parents[@]}"; do
    [[ -z ${wrappers[$process]-} && -n ${wrappers[${parents[$process]}]-} && -r $process/environ ]] || continue
    ! grep -qzx NBFERRY_SAMPLER=1 "$process/environ" || continue
    ((${began[$process]} < newest)) || newest=${began[$process]} nbf_pid=${process##*/}
  done
} 2>/dev/null

# nbf_copy_environment PID PREFIX... also unsets the variables with those prefixes that the process lacks.
nbf_copy_environment() {
  local pair pairs=() name own='^(_|TERM|SHLVL|(OLD)?PWD|PS1|LINES|COLUMNS|NBFERRY_SSH|BASH[A-Z_]*|SHELLOPTS)='
  while IFS= read -r -d '' pair; do
    [[ $pair =~ $own || $pair =~ ^SSH_(CLIENT|CONNECTION|TTY)= ]] || pairs+=("$pair")
  done <"/proc/$1/environ"
  ((${#pairs[@]} > 0)) || return
  for name in $(compgen -e); do
    for pair in "${@:2}"; do [[ $name != "$pair"* || $name= =~ $own ]] || unset -v "$name"; done
  done
  # Not every name in an environment is one that bash takes.
  for pair in "${pairs[@]}"; do export "${pair?}" || :; done
} 2>/dev/null

# nbf_copy_limits PID copies the umask and the soft limits, which set-up lines may have changed. ulimit counts sizes in units of 1024 bytes.
nbf_copy_limits() {
  local line soft
  local -A options=(['cpu time']=t ['file size']=f ['data size']=d ['stack size']=s ['core file size']=c ['resident set']=m
    [processes]=u ['open files']=n ['locked memory']=l ['address space']=v)
  while IFS= read -r line; do
    [[ $line =~ ^Max\ ([a-z]+(\ [a-z]+)*)\ \ +([0-9]+|unlimited) && -n ${options[${BASH_REMATCH[1]}]-} ]] || continue
    soft=${BASH_REMATCH[3]}
    [[ $line != *bytes* || $soft == unlimited ]] || soft=$((soft / 1024))
    ulimit -S "-${options[${BASH_REMATCH[1]}]}" "$soft"
  done <"/proc/$1/limits"
  while read -r line soft; do
    [[ $line != Umask: ]] || umask "$soft"
  done <"/proc/$1/status"
} 2>/dev/null

export -n nbf_python
nbf_pid='' nbf_line=$1
set --
nbf_find_work
# A module's libraries could break the agent's Python.
if [[ -z $nbf_sftp ]]; then
  declare -F module >/dev/null || source /etc/profile </dev/null >/dev/null 2>&1
  export -f module ml 2>/dev/null
  nbf_copy_environment "$nbf_pid" '' || echo "nbferry: the job's modules and environment could not be read, so this shell has your usual ones" >&2
  # Without one, an editor leaves a lock in /tmp that keeps the node's next user out.
  [[ -z ${NBFERRY_SSH-} || ! -O ${NBFERRY_SOCKETS-} ]] || export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$NBFERRY_SOCKETS}
fi
nbf_copy_limits "$nbf_pid"
[[ -n $nbf_dir || -z $nbf_pid ]] || nbf_dir=$(readlink "/proc/$nbf_pid/cwd")
cd -- "${nbf_dir:-$HOME}" || cd || exit
[[ -z $nbf_sftp ]] || exec "$nbf_python" -BES "$NBFERRY_SSH/agent_sftp.py"
[[ -z $nbf_line ]] || exec bash --norc -c -- "$nbf_line"
[[ -n $nbf_terminal ]] || exec bash -s

# The user's start-up file brings aliases and a prompt, but must not undo the job's environment or leave its folder.
# The scheduler's variables and the cards' describe the job, as they do in a cell, whatever that file has exported.
# An interactive bash ignores SIGTERM, and would hold up the job's end.
exec bash --rcfile <(
  declare -f nbf_copy_environment nbf_copy_limits
  printf '%s\n' '[[ ! -r ~/.bashrc ]] || source ~/.bashrc' "nbf_copy_environment '$nbf_pid' ${nbf_prefixes[*]} {CUDA,ROCR}_VISIBLE_DEVICES GPU_DEVICE_ORDINAL" \
    "nbf_copy_limits '$nbf_pid'" 'unset nbf_copy_environment nbf_copy_limits' "cd -- $(printf %q "$PWD")" "PS1=\"[$nbf_session] \$PS1\"" 'trap exit TERM'
) -i
