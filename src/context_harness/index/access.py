"""Open the index whatever state it is in: missing, stale, damaged, locked or on a full disk."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import Busy
from context_harness.config import Config
from context_harness.index.database import Index
from context_harness.index.storage import finish_in_background, index_lock, is_damage, open_index
from context_harness.index.update import QUICK_BYTES, Progress, Update

# What to do when the index needs long work: wait for it, leave it to a background process, or do without.
WaitMode = Literal["wait", "background", "none"]
_LOCK_SECONDS = {"wait": 600, "background": 0.35, "none": 0.35}
_INDEX_ERRORS = (sqlite3.DatabaseError, ValueError, TypeError)  # A damaged row can fail in any of these ways.


class IndexFault(HarnessError):
    """The stored index failed while it was in use. Open it again, giving this as `fault`."""

    def __init__(self, error: Exception) -> None:
        super().__init__(f"the index cannot be used ({getattr(error, 'strerror', None) or error})")
        self.is_damage = isinstance(error, _INDEX_ERRORS) and is_damage(error)


@contextmanager
def current_index(
    config: Config,
    status: git.Status | None,
    task: str,
    wait_mode: WaitMode,
    progress: Progress | None = None,
    fault: IndexFault | None = None,
) -> Iterator[tuple[Index, str]]:
    """Yield an index of today's files. Where it holds only those likeliest for the task, also yield the reason."""
    with ExitStack() as cleanup:
        if fault and not fault.is_damage:
            index, why_partial = None, str(fault)
        else:
            index, why_partial = _stored(config, status, wait_mode, progress, fault, cleanup)
        if index is None:
            from context_harness.index.sample import sample_index

            index = sample_index(config, status, task)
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
    wait_mode: WaitMode,
    progress: Progress | None,
    fault: IndexFault | None,
    cleanup: ExitStack,
) -> tuple[Index | None, str]:
    """Return the stored index, up to date and locked until `cleanup` runs, or else why there is none."""
    try:
        with ExitStack() as opened:
            opened.enter_context(index_lock(config.workspace, _LOCK_SECONDS[wait_mode]))
            index = open_index(config.workspace, afresh=fault is not None)
            opened.callback(index.close)
            update = Update(index, config, status)
            is_usable = wait_mode == "wait" or update.work <= QUICK_BYTES
            is_complete = is_usable and update.apply(progress, "all" if wait_mode == "wait" else "short")
            if wait_mode == "background" and not is_complete:  # At the end, so that it does not slow this answer.
                cleanup.callback(finish_in_background, config.workspace)
            if is_usable:
                cleanup.enter_context(opened.pop_all())
                return index, ""
    except Busy:
        return None, "the index is being built or used by another run"
    except (*_INDEX_ERRORS, OSError) as error:
        new_fault = IndexFault(error)
        if new_fault.is_damage and not fault:
            return _stored(config, status, wait_mode, progress, new_fault, cleanup)
        return None, str(new_fault)
    if wait_mode == "background":
        return None, "the index is being built in the background"
    return None, "there is no index yet (`harness-cli orchestrate` builds it)"
