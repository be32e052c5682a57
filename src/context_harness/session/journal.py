"""One session's record: a header line, then one event a line, only ever appended to."""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any, get_args

from context_harness.errors import HarnessError
from context_harness.events import Event, Kind
from context_harness.files import BINARY, NO_FOLLOW, Lock
from context_harness.redact import is_secret_file, redact
from context_harness.text import shorten_middle
from context_harness.workspace import Workspace

FORMAT_VERSION = 1
LOCK_SECONDS = 10
_CAPS = {"text": 20_000, "output": 8_000, "old": 4_000, "new": 4_000}
# Only the ends of a giant text are kept, so only they are searched for secrets, with a wide margin.
_REDACTED_BYTES = 200_000
_KINDS = frozenset(get_args(Kind))


class Journal:
    def __init__(self, workspace: Workspace, session_id: str) -> None:
        self.workspace = workspace
        self.id = session_id
        self.path = workspace.state("sessions", f"{session_id}.jsonl")

    def header(self) -> dict[str, Any]:
        """Return `version`, `sessionId`, `branch` and `created`. Refuse a journal of a later release."""
        with open(self.path, "rb") as file:
            header = _parse(file.readline())
        version = header.get("version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise HarnessError(
                f"{self.path} is in format {version}, newer than this release reads, and was left untouched. "
                "Upgrade context-harness, or start another session with --new-session."
            )
        return header

    def updated(self) -> float:
        return os.stat(self.path).st_mtime

    def events(self, kinds: Collection[Kind] = (), conversation: str | None = None) -> list[Event]:
        """Return the events, oldest first, skipping cut lines. The filters spare a hook most of the parsing."""
        self.header()
        with open(self.path, "rb") as file:
            events = _events(file, kinds)
            return [event for event in events if conversation is None or event.conversation == conversation]

    def append(self, *events: Event) -> None:
        """Record events, stamped, capped and with their secrets removed."""
        self.header()
        data = b"".join(_line(storable(event)) for event in events)
        with Lock(os.path.join(self.workspace.state_folder("sessions"), "append.lock"), LOCK_SECONDS):
            descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | BINARY | NO_FOLLOW)
            with open(descriptor, "r+b") as file:
                # After a kill or a full disk, a cut line must not swallow the next record.
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                file.write(data if file.read(1) in (b"\n", b"") else b"\n" + data)


def storable(event: Event) -> Event:
    """Return an event as the journal keeps it."""
    if event.path and is_secret_file(event.path):
        event = event._replace(old="", new="", output="")
    texts: dict[str, Any] = {
        field: shorten_middle(redact(shorten_middle(value, _REDACTED_BYTES), event.path), cap)
        for field, cap in _CAPS.items()
        if (value := getattr(event, field))
    }
    return event._replace(time=round(event.time or time.time(), 3), data=_redacted(dict(event.data)), **texts)


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _line(event: Event) -> bytes:
    record = {key: value for key, value in event._asdict().items() if value != Event._field_defaults.get(key)}
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace") + b"\n"


def _events(lines: Iterable[bytes], kinds: Collection[Kind]) -> Iterator[Event]:
    unwanted = tuple(f'{{"kind":"{kind}"'.encode() for kind in _KINDS if kinds and kind not in kinds)
    for line in lines:
        if line.startswith(unwanted):
            continue
        record = _parse(line)
        kind = record.get("kind")
        if isinstance(kind, str) and kind in (kinds or _KINDS):
            yield Event(**{key: value for key, value in record.items() if key in Event._fields})


def _parse(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}
