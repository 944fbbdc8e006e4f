#!/bin/bash
# The part of the job ($1, which writes to $2) that runs in its container. The wrapper waits outside, and gives the allocation back.
# shellcheck disable=SC2034,SC2154

readonly nbf_job=$1 nbf_original_path=$PATH nbf_inside=1
nbf_own=$2
source "$nbf_job/request.sh" && source "$nbf_own/outside.sh" || exit
for nbf_part in steps clearing scratch paths conda environment usage agent main; do
  source "$nbf_job/$nbf_part.sh" || exit
done
nbf_release() { :; }
[[ -z $nbf_task ]] || nbf_become_task "$nbf_own"
nbf_current_step=container nbf_subject='' nbf_choices='' nbf_ending='' nbf_scratch=''
nbf_set_traps
[[ -z $nbf_kind ]] || nbf_record_files
nbf_scratch=$(mktemp -d 2>/dev/null || mktemp -d "$nbf_own/scratch.XXXXXX") || nbf_fail disk
[[ -n $nbf_task ]] || nbf_start_inner_agent
nbf_begin_measuring
nbf_user_env=$(nbf_active_env)
nbf_run
