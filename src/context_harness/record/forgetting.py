"""`forget`: take a text or a piece of work out of every file of ours. A run that was killed can simply be repeated."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import SETUPS
from context_harness.assistants.transcripts import Transcript, find_transcripts, read_conversation
from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.text import json_object
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import Request, SculptDecision
from context_harness.record import Record, cause_of, files
from context_harness.record.forgotten import Forgotten, fingerprint_of, keep_out, load_forgotten
from context_harness.record.intake import storable
from context_harness.record.journal import JOURNALS, LOCK_SECONDS, Journal, as_line
from context_harness.redact import redact

_EDITED = (".jsonl", "rules.md")  # All other files can be made again, so they are deleted.
_LEAST_BYTES = 4  # A shorter text is part of too many other words.
_CHUNK_BYTES = 200_000
_STRAGGLER_SECONDS = 0.2


class UnwantedText:
    """A text to forget. Its `forgotten` keeps it from returning."""

    def __init__(self, workspace: Workspace, text: str) -> None:
        self.workspace, text = workspace, text.strip()
        whole = fingerprint_of(text)
        if whole.length < _LEAST_BYTES:
            raise HarnessError(f"Give at least {_LEAST_BYTES} letters. A shorter text is part of many other words.")
        self.forgotten = Forgotten([whole])
        # The record may hold it with a part already redacted.
        as_recorded = load_forgotten(workspace).removed_from(redact(text))
        if as_recorded != text and len(as_recorded.replace("[REDACTED]", "").strip()) >= _LEAST_BYTES:
            self.forgotten.prints.append(fingerprint_of(as_recorded))

    def without(self, line: bytes) -> bytes:
        """Return a line of a journal or of the rules as it may stay."""
        text = line.decode("utf-8", "surrogateescape")
        row = json_object(text)
        if not row:
            return str(self.forgotten.removed_from(text)).encode("utf-8", "surrogateescape")
        kept = self.forgotten.removed_from(row)
        if kept == row:
            return line
        return as_line(kept)

    def takes_along(self, path: str) -> bool:
        """Tell whether a whole file must go."""
        name = os.path.basename(path)
        if name.endswith(_EDITED) or os.path.basename(os.path.dirname(path)) == "conversations":
            return False
        is_log = os.path.basename(os.path.dirname(path)) == "runs"  # It is named for its command's first words.
        return ".sqlite" in name or (is_log and self.forgotten.is_in(name.replace("-", " "))) or self._holds(path)

    def hosts_files(self) -> list[str]:
        """Return the assistants' own files that hold it."""
        saved = {each.path + ending for each in saved_in_any_tree(self.workspace) for ending in ("", "-wal")}
        # Several assistants also keep every prompt in one list, for the up arrow.
        for name in ASSISTANTS:
            saved |= {os.path.join(folder, "history.jsonl") for folder in SETUPS[name].user_folder.paths}
        return sorted(path for path in saved if os.access(path, os.R_OK) and self._holds(path))

    def _holds(self, path: str) -> bool:
        overlap = 8 * self.forgotten.prints[0].length  # An escape makes a character that much longer, at most.
        chunk = b""
        with open(path, "rb") as file:
            while more := file.read(_CHUNK_BYTES):
                chunk = chunk[-overlap:] + more
                if self.forgotten.is_in(chunk.decode("utf-8", "replace")):
                    return True
        return False


class UnwantedWork:
    """The same for a piece of work. `journal` may be empty: `conversation` then names one that was only saved."""

    def __init__(self, record: Record, journal: Journal, conversation: str = "") -> None:
        self.record, self.journal = record, journal
        self.ids = {journal.id, *(name for name in record.ids() if _leads_to(record, name) == journal.id)}
        self.ids |= {conversation} - {""}
        self.events = journal.events()
        self.forgotten = Forgotten(conversations={conversation, *self._conversations()} - {""})

    def without(self, line: bytes) -> bytes:
        """Other work may have printed this one, as with `history --show`."""
        row = json_object(line) or {}
        if row.get("output") and not self.ids.isdisjoint(
            re.findall(r"\w[\w-]+(?:\.\d+)?", " ".join(map(str, row.values())))
        ):
            return as_line(row | {"output": "[REDACTED]", "error": ""})
        return line

    def takes_along(self, path: str) -> bool:
        folder, name = os.path.basename(os.path.dirname(path)), os.path.basename(path)
        if folder in (JOURNALS, "work", "sessions"):
            return os.path.splitext(name)[0] in self.ids
        if folder == "conversations":
            return read_bytes(path).decode("utf-8", "replace").partition(" ")[0] in self.ids
        if folder == "runs":
            times = [event.time for event in self.events]
            return bool(times) and min(times) <= os.path.getmtime(path) <= max(times)
        is_cache = folder in ("cache", "warnings") or ".sqlite" in name
        return name in files.VIEWS or (is_cache and not name.startswith("index."))  # That holds only the project.

    def hosts_files(self) -> list[str]:
        saved = saved_in_any_tree(self.record.workspace)
        return sorted({each.path for each in saved if each.conversation in self.forgotten.conversations})

    def _conversations(self) -> Iterator[str]:
        """Yield its conversations, but for those that have since moved on to other work."""
        for assistant, conversation in {(e.assistant, e.conversation) for e in self.events if e.source != "teammate"}:
            now_in = self.record.journal_of(assistant, conversation)
            if not now_in or now_in.id == self.journal.id:
                yield conversation
        yield from (event.copy for event in self.events if isinstance(event, SculptDecision))
        # Some hosts give their hooks no id, so their transcripts are told by what was asked.
        asked = {(e.assistant, e.text) for e in self.events if isinstance(e, Request) and not e.conversation}
        for saved in saved_in_any_tree(self.record.workspace):
            if any(assistant == saved.assistant for assistant, _ in asked):
                said = read_conversation(saved, self.record.workspace).events
                if any((saved.assistant, storable(e).text) in asked for e in said if isinstance(e, Request)):
                    yield saved.conversation


Unwanted = UnwantedText | UnwantedWork


def linked_records(record: Record) -> list[Record]:
    """Return the records that may hold this one's words: a parent folder's, and those with a copy of the same work."""
    unlinked = {workspace.record: workspace for workspace in files.listed_projects()}
    unlinked.pop(record.workspace.record, None)
    linked = [record.workspace]
    for known in linked:
        journals = set(state.names(known, JOURNALS))
        for place, other in list(unlinked.items()):
            is_parent = other.is_parent and other.contains(record.workspace.root)
            if is_parent or journals.intersection(state.names(other, JOURNALS)):
                linked.append(unlinked.pop(place))
    return [Record(Config(workspace)) for workspace in linked[1:]]


def changes(workspace: Workspace, unwanted: Unwanted, since: float = 0) -> Iterator[tuple[str, bytes | None]]:
    """Yield each file that must change, with its new content. None deletes it."""
    paths = [file for tree, place in files.private_places(workspace) for file in files.own_files(tree, place)]
    paths += [path for path in workspace.rules_files() if path not in paths]
    for path in sorted(paths, key=lambda path: not path.endswith(_EDITED)):
        with suppress(FileNotFoundError):  # A hook has just removed it.
            if path.endswith((".hashes", ".lock")) or os.path.getmtime(path) < since:
                continue
            if path.endswith(".tmp") or unwanted.takes_along(path):
                yield path, None
            elif path.endswith(_EDITED):
                before = read_bytes(path)
                after = b"".join(map(unwanted.without, before.splitlines(keepends=True)))
                if after != before:
                    yield path, after


def forget(record: Record, unwanted: Unwanted) -> None:
    workspace, began = record.workspace, time.time()
    try:
        keep_out(workspace, unwanted.forgotten)  # First, so that no hook adds more of it.
        for since in (0, began - 2):
            with state.lock(workspace, "write.lock", LOCK_SECONDS):
                found = list(changes(workspace, unwanted, since))
                for path, content in sorted(found, key=_urgency):
                    _change(record, path, content)
            time.sleep(_STRAGGLER_SECONDS)  # A hook that began before us may have been waiting for the lock.
    except OSError as error:
        raise HarnessError(
            f"It is not forgotten yet: {cause_of(error)} ({error.filename or workspace.record}). If this is an "
            "assistant's sandbox, run the same command in your own terminal."
        ) from error
    for work_id in record.ids():
        with suppress(HarnessError), (journal := Journal(record.config, work_id)).lock():
            if not state.stat(workspace, journal.markdown_name) and not journal.header().get("joined"):
                journal.write_markdown()


def _urgency(change: tuple[str, bytes | None]) -> tuple[bool, int]:
    """Delete journals last, and those that only point to another after them: a rerun finds the work by them."""
    path, content = change
    if content is None and path.endswith(".jsonl"):
        return True, -os.path.getsize(path)
    return False, 0


def _change(record: Record, path: str, content: bytes | None) -> None:
    if content is None:
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    # A view may hold a part of the text, where it cuts a line.
    work_id = os.path.basename(path).removesuffix(".jsonl")
    state.remove(record.workspace, f"work/{work_id}.md")
    for tree, place in files.private_places(record.workspace):
        if os.path.basename(place) in files.VIEWS:
            files.delete(tree, place)
    written = os.path.getmtime(path)  # It orders the work.
    write_atomic(path, content, 0o600, durable=True)
    os.utime(path, (written, written))


def saved_in_any_tree(workspace: Workspace) -> list[Transcript]:
    return [saved for tree in [workspace, *workspace.other_trees] for saved in find_transcripts(tree)]


def _leads_to(record: Record, work_id: str) -> str:
    try:
        return record.journal(work_id).id
    except HarnessError:  # It is in a newer format.
        return work_id
