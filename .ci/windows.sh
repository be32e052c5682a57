#!/usr/bin/env bash
# Run this checkout on real Windows Python and a native git.exe, under Wine.
#
#   bash .ci/windows.sh short             the demo, then init, hooks, a handoff, twenty writers and uninstall
#   bash .ci/windows.sh tests [ARGUMENT]  the test suite, or what pytest's arguments select; each skip gives its reason
#   bash .ci/windows.sh run COMMAND...    any Windows program, in a copy of the checkout
#
# Wine has no Git Bash or PowerShell, its cmd is an imitation, and its timing means nothing.
set -euo pipefail
checkout=$(cd -- "$(dirname -- "$0")/.." && pwd)
WINDOWS_CACHE=$(realpath -m "${WINDOWS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/context-harness-ci/windows}")
python_version=3.12
drive=$WINDOWS_CACHE/wine/drive_c
# Use Microsoft's C runtime, which comes with Python: Wine's own sets no errno when a file lock is taken.
export WINEPREFIX=$WINDOWS_CACHE/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe=d;ucrtbase=n,b'
export LC_ALL=C.UTF-8 # Wine reads file names in this encoding. Windows programs still see code page 1252.

# With random addresses, about one start in 10,000 of Debian's Wine finds its heap where Windows keeps shared data.
fixed_addresses=(setarch -R)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=() # Some containers do not allow it.

# Under Wine, Python cannot start on a standard stream that is a Linux file, so each goes through a pipe.
windows() {
  # Wine's services keep the streams of whichever program starts them, and a pipe would then never close.
  if wineserver -p120 </dev/null >/dev/null 2>&1; then wine wineboot </dev/null >/dev/null 2>&1; fi
  : | "${fixed_addresses[@]}" wine 'C:\Python\python.exe' -I -S "$checkout/.ci/windows-start.py" "${profile##*/}" "$@" 2>&1 | cat
}

install_checkout() {
  local pip=(python3 -m pip --quiet --quiet --disable-pip-version-check) wheel
  "${pip[@]}" wheel --no-deps --wheel-dir "$profile" .
  wheel=$(echo "$profile"/context_harness-*.whl)
  if ! cmp -s pyproject.toml "$drive/wheels/installed.toml"; then
    # Linux pip judges `sys_platform` markers as Linux, so the Windows-only dependencies are named here.
    "${pip[@]}" download --dest "$drive/wheels" --platform win_amd64 --python-version $python_version \
      --only-binary=:all: "${wheel}[test]" hatchling editables colorama pywin32 tzdata
    rm -f "$drive"/wheels/context_harness-*.whl
    windows python -m pip install --quiet --no-warn-script-location "../${wheel##*/}[test]"
    cp pyproject.toml "$drive/wheels/installed.toml"
  fi
  windows python -m pip install --quiet --no-warn-script-location --no-deps --force-reinstall "../${wheel##*/}"
}

case "${1:-}" in
  short | tests | run) ;;
  *) sed -n '2,6s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
. "$checkout/.ci/windows-setup.sh"

# Each run has an empty user profile, with its own copy of the checkout: the demo makes a .venv there.
profile=$(mktemp -d "$drive/users/user.XXXXXX")
trap 'rm -rf -- "$profile"' EXIT
mkdir -p "$profile"/AppData/{Roaming,Local/Temp} "$profile/checkout"
cd "$checkout"
git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$profile/checkout"
cd "$profile/checkout"
install_checkout

case "$1" in
  short)
    windows python scripts/demo.py >demo.log || { cat demo.log && exit 1; }
    windows python -m pytest -q -rs tests/install/test_walk_through.py
    ;;
  tests) windows python -m pytest -q -rsfE "${@:2}" ;;
  run) windows "${@:2}" ;;
esac
