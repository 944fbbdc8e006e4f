# What sets a task of a sweep apart from a batch job. All tasks run the scripts in $nbf_job, and each writes to its $nbf_own.
# The names that are never assigned come from Sweep.variables.
# shellcheck disable=SC2154,SC2034

# nbf_claim_task gives a task its folder, which it can make only once.
nbf_claim_task() {
  nbf_become_task "${nbf_job%/*}/task-$nbf_task"
  nbf_scheduler_id=$nbf_job_id nbf_job_id=${nbf_array_id}_$nbf_task nbf_scheduler_log=$nbf_own.log
  # A queue may run a task again after its node has failed. It has been counted as failed by then.
  mkdir -m 700 "$nbf_own" 2>/dev/null || [[ ! -d $nbf_own ]] || exit 1
  # The wrapper takes this for the sign that the job has begun.
  mkdir "$nbf_job/claim" 2>/dev/null
}

# nbf_become_task FOLDER. No shell or port leads into a task, and a thousand samplers would tax the file system.
# shellcheck disable=SC2317,SC2329
nbf_become_task() {
  nbf_own=$1 nbf_task=${1##*/task-}
  export NBFERRY_TASK_FOLDER=$1
  nbf_start_agent() { :; }
  nbf_begin_measuring() { :; }
}

# nbf_choose_values sets nbf_values to the task's NAME=VALUE, and puts them in the place of each {NAME} in its arguments.
nbf_choose_values() {
  local rest=$((nbf_task - 1)) end=${#nbf_each_values[@]} i
  NBFERRY_INDEX=$nbf_task nbf_values=()
  if [[ ${#nbf_each[@]} != 0 && -n $nbf_has_range ]]; then
    NBFERRY_INDEX=${nbf_indexes[rest % ${#nbf_indexes[@]}]} rest=$((rest / ${#nbf_indexes[@]}))
  fi
  for ((i = ${#nbf_each[@]} - 1; i >= 0; i--)); do
    end=$((end - nbf_each_counts[i]))
    nbf_values=("${nbf_each[i]}=${nbf_each_values[end + rest % nbf_each_counts[i]]}" "${nbf_values[@]}")
    rest=$((rest / nbf_each_counts[i]))
  done
  nbf_values+=("NBFERRY_INDEX=$NBFERRY_INDEX" "NBFERRY_EACH=$(printf '%s ' "${nbf_each[@]}")")
  for i in "${!nbf_arguments[@]}"; do nbf_fill_in "$i"; done
}

# nbf_export_values is for the work alone. A value may have the name of any of this shell's own variables.
nbf_export_values() { [[ -z ${nbf_task-} ]] || export "${nbf_values[@]}"; }

# nbf_fill_in POSITION goes through that argument once, so that a value is never searched for names.
nbf_fill_in() {
  local rest=${nbf_arguments[$1]} filled='' pair value
  while [[ $rest == *\{* ]]; do
    filled+=${rest%%\{*} rest=${rest#*\{} value='{'
    for pair in "${nbf_values[@]}"; do
      [[ $rest == "${pair%%=*}"\}* ]] || continue
      value=${pair#*=} rest=${rest#*\}}
      break
    done
    filled+=$value
  done
  nbf_arguments[$1]=$filled$rest
}

# nbf_keep_apart adds the task's number to nbf_resolved_path, which the other tasks would write to as well.
nbf_keep_apart() {
  local stem=$nbf_resolved_path
  [[ $stem != /dev/* ]] || return 0
  [[ ${stem##*/} != ?*.* ]] || stem=${stem%.*}
  nbf_resolved_path=${stem}_$nbf_task${nbf_resolved_path#"$stem"}
}

# nbf_take_turn lets the first task build the environment, while the others wait and then find it built. The folder
# first-task is there from then on, and holds a file that keeps changing for as long as that task is at it. Builds at the same time
# are safe, and only wasteful, so the others go on whatever becomes of the first.
nbf_take_turn() {
  local PATH=$nbf_original_path turn=$nbf_job/first-task beat last='' same=0 said=''
  [[ -z $nbf_fresh ]] || return 0
  if mkdir "$turn" 2>/dev/null; then
    (while [[ ! -e $turn/through ]] && kill -0 "$$" && echo "$SECONDS" >|"$turn/beat"; do sleep 5; done) </dev/null >/dev/null 2>&1 &
    disown "$!"
    nbf_turn=$turn
    return 0
  fi
  # Listing the folder makes NFS show a new file.
  while [[ -d $turn && $(ls "$turn") != *through* ]] && ((same++ < 90)); do
    [[ -n $said ]] || { nbf_step environment && echo "nbferry: waiting for the first task to prepare the environment"; }
    said=1 beat=$(cat "$turn/beat" 2>/dev/null)
    [[ $beat == "$last" ]] || last=$beat same=0
    sleep 1
  done
}

nbf_end_turn() { [[ -z ${nbf_turn-} ]] || : 2>/dev/null >|"$nbf_turn/through"; }
