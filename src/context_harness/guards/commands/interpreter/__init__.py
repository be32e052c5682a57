"""A POSIX shell that runs nothing. Here: what it knows at one point of a command.

`parser` turns text into a tree, `follow` walks that, and `expansion` turns each command's words into arguments.
A program that runs a command, such as `bash -c`, comes back in by `follow_process` or `run`.
"""

import os
import posixpath
import re
from collections.abc import Callable

from context_harness.base.hints import TYPE_CHECKING, Self
from context_harness.guards.commands.analysis import UNKNOWN, Analysis, canonical, is_vague, is_within, join_path, real
from context_harness.guards.commands.interpreter.parser import Script
from context_harness.shell import first_of

if TYPE_CHECKING:
    from context_harness.shell.wrappers import Wrapped

Status = bool | None  # succeeded, failed, or only running it would tell
REMOTE_HOME = "/home/(remote user)"
_MAX_VALUE = 2_000_000
_LOOKING = r"(?i)test-path|get-content|not exist|(exists|existsSync|is_?file|read|readlines|read_text|readFile\w*)\("
# Set by the shell or its host, though not in a hook's environment.
_AUTOMATIC = ("BASH", "ZSH", "RANDOM", "SRANDOM", "SECONDS", "EPOCH", "UID", "EUID", "PPID", "HOST", "LINENO", "OPT")
_AUTOMATIC_NAMES = frozenset(("USER", "LOGNAME", "OSTYPE", "OLDPWD", "PIPESTATUS", "FUNCNAME", "MACHTYPE", "_"))


def both(left: Status, right: Status) -> Status:
    if False in (left, right):
        return False
    return left and right


def either(left: Status, right: Status) -> Status:
    return negation(both(negation(left), negation(right)))


def negation(status: Status) -> Status:
    return None if status is None else not status


class Leave(Exception):
    """`exit`, `return`, `break` or `continue`, with its status or its count of loops."""

    def __init__(self, keyword: str, number: int | None = None) -> None:
        self.keyword = keyword
        self.number = number


class Input:
    """Standard input, which subshells share: what one reads, the next does not get."""

    def __init__(self, text: str = "") -> None:
        self.text = text

    def drain(self) -> str:
        text, self.text = self.text, ""
        return text


class Shell:
    def __init__(self, analysis: Analysis, model_of: Callable[[Analysis, str], "Model | None"]) -> None:
        self.analysis = analysis
        self.model_of = model_of  # finds what we know of a program, by its name
        self.cwd = analysis.start
        self.remote = False  # on another machine, where only the names of things are known
        self.mounts: dict[str, str] | None = None  # in a container: its folders that are really ours
        self.container: tuple[Shell, Wrapped] | None = None  # and the shell and command that entered it
        self.variables = {"IFS": [" \t\n"]}  # every variable is an array; an empty one is unset
        self.exported: set[str] = set()
        self.knows_environment = True
        self.arguments = ["bash"]  # $0, $1, ...
        self.functions: dict[str, Script] = {}
        self.aliases: dict[str, str] = {}
        self.traps: dict[str, str] = {}  # replaced, never changed, so that subshells can share it
        self.options: set[str] = set()
        self.pushed: tuple[str, ...] = ()
        self.stranded_in = ""  # where the shell really is after a `cd` to a missing folder
        self.stdin = Input()
        self.output: list[str] = []
        self.captured = False  # whether a pipe or substitution reads the output
        self.overwritten = ""  # the file that a `>` has emptied to take the output
        self.inputs: set[str] | None = None  # in a pipeline or under a redirection: the paths that were named there
        self.looks_first = False  # in a script that reads a file, or tests for it, and so does not overwrite it blindly
        self.locals: dict[str, list[str] | None] = {}  # values to put back when the function returns
        self.calls: tuple[RunningFunction, ...] = ()
        self.forks = 0  # how many pipelines and background jobs enclose this point
        self.item = ("", "")  # the item that `xargs` or `find` has put into the command, and the folder it started in
        self.rounds: tuple[int, ...] = ()  # for each enclosing loop, `analysis.doubts` as its body started

    def fork(self, captured: bool = False) -> Self:
        """Return a subshell. If it is `captured`, it collects its output by itself."""
        child = object.__new__(type(self))
        vars(child).update(vars(self))
        child.variables, child.functions, child.aliases = dict(self.variables), dict(self.functions), dict(self.aliases)
        child.exported, child.options = set(self.exported), set(self.options)
        if captured:
            child.output, child.captured = [], True
        return child

    def spawn(self) -> Self:
        """Return the state of a child process, which inherits only what is exported."""
        child = self.fork()
        child.variables = {name: v for name, v in self.variables.items() if name in self.exported or name in os.environ}
        child.functions = {name: body for name, body in self.functions.items() if name in self.exported}
        child.variables["IFS"] = [" \t\n"]
        child.aliases, child.options, child.pushed = {}, set(), ()
        return child

    def elsewhere(self, cwd: str = REMOTE_HOME) -> Self:
        """Return a shell on another machine."""
        child = self.spawn()
        child.remote, child.container, child.knows_environment, child.cwd = True, None, False, cwd
        child.variables, child.functions, child.exported = {"HOME": [REMOTE_HOME]}, {}, {"HOME"}
        return child

    def outside(self) -> "Shell":
        """Return the shell of this machine that entered the container, or else this one."""
        return self.container[0].outside() if self.container else self

    def start_round(self, item: str = "") -> None:
        """Note that what follows is done for one item of many."""
        self.item = (item, self.cwd)
        self.rounds = (*self.rounds, self.analysis.doubts)

    def note_script(self, source: str) -> None:
        """Note whether a script in another language reads or tests for a file. If so, its writes count as edits."""
        self.looks_first = bool(re.search(_LOOKING, source))

    def is_picking(self) -> bool:
        """Tell whether a condition with an unknown outcome decides which of a loop's items get this far."""
        return bool(self.rounds) and self.analysis.doubts not in (self.rounds[-1], self.analysis.listed_at)

    def values(self, name: str) -> list[str]:
        """Return a variable's items: none if it is unset, and UNKNOWN if something that we cannot see may set it."""
        if name in ("@", "*"):
            return self.arguments[1:]
        if name.isdecimal():
            return self.arguments[int(name[:9]) :][:1]
        if name == "#" and UNKNOWN not in self.arguments[1:]:
            return [str(len(self.arguments) - 1)]
        if name in self.variables:
            return self.variables[name]
        if name in ("SHELL", "BASH"):
            return ["/bin/bash"]
        if name == "PWD":
            return [self.cwd]
        if name in ("HOME", "USERPROFILE") and not self.remote:
            return [self.analysis.home]
        if name in os.environ and not self.remote and name not in ("_", "OLDPWD"):
            return [os.environ[name]]
        is_automatic = name.startswith(_AUTOMATIC) or name in _AUTOMATIC_NAMES or not name.isidentifier()
        if is_automatic or not self.knows_environment:
            return [UNKNOWN]
        return []

    def value(self, name: str, default: str = "") -> str:
        return first_of(self.values(name), default)

    def separators(self) -> str:
        """Return the characters at which words are split."""
        return first_of(self.variables.get("IFS", []), " \t\n")

    def assign(self, name: str, *values: str) -> None:
        self.analysis.step()
        self.variables[name] = list(values) if sum(map(len, values)) <= _MAX_VALUE else [UNKNOWN]

    def export(self, name: str, value: str) -> None:
        self.assign(name, value)
        self.exported.add(name)

    def absolute(self, path: str) -> str:
        """Return a path from the root, with `..` and links as written. It holds UNKNOWN if it cannot be told."""
        self.analysis.step()
        return join_path(self.cwd, canonical(path))

    def locate(self, path: str) -> str:
        """Return where a path really leads."""
        path = self.absolute(path)
        if UNKNOWN in path:
            return path
        return posixpath.normpath(path) if self.remote else real(path, self.analysis.links)

    def on_this_machine(self, place: str) -> str:
        """Return where a place is for us: through a container's mounts, and nowhere if it is on another machine."""
        if not self.remote:
            return place
        mounts = self.mounts or {}
        for mount in sorted(mounts, key=len, reverse=True):
            if is_within(place, mount):
                return real(mounts[mount].rstrip("/") + place[len(mount) :] or "/")
        return ""

    def is_temporary(self, place: str) -> bool:
        """Tell whether a place is in a temporary folder, and not in a project or home folder that lies there too."""
        temporary = [self.locate(folder) for folder in ("/tmp", self.value("TMPDIR"), self.value("TEMP")) if folder]
        around = [folder for folder in (self.analysis.home, self.analysis.root, *temporary) if is_within(place, folder)]
        return max(around, key=len, default="") in temporary

    def lacks_folder(self, path: str) -> bool:
        """Tell whether a folder is surely missing: it is not there, and no earlier command could have made it."""
        place = self.locate(path)
        if self.remote or is_vague(place) or self.analysis.may_have_made_folders:
            return False
        return not os.path.isdir(place) and not any(is_within(made, place) for made in self.analysis.folders)

    def write(self, text: str) -> None:
        self.output.append(text if len(text) <= _MAX_VALUE else UNKNOWN)

    def run_unknown(self) -> None:
        """A program that we do not model may print anything and make any folder."""
        self.write(UNKNOWN)
        self.analysis.may_have_made_folders = True

    def read_file(self, path: str) -> str:
        """Return what the command itself has put in a file. Files on disk are not opened."""
        if path in ("-", "/dev/stdin", "/dev/fd/0"):
            return self.stdin.drain()
        if path == "/dev/null":
            return ""
        return self.analysis.files.get(self.locate(path), UNKNOWN)

    def collect_inputs(self) -> None:
        """Start to note what goes into the output, unless an enclosing command already does."""
        if self.inputs is None:
            self.inputs = set()

    def note_inputs(self, words: list[str]) -> None:
        """Any word may name a file that is read, also within quotes, as in `open('.env')`."""
        if self.inputs is None:
            return
        for name in re.findall(r"""[^'"\n]+""", "\n".join(words)):
            path = posixpath.normpath(self.absolute(name))
            self.inputs |= {path, *self.analysis.made_from.get(path, ())}

    def write_file(self, path: str, text: str, append: bool = False) -> None:
        place = self.locate(path)
        inputs = set(self.inputs or ())
        if append:
            text = self.analysis.files.get(place, "") + text
            inputs.update(self.analysis.made_from.get(place, ()))
        self.analysis.made_from[place] = inputs
        self.analysis.files[place] = text[:_MAX_VALUE]


Model = Callable[[Shell, list[str]], Status]  # follows one program or builtin, given its name and arguments


class RunningFunction:
    def __init__(self, name: str, shell: Shell) -> None:
        self.name = name
        self.forks = shell.forks
        self.decisions = shell.analysis.decisions
        self.self_calls: list[bool] = []  # for each unconditional one, whether it runs alongside its caller
