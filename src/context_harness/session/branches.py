"""Which branches the checked-out one was made or renamed from. Git's own logs say, and reading them starts nothing."""

import os
import re

from context_harness.base import git
from context_harness.base.files import read_bytes
from context_harness.base.workspace import Workspace

_GENERATIONS = 5
_LOG_BYTES = 200_000
_RENAMED, _CREATED, _MOVED = "Branch: renamed refs/heads/", "branch: Created from ", "checkout: moving from "


def lineage(workspace: Workspace) -> dict[str, float]:
    """Return this branch and then those that it comes from, each with the time until which its work is this one's."""
    name, until = git.branch(workspace), float("inf")
    found = {name: until}
    for _ in range(_GENERATIONS):
        current, entries = name, _log(workspace, f"refs/heads/{name}")
        for when, action in reversed(entries):
            #   Branch: renamed refs/heads/fix to refs/heads/fix-cart
            if action.startswith(_RENAMED):
                name = action.removeprefix(_RENAMED).partition(" ")[0]
                found.setdefault(name, min(until, when + 1))  # The logs count whole seconds.
        if not entries or not entries[0][1].startswith(_CREATED):
            break
        created, action = entries[0]
        until = min(until, _made_by(workspace, current, name, created))
        name = _parent(workspace, name, created, action.removeprefix(_CREATED))
        if name in found:
            break
        found[name] = until
    return found


def branch_at(workspace: Workspace, moment: float) -> str:
    """Return the branch that was checked out at a moment."""
    later = (left for when, left, _ in _checkouts(workspace) if when > moment)
    return next(later, git.branch(workspace))


def last_commit_is_wip(workspace: Workspace) -> bool:
    """Tell whether the last commit calls itself work in progress."""
    subjects = [action.partition(": ")[2] for _, action in _log(workspace, "HEAD") if action.startswith("commit")]
    return bool(subjects and re.search(r"(?i)\bwip\b|in progress", subjects[-1]))


def _made_by(workspace: Workspace, name: str, first_name: str, created: float) -> float:
    """Return when, within the second that its log gives, a branch was made. Scripts do much in one second."""
    log = _log_path(workspace, f"refs/heads/{name}")
    if os.path.isfile(log) and (written := os.path.getmtime(log)) < created + 1:
        return written
    visited = [entered for when, _, entered in _checkouts(workspace) if when == created]
    return created + 1 if visited[-1:] == [first_name] else created


def _parent(workspace: Workspace, name: str, created: float, start: str) -> str:
    """`checkout -b` notes its start as HEAD, or as `origin/main` for one who stood on `main`."""
    stood_on = next((left for when, left, entered in _checkouts(workspace) if entered == name and when >= created), "")
    if stood_on and (start == "HEAD" or start.endswith(f"/{stood_on}")):
        return stood_on
    return start.removeprefix("refs/heads/")


def _checkouts(workspace: Workspace) -> list[tuple[float, str, str]]:
    """Return each change of branch, oldest first: its time, the branch that was left, and the one entered."""
    moves = []
    for when, action in _log(workspace, "HEAD"):
        if action.startswith(_MOVED):
            left, _, entered = action.removeprefix(_MOVED).partition(" to ")
            is_commit = len(left) >= 40 and left.isalnum()
            moves.append((when, git.DETACHED if is_commit else left, entered))
    return moves


def _log(workspace: Workspace, ref: str) -> list[tuple[float, str]]:
    """Return the time and the action of the last entries in a ref's log, oldest first."""
    try:
        data = read_bytes(_log_path(workspace, ref))[-_LOG_BYTES:]
    except (OSError, ValueError):
        return []
    entries = []
    for line in data.decode("utf-8", "replace").split("\n"):
        #   OLD NEW Name <address> 1766713704 +0100<tab>checkout: moving from main to docs
        who, _, action = line.partition("\t")
        when = who.rpartition(" ")[0].rpartition(" ")[2]
        if when.isdecimal():
            entries.append((float(when), action))
    return entries


def _log_path(workspace: Workspace, ref: str) -> str:
    folder = git.git_folder(workspace)
    if ref != "HEAD" and os.path.isfile(shared := os.path.join(folder, "commondir")):  # a linked work tree
        folder = os.path.join(folder, os.fsdecode(read_bytes(shared)).strip())
    return os.path.join(folder, "logs", ref)
