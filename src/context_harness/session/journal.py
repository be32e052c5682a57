"""One session's record: a header line, then one event a line, only appended to until it is old and shrunk."""

import json
import os
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator

from context_harness.base import git, state
from context_harness.base.errors import HarnessError
from context_harness.base.files import Busy, Lock
from context_harness.base.hints import Any, get_args
from context_harness.base.text import json_object
from context_harness.base.workspace import Workspace
from context_harness.events import PASSING, REQUESTS, Event, Kind
from context_harness.session.entrance import admitted

FORMAT_VERSION = 1
LOCK_SECONDS = 10
_READ_BYTES = 50_000_000  # of a journal's end, at most, for its recent events
_RECENT_EVENTS = {"edit": 400, "read": 400, "command": 300, "reply": 300, "stop": 300, "thought": 20}
_TAIL_BYTES = (64_000, 2_000_000)
_KINDS = frozenset(get_args(Kind))
_OPENINGS = {kind: f'{{"kind":"{kind}"'.encode() for kind in _KINDS}  # They tell a line's kind without parsing it.
_TYPES: dict[str, tuple[type, ...]] = {name: (type(default),) for name, default in Event._field_defaults.items()} | {
    "kind": (str,),
    "time": (int, float),
    "exit_code": (int,),
    "data": (dict,),
}
_LAST_TIME = 32e9  # Later times, and NaN, cannot be printed everywhere.
_OVERLAP_SECONDS = 5  # Hooks that run at once may be written in another order than they were stamped.
_EXPIRY_DAYS = 30
_LAST_RUN = "cache/expired"
_BOOKMARK = "sessions/expiry.json"
_WORTH_SHRINKING = 20_000  # bytes
_BYTES_AT_A_TIME = 10_000_000  # twice what a day of heavy use writes
_KEPT_OUTPUT = 300  # characters at the end, where a runner gives its verdict


class Journal:
    def __init__(self, workspace: Workspace, session_id: str) -> None:
        self.workspace = workspace
        self.id = session_id
        self.name = f"sessions/{session_id}.jsonl"
        self.path = workspace.state("sessions", f"{session_id}.jsonl")
        self.lock_seconds: float = LOCK_SECONDS
        self._header: dict[str, Any] = {}
        self.unsaved: list[Event] = []  # kept by `remember`, and read as if they were in the file
        self.failure: OSError | Busy | None = None  # why they are not

    def header(self) -> dict[str, Any]:
        """Return `version`, `sessionId`, `branch` and `created`. Refuse a journal of a later release."""
        header = self._header = self._header or json_object(next(self._lines(), b"")) or {}
        version = header.get("version", FORMAT_VERSION)
        if version != FORMAT_VERSION:
            raise HarnessError(
                f"{self.path} is in format {version}, newer than this release reads, and was left untouched. "
                "Upgrade context-harness, or start another session with --new-session."
            )
        return header

    def created(self) -> float:
        created = self.header().get("created")
        return created if isinstance(created, int | float) else 0

    def updated(self) -> float:
        """Return when it was last written, or 0 if it is missing or not ours."""
        file = state.stat(self.workspace, self.name)
        return file.st_mtime if file else 0

    def size(self) -> int:
        file = state.stat(self.workspace, self.name)
        return file.st_size if file else 0

    def events(self, kinds: Collection[Kind] = (), conversation: str | None = None) -> list[Event]:
        """Return the events in order, skipping cut lines. The filters spare a hook most of the parsing."""
        self.header()
        mention = _as_stored(conversation) if conversation else b""
        lines = (line for line in self._lines() if mention in line)
        events = [*_parsed(lines, kinds or _KINDS), *(e for e in self.unsaved if not kinds or e.kind in kinds)]
        return _in_order(event for event in events if conversation in (None, event.conversation))

    def recent_events(self, recent_bytes: int = _READ_BYTES, only_those: bool = False) -> list[Event]:
        """Return all that was asked, planned and noted, and the last few hundred events of each other kind.

        Reads, commands and thoughts come from the last `recent_bytes` alone; with `only_those`, everything does.
        """
        self.header()
        size = self.size()
        position = max(size - (recent_bytes if only_those else _READ_BYTES), 0)
        passing = tuple(_OPENINGS[kind] for kind in PASSING)
        bounded = {_OPENINGS[kind]: deque[tuple[int, bytes]](maxlen=most) for kind, most in _RECENT_EVENTS.items()}
        kept: list[tuple[int, bytes]] = []
        for line in self._lines(position):
            position += len(line)
            if position > size - recent_bytes or not line.startswith(passing):
                bounded.get(line[: line.find(b",")], kept).append((position, line))
        kept += (entry for entries in bounded.values() for entry in entries)
        return _in_order([*_parsed((line for _, line in sorted(kept)), _KINDS), *self.unsaved])

    def since_last_request(
        self, assistant: str, conversation: str, skipped: Collection[Kind] = PASSING
    ) -> list[Event] | None:
        """Return a conversation's last request and what anyone wrote after it, or None if it has asked nothing lately.

        This reads from the end, so it costs no more in a long journal.
        """
        self.header()
        size, mention = self.size(), _as_stored(conversation or assistant)
        for length in _TAIL_BYTES:
            lines = list(self._lines(max(size - length, 0)))
            for start in reversed(range(len(lines))):
                asked = next(_parsed(lines[start : start + 1], REQUESTS), None) if mention in lines[start] else None
                if asked and (asked.assistant, asked.conversation) == (assistant, conversation):
                    return list(_parsed(lines[start:], _KINDS.difference(skipped)))
            if length >= size:
                break
        return None

    def append(self, *events: Event) -> None:
        """Record events: stamped, capped and with their secrets removed."""
        self.header()
        self._write(self._admitted(events))

    def remember(self, *events: Event) -> None:
        """Record events or, where the disk or a lock refuses, keep them for this process to read and to try again."""
        self.header()
        self.unsaved += self._admitted(events)
        try:
            self._write(self.unsaved)
        except (OSError, Busy) as error:
            self.failure = error
        else:
            self.unsaved, self.failure = [], None

    def lock(self) -> Lock:
        """Return the lock that every writer holds."""
        return session_lock(self.workspace, "append", self.lock_seconds)

    def _admitted(self, events: Iterable[Event]) -> list[Event]:
        return admitted(self.workspace, events, git.branch(self.workspace))

    def _write(self, events: list[Event]) -> None:
        if not events:
            return
        if not self.size():
            raise self.failure or FileNotFoundError(2, "The session's journal is gone", self.path)
        data = b"".join(map(_line, events))
        with self.lock(), state.open_to_append(self.workspace, self.name) as file:
            # After a kill or a full disk, a cut line must not swallow the next record.
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            file.write(data if file.read(1) in (b"\n", b"") else b"\n" + data)

    def _lines(self, offset: int = 0) -> Iterator[bytes]:
        if self.size():
            with state.open_to_read(self.workspace, self.name) as file:
                file.seek(offset)
                yield from file


def session_lock(workspace: Workspace, purpose: str, seconds: float = LOCK_SECONDS) -> Lock:
    try:
        return state.lock(workspace, f"sessions/{purpose}.lock", seconds)
    except state.NotOurs:  # Someone committed their sessions, with the locks.
        return state.lock(workspace, f"cache/{purpose}.lock", seconds)


def _as_line(record: dict[str, Any]) -> bytes:
    return _as_stored(record) + b"\n"


def _as_stored(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")


def _line(event: Event) -> bytes:
    defaults = Event._field_defaults
    return _as_line({key: value for key, value in event._asdict().items() if value != defaults.get(key)})


def _parsed(lines: Iterable[bytes], kinds: Collection[str]) -> Iterator[Event]:
    """A field of the wrong type counts as absent, so that no reader has to doubt one."""
    unwanted = tuple(opening for kind, opening in _OPENINGS.items() if kind not in kinds)
    for line in lines:
        if line.startswith(unwanted):
            continue
        record = json_object(line.decode("utf-8", "replace")) or {}
        fields = {key: value for key, value in record.items() if type(value) in _TYPES.get(key, ())}
        if not 0 <= fields.get("time", 0) < _LAST_TIME:
            del fields["time"]
        if fields.get("kind") in kinds:
            yield Event(**fields)


def _in_order(events: Iterable[Event]) -> list[Event]:
    """What hooks recorded stays in the journal's order, whatever the clock said.

    A transcript is appended after events that happened later, so its events are placed by their time. They never
    move back past a point at which the clock was set back.
    """
    placed: list[tuple[int, float, int, Event]] = []
    times_set_back, latest = 0, 0.0
    for event in events:
        if event.data.get("imported"):
            placed.append((times_set_back, event.time, len(placed), event))
            continue
        if 0 < event.time < latest - _OVERLAP_SECONDS:
            times_set_back, latest = times_set_back + 1, 0.0
        latest = max(latest, event.time)
        placed.append((times_set_back, latest, len(placed), event))
    return [event for *_, event in sorted(placed)]


def expire_hourly(workspace: Workspace) -> None:
    """For the hook that no prompt waits for, and that every assistant runs."""
    last = state.stat(workspace, _LAST_RUN)
    if not last or abs(time.time() - last.st_mtime) > 3600:
        state.touch(workspace, _LAST_RUN)
        expire(workspace, largest=None)


def expire(workspace: Workspace, largest: int | None = _BYTES_AT_A_TIME) -> None:
    """Shrink the next few idle journals, up to one that is over `largest`. A bookmark sees that none is opened twice.

    Output and the text of edits go. What people and assistants said stays for ever.
    """
    done, cutoff = _read_bookmark(workspace), time.time() - _EXPIRY_DAYS * 86400
    room = _BYTES_AT_A_TIME
    journals = {name: file for name, file in state.files(workspace, "sessions").items() if name.endswith(".jsonl")}
    large = [(file.st_mtime, name[:-6], file.st_size) for name, file in journals.items()]
    for updated, name, size in sorted(journal for journal in large if journal[2] > _WORTH_SHRINKING):
        if (updated, name) <= done:
            continue
        if updated >= cutoff or room <= 0 or size > (largest or size):
            break
        room -= size
        try:
            state.write(workspace, _BOOKMARK, json.dumps([updated, name]))
            _shrink(Journal(workspace, name), updated)
        except (OSError, HarnessError):
            continue  # A full disk or a newer format leaves that journal as it was.


def _read_bookmark(workspace: Workspace) -> tuple[float, str]:

    try:
        updated, name = json.loads(state.read(workspace, _BOOKMARK, 500))
        return float(updated), str(name)
    except (OSError, ValueError, TypeError):
        return 0, ""


def _shrink(journal: Journal, updated: float) -> None:
    journal.header()
    with state.open_to_read(journal.workspace, journal.name) as file:
        shrunk = b"".join(map(_shrunk, file))
    with journal.lock():
        if journal.updated() == updated:  # Or its conversation has just come back to it.
            state.write(journal.workspace, journal.name, shrunk, durable=True)
            state.touch(journal.workspace, journal.name, updated)


def _shrunk(line: bytes) -> bytes:
    record = json_object(line) or {}
    kind, output = record.get("kind"), record.get("output")
    if kind == "thought":
        return b""
    if isinstance(data := record.get("data"), dict) and data.pop("tree", None):
        line = _as_line(record)
    if kind == "edit":
        return _as_line({key: value for key, value in record.items() if key not in ("old", "new")})
    if isinstance(output, str) and len(output) > _KEPT_OUTPUT:
        return _as_line(record | {"output": "[… expired …]\n" + output[-_KEPT_OUTPUT:]})
    return line
