# shellcheck shell=bash
# What a job has measured of itself. It follows folders.sh.
# shellcheck disable=SC2154

# usage ID NUMBER
usage() {
  local file
  # The pattern lists the folder, which makes NFS show what a node has just written.
  for file in "$root/$1/$2"/usag[e]; do
    small usage "$file"
    small run "$file-run"
  done
}
