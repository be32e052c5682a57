#!/usr/bin/env python3
"""Run harness-cli from wherever it is installed: python3 scripts/harness-cli.py doctor

install-harness.sh copies this file into a project, and `harness-cli uninstall` removes it again.
In a checkout of Context Harness itself, it runs that checkout's code.
"""

import os
import shutil
import subprocess
import sys

PROJECT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
SOURCE = os.path.join(PROJECT, "src")
DATA = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
INSTALLED = os.path.join(DATA, "context-harness", "venv")


def program_in(environment):
    folders = os.pathsep.join(os.path.join(environment, name) for name in ("bin", "Scripts"))
    return shutil.which("harness-cli", path=folders)


def main():
    program = shutil.which("harness-cli") or program_in(INSTALLED) or program_in(sys.prefix)
    advice = "Clone Context Harness, then run this here: bash CLONE/scripts/install-harness.sh ."
    if os.path.isdir(os.path.join(SOURCE, "context_harness")):
        environment = os.path.join(PROJECT, ".venv")
        program = program_in(environment) or program
        advice = f'Run: python3 -m venv "{environment}" && "{environment}/bin/pip" install -e "{PROJECT}"'
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SOURCE, os.environ.get("PYTHONPATH")]))
    if not program:
        sys.exit(f"harness-cli is not installed. {advice}")
    if os.name == "nt":  # There, exec returns to the shell before the program ends.
        sys.exit(subprocess.call([program, *sys.argv[1:]]))
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
