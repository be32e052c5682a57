"""The index on disk, opened whatever state it is in: missing, stale, damaged, locked or on a full disk.

Run as a module, this finishes the index in the background.
"""

import os
import sqlite3
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Literal, NamedTuple, TypeVar
from zlib import crc32

from context_harness import __version__
from context_harness.base import background, git, state
from context_harness.base.files import Busy
from context_harness.base.text import count
from context_harness.base.workspace import Workspace
from context_harness.collect.files import IGNORE_FILE, optional_text
from context_harness.config import Config, load_config
from context_harness.index.database import Index, new_index
from context_harness.index.update import Progress, Update

T = TypeVar("T")
_LOCK_SECONDS, _HURRIED_LOCK_SECONDS = 600, 0.35
_INDEX_ERRORS = (sqlite3.DatabaseError, ValueError, TypeError)  # A damaged row can fail in any of these ways.
_FORMAT = 7
_FILE = "cache/index.sqlite"
_LOCK = "cache/index.lock"  # held while the index is used, so that no run reads what another is replacing


def use_index(
    work: Callable[[Index, str], T],
    config: Config,
    status: git.Status | None,
    task: str,
    can_wait: bool,
    progress: Progress | None,
) -> T:
    """Call `work` with an index of today's files, and with the reason if it holds only those likeliest for the task.

    Damage can show at any read, and `work` is then called again with a new index. Unless the caller `can_wait`,
    long updates are left to a background process.
    """
    paths: list[str] = []
    with ExitStack() as at_the_end:
        for afresh in (False, True):
            try:
                with ExitStack() as cleanup:
                    index = _locked_index(config.workspace, can_wait, afresh, cleanup)
                    update = Update(index, config, status)
                    is_usable = can_wait or update.is_quick
                    is_complete = is_usable and update.apply(progress, in_hurry=not can_wait)
                    if not can_wait and not is_complete:
                        at_the_end.callback(background.start_module, __name__, config.workspace.root)
                    if is_usable:
                        return work(index, "")
                why_partial = "the index is being built in the background"
                if update.is_whole_tree:
                    paths = update.paths
            except Busy:
                why_partial = "the index is being built or used by another run"
            except (*_INDEX_ERRORS, OSError) as error:
                why_partial = f"the index cannot be used ({getattr(error, 'strerror', None) or error})"
                if _is_damage(error):
                    continue
            break
        from context_harness.index.sample import sample_index

        with closing(sample_index(config, status, task, paths)) as index:
            return work(index, why_partial)


def _locked_index(workspace: Workspace, can_wait: bool, afresh: bool, cleanup: ExitStack) -> Index:
    """Return the stored index. A sandbox may read that but not write to it, and gets a copy in memory."""
    try:
        cleanup.enter_context(state.lock(workspace, _LOCK, _LOCK_SECONDS if can_wait else _HURRIED_LOCK_SECONDS))
    except OSError:
        if afresh or not state.stat(workspace, _FILE):
            raise
        from pathlib import Path

        copy = cleanup.enter_context(closing(Index(":memory:")))
        with closing(sqlite3.connect(Path(index_path(workspace)).as_uri() + "?immutable=1", uri=True)) as stored:
            stored.backup(copy.connection)
        if not _is_ours(copy, workspace):
            raise
        return copy
    return cleanup.enter_context(closing(open_index(workspace, afresh)))


def index_path(workspace: Workspace) -> str:
    return workspace.state(_FILE)


def _identity(workspace: Workspace) -> list[object]:
    """An index from another release, or copied from another folder, is not ours to believe.

    A change to `.harnessignore` starts afresh too, as deleting a file's rows would leave its words on the disk.
    """
    return [_FORMAT, __version__, workspace.root, crc32(optional_text(workspace, IGNORE_FILE).encode())]


def _is_ours(index: Index, workspace: Workspace) -> bool:
    return bool(index.fact("identity") == _identity(workspace))


def open_index(workspace: Workspace, afresh: bool = False) -> Index:
    """Return the stored index, or an empty one in place of one that is outdated."""
    path = state.database_path(workspace, _FILE)
    if not afresh and os.path.isfile(path):
        with ExitStack() as unless_ours:
            index = unless_ours.enter_context(closing(Index(path)))
            if _is_ours(index, workspace):
                index.execute("PRAGMA synchronous = OFF")
                unless_ours.pop_all()
                return index
    for suffix in ("", "-wal", "-shm"):
        state.remove(workspace, _FILE + suffix)
    index = new_index(path)
    index.set_fact("identity", _identity(workspace))
    return index


def _is_damage(error: Exception) -> bool:
    """Tell a fault of the index from one of its surroundings, which a rebuild would not cure."""
    locks = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
    disks = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
    return isinstance(error, _INDEX_ERRORS) and getattr(error, "sqlite_errorcode", 0) & 0xFF not in locks + disks


class IndexHealth(NamedTuple):
    state: Literal["ready", "missing", "building", "outdated", "damaged"]
    detail: str  # one sentence
    files: int = 0


def index_health(workspace: Workspace) -> IndexHealth:
    """Return the state of the index, for `doctor`. Changes nothing."""
    if not state.stat(workspace, _FILE):
        return IndexHealth("missing", "Not built yet; the first bundle builds it.")
    path, files = index_path(workspace), None
    try:
        with closing(Index(path)) as index:
            if not _is_ours(index, workspace):
                detail = "From another release, folder or .harnessignore; the next bundle rebuilds it."
                return IndexHealth("outdated", detail)
            files = index.fact("searchable")
    except _INDEX_ERRORS as error:
        if _is_damage(error):
            return IndexHealth("damaged", "Damaged; the next bundle rebuilds it.")
    if files is None:
        return IndexHealth("building", "Not finished; the next bundle completes it.")
    return IndexHealth("ready", f"{count(files, 'file')}, {os.path.getsize(path) / 1e6:.1f} MB.", files)


def _finish(config: Config) -> None:
    if sys.platform != "win32":
        os.nice(10)
    with state.lock(config.workspace, _LOCK, 3), closing(open_index(config.workspace)) as index:
        Update(index, config, git.status(config.workspace) if config.workspace.has_git else None).apply()


if __name__ == "__main__":
    _finish(load_config(sys.argv[1]))
