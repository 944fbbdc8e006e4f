# How a folder or file that the user typed is read, in the job and on the login node.

# nbf_path TEXT [FROM] sets nbf_resolved_path to the path that TEXT means. ~ and $NAME are
# filled in, unless a file has that very name; nothing is ever run. A relative
# path starts in the folder FROM, or else at home.
nbf_path() {
  # shellcheck disable=SC2016
  local rest=$1 from=${2:-$HOME} name variable='^([^$]*)\$(\{([A-Za-z_][A-Za-z0-9_]*)\}|([A-Za-z_][A-Za-z0-9_]*))(.*)$'
  [[ $rest == \~ || $rest == \~/* ]] && rest=./${rest:2} from=$HOME
  nbf_resolved_path=''
  if ! (cd "$from" && [[ -e $rest ]]); then
    while [[ $rest =~ $variable ]]; do
      name=${BASH_REMATCH[3]}${BASH_REMATCH[4]}
      # An unset variable stays as it was typed, so that $NONE/x never means /x.
      nbf_resolved_path+=${BASH_REMATCH[1]}${!name:-\$${BASH_REMATCH[2]}}
      rest=${BASH_REMATCH[5]}
    done
  fi
  nbf_resolved_path+=$rest
  [[ $nbf_resolved_path == /* ]] || nbf_resolved_path=$from/${nbf_resolved_path#./}
}
