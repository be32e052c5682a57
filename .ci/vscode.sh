#!/usr/bin/env bash
# Drive the real VS Code, as code-server in Chromium, against a scripted model. It needs no account.
#
#   bash .ci/vscode.sh [ARGUMENT...]   install what is missing, then run the `vscode` tests; arguments go to pytest
#
# Needs Debian, root for apt, npm, micromamba and the .venv that scripts/test.py makes.
set -euo pipefail
cd "$(dirname "$0")/.."
export VSCODE_CACHE="${VSCODE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/context-harness-ci/vscode}"
code_server=code-server@4.139.1
node=nodejs=24

install_code_server() (
  rm -rf -- "${VSCODE_CACHE:?}"/{installed,node,package}
  mkdir -p "$VSCODE_CACHE"
  cd "$VSCODE_CACHE"
  micromamba create -q -y -p "$PWD/node" --override-channels -c conda-forge "$node"
  export PATH="$PWD/node/bin:$PATH" CPATH="$PWD/node/include" npm_config_nodedir="$PWD/node"
  archive=$(npm pack --silent "$code_server")
  tar -xf "$archive"
  rm -- "$archive"
  # Some install scripts download from elsewhere, so only the native modules that the chat needs are built.
  for folder in package package/lib/vscode package/lib/vscode/extensions; do
    (cd "$folder" && npm install --omit=dev --ignore-scripts --legacy-peer-deps --no-audit --no-fund)
  done
  (cd package/lib/vscode && npm rebuild @vscode/spdlog @vscode/native-watchdog @vscode/fs-copyfile)
  echo "$code_server $node" >installed
)

if ! command -v ip >/dev/null || ! command -v chromium >/dev/null || ! command -v g++ >/dev/null; then
  apt-get update -qq
  apt-get install -qq -y iproute2 chromium g++ make
fi
if [ "$(cat "$VSCODE_CACHE/installed" 2>/dev/null)" != "$code_server $node" ]; then
  install_code_server
fi
.venv/bin/python -m pip install -q --disable-pip-version-check 'playwright>=1.50'
.venv/bin/python -m pytest -q -m vscode tests/assistants/test_real_vscode.py "$@"
