#!/bin/sh
# Install the pinned assistants that the `real` tests drive, unless they are already there.
set -eu
: "${REAL_CLIENTS_CACHE:?set it to a folder outside any repository}"
packages="@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 @github/copilot@1.0.102"
packages="$packages opencode-ai@1.19.5"

mkdir -p "$REAL_CLIENTS_CACHE"
cd "$REAL_CLIENTS_CACHE"
[ "$(cat installed 2>/dev/null)" != "$packages" ] || exit 0
[ -f package.json ] || echo '{"private": true}' > package.json
# shellcheck disable=SC2086
npm install --no-audit --no-fund --save-exact $packages
echo "$packages" > installed
