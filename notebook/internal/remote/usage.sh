# What a job has measured of itself. It follows folders.sh.
# shellcheck disable=SC2154

# usage ID NUMBER
usage() {
  local file
  # The pattern lists the folder, which makes NFS show what a node has just written.
  for file in "$root/$1/$2"/usag[e]; do
    print_file usage "$file"
    print_file run "$file-run"
  done
}
