"""Decide, as a turn ends, what no tool reported: what it really edited, and whether it went on with earlier work."""

from collections.abc import Sequence

from context_harness.base import git
from context_harness.events import Command, Edit, Event, Read, Retracted, Told
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.record.watch import text_of_file
from context_harness.work.authors import Authors
from context_harness.work.edits import still_shows


def settle_turn(record: Record, journal: Journal, turn: Sequence[Event], status: git.SharedStatus) -> Journal:
    """Write down what one conversation's turn really edited, and return the work that it is now part of."""
    workspace = record.workspace
    unconfirmed = [event for event in turn if isinstance(event, Edit) and event.unconfirmed]
    edits = {path: [edit for edit in unconfirmed if edit.path == path] for path in {edit.path for edit in unconfirmed}}
    failed = [own for path, own in edits.items() if still_shows(own, text_of_file(workspace, path)) is False]
    if failed:
        journal.add(Retracted(ids=tuple(edit.id for own in failed for edit in own)))
    if any(isinstance(event, Command) and event.may_edit for event in turn):
        authors = Authors(record, turn[0].conversation, turn[0].time)
        journal.add(*authors.script_edits(turn, status.result()))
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
