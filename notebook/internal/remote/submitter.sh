# The submit command of a job, while it runs on this login node.

# abort_submit ID NUMBER ends it, with all that it has started. submit.sh leads their process group, and records the end.
abort_submit() {
  local process program script
  for process in /proc/[1-9]*; do
    [[ -O $process ]] || continue
    { IFS= read -r -d '' program && IFS= read -r -d '' script; } 2>/dev/null <"$process/cmdline" || continue
    [[ $program != bash || $script != */sessions/"$1/$2"/submit.sh ]] || kill -TERM -- "-${process#/proc/}" 2>/dev/null
  done
  return 0
}
