"""The command lines that assistants run. One line suits sh, PowerShell and cmd, so any teammate may commit it."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from typing import NamedTuple

from context_harness.assistants.setup import Setup, Shell
from context_harness.base.errors import HarnessError
from context_harness.install.jsonc import STRING

NAME = "harness-cli"
WINDOWS = sys.platform == "win32"
# Without this ending, a teammate who lacks the program is blocked: Gemini refuses the prompt, and Copilot the tool.
# cmd does not split at `;`. It passes `; exit 0` on as three more arguments, which a hook ignores.
_TAIL = " ; exit 0"
_MENTION = re.compile(r"""harness-cli(?:\.exe)?["']? hook\b""", re.IGNORECASE)
_PLAIN_LINE = re.compile(
    r"""(?P<word>(?:& )?(?P<program>(?:"[^"]*"|'[^']*'|[^\s"';|&])++))"""
    r"(?P<arguments> hook --assistant [\w-]+(?: --event \w+)?(?: --user)?)"
    r"(?: ?; exit 0| 2>/dev/null \|\| true)?"  # as any release ended it
)
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:/|//")


class Program(NamedTuple):
    """How the installed files name us."""

    path: str

    @property
    def is_personal(self) -> bool:
        return self.path != NAME

    @property
    def word(self) -> str:
        """Return the program as the first word of a line, in any shell."""
        if re.fullmatch(r"[\w/:.+-]+", self.path):
            return self.path
        root = _WINDOWS_ROOT.match(self.path)
        if not root:
            return shlex.quote(self.path)
        # PowerShell takes a word that starts with a quote for a string, so the quote starts after the drive.
        rest = self.path[root.end() :]
        if "$" in rest or "`" in rest:
            return root[0] + shlex.quote(rest)
        return f'{root[0]}"{rest}"'

    def command(self, assistant: str, setup: Setup, event: str = "") -> list[str]:
        words = [self.path, "hook", "--assistant", assistant]
        if event:
            words += ["--event", event]
        return [*words, *setup.flags]

    def line(self, assistant: str, setup: Setup, event: str = "") -> str:
        _, *arguments = self.command(assistant, setup, event)
        word = self.word
        if shell_of(setup) == "cmd" and word != self.path:  # Outside quotes, cmd can take a slash for an option.
            word = f'"{self.path}"'
        line = " ".join([word, *arguments])
        if setup.shell_syntax:
            line += _TAIL
        return line

    def runs_alone(self, line: str, setup: Setup) -> bool:
        """Tell whether a line starts this program's hook and does nothing else."""
        found = _PLAIN_LINE.fullmatch(line)
        return found is not None and self.line("", setup).startswith(f"{found['word']} hook ")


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
    raise HarnessError(f"{NAME} is not installed as a program, so no assistant could run it. Install it with pipx.")


def lines_in(value: object) -> list[str]:
    """Return the commands in a JSON value that run our hook, perhaps inside something of the user's."""
    strings = map(json.loads, re.findall(STRING, json.dumps(value)))
    return [line for line in strings if _MENTION.search(line)]


def program_of(line: str) -> str:
    """Return the program, without its quotes, of a line that runs our hook and nothing else; or else ""."""
    if not _MENTION.search(line) or not (found := _PLAIN_LINE.fullmatch(line)):
        return ""
    return shlex.split(found["program"].replace("\\", "/"))[0]


def portable(line: str) -> str:
    """Return a line without what depends on the machine that `init` ran on. A line of the user's stays as it is."""
    program, found = program_of(line), _PLAIN_LINE.fullmatch(line)
    is_absolute = re.match("(?:[A-Za-z]:)?/", program)
    if found and (program == NAME or is_absolute):
        return found["arguments"]
    return line
