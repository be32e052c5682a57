"""One session's record: a header line, then one event a line, only ever appended to."""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator

from context_harness.base.errors import HarnessError
from context_harness.base.files import BINARY, NO_FOLLOW, Lock
from context_harness.base.hints import Any, get_args
from context_harness.base.text import BUNDLE_TITLE, json_object, shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.events import Event, Kind

FORMAT_VERSION = 1
LOCK_SECONDS = 10
_CAPS = {"text": 20_000, "output": 8_000, "old": 4_000, "new": 4_000}
_TEXT_CAPS = {"thought": 4_000, "note": 1_000_000}
# Only the ends of a giant text are kept, so only they are searched for secrets, with a wide margin.
_REDACTED_BYTES = 200_000
_RECENT_BYTES = 2_000_000
_KINDS = frozenset(get_args(Kind))
_PASSING = frozenset({"read", "command", "thought"})
_TYPES: dict[str, tuple[type, ...]] = {name: (type(default),) for name, default in Event._field_defaults.items()} | {
    "kind": (str,),
    "time": (int, float),
    "exit_code": (int,),
    "data": (dict,),
}
_LAST_TIME = 32e9  # Later times, and NaN, cannot be printed everywhere.


class Journal:
    def __init__(self, workspace: Workspace, session_id: str) -> None:
        self.workspace = workspace
        self.id = session_id
        self.path = workspace.state("sessions", f"{session_id}.jsonl")
        self.lock_seconds: float = LOCK_SECONDS

    def header(self) -> dict[str, Any]:
        """Return `version`, `sessionId`, `branch` and `created`. Refuse a journal of a later release."""
        with open(self.path, "rb") as file:
            header = json_object(file.readline()) or {}
        version = header.get("version", FORMAT_VERSION)
        if version != FORMAT_VERSION:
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
        mention = json.dumps(conversation, ensure_ascii=False).encode("utf-8", "replace") if conversation else b""
        with open(self.path, "rb") as file:
            events = _events((line for line in file if mention in line), kinds or _KINDS)
            return _by_time(event for event in events if conversation in (None, event.conversation))

    def recent_events(self) -> list[Event]:
        """Return the events, less the reads, commands and thoughts before the last 2 MB: they are most of its bulk."""
        self.header()
        with open(self.path, "rb") as file:
            old = os.fstat(file.fileno()).st_size - _RECENT_BYTES
            early = list(_events(iter(lambda: file.readline() if file.tell() < old else b"", b""), _KINDS - _PASSING))
            return _by_time([*early, *_events(file, _KINDS)])

    def append(self, *events: Event) -> None:
        """Record events, stamped, capped and with their secrets removed."""
        self.header()
        data = b"".join(_line(storable(event)) for event in events)
        with self.lock():
            descriptor = os.open(self.path, os.O_RDWR | os.O_APPEND | BINARY | NO_FOLLOW)
            with open(descriptor, "r+b") as file:
                # After a kill or a full disk, a cut line must not swallow the next record.
                file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
                file.write(data if file.read(1) in (b"\n", b"") else b"\n" + data)

    def lock(self) -> Lock:
        """Return the lock that every writer holds."""
        return Lock(os.path.join(self.workspace.state_folder("sessions"), "append.lock"), self.lock_seconds)


def storable(event: Event) -> Event:
    """Return an event as the journal keeps it."""
    from context_harness.redact import is_secret_file, redact

    if event.path and is_secret_file(event.path):
        event = event._replace(old="", new="", output="")
    if event.kind not in ("edit", "command"):
        event = event._replace(text=_without_bundle(event.text))
    caps = _CAPS | {"text": _TEXT_CAPS.get(event.kind, _CAPS["text"])}
    texts: dict[str, Any] = {
        field: shorten_middle(redact(shorten_middle(value, max(cap, _REDACTED_BYTES)), event.path), cap)
        for field, cap in caps.items()
        if (value := getattr(event, field))
    }
    return event._replace(time=round(event.time or time.time(), 3), data=_redacted(dict(event.data)), **texts)


def format_line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace") + b"\n"


def _without_bundle(text: str) -> str:
    """Cut a pasted bundle of ours, which must not be quoted back. What follows its last fence is the user's again."""
    before, title, bundle = text.partition(BUNDLE_TITLE)
    if not title or "## " not in bundle or not bundle.startswith(("\n", "\r\n")):
        return text
    after = bundle.rpartition("```")[2] if "```" in bundle else ""
    paragraphs = (part.strip() for part in after.replace("\r\n", "\n").split("\n\n"))
    own = [part for part in paragraphs if not part.startswith(("#", "**")) and "`git " not in part]
    return "\n".join(filter(None, (before.strip(), *own)))


def _redacted(value: Any) -> Any:
    from context_harness.redact import redact

    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _line(event: Event) -> bytes:
    return format_line(
        {key: value for key, value in event._asdict().items() if value != Event._field_defaults.get(key)}
    )


def _events(lines: Iterable[bytes], kinds: Collection[str]) -> Iterator[Event]:
    """Parse lines. A field of the wrong type counts as absent, so that no reader has to doubt one."""
    unwanted = tuple(f'{{"kind":"{kind}"'.encode() for kind in _KINDS if kind not in kinds)
    for line in lines:
        if line.startswith(unwanted):
            continue
        record = json_object(line) or {}
        fields = {key: value for key, value in record.items() if type(value) in _TYPES.get(key, ())}
        if not 0 <= fields.get("time", 0) < _LAST_TIME:
            del fields["time"]
        if fields.get("kind") in kinds:
            yield Event(**fields)


def _by_time(events: Iterable[Event]) -> list[Event]:
    """An imported transcript is appended after events that happened later."""
    return sorted(events, key=lambda event: event.time)
