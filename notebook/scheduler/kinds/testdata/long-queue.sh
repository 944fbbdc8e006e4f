#!/bin/bash
# Stands in for squeue, scancel, bjobs and bkill, by the name that it is called under. The file "count"
# beside it has the number of jobs. One in ten runs. Those whose ids are in "cancelled" are gone.

here=${0%/*} mark='' only=''

each_job() {
  awk -v count="$(<"$here/count")" -v cancelled="$here/cancelled" -v mark="$mark" -v only="$only" 'BEGIN {
    while ((getline id <cancelled) > 0) gone[id]
    for (n = 0; n < count; n++) {
      id = 41000000 + n
      if (id in gone || only != "" && id != only) continue
      name = sprintf("align-sample-%06d-%07d", n, n * 7919 % 9999991)
      running = n % 10 == 0
      '"$1"'
    }
  }'
}

case ${0##*/} in
  scancel | bkill) printf '%s\n' "$@" >>"$here/cancelled" ;;
  squeue)
    [[ $* =~ \|([^|]*)%j ]] && mark=${BASH_REMATCH[1]}
    echo "JOBID|${mark}NAME$mark|STATE|NODELIST|TIME_LIMIT|TIME_LEFT|START_TIME|PARTITION RESERVATION|REASON"
    each_job 'printf "%d|%s|%s|3:00:00|2:59:%02d|N/A|cpubase_bycore_b1 (null)|%s\n", id, mark name mark,
      running ? "RUNNING|c" n % 999 : "PENDING|", n % 60, running ? "None" : "QOSMaxJobsPerUserLimit"'
    ;;
  bjobs)
    if [[ $* == *-w* ]]; then
      echo 'JOBID USER STAT QUEUE FROM_HOST EXEC_HOST JOB_NAME SUBMIT_TIME'
      each_job 'printf "%d  student  PEND  normal     login1      -           %s Dec 25 02:25:28\n", id, name'
      exit
    fi
    [[ $1 != -l ]] || only=$2
    each_job 'printf "\nJob <%d>, Job Name <%s>, User <student>, Proj\n%21sect <default>, ", id, name, ""
      printf "Status <%s>, Queue <normal>, Command <./align %d>\n", running ? "RUN" : "PEND", n
      print "Fri Dec 25 02:25:28: Submitted from host <login1>, CWD </work>;\n\n RUNLIMIT\n 180.0 min of login1"
      if (running) print "Fri Dec 25 02:25:30: Started on <node" n % 999 ">;"
      else print " PENDING REASONS:\n The user has reached his/her job slot limit;"' |
      grep '' || { echo 'No job found' >&2 && exit 255; }
    ;;
esac
