#!/bin/sh
# A Kiro hook for wiring by hand; `harness-cli init` needs no script. Copy it into the project, and give Kiro:
#
#   IDE 1.x and the CLI, on the prompt, stop and shell events:  sh kiro-orchestrate.sh
#   IDE 0.x, which sends no payload:                            sh kiro-orchestrate.sh --event promptSubmit
#
# It never reads standard input itself, because Kiro 0.x leaves that open for ever.

PATH=$PATH:$HOME/.local/bin # An IDE started from the desktop may lack the shell's PATH.
command -v harness-cli >/dev/null 2>&1 || exit 0
exec harness-cli hook --assistant kiro "$@"
