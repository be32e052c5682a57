"""Bring in what lies in `.context-harness/` of any work tree: from an earlier release, or from before `git init`.

Every step can be repeated, and an old file goes only once its copy has been read back. So a kill loses nothing.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any, Protocol

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.files import Busy, Lock, read_bytes
from context_harness.base.text import json_object
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.config import Config
from context_harness.events import BundleMade, Command, Event, Request, Told
from context_harness.faults import record_fault
from context_harness.record import files
from context_harness.record.forgotten import load_forgotten
from context_harness.record.format1 import OldEvent, OldJournal, printed_ids
from context_harness.record.intake import admitted
from context_harness.record.journal import Journal, as_line, parsed

_HOOK_SECONDS = 3  # A hook then leaves the rest to the next one.
_COMMAND_LOCK_SECONDS = 120
_LEAST_EVENTS = 200  # that a hook converts, however late it is
_SAME_MOMENT_SECONDS = 10  # within which the hooks of two installs see one event
_STILL_RUNNING_SECONDS = 30 * 60
_OLD_SEARCH = "cache/history-1.sqlite"
_UNKNOWN = "unknown"  # as the owner of a journal
_OF_LINES = (".jsonl", ".hashes")


class Destination(Protocol):
    """What this needs of `Record`, which starts it."""

    config: Config

    def has(self, work_id: str) -> bool: ...
    def journal(self, work_id: str, **facts: Any) -> Journal: ...
    def journal_of(self, assistant: str, conversation: str) -> Journal | None: ...
    def bind(self, journal: Journal, assistant: str, conversation: str) -> None: ...
    def join(self, journal: Journal, into: Journal) -> None: ...


class Migration:
    """`hook` is the assistant and the conversation of a hook, which cannot wait for all of it."""

    def __init__(self, record: Destination, hook: tuple[str, str] | None) -> None:
        self.record, self.hook = record, hook
        self.workspace = record.config.workspace
        self.trees = [self.workspace, *self.workspace.other_trees]
        self.deadline, self.lock_seconds = float("inf"), _COMMAND_LOCK_SECONDS
        if hook:
            self.deadline, self.lock_seconds = time.monotonic() + _HOOK_SECONDS, _HOOK_SECONDS
        self.can_write = True

    def run(self) -> bool:
        """Tell whether all that can be done is done. Where nothing can be written, old work is held in memory."""
        with ExitStack() as held:
            try:
                held.enter_context(state.lock(self.workspace, "migration.lock", self.lock_seconds))
            except Busy:
                return False
            except OSError:
                self.can_write = False
            for tree in self.trees:
                self._move_files(tree)
            journals = [(tree, path) for tree in self.trees for path in _old_journals(tree)]
            printed = printed_ids([path for tree in self.trees for path in _own(tree, _OLD_SEARCH) if journals])
            for tree, path in sorted(journals, key=lambda pair: -os.path.getmtime(pair[1])):
                try:
                    if not self._take_in(tree, OldJournal(path), printed):
                        return False
                except Exception as error:  # One journal must not keep back the others, nor the command.
                    record_fault(self.workspace, "migration", f"{path} stays where it is: {error}")
                if time.monotonic() > self.deadline:
                    return False
            if self.can_write:
                for tree in self.trees:
                    _clear(tree)
        return self.can_write

    def _move_files(self, tree: Workspace) -> None:
        """Move what has kept its format."""
        folder = os.path.join(tree.root, FOLDER)
        for name in tree.old_names() - {"sessions", "cache"}:
            for path in _own(tree, name):
                target = os.path.relpath(path, folder).replace(os.sep, "/")
                try:
                    _move(tree, path, target)
                except (OSError, Busy):
                    self.can_write = False
                    if name == "journals":
                        journal = self.record.journal(os.path.basename(path).removesuffix(".jsonl"))
                        journal.unsaved += parsed(read_bytes(path).splitlines())

    def _take_in(self, tree: Workspace, old: OldJournal, printed: dict[str, dict[str, str]]) -> bool:
        """Return False if some of it has to wait for a later run."""
        if old.header.get("version", 1) != 1:
            raise HarnessError(f"it is in format {old.header['version']}, which this release does not know.")
        if self._is_recording_this_hook(old):
            return False
        pieces, other_ids = old.pieces(printed.get(old.id, {}))
        for work_id, piece in reversed(pieces.items()):
            journal = self._journal_for(tree, old, work_id, piece)
            if not self._add(tree, old, journal, piece):
                return False
            other_ids[work_id] = journal.id
        for work_id, target in reversed(other_ids.items()):
            if not self.record.has(work_id):
                self.record.join(self.record.journal(work_id), into=self.record.journal(target))
        if not self.can_write or not all(map(self.record.has, other_ids)):
            self.can_write = False
            return True
        with Lock(os.path.join(os.path.dirname(old.path), "append.lock"), self.lock_seconds):  # the old release's
            if os.path.getsize(old.path) != old.size:
                return False
            os.unlink(old.path)
        return True

    def _is_recording_this_hook(self, old: OldJournal) -> bool:
        """Tell whether a second, older install has just recorded the very event that this hook is about to add."""
        if not self.hook or not old.is_home_of(*self.hook) or abs(time.time() - old.written) > _SAME_MOMENT_SECONDS:
            return False
        own = [each.event for each in old.events if (each.event.assistant, each.event.conversation) == self.hook]
        has_just_begun = all(isinstance(event, Request | Told | BundleMade) for event in own)
        return has_just_begun or bool(self.record.journal_of(*self.hook))

    def _journal_for(self, tree: Workspace, old: OldJournal, work_id: str, piece: list[OldEvent]) -> Journal:
        """Return the work in which a piece's conversations already go on, or else its own. Keep them in that."""
        facts = {
            name: value for name, value in old.header.items() if name not in ("version", "sessionId", "id", "owner")
        }
        journal, homeless = self.record.journal(work_id, **facts), []
        own = (each.event for each in piece if each.event.assistant)
        for (assistant, conversation), last in {(e.assistant, e.conversation): e.time for e in own}.items():
            is_home = old.is_home_of(assistant, conversation)
            home = self.record.journal_of(assistant, conversation)
            is_running = tree is self.workspace and time.time() - last < _STILL_RUNNING_SECONDS
            if not conversation and not is_running:  # All conversations without an id look alike.
                continue
            if not home and is_home is not False:
                homeless.append((assistant, conversation))
            elif home and (is_home or "-" not in home.id):  # Only the old ids have a hyphen.
                journal = home
        for assistant, conversation in homeless:
            self.record.bind(journal, assistant, conversation)
        return journal

    def _add(self, tree: Workspace, old: OldJournal, journal: Journal, piece: list[OldEvent]) -> bool:
        """Add what a journal lacks of a piece. Return False if time ran out first."""
        present, ids = _stored_ids(journal), {each.event.id for each in old.events}
        missing = [each for each in piece if each.event.id not in present]
        homes = (self.record.journal_of(*key) for key in {(e.event.assistant, e.event.conversation) for e in missing})
        others = [e for home in {journal, *filter(None, homes)} for e in home.events() if e.id not in ids]
        taken: list[OldEvent] = []
        config = self.record.config._replace(workspace=tree)
        kept = _without_doubles(admitted(config, self._in_time(missing, taken)), others)
        is_mixed = bool(present - ids)  # Then only their times can place the old events.
        forgotten = load_forgotten(tree)
        rows = [
            forgotten.removed_from(_row(each, kept[each.event.id], is_mixed)) for each in taken if each.event.id in kept
        ]
        lines = list(map(as_line, rows))
        written = old.written
        if piece and piece[-1] is not old.events[-1]:
            written = min(written, piece[-1].event.time)
        try:
            if self.can_write:
                _append(journal, lines, written, is_mixed)
                if not kept.keys() <= _stored_ids(journal):
                    raise HarnessError("its copy could not be read back.")
        except OSError:
            self.can_write = False
        if not self.can_write:
            journal.unsaved += parsed(lines)
        return len(taken) == len(missing)

    def _in_time(self, missing: list[OldEvent], taken: list[OldEvent]) -> Iterator[Event]:
        for each in missing:
            if len(taken) >= _LEAST_EVENTS and time.monotonic() > self.deadline:
                return
            taken.append(each)
            yield each.event.replace(late=True)  # so that it is not given today's checksums


def _row(old: OldEvent, event: Event, is_late: bool) -> dict[str, Any]:
    """Return an event as it is stored, with any fields that this release does not know."""
    event = event.replace(late=is_late or old.event.late)
    if isinstance(event, Command) and event.purpose == "check" and event.checksums is not None:
        event = event.replace(checksums=old.every_checksum | event.checksums)
    return {name: value for name, value in old.row.items() if name not in event.defaults} | event.fields()


def _without_doubles(new: list[Event], recorded: list[Event]) -> dict[str, Event]:
    """Return by their ids the events that our own hooks, or an import of a transcript, have not recorded too."""

    def likeness(event: Event) -> tuple[str, ...]:
        return event.kind, event.conversation, getattr(event, "path", ""), event.text.strip()

    unmatched: dict[tuple[str, ...], list[Event]] = {}
    for event in recorded:
        unmatched.setdefault(likeness(event), []).append(event)
    kept = {}
    for event in new:
        alike = unmatched.get(likeness(event), [])
        twin = min(alike, key=lambda other: abs(other.time - event.time), default=None)
        if twin and (twin.source or event.source or abs(twin.time - event.time) < _SAME_MOMENT_SECONDS):
            alike.remove(twin)
        else:
            kept[event.id] = event
    return kept


def _append(journal: Journal, lines: list[bytes], written: float, is_mixed: bool) -> None:
    with journal.lock():
        if journal.header().get("joined"):
            raise HarnessError("its work has just joined another, so it waits for the next run.")
        before = state.stat(journal.workspace, journal.name)
        if before and is_mixed:
            written = max(written, before.st_mtime)
        present = [line.rstrip(b"\n") + b"\n" for line in journal.lines()]
        if lines or not present:
            journal.replace([*(present or [journal.header_line()]), *lines])
        state.touch(journal.workspace, journal.name, written)
        journal.write_markdown()


def _stored_ids(journal: Journal) -> set[str]:
    rows = (json_object(line) or {} for line in journal.lines())
    return {str(row.get("id")) for row in rows if "kind" in row}


def _move(tree: Workspace, path: str, name: str) -> None:
    """Where git's folder has such a file already, that one stays, and gets the lines that it lacks."""
    content, written = read_bytes(path), os.path.getmtime(path)
    with state.lock(tree, "write.lock", _HOOK_SECONDS):
        if state.stat(tree, name):
            present = state.read(tree, name)
            known = set(present.splitlines())
            lacking = [line for line in content.splitlines() if line not in known and name.endswith(_OF_LINES)]
            content = present + b"".join(b"\n" + line + b"\n" for line in lacking)
        elif name.startswith("journals/"):  # In git's folder, one without an owner would pass as the user's.
            first, _, rest = content.partition(b"\n")
            header = json_object(first) or {}
            content = as_line(header | {"owner": str(header.get("owner", _UNKNOWN))}) + rest
        state.write(tree, name, content, durable=True)
        state.touch(tree, name, written)
        if state.read(tree, name) == content:
            os.unlink(path)


def _clear(tree: Workspace) -> None:
    """Delete all else that was ours. Where no `init` was run and no setting is kept, the folder goes too."""
    names, folder = tree.old_names(), tree.path(FOLDER)
    if not names or _old_journals(tree):
        return
    with suppress(OSError):  # The next run tries again.
        files.delete(tree, tree.path(f"{FOLDER}/{_OLD_SEARCH}"))
        for path in (path for name in names & {"sessions", "cache"} for path in _own(tree, name)):
            os.unlink(path)
        unwanted = [name for name in os.listdir(folder) if name.endswith((".lock", ".tmp")) or ".sqlite" in name]
        is_set_up = state.stat(tree, "install.json") or os.path.exists(os.path.join(folder, "config.json"))
        if not is_set_up:
            unwanted += files.VIEWS
        if set(os.listdir(folder)) <= {*names, *unwanted, ".gitignore"} and not is_set_up:
            unwanted.append(".gitignore")
        if not tree.has_git:  # There, all of these are still in use.
            unwanted = []
        for name in unwanted:
            files.delete(tree, os.path.join(folder, name))
        for name in names:  # Last, as these tell the next run that something is left to do.
            files.remove_empty_folders(os.path.join(folder, name))
        os.rmdir(folder)


def _old_journals(tree: Workspace) -> list[str]:
    return [path for path in _own(tree, "sessions") if path.endswith(".jsonl")]


def _own(tree: Workspace, name: str) -> list[str]:
    return files.own_files(tree, os.path.join(tree.root, FOLDER, *name.split("/")))
