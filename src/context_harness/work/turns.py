"""Decide, as a turn ends, what no tool reported: what it really edited, and whether it went on with earlier work."""

import os
from collections.abc import Sequence
from itertools import pairwise

from context_harness.base import git
from context_harness.base.kinds import SOURCE, TEST, kind_of
from context_harness.events import Command, Edit, Event, Read, Retracted, Told
from context_harness.record import Record, watch
from context_harness.record.intake import text_of_file
from context_harness.record.journal import Journal
from context_harness.shell.runners import moves_stash
from context_harness.shell.steps import steps_of
from context_harness.work.edits import FILE_CLOCK_LAG, is_ours, modified, still_shows, suspects

_NEIGHBOURS_BYTES = 500_000  # of the end of each other journal


def settle_turn(record: Record, journal: Journal, turn: Sequence[Event], status: git.SharedStatus) -> Journal:
    """Write down what one conversation's turn really edited, and return the work that it is now part of."""
    workspace = record.workspace
    unconfirmed = [event for event in turn if isinstance(event, Edit) and event.unconfirmed]
    edits = {path: [edit for edit in unconfirmed if edit.path == path] for path in {edit.path for edit in unconfirmed}}
    failed = [own for path, own in edits.items() if still_shows(own, text_of_file(workspace, path)) is False]
    if failed:
        journal.add(Retracted(ids=tuple(edit.id for own in failed for edit in own)))
    if any(isinstance(event, Command) and event.may_edit for event in turn):
        journal.add(*_script_edits(record, turn, status.result()))
    return _joined_by_reading(record, journal)


def _joined_by_reading(record: Record, journal: Journal) -> Journal:
    """Work that opened other work's file, and then edited the same files, goes on with it."""
    for told in journal.of_kind(Told):
        if told.form != "file" or not record.has(told.work) or (earlier := record.journal(told.work)).id == journal.id:
            continue
        since = {edit.path for edit in journal.of_kind(Edit) if edit.time >= told.time}
        # Work that edited nothing, such as a diagnosis, has only the files that it read.
        edited = {edit.path for edit in earlier.of_kind(Edit)}
        if since & (edited or {read.path for read in earlier.of_kind(Read) if not read.search}):
            record.join(journal, into=earlier)
            return earlier
    return journal


def others_events(record: Record, since: float, conversation: str) -> list[Event]:
    """Return what other conversations have lately done in this work tree."""
    ends = (record.journal(work_id).tail(_NEIGHBOURS_BYTES) for work_id in record.ids(since - 1))
    here = record.workspace.name
    return [event for end in ends for event in end if event.conversation != conversation and event.worktree == here]


def _script_edits(record: Record, turn: Sequence[Event], status: git.Status | None) -> list[Edit]:
    workspace = record.workspace
    observed = [event for event in turn if event.checksums is not None and event.worktree == workspace.name]
    # Each command that may have edited, with the hook before it.
    windows = [(before, event) for before, event in pairwise(observed) if isinstance(event, Command) and event.may_edit]
    if not windows:
        return []
    others = others_events(record, turn[0].time, turn[0].conversation)
    tracked = set(status.changed) if status else set()
    edits = []
    for path in suspects(workspace, status):
        exists = os.path.lexists(workspace.path(path))
        if path not in tracked and not (exists and kind_of(path) in (SOURCE, TEST)):
            continue  # a by-product, or a scratch file that is gone again
        window = _window_of_change(path, modified(workspace, path), observed, windows)
        if not window or not is_ours(workspace, path):
            continue
        before, command = window
        reported = (event for event in turn if isinstance(event, Edit) and event.path == path)
        if any(before.time < edit.time <= command.time for edit in reported):
            continue
        if not _has_another_author(path, before.time, command.time, others):
            edit = Edit(assistant=command.assistant, conversation=command.conversation, time=command.time, late=True)
            edits.append(edit.replace(path=path, shell=True, deleted=not exists))
    return edits


def _window_of_change(
    path: str, written: float, observed: list[Event], windows: list[tuple[Event, Command]]
) -> tuple[Event, Command] | None:
    """Return the last window in which a file changed, by the checksums that hooks noted or else by its time."""
    key = watch.key_of(path)
    noted = [(event, event.checksums[key]) for event in observed if event.checksums and key in event.checksums]
    changes = {event.id for (_, old), (event, new) in pairwise(noted) if old != new}
    if by_checksum := [window for window in windows if window[1].id in changes]:
        return by_checksum[-1]
    first_times = ((event.checksums or {}).get(key + watch.FIRST_TIME) for event in observed)
    written = next((time / 1000 for time in first_times if isinstance(time, int)), written)
    for before, command in windows:
        is_unwatched = not noted or command.time <= noted[0][0].time
        if is_unwatched and before.time < written + FILE_CLOCK_LAG <= command.time:
            # A stash that is popped again renews a file's time, and changes nothing.
            renews = any(step.words and moves_stash(step.words) for step in steps_of(command.text))
            return None if renews else (before, command)
    return None


def _has_another_author(path: str, start: float, end: float, others: list[Event]) -> bool:
    """With two possible authors, a change has none."""
    last_seen: dict[str, float] = {}
    for event in others:
        began = last_seen.get(event.conversation, 0)
        last_seen[event.conversation] = event.time
        could_write = (isinstance(event, Edit) and event.path == path) or (
            isinstance(event, Command) and event.may_edit
        )
        if could_write and began < end and event.time > start:
            return True
    return False
