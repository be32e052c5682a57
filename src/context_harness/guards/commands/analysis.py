"""What is learnt while one command is judged, the limit on the effort, and how values, patterns and paths are spelt."""

import os
import posixpath
import re
import sys
import time
from collections.abc import Callable, Mapping

from context_harness.config import Config
from context_harness.guards.verdict import Guard, Verdict, mode_of

# Values are plain strings in which these Unicode noncharacters stand for what cannot be spelt out.
UNKNOWN = "\ufdd0"  # text that only running the command would reveal
ENTRIES = "\ufdd1"  # as a path's last part: every entry of the folder
FILES = "\ufdd2"  # as a path's last part: every file below the folder, at any depth
SOME = "\ufdd3"  # as a path's last part: the entries that pass a filter
_SECONDS_BETWEEN_READINGS = 0.001  # The processor's clock is slow to read.
_GIANT = 100_000  # characters
_MAX_QUESTIONS = 3  # of one guard, about one command
_MAX_PATH = 4096
_MAX_PATTERN = 500
_CLASSES = {"[:alpha:]": "a-zA-Z", "[:alnum:]": "a-zA-Z0-9", "[:digit:]": "0-9", "[:lower:]": "a-z", "[:upper:]": "A-Z"}
# Databases, the files that mark a database server's folder, and settings with secrets.
_DATA_FILE = r"(?i).+\.(db|db3|sqlite3?|duckdb|rdb)(-wal)?|PG_VERSION|ibdata1|WiredTiger|\.dev\.vars|\.env(\..+)?"
_SPARE = (".example", ".sample", ".template", ".bak")


def is_vague(text: str) -> bool:
    """Tell whether a value holds a stand-in, so that nothing can be concluded from its spelling."""
    return any(mark in text for mark in (UNKNOWN, ENTRIES, FILES, SOME))


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "(" in text or ("[" in text and "]" in text)


def matches(text: str, pattern: str) -> bool:
    if len(pattern) > _MAX_PATTERN or not has_wildcard(pattern):
        return text == pattern
    if pattern[0] in "!@+?*" and pattern[1:2] == "(" and pattern.find(")") == len(pattern) - 1:  # !(a|b)
        return any(matches(text, choice) for choice in pattern[2:-1].split("|")) != (pattern[0] == "!")
    from fnmatch import fnmatchcase

    return fnmatchcase(text, without_classes(pattern).replace("[^", "[!"))


def without_classes(pattern: str) -> str:
    for name, members in _CLASSES.items():
        pattern = pattern.replace(name, members)
    return pattern


class Refusal(Exception):
    """The command is refused, so the rest of it need not be followed."""


class TooComplex(Exception):
    """The command is too long or too deeply nested to follow in the time that a hook has."""


class Analysis:
    """All that is learnt about one command, in whichever of its shells and subshells."""

    def __init__(self, config: Config, text: str, start: str, assistant: str = "", conversation: str = "") -> None:
        self.config = config
        self.text = text
        self.start = canonical(start)  # the folder in which the command starts
        self.root = canonical(config.workspace.root)
        self.assistant = assistant
        self.conversation = conversation
        self.home = canonical(os.path.realpath(os.path.expanduser("~")))
        self.verdicts: list[Verdict] = []
        self.gap = ""  # the first thing that could not be checked
        self.meant_for = ""  # "powershell" or "cmd", if the text uses their commands

        # What the command's earlier parts would have done by now.
        self.files: dict[str, str] = {}
        self.made_from: dict[str, set[str]] = {}  # for each of those files, the paths that its writers named
        self.folders: set[str] = set()
        self.links: dict[str, str] = {}
        self.copies: set[tuple[str, str]] = set()  # each file or folder, with its copy or archive
        self.deleted: set[str] = set()
        self.made: set[tuple[str, str, str]] = set()  # the kind, host and name of each new database, volume or the like
        self.may_have_made_folders = False
        self.repositories: dict[str, Repository] = {}
        self.git_settings: dict[str, str] = {}
        self.untouched: dict[str, set[str]] = {}  # for a folder listed whole, the entries not yet deleted or changed
        self.unset_variable = ""  # the latest to expand to nothing
        self.decisions = 0  # counts the conditions met, to tell what runs unconditionally
        self.doubts = 0  # counts those of them whose outcome is unknown
        self.listed_at = 0  # the value of `doubts` when a folder was last listed

        self.earlier: dict[str, Analysis] = {}  # of the conversation's earlier commands
        self.git_calls_left = 100
        self._next_reading = 0.0
        self._clock = time.process_time
        self._deadline = 0.0
        self._last_reading = 0.0
        self._modules_loaded = 0

    def allow(self, seconds: float, size: int) -> None:
        """Grant processor time, so that a busy machine gives the same verdict. A giant text gets real time instead."""
        self._clock = time.monotonic if size > _GIANT else time.process_time
        self._last_reading = self._clock()
        self._modules_loaded = len(sys.modules)
        self._deadline = self._last_reading + seconds

    def step(self) -> None:
        """Give up if the time is over. Every loop over the command's text or values calls this."""
        if time.monotonic() >= self._next_reading:
            self._next_reading = time.monotonic() + _SECONDS_BETWEEN_READINGS
            if self.is_late():
                raise TooComplex

    def is_late(self) -> bool:
        now = self._clock()
        # On a slow machine, loading our own code would use up the time of a short command. So it is not counted.
        if len(sys.modules) != self._modules_loaded:
            self._deadline += now - self._last_reading
        self._last_reading = now
        self._modules_loaded = len(sys.modules)
        return now > self._deadline

    def refuse(self, guard: Guard, reason: str) -> None:
        """If this guard only warns, go on: a later part of the command may meet one that blocks."""
        self.verdicts.append(Verdict(guard, "deny", reason))
        if mode_of(self.config, guard) == "block":
            raise Refusal

    def refuse_fork_bomb(self) -> None:
        fact = "This is a fork bomb: it starts processes without end, until the machine stalls."
        self.refuse("commands", f"{fact} Give the recursion or loop a limit.")

    def ask(self, guard: Guard, reason: str) -> None:
        if sum(verdict.guard == guard for verdict in self.verdicts) < _MAX_QUESTIONS:
            self.verdicts.append(Verdict(guard, "ask", reason))

    def unchecked(self, why: str) -> None:
        self.gap = self.gap or why


class UncommittedWork:
    """The paths, from the root, that hold uncommitted work."""

    def __init__(self) -> None:
        self.staged: set[str] = set()
        self.unstaged: set[str] = set()
        self.untracked: set[str] = set()
        self.added: set[str] = set()  # staged, and not in the last commit
        self.stashes: list[UncommittedWork] = []  # made by the command itself
        self.taken: set[str] = set()  # committed, stashed or discarded by the command, even if only for a while

    def forget(self, paths: set[str]) -> None:
        self.taken |= paths
        for group in (self.staged, self.unstaged, self.untracked, self.added):
            group -= paths

    def paths(self) -> set[str]:
        return self.staged | self.unstaged | self.untracked


class Repository:
    def __init__(self, root: str) -> None:
        self.root = root
        self.branch: str | None = None  # once the command has switched
        self.previous_branch = UNKNOWN
        self.stash_applied = False
        self.pending: list[Callable[[UncommittedWork], None]] = []  # Worked out only if something is later discarded.
        self.work: UncommittedWork | None = None
        self.can_stash = True  # Git refuses during a conflict, or after `git add -N`.
        self.kept_stashes: set[str] = set()  # those that the command has put on a branch
        self.answers: dict[tuple[str, ...], str] = {}


def has_drive(path: str) -> bool:
    return path[1:3] in (":", ":/", ":\\") and path[0].isalpha()


def is_absolute(path: str) -> bool:
    return path.startswith("/") or has_drive(path)


def join_path(*parts: str) -> str:
    """Join as `posixpath` does, and also start afresh at a part that has a drive."""
    start = max((place for place, part in enumerate(parts) if has_drive(part)), default=0)
    return posixpath.join(*parts[start:])


def canonical(path: str) -> str:
    path = path.replace("\0", "")
    if path[:4] in ("\\\\?\\", "//?/") and has_drive(path[4:]):  # Windows' long form
        path = path[4:]
    if sys.platform == "win32" and path[:1] == "/" and path[1:2].isalpha() and path[2:3] in ("", "/"):
        path = f"{path[1]}:{path[2:]}"  # Git Bash's /c/Users
    if has_drive(path):
        return path[0].upper() + ":" + (path[2:].replace("\\", "/") or "/")
    if sys.platform == "win32":
        return path.replace("\\", "/") if path.strip("/") else path[:1]
    return "/" + path.lstrip("/") if path.startswith("//") else path


def real(path: str, planned_links: Mapping[str, str] | None = None) -> str:
    """Follow an absolute path's links: those on disk, and those that the command would have made."""
    for link, target in (planned_links or {}).items():
        if is_within(posixpath.normpath(path), link):
            path = target + posixpath.normpath(path)[len(link) :]
    is_of_this_system = has_drive(path) == (sys.platform == "win32")
    if is_of_this_system and len(path) <= _MAX_PATH:
        return canonical(os.path.realpath(path))
    if has_drive(path):
        return path[:2] + posixpath.normpath(path[2:] or "/")
    return posixpath.normpath(path)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def has_content(file: str) -> bool:
    return os.path.isfile(file) and os.path.getsize(file) > 0


def is_data_file(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(re.fullmatch(_DATA_FILE, name)) and not any(word in name for word in _SPARE)


def is_irreplaceable(file: str) -> bool:
    """Tell whether a file that a command names holds data or any kind of secret. Folders are searched for fewer."""
    if not has_content(file) or file.endswith(_SPARE):
        return False
    from context_harness.redact import is_secret_file

    return is_data_file(file) or is_secret_file(file)
