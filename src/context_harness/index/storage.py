"""The index on disk, opened whatever state it is in: missing, stale, damaged, locked or on a full disk.

Run as a module, this finishes the index in the background.
"""

import os
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Literal, NamedTuple
from zlib import crc32

from context_harness import __version__
from context_harness.base import background, git, state
from context_harness.base.errors import HarnessError
from context_harness.base.files import Busy, Lock
from context_harness.base.text import count
from context_harness.base.workspace import Workspace
from context_harness.collect.files import IGNORE_FILE, optional_text
from context_harness.config import Config, load_config
from context_harness.index.database import Index, new_index
from context_harness.index.update import Progress, Update

_LOCK_SECONDS, _HURRIED_LOCK_SECONDS = 600, 0.35
_INDEX_ERRORS = (sqlite3.DatabaseError, ValueError, TypeError)  # A damaged row can fail in any of these ways.
_FORMAT = 6
_FILE = "cache/index.sqlite"
_SUFFIXES = ("", "-wal", "-shm")


class IndexFault(HarnessError):
    """The stored index failed while it was in use. Open it again, giving this as `fault`."""

    def __init__(self, error: Exception) -> None:
        super().__init__(f"the index cannot be used ({getattr(error, 'strerror', None) or error})")
        self.is_damage = isinstance(error, _INDEX_ERRORS) and is_damage(error)


class _Missing(NamedTuple):
    reason: str  # why the stored index is not used
    paths: Sequence[str] = ()  # the project's files, if they have been listed


@contextmanager
def current_index(
    config: Config,
    status: git.Status | None,
    task: str,
    can_wait: bool,
    progress: Progress | None = None,
    fault: IndexFault | None = None,
) -> Iterator[tuple[Index, str]]:
    """Yield an index of today's files, and the reason if it holds only those likeliest for the task.

    Unless the caller `can_wait`, long work is left to a background process.
    """
    with ExitStack() as cleanup:
        if fault and not fault.is_damage:
            found: Index | _Missing = _Missing(str(fault))
        else:
            found = _stored(config, status, can_wait, progress, fault, cleanup)
        if isinstance(found, Index):
            index, why_partial = found, ""
        else:
            from context_harness.index.sample import sample_index

            index, why_partial = sample_index(config, status, task, list(found.paths)), found.reason
            cleanup.callback(index.close)
        try:
            yield index, why_partial
        except (*_INDEX_ERRORS, OSError) as error:
            if fault or why_partial:
                raise
            raise IndexFault(error) from error


def _stored(
    config: Config,
    status: git.Status | None,
    can_wait: bool,
    progress: Progress | None,
    fault: IndexFault | None,
    cleanup: ExitStack,
) -> Index | _Missing:
    """Return the stored index, up to date and locked until `cleanup` runs, or else why there is none."""
    try:
        with ExitStack() as opened:
            patience = _LOCK_SECONDS if can_wait else _HURRIED_LOCK_SECONDS
            try:
                opened.enter_context(_index_lock(config.workspace, patience))
            except OSError:
                if fault or not (copy := _copy_in_memory(config.workspace)):
                    raise
                index = copy
            else:
                index = open_index(config.workspace, afresh=fault is not None)
            opened.callback(index.close)
            update = Update(index, config, status)
            is_usable = can_wait or update.is_quick
            is_complete = is_usable and update.apply(progress, "all" if can_wait else "short")
            if not can_wait and not is_complete:  # At the end, so that it does not slow this answer.
                cleanup.callback(_finish_in_background, config.workspace)
            if is_usable:
                cleanup.enter_context(opened.pop_all())
                return index
    except Busy:
        return _Missing("the index is being built or used by another run")
    except (*_INDEX_ERRORS, OSError) as error:
        new_fault = IndexFault(error)
        if new_fault.is_damage and not fault:
            return _stored(config, status, can_wait, progress, new_fault, cleanup)
        return _Missing(str(new_fault))
    paths = update.paths if update.is_whole_tree else []
    return _Missing("the index is being built in the background", paths)


def _copy_in_memory(workspace: Workspace) -> Index | None:
    """A sandbox may read the stored index but not update it, so a copy is updated."""
    from pathlib import Path

    if not state.stat(workspace, _FILE):
        return None
    index = Index(":memory:")
    with closing(sqlite3.connect(Path(index_path(workspace)).as_uri() + "?immutable=1", uri=True)) as stored:
        stored.backup(index.connection)
    if index.fact("identity") == _identity(workspace):
        return index
    index.close()
    return None


def index_path(workspace: Workspace) -> str:
    return workspace.state(_FILE)


def _index_lock(workspace: Workspace, seconds: float) -> Lock:
    """Held while the index is used, so that no run reads what another is replacing."""
    return state.lock(workspace, "cache/index.lock", seconds)


def _identity(workspace: Workspace) -> list[object]:
    """An index from another release, or copied from another folder, is not ours to believe.

    A change to `.harnessignore` starts afresh too, as deleting a file's rows would leave its words on the disk.
    """
    return [_FORMAT, __version__, workspace.root, crc32(optional_text(workspace, IGNORE_FILE).encode())]


def open_index(workspace: Workspace, afresh: bool = False) -> Index:
    """Return the stored index, or an empty one in place of one that is damaged or outdated."""
    path = state.database_path(workspace, _FILE)
    if not afresh and os.path.isfile(path):
        index = Index(path)
        try:
            if index.fact("identity") == _identity(workspace):
                index.execute("PRAGMA synchronous = OFF")
                return index
        except (sqlite3.DatabaseError, ValueError) as error:
            if not is_damage(error):
                index.close()
                raise
        index.close()
    for suffix in _SUFFIXES:
        state.remove(workspace, _FILE + suffix)
    index = new_index(path)
    index.set_fact("identity", _identity(workspace))
    return index


def _is_locked(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def is_damage(error: Exception) -> bool:
    """Tell a fault of the index from one of its surroundings, which a rebuild would not cure."""
    surroundings = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
    return not _is_locked(error) and getattr(error, "sqlite_errorcode", 0) & 0xFF not in surroundings


class IndexHealth(NamedTuple):
    state: Literal["ready", "missing", "building", "outdated", "damaged"]
    detail: str  # one sentence
    files: int = 0


def index_health(workspace: Workspace) -> IndexHealth:
    """Return the state of the index, for `doctor`. Changes nothing."""
    path = index_path(workspace)
    if not state.stat(workspace, _FILE):
        return IndexHealth("missing", "Not built yet; the first bundle builds it.")
    building = IndexHealth("building", "Not finished; the next bundle completes it.")
    index = Index(path)
    try:
        if index.fact("identity") != _identity(workspace):
            return IndexHealth(
                "outdated", "From another release, folder or .harnessignore; the next bundle rebuilds it."
            )
        files = index.fact("searchable")
    except (sqlite3.DatabaseError, ValueError) as error:
        return building if _is_locked(error) else IndexHealth("damaged", "Damaged; the next bundle rebuilds it.")
    finally:
        index.close()
    if files is None:
        return building
    return IndexHealth("ready", f"{count(files, 'file')}, {os.path.getsize(path) / 1e6:.1f} MB.", files)


def _finish_in_background(workspace: Workspace) -> None:
    """Start one process that updates the index and ends."""
    background.start_module(__name__, workspace.root)


def _finish(root: str) -> None:
    if sys.platform != "win32":
        os.nice(10)
    config = load_config(root)
    with _index_lock(config.workspace, 3):
        index = open_index(config.workspace)
        Update(index, config, git.status(config.workspace) if config.workspace.has_git else None).apply()
        index.close()


if __name__ == "__main__":
    _finish(sys.argv[1])
