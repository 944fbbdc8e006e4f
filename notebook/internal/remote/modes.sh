# What decides who can use a file or a folder. It follows folders.sh.

# print_mode PART PATH
print_mode() {
  local mode
  # Unlike stat, it shows whether there is an access list.
  mode=$(ls -ldL -- "$2" 2>/dev/null) || return 0
  part "$1" "${mode%% *}"
  stat -Lc $'\n%U\n%G\n%n' -- "$2"
}
