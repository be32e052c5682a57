"""Find the conversations that assistants have saved, and read them as events. Nothing here writes.

Each host's `transcript` module fits `_Reader`.
"""

import os
from collections.abc import Iterable, Iterator
from typing import Protocol, cast

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.tools.actions import events_at
from context_harness.assistants.tools.call import Json, ToolCall
from context_harness.assistants.tools.place import Place
from context_harness.assistants.transcripts.database import is_database
from context_harness.assistants.transcripts.history import History, opening
from context_harness.assistants.transcripts.roots import recorded_root
from context_harness.assistants.transcripts.rows import first_rows
from context_harness.assistants.transcripts.saved import Transcript, document
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.workspace import Workspace
from context_harness.events import Event

__all__ = ["Transcript", "find_transcripts", "open_transcript", "read_events"]

_FULL_CHARACTERS = 2_000_000  # of the newest work; older events lose their long texts, which would cost redaction
_SHORT_CHARACTERS = 500
_THOUGHTS = 20


class _Reader(Protocol):
    def find(self, workspace: Workspace) -> Iterable[Transcript]:
        """Return this project's conversations."""

    def identify(self, path: str, head: list[Json] | None, workspace: Workspace) -> Transcript | None:
        """Return the conversation in a file of this host. `head` is its first records, or None for a database."""

    def read(self, transcript: Transcript, history: History) -> None: ...


def find_transcripts(
    workspace: Workspace, assistant: str | None = None, problems: list[str] | None = None
) -> list[Transcript]:
    """Return this project's conversations, newest first. `problems` gets a sentence for each unreadable history."""
    found: dict[tuple[str, str], Transcript] = {}
    for name in [assistant] if assistant else ASSISTANTS:
        try:
            for transcript in _reader(name).find(workspace):
                found.setdefault((name, transcript.conversation), transcript)
        except (HarnessError, OSError) as error:
            if problems is not None:
                problems.append(f"{ASSISTANTS[name].title}'s history was skipped. {error}")
    return sorted(found.values(), key=lambda transcript: transcript.updated, reverse=True)


def open_transcript(path: str, workspace: Workspace) -> Transcript:
    """Return the conversation in a file, whichever assistant wrote it."""
    path = os.path.abspath(os.path.expanduser(path))
    try:
        start = read_bytes(path, 16)
        head = None if is_database(path) else [*first_rows(path)] or [document(path)]
    except OSError as error:
        raise HarnessError(f"{path} could not be read: {error.strerror}. Name a transcript file.") from error
    for name in ASSISTANTS:
        if transcript := _reader(name).identify(path, head, workspace):
            return transcript
    raise HarnessError(f"{path} {_why_unknown(start, head)}")


def read_events(transcript: Transcript, workspace: Workspace) -> Iterator[Event]:
    """Return a conversation's events in order: its recent work in full, and the essentials of what came before."""
    history = History(transcript)
    try:
        _reader(transcript.assistant).read(transcript, history)
    except OSError as error:
        raise HarnessError(f"{transcript.path} could not be read: {error.strerror}. Try again in a moment.") from error
    items = history.items()
    place = Place(workspace, recorded_root(transcript.folder, items, workspace))
    events = [event for item in items for event in _events(item, place)]
    return (e._replace(assistant=transcript.assistant, conversation=transcript.conversation) for e in _thinned(events))


def _reader(name: str) -> _Reader:
    return cast(_Reader, ASSISTANTS[name].module("transcript"))


def _why_unknown(start: bytes, head: list[Json] | None) -> str:
    if not start:
        return "is empty. An assistant writes its transcript after the first prompt."
    if head is None:
        return "is a database with no conversation of this project. Run this in the project's folder."
    if start.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04")):
        return "is compressed. Unpack it first."
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "has been saved as UTF-16. Use the assistant's own file, or save it as UTF-8."
    titles = ", ".join(assistant.title for assistant in ASSISTANTS.values())
    return f"is not a transcript in a known format. Name the file that one of these saved: {titles}."


def _events(item: Event | ToolCall, place: Place) -> list[Event]:
    if isinstance(item, ToolCall):
        return events_at(item, place)
    if not item.path:
        return [item]
    return [item._replace(path=path)] if (path := place.relative(item.path)) else []


def _thinned(events: list[Event]) -> list[Event]:
    kept, room, thoughts = [], _FULL_CHARACTERS, 0
    for event in reversed(events):
        if event.kind == "thought" and (thoughts := thoughts + 1) > _THOUGHTS:
            continue
        if room < 0 and event.kind not in ("prompt", "task"):
            event = event._replace(text=opening(event.text, _SHORT_CHARACTERS))
            if len(event.old) + len(event.new) > _SHORT_CHARACTERS:
                event = event._replace(old="", new="")
            event = event._replace(output=_ending(event.output))
        room -= len(event.text) + len(event.output) + len(event.old) + len(event.new)
        kept.append(event)
    return kept[::-1]


def _ending(output: str) -> str:
    """Return the last whole lines of an output, where a check has its verdict."""
    if len(output) <= _SHORT_CHARACTERS:
        return output
    return "" if "-----BEGIN" in output else "[… cut …]\n" + output[-_SHORT_CHARACTERS:].partition("\n")[2]
