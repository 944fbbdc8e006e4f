# Runs the rest of the job, which is inside.sh, in a container.
# shellcheck disable=SC2154,SC2034

# nbf_record_exports remembers the exported variables, to tell later which the set-up lines have set.
nbf_record_exports() {
  local name
  declare -gA nbf_exports
  for name in $(compgen -e); do nbf_exports[$name]=${!name}; done
}

nbf_run_container() {
  local image=$nbf_container engine
  nbf_step container "$image"
  nbf_gather_folders
  nbf_path "$image" "$PWD"
  if [[ -z $nbf_dockerfile && ( -f $nbf_resolved_path || -d $nbf_resolved_path/bin || $image =~ ^[/~\$.]|\.(sif|simg)$ ) ]]; then
    [[ -e $nbf_resolved_path ]] || { echo "nbferry: there is no $nbf_resolved_path" && nbf_fail container "$image"; }
    nbf_run_apptainer "$nbf_resolved_path" "$nbf_resolved_path $(stat -Lc %Y "$nbf_resolved_path")"
  elif [[ $image == *://* ]]; then
    nbf_run_apptainer "$image" "$image"
  # Under a scheduler, a daemon's containers would run outside the allocation.
  elif [[ -z ${NBFERRY_JOB-} && -z $nbf_dockerfile ]]; then
    nbf_run_apptainer "docker://$image" "$image"
  else
    for engine in docker podman ''; do
      { [[ -n ${NBFERRY_JOB-} && -n $engine ]] && type -P "$engine" && "$engine" info; } >/dev/null || continue
      [[ $(nbf_engine_info "$engine" .SecurityOptions) == *rootless* ]] || break
      echo "nbferry: this Docker is rootless, which cannot run a container under your own id"
    done
    [[ -n $engine ]] || nbf_fail engine "Docker, Podman"
    [[ -z $nbf_dockerfile ]] || nbf_build_image "$engine"
    nbf_run_docker "$engine" "${nbf_built:-$image}"
  fi
}

# nbf_engine_info ENGINE FIELD prints nothing for a field that only the other engine has.
nbf_engine_info() { "$1" info --format "{{$2}}" 2>/dev/null; }

# nbf_gather_folders makes the request's paths absolute, and sets nbf_wanted to the folders that the job needs in there.
nbf_gather_folders() {
  local folder
  nbf_wanted=("$PWD" "${nbf_job%/*/*/*}")
  if [[ -n $nbf_requirements ]]; then
    nbf_path "$nbf_requirements" "${nbf_dir:+$PWD}"
    nbf_requirements=$nbf_resolved_path nbf_wanted+=("${nbf_resolved_path%/*}")
  fi
  # One that is not out here may be the image's own.
  if [[ -n $nbf_venv ]] && nbf_path "$nbf_venv" && [[ -d $nbf_resolved_path ]]; then
    nbf_venv=$nbf_resolved_path nbf_wanted+=("$nbf_resolved_path")
  fi
  for folder in "$nbf_out" "$nbf_err" "$nbf_in" "$nbf_file"; do
    [[ $folder != /* || $folder == /dev/* || $folder == "$PWD"/* ]] || nbf_wanted+=("${folder%/*}")
  done
}

# nbf_choose_mounts [FOLDER...] sets nbf_folders to those that must be mounted, beside these that are already.
nbf_choose_mounts() {
  local folder
  nbf_folders=()
  for folder in "${nbf_wanted[@]}"; do
    nbf_follow_links "$folder" "$@" "${nbf_folders[@]}"
    [[ ! -d $nbf_resolved_path || $'\n'$(printf '%s\n' "$@" "${nbf_folders[@]}")$'\n' == *$'\n'"$nbf_resolved_path"$'\n'* ]] || nbf_folders+=("$nbf_resolved_path")
  done
}

# nbf_follow_links PATH MOUNTED... sets nbf_resolved_path to where a path leads in the container, which sees
# only the links that are in a mounted folder. So ~/scratch needs the folder that it names, and not its own path.
nbf_follow_links() {
  local rest=${1#/}/ hops=0 mounted target
  nbf_resolved_path=''
  while [[ -n $rest ]]; do
    nbf_resolved_path+=/${rest%%/*} rest=${rest#*/}
    [[ -L $nbf_resolved_path ]] || continue
    for mounted in "${@:2}"; do
      [[ $nbf_resolved_path == "$mounted"/* && $((hops++)) -lt 400 ]] || continue
      target=$(readlink "$nbf_resolved_path")
      [[ $target == /* ]] || target=${nbf_resolved_path%/*}/$target
      target=$(realpath -ms "$target")
      nbf_resolved_path='' rest=${target#/}/$rest
      break
    done
  done
}

# nbf_write_outside_variables IDENTITY writes what inside.sh cannot find out in there. IDENTITY changes with the image's content.
nbf_write_outside_variables() {
  local name nbf_image=$1 nbf_dir=$PWD
  for name in nbf_{job_id,array_id,task,node,mark,gpus,image,dir,requirements,venv,out,err,in,file}; do
    printf '%s=%q\n' "$name" "${!name}"
  done >|"$nbf_own/outside.sh" || nbf_fail disk
}

# nbf_run_apptainer IMAGE IDENTITY
nbf_run_apptainer() {
  local program options=(--pwd "$PWD") folder
  program=$(type -P apptainer || type -P singularity) || nbf_fail engine "Apptainer, Singularity"
  nbf_write_outside_variables "$2"
  # Home is bound as it is.
  nbf_choose_mounts "$HOME"
  for folder in "${nbf_folders[@]}" "$nbf_scratch"; do options+=(--bind "$folder"); done
  if [[ -n $nbf_gpus ]]; then
    if type -P rocm-smi >/dev/null && ! type -P nvidia-smi >/dev/null; then options+=(--rocm); else options+=(--nv); fi
  fi
  echo "nbferry: ${program##*/} exec ${options[*]} $1"
  # Packages in ~/.local were built for the host.
  TMPDIR=$nbf_scratch PYTHONNOUSERSITE=1 "$program" exec "${options[@]}" "$1" bash "$nbf_job/inside.sh" "$nbf_job" "$nbf_own" ||
    nbf_fail container "$nbf_container"
}

# nbf_build_image ENGINE sets nbf_built to USER/NAME, by the name that was given or else the project's folder.
nbf_build_image() {
  local file name user
  nbf_path "$nbf_dockerfile" "$PWD"
  file=$nbf_resolved_path
  [[ ! -d $file ]] || file=${file%/}/Dockerfile
  name=$(cd "${file%/*}" 2>/dev/null && pwd) user=$(id -un)
  name=${nbf_container:-$name}
  nbf_built=$(nbf_tag_part "$user")/$(nbf_tag_part "${name##*/}")
  nbf_step image "$nbf_built"
  echo "nbferry: $1 build --tag $nbf_built --file $file"
  "$1" build --tag "$nbf_built" --file "$file" "${file%/*}/" || nbf_fail image "$nbf_dockerfile"
}

# nbf_tag_part TEXT keeps to what an image's name may hold.
nbf_tag_part() {
  LC_ALL=C sed -E 's/[^a-z0-9:._-]+/-/g; s/[._-]{2,}/-/g; s/^[._-]|[._-]$//g; s/^$/image/' <<<"${1,,}"
}

# nbf_run_docker ENGINE IMAGE. On the host's network Jupyter binds the host's loopback, and no port is published.
nbf_run_docker() {
  local engine=$1 image=$2 base=${nbf_job%/*/*/*} folder name options
  local home=$base/home/container
  options=(--rm --name "$NBFERRY_JOB" --user "$(id -u):$(id -g)" --network host --workdir "$PWD" --entrypoint bash
    --shm-size "$((${nbf_megabytes:-16384} / 2 + 64))m" --env "HOME=$home" --env "USER=$(id -un)" --env "$nbf_mark")
  [[ -z $nbf_all_cores ]] || options+=(--cpus "$nbf_all_cores" --env OMP_NUM_THREADS)
  [[ -z $nbf_megabytes ]] || options+=(--memory "${nbf_megabytes}m")
  # SELinux would keep the container out of home, and relabelling that would keep sshd out.
  options+=(--security-opt label=disable)
  # The user's id in there must be the same out here.
  if [[ $(nbf_engine_info "$engine" .Host.Security.Rootless) == true ]]; then
    options+=(--userns keep-id)
    [[ $(nbf_engine_info "$engine" .Host.OCIRuntime.Name) != crun ]] || options+=(--group-add keep-groups)
  else
    options+=(--userns host)
    for name in $(id -G); do options+=(--group-add "$name"); done
  fi
  if [[ -z $nbf_gpus ]]; then
    # NVIDIA's own images ask for all the cards.
    options+=(--env NVIDIA_VISIBLE_DEVICES=void)
  elif [[ $("$engine" --version) == [Pp]odman* ]]; then
    for name in ${nbf_gpus//,/ }; do options+=(--device "nvidia.com/gpu=$name"); done
  else
    options+=(--gpus "\"device=$nbf_gpus\"")
  fi
  for name in $(compgen -e); do
    # Paths of the host's programs mean nothing in there.
    [[ ${nbf_exports[$name]-} == "${!name}" || $name =~ ^(_|(OLD)?PWD|HOME|USER|(LD_LIBRARY_|PYTHON)?PATH|CUDA_VISIBLE_DEVICES)$ ]] || options+=(--env "$name")
  done
  mkdir -p "$home" || nbf_fail disk
  nbf_choose_mounts
  for folder in "${nbf_folders[@]}"; do options+=(--volume "$folder:$folder"); done

  nbf_step container "$image"
  "$engine" image inspect "$image" >/dev/null 2>&1 || "$engine" pull "$image" || nbf_fail container "$image"
  nbf_write_outside_variables "$("$engine" image inspect --format '{{.Id}}' "$image")"
  printf '%q rm --force %q\n' "$(type -P "$engine")" "$NBFERRY_JOB" >|"$nbf_own/cleanup.sh" || nbf_fail disk
  echo "nbferry: $engine run ${options[*]} $image"
  # In the background, so that a signal reaches this shell while the container runs.
  "$engine" run "${options[@]}" "$image" "$nbf_job/inside.sh" "$nbf_job" "$nbf_own" &
  wait "$!" || nbf_fail container "$image"
}
