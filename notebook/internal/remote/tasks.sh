# The folders of a sweep's tasks. It follows folders.sh.
# shellcheck disable=SC2154,SC2034

# read_tasks ID SETTLED OVER takes lists of numbers. It opens one file for each task that runs. The logs of one that
# has ended cost processes, so a call reads only so many, and marks the other tasks with the part "later".
read_tasks() {
  local path number file text own skip more errors left=200 passed=" $2 "
  part now "$now"
  print_file token "$root/$1/token"
  for path in "$root/$1"/task-*; do
    path=${path%.log} text=''
    number=${path##*/task-}
    [[ $passed != *" $number "* ]] || continue
    passed+="$number "
    part task "$number"
    # The pattern lists the folder, which makes NFS show what a node has just written.
    for file in "$path"/statu[s]; do
      IFS= read -r -N 65536 text <"$file"
      part status "$text"
    done
    [[ $text == *$'\nending='* || " $3 " == *" $number "* ]] || continue
    file=$path/output
    if [[ $text == *$'\nexit=0\n'* ]]; then
      file=''
    elif read_followed "$path"; then
      file=$more
      [[ ! -s $errors ]] || file=$errors
    fi
    [[ -s $path.log || -s $file ]] || continue
    ((left-- > 0)) || { part later && continue; }
    [[ ! -s $path.log ]] || { part submit.log && tail -c 4096 "$path.log"; }
    [[ ! -s $file ]] || { part output && tail -c 4096 "$file"; }
  done
  return 0
}
