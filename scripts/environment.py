"""The checkout's own .venv, for demo.py and test.py. It is written so that an old Python can read it, and refuse."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
VENV = CHECKOUT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
OLDEST_PYTHON = (3, 11)


def require_python_and_git():
    if sys.version_info < OLDEST_PYTHON:
        version = ".".join(map(str, sys.version_info[:2]))
        sys.exit(
            f"Context Harness needs Python 3.11 or later, and this is {version}. Run this script with a newer one."
        )
    if not shutil.which("git"):
        sys.exit("Context Harness needs git. Install it, or put it on PATH.")


def install(extras=""):
    """Install this checkout in .venv, which is made anew if it is missing, half made or of an old Python."""
    if not venv_works():
        make_venv()
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}"]
    run(pip, "pip could not install the package. Check the network and try again.", cwd=CHECKOUT)


def venv_works():
    probe = f"import pip, sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"
    return PYTHON.exists() and subprocess.run([PYTHON, "-c", probe], capture_output=True).returncode == 0


def make_venv():
    if subprocess.run([sys.executable, "-m", "venv", "--clear", VENV]).returncode:
        shutil.rmtree(VENV, ignore_errors=True)
        sys.exit("Could not create .venv. On Debian, install python3-venv.")


def run(command, complaint, **options):
    if subprocess.run(command, **options).returncode:
        sys.exit(complaint)
