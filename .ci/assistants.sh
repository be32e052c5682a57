#!/bin/sh
# Install the pinned assistants that the `real` tests drive, unless they are already there.
set -eu
: "${REAL_CLIENTS_CACHE:?set it to a folder outside any repository}"

install() (
  mkdir -p "$1"
  cd "$1"
  shift
  [ "$(cat installed 2>/dev/null)" != "$*" ] || exit 0
  [ -f package.json ] || echo '{"private": true}' > package.json
  npm install --no-audit --no-fund --save-exact "$@"
  echo "$*" > installed
)

install "$REAL_CLIENTS_CACHE" @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 \
  @github/copilot@1.0.102 opencode-ai@1.19.5
install "$REAL_CLIENTS_CACHE/opencode-2" @opencode/cli@2.2.5 # Both versions call their program `opencode`.
