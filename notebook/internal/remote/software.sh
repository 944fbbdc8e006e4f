# What the user has to choose from besides the scheduler's offer. It follows places.sh.
# shellcheck disable=SC2154

# python_environment KIND FOLDER
python_environment() {
  local found=("$2"/lib/python*/site-packages/{jupyterlab,notebook}/__init__.p[y])
  [[ -x $2/bin/python ]] || return 0
  part "$1" "${#found[@]} $2"
}

software() {
  local place file
  part modules
  (shopt -u nullglob && module -t avail 2>&1) | head -c 1000000

  { cat "$HOME/.conda/environments.txt"; printf '%s\n' "$HOME"/{.conda,miniforge3,mambaforge,miniconda3,anaconda3,micromamba,.local/share/mamba}/envs/*; } 2>/dev/null |
    sort -u | while IFS= read -r place; do
    [[ -d $place/conda-meta ]] && python_environment conda "$place"
  done

  timeout 10 find "$HOME/" "$HOME/.virtualenvs" -maxdepth 3 -name '.?*' ! -name .venv ! -name .virtualenvs -prune -o -name pyvenv.cfg -print 2>/dev/null |
    sort -u | head -n 200 | while IFS= read -r file; do
    python_environment venv "${file%/*}"
  done

  for place in SCRATCH PROJECT WORK; do
    [[ -d ${!place-} && -w ${!place-} ]] && part folder "\$$place"
  done
  for place in "$HOME"/{scratch,work,project,raid} "$HOME"/{,links/}projects/* /{scratch,work,project}/"$USER"; do
    # A project's own folder is often for its members' folders only.
    [[ ! -d $place/$USER ]] || place=$place/$USER
    [[ -d $place && -w $place && ! $place -ef ${SCRATCH-} ]] && part folder "$place"
  done
  part home "$HOME"
}
