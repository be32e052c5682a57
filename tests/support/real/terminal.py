"""Run a command on a terminal of its own, type into it, and print the text that it draws.

    terminal.py '[["Ready", "hello"], ["Done.", ""]]' COMMAND...

Each pair waits for some text to be drawn or said by the scripted model, then types a line. After the last pair the
rows of the screen are printed too, and the program is left to end with its namespace. With no pairs, it runs until it
ends or is signalled.
"""

import json
import os
import pty
import re
import select
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pyte

_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?1;2c"}  # Where is the cursor? What terminal is this?
_ESCAPES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_].*?(?:\x07|\x1b\\)")
_MOVE_OR_ERASE = re.compile(rb"\x1b\[[\d;]*[A-HJKXdf]")
_UNFINISHED_ESCAPE = re.compile(rb"(?:\x1b(?:\[[0-?]*[ -/]*)?)?\Z")
ROWS, COLUMNS = 50, 160


def squeezed(text):
    """Programs move the cursor where a reader sees spaces and line ends, so text is compared without either."""
    return "".join(text.split())


class Screen:
    """What a reader sees. Some programs draw only the cells that change, so their output alone lacks letters."""

    def __init__(self):
        self.cells = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.cells)
        self.unfinished = b""

    def draw(self, output):
        """Return the rows that this output changes."""
        output = self.unfinished + output
        end = _UNFINISHED_ESCAPE.search(output).start()
        self.unfinished = output[end:]
        self.stream.feed(_ESCAPES.sub(self.keep_if_it_moves_text, output[:end]))
        changed = [self.cells.buffer[number] for number in sorted(self.cells.dirty)]
        self.cells.dirty.clear()
        return ["".join(row[column].data for column in range(COLUMNS)).rstrip() for row in changed]

    @staticmethod
    def keep_if_it_moves_text(escape):
        return escape[0] if _MOVE_OR_ERASE.fullmatch(escape[0]) else b""


class Terminal:
    def __init__(self, command):
        child, self.descriptor = pty.fork()
        if not child:
            termios.tcsetwinsize(0, (ROWS, COLUMNS))
            os.execvp(command[0], command)
        self.drawn = b""
        self.screen = Screen()
        self.rows = {}  # each that the screen has shown, in order

    def watch(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if select.select([self.descriptor], [], [], 0.1)[0]:
                drawn = os.read(self.descriptor, 65536)
                self.drawn += drawn
                self.rows |= dict.fromkeys(self.screen.draw(drawn))
                os.write(1, _ESCAPES.sub(b"", drawn))
                self.press(b"".join(answer for question, answer in _ANSWERS.items() if question in drawn))

    def text(self):
        return _ESCAPES.sub(b"", self.drawn).decode(errors="replace")

    def wait_for(self, text):
        """A spinner may be drawn in the middle of a reply, so the model is asked what it has said."""
        while squeezed(text) not in squeezed(self.text()) and text not in said():
            self.watch(0.2)
        self.watch(1.5)
        while hook_is_running():
            self.watch(1)

    def type(self, line):
        self.drawn = b""
        self.press(line.encode())
        self.watch(1.5)  # An Enter that came at once would count as part of a paste.
        self.press(b"\r")

    def press(self, keys):
        os.write(self.descriptor, keys)


def said():
    with urlopen(f"{os.environ['SCRIPTED_MODEL']}/said") as answer:
        return json.load(answer)["texts"]


def hook_is_running():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if b"harness-cli\0hook" in path.read_bytes():
                return True
    return False


if __name__ == "__main__":
    steps, terminal = json.loads(sys.argv[1]), Terminal(sys.argv[2:])
    for awaited, line in steps:
        terminal.wait_for(awaited)
        if line:
            terminal.type(line)
    while not steps:
        terminal.watch(1)
    print("", "The screen showed:", *terminal.rows, sep="\n")
