# Gives the programs that write to home another place, where they cannot.
# shellcheck disable=SC2154,SC2034

# nbf_can_write FOLDER [PART...] succeeds if the folder and each of these in it can be written, or else made.
nbf_can_write() {
  local part path
  for part in '' "${@:2}"; do
    path=$1${part:+/$part}
    while [[ ! -e $path && ! -L $path && $path == */?* ]]; do path=${path%/*}; done
    [[ -w $path && ( -d $path || $path == "$1/$part" ) ]] || return 1
  done
}

# nbf_redirect_folder VARIABLE NAME points the variable at a folder of nbferry's.
nbf_redirect_folder() {
  local place=${nbf_job%/*/*/*}/home/$2
  mkdir -p "$place" 2>/dev/null || { place=$nbf_scratch/$2 && mkdir -p "$place"; }
  export "$1=$place"
}

# nbf_redirect_home is for a home that is read-only in jobs, and for folders in it that root, a purge or a
# chmod has made unwritable. What the user keeps there for Jupyter and IPython is still read.
nbf_redirect_home() {
  local PATH=$nbf_original_path config=${JUPYTER_CONFIG_DIR:-$HOME/.jupyter} ipython=${IPYTHONDIR:-$HOME/.ipython}
  local data=${JUPYTER_DATA_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/jupyter}
  if ! nbf_can_write "$config" migrated lab/{workspaces,user-settings} nbconfig; then
    export JUPYTER_CONFIG_PATH=$config${JUPYTER_CONFIG_PATH:+:$JUPYTER_CONFIG_PATH}
    nbf_redirect_folder JUPYTER_CONFIG_DIR jupyter-config
    mkdir -p "$JUPYTER_CONFIG_DIR/lab"
    cp -rn --no-preserve=mode "$config/lab/user-settings" "$JUPYTER_CONFIG_DIR/lab"
  fi
  if ! nbf_can_write "$data" notebook_secret nbsignatures.db; then
    export JUPYTER_PATH=${JUPYTER_PATH:+$JUPYTER_PATH:}$data
    nbf_redirect_folder JUPYTER_DATA_DIR jupyter-data
  fi
  if ! nbf_can_write "$ipython" profile_default{,/security,/log,/pid,/db,/history.sqlite}; then
    nbf_redirect_folder IPYTHONDIR ipython
    mkdir -p "$IPYTHONDIR/profile_default"
    cp -r --no-preserve=mode "$ipython"/profile_default/{startup,ipython*_config.*} "$IPYTHONDIR/profile_default"
  fi
  nbf_can_write "${MPLCONFIGDIR:-${XDG_CONFIG_HOME:-$HOME/.config}/matplotlib}" || nbf_redirect_folder MPLCONFIGDIR matplotlib
  nbf_can_write "${XDG_CACHE_HOME:-$HOME/.cache}" || nbf_redirect_folder XDG_CACHE_HOME cache
  # Notebooks could not be saved at home either.
  [[ -w $HOME || $nbf_job == "$HOME"/.nbferry/* ]] || nbf_default_dir=${nbf_job%/*/*/*/*}
} 2>/dev/null
