"""Use the index whatever state it is in: missing, stale, damaged, locked or on a full disk."""

import sqlite3
from collections.abc import Callable
from typing import Literal, TypeVar

from context_harness.base import git
from context_harness.base.files import Busy
from context_harness.config import Config
from context_harness.index.database import Index
from context_harness.index.storage import finish_in_background, index_lock, is_damage, open_index
from context_harness.index.update import QUICK_BYTES, Progress, Update

_BUILDING = "the index is being built in the background"
T = TypeVar("T")
# What to do when the index needs long work: wait for it, leave it to a background process, or do without.
Patience = Literal["wait", "background", "none"]


def with_index(
    config: Config,
    status: git.Status | None,
    task: str,
    use: Callable[[Index], T],
    patience: Patience = "wait",
    progress: Progress | None = None,
) -> tuple[T, str]:
    """Return what `use` makes of the index, and why it was partial, if it was."""
    try:
        with index_lock(config.workspace, 600 if patience == "wait" else 0.35):
            try:
                result = _stored(config, status, use, patience, progress, afresh=False)
            except (sqlite3.DatabaseError, ValueError, TypeError) as error:  # Damage can show at any read.
                if not is_damage(error):
                    raise
                result = _stored(config, status, use, patience, progress, afresh=True)
        if result:
            return result[0], ""
        reason = _BUILDING if patience == "background" else ""
    except Busy:
        reason = "the index is being built or used by another run"
    except (sqlite3.OperationalError, OSError) as error:
        reason = f"the index cannot be used ({getattr(error, 'strerror', None) or error})"

    from context_harness.index.sample import sample_index

    index = sample_index(config, status, task)
    try:
        return use(index), reason or "there is no index yet (`harness-cli orchestrate` builds it)"
    finally:
        index.close()
        if reason is _BUILDING:  # Only now, so that it does not slow this answer.
            finish_in_background(config.workspace)


def _stored(
    config: Config,
    status: git.Status | None,
    use: Callable[[Index], T],
    patience: Patience,
    progress: Progress | None,
    afresh: bool,
) -> tuple[T] | None:
    index = open_index(config.workspace, afresh)
    try:
        update = Update(index, config, status)
        is_quick = patience == "wait" or update.work <= QUICK_BYTES
        complete = is_quick and update.apply(progress, "all" if patience == "wait" else "short")
        result = (use(index),) if is_quick else None
    finally:
        index.close()
    if result and not complete and patience == "background":
        finish_in_background(config.workspace)
    return result
