"""Find the conversations that assistants have saved, and read them as events. Nothing here writes."""

import os
import zlib
from collections import Counter

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.tools import ToolCall, arguments_of
from context_harness.assistants.tools.actions import events_at
from context_harness.assistants.tools.place import Place, can_be_path, is_absolute, join, portable
from context_harness.assistants.tools.visits import edits_of
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat, both_ends
from context_harness.assistants.transcripts.saved import Transcript
from context_harness.assistants.values import as_string
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.hints import NamedTuple
from context_harness.base.workspace import Workspace
from context_harness.events import PERSONS_WORDS, Edit, Event, Fetched, Outcome, Plan, Read, Thought, Title, Visit

__all__ = ["Conversation", "Transcript", "find_transcripts", "open_transcript", "read_conversation"]

_FULL_CHARACTERS = 2_000_000  # of the newest work; older events lose their long texts, which would cost redaction
_SHORT_CHARACTERS = 500
_THOUGHTS = 20
_MAX_PATHS = 200
_MAX_DEPTH = 40


class Conversation(NamedTuple):
    events: list[Event]  # in order; of a rewound turn, only its edits and commands, which may not have been undone
    dropped: list[str]  # the person's words in each prompt that was rewound or blocked
    parent: str  # the id of the conversation that this one was forked or imported from, or continues
    # Some hosts keep no text of such a prompt. These are the times between which one may have been typed.
    blocked: list[tuple[float, float]]


def find_transcripts(
    workspace: Workspace, assistant: str | None = None, problems: list[str] | None = None, since: float = 0
) -> list[Transcript]:
    """Return this project's conversations, newest first, that were last written at `since` or later.

    `problems` gets a sentence for each unreadable history.
    """
    found: dict[tuple[str, str], Transcript] = {}
    for name in filter(_has_history, [assistant] if assistant else ASSISTANTS):
        try:
            for transcript in _format(name).find(workspace, since):
                if transcript.updated >= since:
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
    except OSError as error:
        raise HarnessError(f"{path} could not be read: {error.strerror}. Name a transcript file.") from error
    if saved.is_database(path):
        found = [each for name in ASSISTANTS for each in _format(name).in_database(path, workspace)]
        if transcript := saved.latest(found):
            return transcript
    else:
        head = saved.head_of(path)
        for name in ASSISTANTS:
            if transcript := _format(name).identify(path, head, workspace):
                return transcript
    raise HarnessError(f"{path} {_why_unknown(start)}")


def read_conversation(transcript: Transcript, workspace: Workspace) -> Conversation:
    """Return a conversation: its recent work in full, and the essentials of what came before."""
    history = History(transcript)
    try:
        _format(transcript.assistant).read(transcript, history)
    except OSError as error:
        raise HarnessError(f"{transcript.path} could not be read: {error.strerror}. Try again in a moment.") from error
    items = history.items()
    place = Place(workspace, _recorded_root(transcript.folder, items, workspace))
    events = [event for item in items for event in _events(item, place)]
    if events and (title := history.title.strip()):
        checksum = zlib.crc32(title.encode("utf-8", "replace"))
        events.append(Title(text=title, time=events[-1].time, host_id=f"title:{checksum:08x}"))
    events = [event.replace(assistant=transcript.assistant, conversation=transcript.conversation) for event in events]
    return Conversation(_thinned(events), history.dropped, history.parent, history.blocked)


def _has_history(name: str) -> bool:
    """Spare a hook the code of each assistant that is not used on this machine."""
    for sign in ASSISTANTS[name].history:
        if sign.startswith("$"):
            is_there = sign.removeprefix("$") in os.environ
        elif sign.startswith("~"):
            is_there = os.path.isdir(os.path.expanduser(sign))
        else:
            is_there = bool(saved.application_folders(sign))
        if is_there:
            return True
    return False


def _format(name: str) -> TranscriptFormat:
    found: TranscriptFormat = ASSISTANTS[name].load("transcript").TRANSCRIPTS
    return found


def _why_unknown(start: bytes) -> str:
    if not start:
        return "is empty. An assistant writes its transcript after the first prompt."
    if start.startswith(b"SQLite"):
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
    if isinstance(item, Edit):
        return [placed.replace(host_id=item.host_id, time=item.time) for placed in place.edit(item)]
    if isinstance(item, Fetched) and is_absolute(item.origin):  # a file that was attached to a prompt
        from context_harness.redact import is_secret_file

        if path := place.relative(item.origin):
            return [Read(path=path, host_id=item.host_id, time=item.time)]
        if is_secret_file(item.origin) or (os.path.isabs(item.origin) and place.workspace.contains(item.origin)):
            return []
    return [item]


def _thinned(events: list[Event]) -> list[Event]:
    kept, room, thoughts = [], _FULL_CHARACTERS, 0
    for event in reversed(events):
        if isinstance(event, Thought):
            thoughts += 1
            if thoughts > _THOUGHTS:
                continue
        if room < 0 and not isinstance(event, (*PERSONS_WORDS, Plan)):
            event = _shortened(event)
        room -= sum(len(value) for value in event.fields().values() if isinstance(value, str))
        kept.append(event)
    return kept[::-1]


def _shortened(event: Event) -> Event:
    if isinstance(event, Edit) and len(event.old) + len(event.new) > _SHORT_CHARACTERS:
        return event.replace(old="", new="")
    if isinstance(event, Outcome):
        event = event.replace(output=both_ends(event.output, 2 * _SHORT_CHARACTERS))  # A verdict is at the end.
    return event.replace(text=both_ends(event.text, _SHORT_CHARACTERS))


def _recorded_root(folder: str, items: list[Event | ToolCall], workspace: Workspace) -> str:
    """Return the project's root on the machine or clone that wrote a transcript, or "" if it is this project's own.

    That is the root under which most of the named files exist here.
    """
    if saved.belongs(folder, workspace):
        was_work_tree = not os.path.isdir(folder) and os.path.dirname(folder).endswith("worktrees")
        return folder if was_work_tree else ""
    paths = [path for path in _named_paths(items) if is_absolute(path) and can_be_path(path)][-_MAX_PATHS:]
    start = portable(folder).rstrip("/")
    if not start and any(os.path.isabs(path) and workspace.contains(path) for path in paths):
        return ""
    votes: Counter[str] = Counter()
    for path in paths:
        parts = path.split("/")[:_MAX_DEPTH]
        for index in range(2, len(parts)):
            root = "/".join(parts[:index])
            around_start = not start or f"{start}/".lower().startswith(f"{root}/".lower())
            if around_start and os.path.isfile(workspace.path("/".join(parts[index:]))):
                votes[root] += 1
    return max(votes, key=lambda root: (votes[root], -len(root)), default=start)


def _named_paths(items: list[Event | ToolCall]) -> list[str]:
    paths = []
    for item in items:
        if isinstance(item, Visit):
            paths.append(portable(item.path))
        elif isinstance(item, ToolCall):
            names = [as_string(arguments_of(item).get("path")), *(edit.path for edit in edits_of(item))]
            paths += [join(item.cwd, name) for name in names if name]
    return list(dict.fromkeys(paths))
