# What a job was asked for, which tells what to hide in its output. It follows folders.sh.
# shellcheck disable=SC2154

# requests ID NUMBER
requests() {
  print_file manifest "$root/$1/session.json" 1048576
  print_file request "$root/$1/$2/request.json" 1048576
}
