# Whether a job could start here. It follows places.sh.
# shellcheck disable=SC2154

# writable writes as much as a job needs to start, and prints the space that is left, in KiB.
writable() {
  local file root=${state:-$HOME/.nbferry}/sessions
  mkdir -p "$root" && file=$(mktemp "$root/.check.XXXXXX") || return
  # Before coreutils 8.24, sync takes no file and waits for every disk of the login node.
  dd if=/dev/zero of="$file" bs=1048576 count=1 conv=fsync status=none
  local code=$?
  rm -f "$file"
  ((code == 0)) || return 1
  part free
  df -Pk "$root" | { read -r _ && read -r _ _ _ free _ && printf %s "$free"; }
  part quota
  timeout 5 quota -q 2>/dev/null | head -c 2048
  return 0
}

python_version() {
  part python
  "$(type -P python3 || type -P python)" -c \
    'import sys; sys.version_info >= (3, 6) and sys.stdout.write(sys.version.split()[0])' 2>/dev/null
  return 0
}
