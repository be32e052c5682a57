"""What was uncommitted as each turn began: the only proof that a change made by shell is the assistant's alone."""

import os
import time
import zlib

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.hints import NamedTuple
from context_harness.base.workspace import Workspace

_FOLDER = ("cache", "turns")
_KEPT = 100
# The branch line shows that git finished: a clean tree would otherwise print nothing.
_STATUS = ("status", "--porcelain", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-unormal")


class TurnStart(NamedTuple):
    started: float
    uncommitted: tuple[str, ...]  # an untracked folder ends in "/"

    def found_clean(self, path: str) -> bool:
        return not any(path == entry or (entry.endswith("/") and path.startswith(entry)) for entry in self.uncommitted)


def mark_turn(workspace: Workspace, conversation: str, status: git.Call | None = None) -> None:
    """Save the uncommitted paths, from a `git status` at hand or else without waiting for one.

    If that fails, the guard only asks more often.
    """
    if not workspace.has_git:
        return
    try:
        folder = workspace.state_folder(*_FOLDER)
        for name in sorted(os.listdir(folder))[:-_KEPT]:
            os.unlink(os.path.join(folder, name))
        with open(os.path.join(folder, f"{time.time_ns()}{_suffix(conversation)}"), "xb") as file:
            if status:
                file.write(_listing(git.finish_status(status)))
            else:
                git.start_into(file.fileno(), workspace.root, *_STATUS)
    except (OSError, HarnessError):
        pass


def turn_at(workspace: Workspace, conversation: str, moment: float) -> TurnStart | None:
    """Return the conversation's last turn to begin before a moment, if git listed it."""
    folder, suffix = workspace.state(*_FOLDER), _suffix(conversation)
    try:
        starts = [int(name.removesuffix(suffix)) for name in os.listdir(folder) if name.endswith(suffix)]
        start = max(start for start in starts if start / 1e9 <= moment)
        branch, *entries = os.fsdecode(read_bytes(os.path.join(folder, f"{start}{suffix}"))).split("\0")
    except (OSError, ValueError):
        return None
    return TurnStart(start / 1e9, tuple(entry[3:] for entry in entries if entry)) if branch.startswith("## ") else None


def _listing(status: git.Status) -> bytes:
    """Return the paths in the form that _STATUS prints."""
    return os.fsencode("## \0" + "".join(f"?? {path}\0" for path in (*status.changed, *status.untracked)))


def _suffix(conversation: str) -> str:
    return f"-{zlib.crc32(conversation.encode('utf-8', 'replace')):08x}"
