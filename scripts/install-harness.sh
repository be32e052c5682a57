#!/usr/bin/env bash
# Install Context Harness from this clone, and set your assistants up. Run it again to upgrade.
#
#   bash CLONE/scripts/install-harness.sh [options of `harness-cli init`]            for all your projects
#   bash CLONE/scripts/install-harness.sh PROJECT [options of `harness-cli init`]    for one project and its team
#
# It makes an environment in ~/.local/share/context-harness and the link ~/.local/bin/harness-cli.
# HARNESS_EXTRAS=mcp,bedrock adds extras, and PYTHON names the interpreter.
set -euo pipefail

fail() {
  echo "Error: $1" >&2
  exit "${2:-1}"
}

find_python() {
  for name in ${PYTHON:+"$PYTHON"} python3 python python3.15 python3.14 python3.13 python3.12 python3.11; do
    if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1; then
      echo "$name"
      return
    fi
  done
  fail "Context Harness needs Python 3.11 or later. Install one, or set PYTHON to its path."
}

make_environment() {
  python=$(find_python)
  if "$python" -I -m venv --clear "$venv" >/dev/null 2>&1; then return; fi
  # Debian and Ubuntu leave out the part of venv that installs pip. Another pip can fill the environment instead.
  if "$python" -I -m pip --python "$python" --version >/dev/null 2>&1; then
    "$python" -I -m venv --clear --without-pip "$venv" && "$python" -I -m pip --python "$venv" "${pip_install[@]}" pip
  else
    rm -rf -- "$venv"
    fail "$python cannot make an environment in $venv. On Debian or Ubuntu: sudo apt install python3-venv"
  fi
}

usage="Usage: bash install-harness.sh [PROJECT] [--assistant NAME]... [--minimal | --strict]"
project=
case "${1:-}" in
  -h | --help) echo "$usage" && exit ;;
  "" | -*) ;;
  *)
    [ -d "$1" ] || fail "$1 is not a folder. $usage" 2
    project=$1
    shift
    ;;
esac
case " $* " in *" --dry-run "*) fail "This script always installs. For a preview, use harness-cli init --dry-run." 2 ;; esac

clone=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
venv=${XDG_DATA_HOME:-$HOME/.local/share}/context-harness/venv
link=$HOME/.local/bin/harness-cli
pip_install=(install --quiet --no-cache-dir --disable-pip-version-check)
bin=$venv/bin
case "${OSTYPE:-}" in
  msys* | cygwin*) bin=$venv/Scripts && clone=$(cygpath -m "$clone") ;;
esac

echo "Installing Context Harness in $venv" >&2
"$bin/python" -I -m pip --version >/dev/null 2>&1 || make_environment
"$bin/python" -I -m pip "${pip_install[@]}" "$clone${HARNESS_EXTRAS:+[$HARNESS_EXTRAS]}" ||
  fail "pip could not install it, for the reason above. No settings were changed."

if [ "$bin" != "$venv/bin" ]; then
  link=$bin/harness-cli # Links need special rights on Windows, so the folder itself has to go on PATH.
elif [ ! -e "$link" ]; then
  mkdir -p "${link%/*}"
  ln -sf "$bin/harness-cli" "$link"
elif [ ! "$link" -ef "$bin/harness-cli" ]; then
  echo "Warning: $link is another installation, and was left as it is." >&2
fi

if [ -n "$project" ]; then
  CDPATH='' cd -- "$project"
  "$bin/harness-cli" init --launcher "$clone/scripts/harness-cli.py" "$@"
else
  "$bin/harness-cli" init --user "$@"
fi
if ! command -v harness-cli >/dev/null; then
  printf '%s\n' "" "To put harness-cli on PATH, run this here and add it to your shell's login profile:" \
    "  export PATH=\"${link%/*}:\$PATH\"" >&2
  [ -z "$project" ] || echo "Then make the project's files fit to commit: harness-cli init${*:+ $*}" >&2
fi
