#!/usr/bin/env python3
"""A Cursor hook for wiring by hand; `harness-cli init` needs no script. Copy it to .cursor/, and in hooks.json put:

    {"version": 1, "hooks": {"beforeSubmitPrompt": [{"command": "python3 .cursor/cursor-refresh.py"}]}}

Then /harness refreshes the bundle and hands it to the model. The same line serves Cursor's other events.
"""

import os
import shutil
import subprocess
import sys

# An IDE started from the desktop may lack the shell's PATH.
FOLDERS = os.pathsep.join([os.environ.get("PATH", os.defpath), os.path.expanduser("~/.local/bin")])


def answer():
    program = shutil.which("harness-cli", path=FOLDERS)
    if not program:
        return b""
    try:
        return subprocess.check_output([program, "hook", "--assistant", "cursor", *sys.argv[1:]], timeout=60)
    except (OSError, subprocess.SubprocessError):
        return b""


if __name__ == "__main__":
    # Cursor blocks some actions when the answer is not JSON. An empty object decides nothing.
    sys.stdout.buffer.write(answer() or b"{}\n")
