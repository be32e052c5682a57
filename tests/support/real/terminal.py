"""Run the command in the arguments on a terminal of its own, and copy what it draws to stdout."""

import os
import pty
import sys
import termios

_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?1;2c"}  # Where is the cursor? What terminal is this?

if __name__ == "__main__":
    child, terminal = pty.fork()
    if not child:
        termios.tcsetwinsize(0, (50, 120))
        os.execv(sys.argv[1], sys.argv[1:])
    while drawn := os.read(terminal, 65536):
        os.write(1, drawn)
        os.write(terminal, b"".join(answer for question, answer in _ANSWERS.items() if question in drawn))
