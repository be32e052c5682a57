"""The command lines that assistants run. They stay in people's repositories for ever, so their form never changes."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from typing import NamedTuple

from context_harness.assistants.setup import Setup, Shell
from context_harness.base.errors import HarnessError

NAME = "harness-cli"
WINDOWS = sys.platform == "win32"
# Without this, a teammate who lacks the program is blocked: Gemini refuses the prompt, and Copilot the tool.
_POSIX_TAIL = " 2>/dev/null || true"
_POWERSHELL_TAIL = "; exit 0"
_MENTION = re.compile(r"""harness-cli(?:\.exe)?["']? hook\b""", re.IGNORECASE)
_PLAIN_LINE = re.compile(
    r"""(?:& )?(?P<program>(?:"[^"]*"|'[^']*'|[^\s"';|&])++)(?P<arguments> hook --assistant \S+?(?: --event \w+)?)"""
    rf"(?:{re.escape(_POSIX_TAIL)}|{re.escape(_POWERSHELL_TAIL)})?"
)


class Program(NamedTuple):
    """How the installed files name us."""

    path: str

    @property
    def is_personal(self) -> bool:
        return self.path != NAME

    def word(self, shell: Shell) -> str:
        """Return the program as the first word of a line."""
        if re.fullmatch(r"[\w/:.+-]+", self.path):
            return self.path
        if shell == "cmd":
            return f'"{self.path}"'
        return shlex.quote(self.path) if shell == "sh" else "& '" + self.path.replace("'", "''") + "'"

    def line(self, assistant: str, setup: Setup, event: str = "", shell: Shell | None = None) -> str:
        """Return a hook's line, by default for the shell that the assistant uses on this machine."""
        shell = shell or shell_of(setup)
        line = f"{self.word(shell)} hook --assistant {assistant}"
        if event:
            line += f" --event {event}"
        if setup.shell_syntax:
            line += _POSIX_TAIL if shell == "sh" else _POWERSHELL_TAIL
        return line


def shell_of(setup: Setup) -> Shell:
    return setup.windows_shell if WINDOWS else "sh"


def find_program() -> Program:
    """Return the bare name if PATH resolves it, or else the absolute path of the running program."""
    return Program(NAME) if shutil.which(NAME) else own_program()


def own_program() -> Program:
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    for folder in (sysconfig.get_path("scripts"), user_scripts, os.path.dirname(os.path.abspath(sys.argv[0]))):
        if path := shutil.which(NAME, path=folder):
            return Program(path.replace(os.sep, "/"))
    raise HarnessError(
        f"{NAME} is not installed as a program, so no assistant could run it. Install it with pip or pipx."
    )


def mentions_us(line: str) -> bool:
    """Tell whether a command runs our hook, perhaps inside something of the user's."""
    return bool(_MENTION.search(line))


def program_of(line: str) -> str:
    """Return the program, without its quotes, of a line that runs our hook and nothing else; or else ""."""
    found = _PLAIN_LINE.fullmatch(line) if mentions_us(line) else None
    return shlex.split(found["program"].replace("\\", "/"))[0] if found else ""


def portable(line: str) -> str:
    """Return a line without what depends on the machine that `init` ran on. A line of the user's stays as it is."""
    program, found = program_of(line), _PLAIN_LINE.fullmatch(line)
    return found["arguments"] if found and (program == NAME or re.match("(?:[A-Za-z]:)?/", program)) else line
