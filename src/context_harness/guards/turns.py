"""What was uncommitted as each turn began: the only proof that a change made by shell is the assistant's alone."""

import os
import time
import zlib

from context_harness.base import git, state
from context_harness.base.errors import HarnessError
from context_harness.base.hints import NamedTuple
from context_harness.base.workspace import Workspace

_FOLDER = "cache/turns"
_KEPT = 100
_GRACE_SECONDS = 0.02  # to collect what a finished git has printed
# The branch line shows that git finished: a clean tree would otherwise print nothing.
_STATUS = ("status", "--porcelain", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-unormal")


class TurnStart(NamedTuple):
    started: float
    uncommitted: tuple[str, ...]  # an untracked folder ends in "/"

    def found_clean(self, path: str) -> bool:
        return not any(f"{path}/".startswith(f"{entry.rstrip('/')}/") for entry in self.uncommitted)


def mark_turn(workspace: Workspace, conversation: str, status: git.Call | None = None) -> None:
    """Save the uncommitted paths, from a `git status` that has finished or else from a new one. Nobody waits for git.

    If that fails, the guard only asks more often.
    """
    if not workspace.has_git:
        return
    try:
        for name in sorted(state.files(workspace, _FOLDER))[:-_KEPT]:
            if name.partition("-")[0].isdecimal():
                state.remove(workspace, f"{_FOLDER}/{name}")
        with state.open_to_append(workspace, f"{_FOLDER}/{time.time_ns()}{_suffix(conversation)}") as file:
            if listing := status and _listing(status):
                file.write(listing)
            else:
                git.start_into(file.fileno(), workspace.root, *_STATUS)
    except (OSError, HarnessError):
        pass


class Turns:
    """The saved starts of one conversation's turns. Each is read once, however many files are asked about."""

    def __init__(self, workspace: Workspace, conversation: str) -> None:
        self.workspace = workspace
        self._suffix = _suffix(conversation)
        stems = (name.removesuffix(self._suffix) for name in state.files(workspace, _FOLDER))
        self._starts = [int(stem) for stem in stems if stem.isdecimal()]
        self._read: dict[int, TurnStart | None] = {}

    def at(self, moment: float) -> TurnStart | None:
        """Return the last turn to begin before a moment, if git listed it."""
        start = max((start for start in self._starts if start / 1e9 <= moment), default=0)
        if start not in self._read:
            self._read[start] = self._turn(start)
        return self._read[start]

    def _turn(self, start: int) -> TurnStart | None:
        try:
            branch, *entries = os.fsdecode(state.read(self.workspace, f"{_FOLDER}/{start}{self._suffix}")).split("\0")
        except OSError:
            return None
        if not branch.startswith("## "):
            return None
        return TurnStart(start / 1e9, tuple(entry[3:] for entry in entries if entry))


def _listing(call: git.Call) -> bytes:
    """Return the paths in the form that _STATUS prints, or nothing if git has not listed them by now."""
    try:
        status = git.finish_status(call, _GRACE_SECONDS)
    except git.GitError:
        return b""
    return os.fsencode("## \0" + "".join(f"?? {path}\0" for path in (*status.changed, *status.untracked)))


def _suffix(conversation: str) -> str:
    return f"-{zlib.crc32(conversation.encode('utf-8', 'replace')):08x}"
