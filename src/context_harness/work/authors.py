"""Whose change is this? The one conversation whose tool call was under way when the file was written.

A write between two calls is the person's, and one during two conversations' calls has no known author.
"""

import os
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from context_harness.assistants.hook_log import call_starts, key_of, paths_in, written
from context_harness.base import git
from context_harness.base.hints import NamedTuple
from context_harness.base.kinds import SOURCE, TEST, kind_of
from context_harness.base.text import decode
from context_harness.events import Command, Edit, Event, GuardVerdict, Read, Retracted, Told, Visit
from context_harness.record import Record, watch
from context_harness.record.intake import storable
from context_harness.record.journal import Journal
from context_harness.record.watch import text_of_file
from context_harness.shell.runners import moves_stash
from context_harness.shell.steps import steps_of
from context_harness.work.edits import is_ours, modified, still_shows, suspects

_LONGEST_CALL = 600  # seconds. A call that has had no end for longer was interrupted.
_MOVE_SECONDS = 0.05  # A file that arrived longer than this after it was written may be anyone's.
_MOST_REDONE = 50
_TICK = 0.002  # Times are noted in whole milliseconds.


class Window(NamedTuple):
    """A tool call that may have written files, from its before-tool hook to its after-tool hook."""

    start: float
    end: float
    author: str  # the key of its conversation
    event: Command | Edit | None  # None while it runs


class Authors:
    """Which changes in this work tree are one conversation's, going by what all have done since a time."""

    def __init__(self, record: Record, conversation: str, since: float) -> None:
        self.workspace = record.workspace
        self._record, self._conversation, self._since = record, conversation, since

    @cached_property
    def _events(self) -> list[Event]:
        oldest = self._since - _LONGEST_CALL
        journals = map(self._record.journal, self._record.ids(self._since - 1))
        ends = (journal.back_to(lambda event: event.time < oldest and not event.late) for journal in journals)
        seen_by_hooks = (event for events in ends for event in events if not event.late and not event.source)
        here = (event for event in seen_by_hooks if event.worktree == self.workspace.name)
        return sorted(here, key=lambda event: event.time)

    @cached_property
    def _calls(self) -> list[Window]:
        calls = []
        last_hook: dict[str, float] = {}
        for (time, author), reported in groupby(self._events, lambda event: (event.time, key_of(event.conversation))):
            events = list(reported)  # by one hook
            previous = last_hook.get(author, time)
            for event in events:
                if (isinstance(event, Command) and event.may_edit) or (isinstance(event, Edit) and not event.shell):
                    if author in last_hook and event.started < previous:  # It is the start of an earlier call.
                        event = event.replace(started=0.0)
                    calls.append(Window(event.started or previous, time, author, event))
            if not isinstance(events[0], GuardVerdict):
                last_hook[author] = time
        last_event = {key_of(event.conversation): event.time for event in self._events}
        for author, start in call_starts(self.workspace).items():
            if start > last_event.get(author, self._since):
                calls.append(Window(start, start + _LONGEST_CALL, author, None))
        return calls

    def script_edits(self, turn: Sequence[Event], status: git.Status | None) -> list[Edit]:
        """Return the changes that were made while a turn's commands ran, and that no tool reported."""
        reported = [event for event in turn if isinstance(event, Edit)]
        tracked = set(status.changed) if status else set()
        edits = []
        for path in suspects(self.workspace, status):
            exists = os.path.lexists(self.workspace.path(path))
            if path not in tracked and not (exists and kind_of(path) in (SOURCE, TEST)):
                continue  # a by-product, or a scratch file that is gone again
            calls = (self._writer(path, time) for time in self._writes(path, turn[0].time))
            call = next(filter(None, calls), None)
            if not call or not isinstance(command := call.event, Command) or not is_ours(self.workspace, path):
                continue
            if not any(edit.path == path and call.start < edit.time <= call.end for edit in reported):
                edit = Edit(assistant=command.assistant, conversation=command.conversation, time=call.end, late=True)
                is_named = path in paths_in(self.workspace, command.text, self.workspace.path(command.cwd))
                edits.append(edit.replace(path=path, shell=True, unconfirmed=not is_named, deleted=not exists))
        return edits

    def wrote_all_of(self, path: str, visits: Sequence[Visit], is_new: bool) -> bool:
        """Tell whether the conversation made every write to a file since it last held no uncommitted work.

        The person may save during a call too, so the call must have named the file, unless that `is_new`.
        """
        blank = self._last_blank(path)
        # On Windows a move changes none of a file's times, so it shows only as being older than its absence.
        arrived = max(written(self.workspace, path), blank)
        was_moved_here = arrived - modified(self.workspace, path) > _MOVE_SECONDS
        if is_new and visits and isinstance(first := visits[0], Edit) and first.whole and not first.old:
            blank = max(blank, first.time)
        if not blank or was_moved_here:
            return False
        writes = self._writes(path, blank + _TICK)
        for time in writes:
            call = self._writer(path, time)
            if not call or not call.event or not call.event.started:
                return False
            if not is_new and key_of(path) + watch.FOUND not in (call.event.checksums or {}):
                return False
        return bool(writes) or is_new

    def _last_blank(self, path: str) -> float:
        """Return when a file was last known to be missing or, as a turn began, clean; 0 for never."""
        times = [-time / 1000 for time in self._notes.get(key_of(path) + watch.FOUND, []) if time < 0]
        if path in self._uncommitted:  # No listing says anything of a file that git ignores.
            repositories = [path[: place + 1] for place, letter in enumerate(path) if letter == "/"]
            clean = (time for time, listed in self._turns.items() if listed.isdisjoint([path, *repositories]))
            last_write = written(self.workspace, path)
            times += [time for time in clean if time + _TICK < last_write]
        return max(times, default=0)

    @cached_property
    def _turns(self) -> dict[float, set[str]]:
        """What was uncommitted as each of the conversation's turns began. A nested repository ends in "/"."""
        turns = {}
        for time, name in watch.turn_listings(self.workspace, self._conversation).items():
            if time >= self._since and (status := watch.read_listing(self.workspace, name)):
                turns[time] = watch.uncommitted_in(status)
        return turns

    @cached_property
    def _uncommitted(self) -> set[str]:
        return watch.uncommitted_in(git.status_if_any(self.workspace))

    @cached_property
    def _notes(self) -> dict[str, list[int]]:
        """All that hooks have noted of files, by key and in order."""
        notes: dict[str, list[int]] = {}
        for event in self._events:
            for key, value in (event.checksums or {}).items():
                if isinstance(value, int):
                    notes.setdefault(key, []).append(value)
        return notes

    def _writes(self, path: str, since: float) -> list[float]:
        """Return the times at which a file is known to have changed, the latest first."""
        key = key_of(path)
        times = {time / 1000 for mark in (watch.WRITTEN, watch.FOUND) for time in self._notes.get(key + mark, [])}
        if key not in self._notes or self._notes[key][-1] != watch.checksum(self.workspace, path):
            times.add(written(self.workspace, path))
        return sorted((time for time in times if time > since), reverse=True)

    def _writer(self, path: str, time: float) -> Window | None:
        """Return the conversation's call that wrote a file at some time, unless another's could have done so."""
        calls = [call for call in self._calls if call.start - _TICK <= time <= call.end + _TICK]
        calls = [call for call in calls if not isinstance(call.event, Edit) or call.event.path == path]
        if {call.author for call in calls} != {key_of(self._conversation)}:
            return None
        event = calls[0].event
        # A stash that is popped again renews a file's time, whoever changed it.
        if isinstance(event, Command) and any(moves_stash(step.words) for step in steps_of(event.text)):
            return None
        return calls[0]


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


def are_explained_by_edits(record: Record, visits: Sequence[Visit], committed: bytes) -> bool:
    """Tell whether the edits among a conversation's visits to a file are its whole difference from the last commit."""
    edits = [event for event in visits if isinstance(event, Edit)]
    if not edits:
        return False
    before = decode(committed).replace("\r\n", "\n")
    now = text_of_file(record.workspace, edits[0].path).replace("\r\n", "\n")
    # The earlier ones may have been committed or discarded since.
    lasts = (edits[-number:] for number in range(1, min(len(edits), _MOST_REDONE) + 1))
    return any(_redone(before, last) == now.strip() for last in lasts) or _undoes(now, visits, before)


def _redone(text: str, edits: list[Edit]) -> str | None:
    for edit in edits:
        if not edit.old or edit.old not in text:
            return None
        text = text.replace(edit.old, edit.new, -1 if edit.all else 1)
    return text.strip()


def _undoes(text: str, visits: Sequence[Visit], committed: str) -> bool:
    """Take the edits back, last first: unlike redoing them, this also works for a file written whole."""
    for place, edit in reversed(list(enumerate(visits))):
        if not isinstance(edit, Edit):
            continue
        if edit.whole or (place == 0 and not edit.old and not committed):
            if not edit.new or _as_kept(edit.path, text) != edit.new.strip():
                return False
            if not edit.old:  # Written afresh, it holds nobody else's work, unless that was read first.
                return not any(isinstance(event, Read) for event in visits[:place])
            text = edit.old
        elif edit.new and edit.new in text:
            text = text.replace(edit.new, edit.old, -1 if edit.all else 1)
        else:
            return False
    return text.strip() in (committed.strip(), _as_kept(visits[0].path, committed))


def _as_kept(path: str, text: str) -> str:
    """Return a text as the journal would have kept it."""
    return storable(Edit(path=path, new=text)).new.strip()
