# Reads a file of any size, a piece at a time. It follows folders.sh.

# piece FILE OFFSET COUNT VERSION SUM. Where the file is no longer that version, and there is a sum,
# it goes on only if the bytes before the offset still have that sum.
piece() {
  local version skip=$2
  [[ -f $1 ]] || { part missing && return 0; }
  # All comes from one open file, whatever takes its name meanwhile. Opening it also sees through NFS's cache.
  {
    version=$(stat -c '%s %i %y' - <&3) || return
    part version "$version"
    if [[ -n $5 && $version != "$4" ]]; then
      [[ $(head -c "$2" <&3 | sha256sum) == "$5 "* ]] || { part changed && return 0; }
      skip=0
    fi
    part data
    tail -c "+$((skip + 1))" <&3 | head -c "$3" | GZIP='' gzip -1 | base64
  } 3<"$1" || part unreadable
}
