#!/bin/bash
# The part of the job ($1) that runs in its container. The wrapper waits outside, and gives the allocation back.
# shellcheck disable=SC2034

readonly nbf_job=$1 nbf_tools=$PATH nbf_inside=1
for nbf_file in request outside steps paths environment usage; do
  # shellcheck source=/dev/null
  source "$nbf_job/$nbf_file.sh" || exit
done
nbf_release() { :; }
nbf_doing=container nbf_subject='' nbf_choices='' nbf_ending='' nbf_scratch=''
nbf_guard
nbf_scratch=$(mktemp -d 2>/dev/null || mktemp -d "$nbf_job/scratch.XXXXXX") || nbf_fail disk
nbf_begin_measuring
nbf_own=$(nbf_own_python)
nbf_serve
