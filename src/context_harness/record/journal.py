"""One piece of work on disk: a header line, then one event a line. Only joining, forgetting and expiry rewrite it."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import dropwhile

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.files import Busy, Lock, read_bytes
from context_harness.base.hints import TYPE_CHECKING, Any
from context_harness.base.text import json_object
from context_harness.base.workspace import user_folder
from context_harness.config import Config
from context_harness.events import KINDS, Command, Event, Read, Request, Retracted, Thought
from context_harness.record import markdown
from context_harness.record.intake import admitted

if TYPE_CHECKING:
    from typing import TypeVar

    _Kind = TypeVar("_Kind", bound=Event)

FORMAT_VERSION = 2
JOURNALS = "journals"
LOCK_SECONDS = 10
_DETAILS = (Read, Command, Thought)  # most of a journal's bulk, and soon out of date
_TAIL_BYTES = 32_000
_LAST_TIME = 32e9  # Later times, and NaN, cannot be printed everywhere.
_OVERLAP_SECONDS = 5  # Hooks that run at once may be written in another order than they were stamped.


class Journal:
    """The file appears with its first event. `facts` then go into its header."""

    def __init__(self, config: Config, work_id: str, **facts: Any) -> None:
        self.config, self.workspace = config, config.workspace
        self.id = work_id
        self.lock_seconds: float = LOCK_SECONDS
        self.unsaved: list[Event] = []  # kept for this process, and read as if they were in the file
        self.failure: OSError | Busy | None = None  # why they are not
        self._facts = facts

    @property
    def name(self) -> str:
        return f"{JOURNALS}/{self.id}.jsonl"

    @property
    def markdown_name(self) -> str:
        return f"work/{self.id}.md"

    def markdown_path(self, folder: str = "") -> str:
        """Return the readable file's path for someone in a folder, by default the project's root."""
        if not state.stat(self.workspace, self.markdown_name):
            self.write_markdown()
        path = self.workspace.state(self.markdown_name)
        if os.path.realpath(folder or self.workspace.root) == self.workspace.root:
            path = self.workspace.relative(path) or path
        return path.replace(os.sep, "/")

    def header(self) -> dict[str, Any]:
        """Return `version`, `id` and `created`, and `joined` if its events have moved. Refuse a later format."""
        header = json_object(next(self.lines(), b"")) or {}
        version = header.get("version", FORMAT_VERSION)
        if version != FORMAT_VERSION:
            raise HarnessError(
                f"{self.workspace.state(self.name)} is in format {version}, newer than this release reads, and was "
                "left untouched. Upgrade context-harness, or start other work with --new-session."
            )
        return header

    @property
    def is_copy(self) -> bool:
        """Whether it lay in the project's folder without this user's mark, as after a download."""
        owner = self.header().get("owner")
        if owner is None:
            return self._lies_in_the_project and bool(self.size())
        return bool(owner != users_mark())

    @property
    def _lies_in_the_project(self) -> bool:
        return not self.workspace.has_git and not self.workspace.is_parent

    def size(self) -> int:
        file = state.stat(self.workspace, self.name)
        return file.st_size if file else 0

    def dated(self, when: float) -> float:
        """Return an event's time or, if a clock that ran ahead gave that, when the file was last written."""
        if is_in_the_future(when) and (file := state.stat(self.workspace, self.name)):
            return min(file.st_mtime, time.time())
        return when

    def lines(self, offset: int = 0) -> Iterator[bytes]:
        if self.size():
            with state.open_to_read(self.workspace, self.name) as file:
                file.seek(offset)
                yield from file

    def events(self, detail_bytes: float = float("inf")) -> list[Event]:
        """Return the events in order. Reads, commands and thoughts come only from the last `detail_bytes`."""
        self.header()
        details, left = _openings(_DETAILS), self.size()
        lines = []
        for line in self.lines():
            left -= len(line)
            if left < detail_bytes or not line.startswith(details):
                lines.append(line)
        return _settled([*parsed(lines), *self.unsaved])

    def of_kind(self, *kinds: "type[_Kind]") -> "list[_Kind]":
        """Return some kinds of event in order, without parsing the rest."""
        self.header()
        wanted = _openings((*kinds, Retracted))
        events = _settled([*parsed(line for line in self.lines() if line.startswith(wanted)), *self.unsaved])
        return [event for event in events if isinstance(event, kinds)]

    def tail(self, length: int = _TAIL_BYTES) -> list[Event]:
        """Return the last events that were written. It costs no more in a long journal."""
        return _settled([*parsed(self.lines(max(self.size() - length, 0))), *self.unsaved])

    def back_to(self, is_far_enough: Callable[[Event], bool]) -> list[Event]:
        """Return the last events, as far back as some event at least."""
        length = _TAIL_BYTES
        while not any(map(is_far_enough, events := self.tail(length))) and length < self.size():
            length *= 8
        return events

    def last_turn(self, assistant: str, conversation: str) -> list[Event]:
        """Return a conversation's last request and what anyone wrote after it, but for reads and thoughts.

        One that was begun with a plan has no request, and its turn starts with its first event.
        """
        self.header()
        requests, skipped = _openings((Request,)), _openings((Read, Thought))
        name = as_line(conversation).strip(b'"\n')  # Only the lines that hold it are worth parsing.
        size, length = self.size(), _TAIL_BYTES
        while True:
            lines = list(dropwhile(lambda line: name not in line, self.lines(max(size - length, 0))))
            for start in reversed(range(len(lines))):
                asked = next(parsed([lines[start]]), None) if lines[start].startswith(requests) else None
                if asked and (asked.assistant, asked.conversation) == (assistant, conversation):
                    return list(parsed(line for line in lines[start:] if not line.startswith(skipped)))
            if length >= size:
                events = parsed(line for line in lines if not line.startswith(skipped))
                return list(dropwhile(lambda e: (e.assistant, e.conversation) != (assistant, conversation), events))
            length *= 16

    def own_turn(self, assistant: str, conversation: str) -> list[Event]:
        """Return a conversation's last turn, without what others wrote meanwhile."""
        return [event for event in self.last_turn(assistant, conversation) if event.conversation == conversation]

    def add(self, *events: Event) -> list[Event]:
        """Record events, and return them as they are kept.

        Where the disk or a lock refuses, `failure` says so, and the next call tries them again.
        """
        kept = admitted(self.config, events, self.last_turn)
        self.unsaved += kept
        try:
            if self.unsaved:
                with self.lock():
                    self.append(self.unsaved)
        except (OSError, Busy) as error:
            self.failure = error
        else:
            self.unsaved, self.failure = [], None
        return kept

    def lock(self) -> Lock:
        """Return the lock that every writer of any journal holds."""
        return state.lock(self.workspace, "write.lock", self.lock_seconds)

    def append(self, events: list[Event], durable: bool = False) -> None:
        """Write events that have been admitted. Hold the lock."""
        self._append_lines(b"".join(map(line_of, events)), durable)
        changes_the_past = any(event.source or isinstance(event, Retracted) for event in events)
        self.write_markdown(None if changes_the_past else events)

    def absorb(self, other: "Journal") -> None:
        """Add all that another journal holds, even what only a later release understands. Hold the lock."""
        records = filter(None, map(json_object, [*other.lines(), *map(line_of, other.unsaved)]))
        if data := b"".join(as_line(record | {"late": True}) for record in records if "kind" in record):
            self._append_lines(data, durable=True)
            self.write_markdown()

    def _append_lines(self, data: bytes, durable: bool) -> None:
        if isinstance(joined := self.header().get("joined"), str):  # Another hook has just moved this work.
            self.id = joined
        with state.open_to_append(self.workspace, self.name) as file:
            is_new = not file.seek(0, os.SEEK_END)
            if is_new:
                data = self.header_line() + data
            else:
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":  # After a kill or a full disk, a cut line must not swallow the next record.
                    data = b"\n" + data
            file.write(data)
            if durable:  # Worth its milliseconds only before another copy is deleted.
                file.flush()
                os.fsync(file.fileno())

    def header_line(self, **facts: Any) -> bytes:
        header = {"version": FORMAT_VERSION, "id": self.id, "created": round(time.time(), 3)}
        if self._lies_in_the_project:
            header["owner"] = users_mark()
        return as_line(header | self._facts | facts)

    def replace(self, lines: Iterable[bytes]) -> None:
        """Rewrite the file, header and all, keeping its time: that orders the work. Hold the lock."""
        before = state.stat(self.workspace, self.name)
        state.write(self.workspace, self.name, b"".join(lines), durable=True)
        if before:
            state.touch(self.workspace, self.name, before.st_mtime)

    def write_markdown(self, added: list[Event] | None = None) -> None:
        """Bring the readable file up to date: extend it by the `added` events, or else write it anew."""
        try:
            if added is None or not state.stat(self.workspace, self.markdown_name):
                state.write(self.workspace, self.markdown_name, markdown.whole(self.id, self.events()))
            elif text := "".join(map(markdown.section, added)):
                with state.open_to_append(self.workspace, self.markdown_name) as file:
                    file.write(text.encode("utf-8", "replace"))
        except OSError:  # It is only a view. One that lacks something must go, so that it is written anew.
            with suppress(OSError):
                state.remove(self.workspace, self.markdown_name)


def users_mark() -> str:
    """Return a random name that only this user's folder holds. No archive can guess it, and no move loses it."""
    path = os.path.join(user_folder(), "mark")
    try:
        if not os.path.exists(path):
            os.makedirs(user_folder(), 0o700, exist_ok=True)
            with open(path, "ab") as file:  # If two hooks both write one, the first counts.
                file.write(os.urandom(8).hex().encode())
        return read_bytes(path, 16).decode("ascii", "replace")
    except OSError:
        return ""


def is_in_the_future(when: float) -> bool:
    return when > time.time() + _OVERLAP_SECONDS


def line_of(event: Event) -> bytes:
    return as_line({"kind": event.kind} | event.fields())


def parsed(lines: Iterable[bytes]) -> Iterator[Event]:
    """Skip cut lines and unknown kinds. A field of the wrong type counts as absent, so no reader has to doubt one."""
    return filter(None, map(_event_on, lines))


@lru_cache(maxsize=10_000)  # A hook may read a journal more than once.
def _event_on(line: bytes) -> Event | None:
    if b"\\ud" in line:  # Another tool's JSON may hold half a character, which SQLite and git would refuse.
        line = as_line(json_object(line) or {})
    record = json_object(line.decode("utf-8", "replace")) or {}
    kind = KINDS.get(str(record.pop("kind", "")))
    return typed(kind, record) if kind else None


def typed(kind: "type[_Kind]", record: dict[str, Any]) -> "_Kind":
    types, event = _types_of(kind.kind), kind()
    fields = vars(event)  # Filled in place: a long journal has thousands of events.
    for name, value in record.items():
        wanted = types.get(name)
        if type(value) is wanted:
            fields[name] = value
        elif wanted is tuple and type(value) is list:
            fields[name] = tuple(value)
        elif wanted is float and type(value) is int and value.bit_length() < 64:
            fields[name] = float(value)
    if not 0 <= event.time < _LAST_TIME:
        del fields["time"]
    return event


@lru_cache
def _types_of(kind: str) -> dict[str, type]:
    """Return each field's type: that of its default or, where that is None, the first in its annotation."""
    event = KINDS.get(kind, Event)
    types = {name: type(default) for name, default in event.defaults.items()}
    for ancestor in event.__mro__[:-1]:
        for name, hint in ancestor.__annotations__.items():
            if types.get(name) is type(None):
                types[name] = getattr(hint.__args__[0], "__origin__", hint.__args__[0])
    return types


def as_line(record: object) -> bytes:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace") + b"\n"


def _openings(kinds: tuple[type[Event], ...]) -> tuple[bytes, ...]:
    """Return how the lines of these kinds start, which tells them apart without parsing."""
    return tuple(f'{{"kind":"{name}"'.encode() for name, kind in KINDS.items() if issubclass(kind, kinds))


def _settled(events: list[Event]) -> list[Event]:
    """Return the events that stand, each once and in order.

    What hooks recorded keeps the journal's order, whatever the clock said. Late events are placed by their time, but
    never move back past a point at which the clock was set back.
    """
    gone = {str(name) for event in events if isinstance(event, Retracted) for name in event.ids}
    placed: list[tuple[int, float, int, Event]] = []
    times_set_back, latest = 0, 0.0
    for event in events:
        if event.id and event.id in gone:
            continue
        gone.add(event.id)  # A move that was killed halfway is made again, and leaves copies.
        if event.late:
            placed.append((times_set_back, event.time, len(placed), event))
            continue
        if 0 < event.time < latest - _OVERLAP_SECONDS:
            times_set_back, latest = times_set_back + 1, 0.0
        latest = max(latest, event.time)
        placed.append((times_set_back, latest, len(placed), event))
    return [event for *_, event in sorted(placed)]
