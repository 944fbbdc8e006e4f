# The copy of a job's programs that spares the next launch sending them. It follows folders.sh and places.sh.
# shellcheck disable=SC2154

# unpack_copy NAME SHA256 checks the copy inside the draft, where nobody else can change it any more.
unpack_copy() {
  local own=$draft/.programs copy=${state:-$HOME/.nbferry}/programs/$1.tar.gz
  if [[ -f $copy ]] && head -c 4000000 "$copy" 2>/dev/null >"$own" && [[ $(sha256sum <"$own") == "$2 "* ]]; then
    TAR_OPTIONS='' tar -xzmof - -C "$draft" <"$own" && rm -f "$own"
  else
    echo "nbferry: there is no copy of the programs" >&2
    return 1
  fi
}

# unpack_sent ARCHIVE
unpack_sent() { programs=$1 && unpack "$1"; }

# keep_copy NAME takes what unpack_sent was given. It cannot fail, and a copy that is cut short is found out by its hash.
keep_copy() {
  local folder=${state:-$HOME/.nbferry}/programs
  { mkdir -p "$folder" && rm -f "$folder/$1.tar.gz" && printf %s "$programs" | base64 -d >"$folder/$1.tar.gz"; } 2>/dev/null ||
    rm -f "$folder/$1.tar.gz" 2>/dev/null
  return 0
}
