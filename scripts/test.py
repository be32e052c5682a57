#!/usr/bin/env python3
"""Set up .venv if need be, and run the tests. Further arguments go to pytest."""

import subprocess
import sys

from environment import CHECKOUT, PYTHON, install, require_python_and_git


def main():
    require_python_and_git()
    install("[test]")
    return subprocess.call([PYTHON, "-m", "pytest", "-q", "-n", "auto", *sys.argv[1:]], cwd=CHECKOUT)


if __name__ == "__main__":
    sys.exit(main())
