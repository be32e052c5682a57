"""What was uncommitted as each turn began: the only proof that a change made by shell is the assistant's alone."""

import os
import sys
import time
import zlib
from typing import NamedTuple

from context_harness.errors import HarnessError
from context_harness.files import read_bytes
from context_harness.workspace import Workspace

_FOLDER = ("cache", "turns")
_KEPT = 100
# The branch line shows that git finished: a clean tree would otherwise print nothing.
_STATUS = (
    "--no-optional-locks",
    "status",
    "--porcelain",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "-unormal",
)


class Turn(NamedTuple):
    started: float
    uncommitted: tuple[str, ...]  # an untracked folder ends in "/"

    def found_clean(self, path: str) -> bool:
        return not any(path == entry or (entry.endswith("/") and path.startswith(entry)) for entry in self.uncommitted)


def mark_turn(workspace: Workspace, conversation: str) -> None:
    """Have git list the uncommitted paths, without waiting for it. If that fails, the guard only asks more often."""
    if not workspace.has_git:
        return
    try:
        folder = workspace.state_folder(*_FOLDER)
        for name in sorted(os.listdir(folder))[:-_KEPT]:
            os.unlink(os.path.join(folder, name))
        with open(os.path.join(folder, f"{time.time_ns()}{_suffix(conversation)}"), "xb") as file:
            _start(["git", "-C", workspace.root, *_STATUS], file.fileno())
    except (OSError, HarnessError):
        pass


def turn_at(workspace: Workspace, conversation: str, moment: float) -> Turn | None:
    """Return the conversation's last turn to begin before a moment, if git listed it."""
    folder, suffix = workspace.state(*_FOLDER), _suffix(conversation)
    try:
        starts = [int(name.removesuffix(suffix)) for name in os.listdir(folder) if name.endswith(suffix)]
        start = max(start for start in starts if start / 1e9 <= moment)
        branch, *entries = os.fsdecode(read_bytes(os.path.join(folder, f"{start}{suffix}"))).split("\0")
    except (OSError, ValueError):
        return None
    return Turn(start / 1e9, tuple(entry[3:] for entry in entries if entry)) if branch.startswith("## ") else None


def _suffix(conversation: str) -> str:
    return f"-{zlib.crc32(conversation.encode('utf-8', 'replace')):08x}"


def _start(command: list[str], output: int) -> None:
    """Leave none of the hook's own pipes open, or the host would wait for git after all."""
    env = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    if sys.platform == "win32":
        from subprocess import CREATE_NO_WINDOW, DEVNULL, Popen

        Popen(command, stdin=DEVNULL, stdout=output, stderr=DEVNULL, env=env, creationflags=CREATE_NO_WINDOW)
    else:  # Importing subprocess would take longer than all the rest.
        silenced = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 2)]
        os.posix_spawnp(command[0], command, env, file_actions=[(os.POSIX_SPAWN_DUP2, output, 1), *silenced])
