#!/usr/bin/env python3
"""Set up .venv if need be, and run the tests. Further arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PYTHON = CHECKOUT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def main() -> int:
    if not PYTHON.exists():
        venv.create(CHECKOUT / ".venv", with_pip=True)
    install = [PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-e", ".[test]"]
    test = [PYTHON, "-m", "pytest", "-q", "-n", "auto", *sys.argv[1:]]
    return subprocess.call(install, cwd=CHECKOUT) or subprocess.call(test, cwd=CHECKOUT)


if __name__ == "__main__":
    sys.exit(main())
