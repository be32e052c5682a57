"""The index on disk: opening it, starting afresh, its health, and finishing it in the background."""

import os
import sqlite3
import sys
from typing import Literal, NamedTuple

from context_harness import __version__
from context_harness.base import background, git
from context_harness.base.errors import HarnessError
from context_harness.base.files import Lock
from context_harness.base.text import count
from context_harness.base.workspace import Workspace
from context_harness.config import load_config
from context_harness.index.database import Index
from context_harness.index.update import Update

_FORMAT = 3
_SUFFIXES = ("", "-wal", "-shm")


def index_path(workspace: Workspace) -> str:
    return workspace.state("cache", "index.sqlite")


def index_lock(workspace: Workspace, seconds: float) -> Lock:
    """Held while the index is used, so that no run reads what another is replacing."""
    return Lock(os.path.join(workspace.state_folder("cache"), "index.lock"), seconds)


def identity(workspace: Workspace) -> list[object]:
    """An index from another release, or copied from another folder, is not ours to believe."""
    return [_FORMAT, __version__, workspace.root]


def open_index(workspace: Workspace, afresh: bool = False) -> Index:
    """Return the stored index, or an empty one in place of one that is damaged or outdated."""
    path = index_path(workspace)
    if not afresh and os.path.isfile(path) and not any(os.path.islink(path + suffix) for suffix in _SUFFIXES):
        index = Index(path)
        try:
            if index.fact("identity") == identity(workspace):
                index.execute("PRAGMA synchronous = OFF")
                return index
        except (sqlite3.DatabaseError, ValueError) as error:
            if not is_damage(error):
                index.close()
                raise
        index.close()
    for suffix in _SUFFIXES:
        if os.path.lexists(path + suffix):
            os.unlink(path + suffix)
    index = new_index(path)
    index.set_fact("identity", identity(workspace))
    return index


def new_index(path: str) -> Index:
    index = Index(path)
    index.execute("PRAGMA synchronous = OFF")  # It is a cache: a power cut costs only a rebuild.
    try:
        index.create()
    except sqlite3.OperationalError as error:
        if "fts5" in str(error):
            raise HarnessError("This Python's SQLite has no FTS5. Use a Python from python.org or uv.") from error
        raise
    return index


def is_locked(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def is_damage(error: Exception) -> bool:
    """Tell a fault of the index from one of its surroundings, which a rebuild would not cure."""
    surroundings = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
    return not is_locked(error) and getattr(error, "sqlite_errorcode", 0) & 0xFF not in surroundings


class IndexHealth(NamedTuple):
    state: Literal["ready", "missing", "building", "outdated", "damaged"]
    detail: str  # one sentence
    files: int = 0


def index_health(workspace: Workspace) -> IndexHealth:
    """Return the state of the index, for `doctor`. Changes nothing."""
    path = index_path(workspace)
    if not os.path.isfile(path) or not workspace.contains(path):
        return IndexHealth("missing", "Not built yet; the first bundle builds it.")
    building = IndexHealth("building", "Not finished; the next bundle completes it.")
    index = Index(path)
    try:
        if index.fact("identity") != identity(workspace):
            return IndexHealth("outdated", "From another release or folder; the next bundle rebuilds it.")
        files = index.fact("searchable")
    except (sqlite3.DatabaseError, ValueError) as error:
        return building if is_locked(error) else IndexHealth("damaged", "Damaged; the next bundle rebuilds it.")
    finally:
        index.close()
    if files is None:
        return building
    return IndexHealth("ready", f"{count(files, 'file')}, {os.path.getsize(path) / 1e6:.1f} MB.", files)


def finish_in_background(workspace: Workspace) -> None:
    """Start one process that updates the index and ends."""
    background.start_module(__name__, workspace.root)


def _finish(root: str) -> None:
    if sys.platform != "win32":
        os.nice(10)
    config = load_config(root)
    with index_lock(config.workspace, 3):
        index = open_index(config.workspace)
        Update(index, config, git.status(config.workspace) if config.workspace.has_git else None).apply()
        index.close()


if __name__ == "__main__":
    _finish(sys.argv[1])
