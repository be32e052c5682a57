"""Settle the record with a transcript: add what hooks missed, and take back what was rewound or blocked."""

import bisect
import os
import time
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress

from context_harness import events
from context_harness.assistants.transcripts import Conversation, Transcript, find_transcripts, read_conversation
from context_harness.base import state
from context_harness.events import Edit, Event, Read, Request, Visit
from context_harness.record import Record
from context_harness.record.forgotten import Forgotten, load_forgotten
from context_harness.record.intake import storable
from context_harness.record.journal import LOCK_SECONDS, Journal, is_in_the_future

_STEP = 0.001  # the journal's resolution in time
_WORDS_OF_A_TURN = (events.Reply, events.Plan, events.Todo, events.Answer, events.Thought, events.Told, events.Stop)


def import_transcript(record: Record, transcript: Transcript, branch: str = "", into: Journal | None = None) -> Journal:
    """Bring a conversation's work up to date, or the work `into` if it has none, and return it.

    `branch` is where it took place.
    """
    saved = read_conversation(transcript, record.workspace)
    assistant = transcript.assistant
    forgotten = load_forgotten(record.workspace)
    if not forgotten.conversations.isdisjoint((transcript.conversation, saved.parent)):
        return into or record.open_for(assistant, transcript.conversation)
    parent = _parents_work(record, transcript, saved.parent)
    with ExitStack() as held:
        with suppress(OSError):  # Where nothing can be written, no other process can add the same.
            held.enter_context(state.lock(record.workspace, "import.lock", LOCK_SECONDS))
        conversation = _recorded_id(record, transcript, saved.events)
        if into and not record.membership(assistant, conversation):
            record.bind(into, assistant, conversation)
        journal = record.open_for(assistant, conversation)
        if parent:
            record.join(journal, into=parent)
            journal = parent
        member = record.membership(assistant, conversation)
        recorded = journal.events()
        own = [event for event in recorded if (event.assistant, event.conversation) == (assistant, conversation)]
        # A fork, or a copy that `sculpt` made, repeats what it came from.
        sources = _sources(recorded, conversation, saved.parent)
        inherited = [event for event in recorded if event.conversation in sources]

        matched = _match(saved.events, [*inherited, *own], forgotten)
        times = [matched.get(place, event).time for place, event in enumerate(saved.events)]
        latest = time.time()
        if is_ahead := is_in_the_future(max([transcript.updated, *times])):
            latest = _last_written(journal, transcript)
        times = _times(times, transcript.updated, latest)
        new: list[Event] = []
        for place, event in enumerate(saved.events):
            if place not in matched and times[place] >= (member.since if member else 0):
                event = event.replace(conversation=conversation, time=times[place], source="transcript", late=True)
                new.append(event.replace(branch=branch) if isinstance(event, Request | Edit) else event)
        if ids := _taken_back(own, saved, {event.id for event in matched.values()}):
            new.append(events.Retracted(ids=ids, late=True))
        synced = events.Synced(assistant=assistant, conversation=conversation, written=transcript.updated, late=True)
        journal.add(*new, synced)
        if is_ahead and not journal.failure:  # Reading it must not make it the latest work.
            state.touch(record.workspace, journal.name, latest)
    return journal


def _last_written(journal: Journal, transcript: Transcript) -> float:
    """Return the latest time at which a conversation that is dated in the future can have been at work."""
    if file := state.stat(journal.workspace, journal.name):
        return min(file.st_mtime, time.time())
    return min(os.path.getmtime(transcript.path), os.path.getctime(transcript.path), time.time())


def import_conversation(record: Record, assistant: str, conversation: str) -> None:
    """Add what the assistant saved. With no id to go by, the newest transcript must hold a prompt that a hook saw."""
    found = find_transcripts(record.workspace, assistant)
    transcript = next((each for each in found if conversation in ("", each.conversation)), None)
    if transcript is None:
        return
    journal = record.open_for(assistant, conversation)
    if not conversation and journal.of_kind(Request):
        said = read_conversation(transcript, record.workspace).events
        if _recorded_id(record, transcript, said):
            return
    import_transcript(record, transcript, into=journal)


def _recorded_id(record: Record, transcript: Transcript, saved: list[Event]) -> str:
    """Return the conversation's id in the record. Some hosts give their hooks none."""
    nameless = record.journal_of(transcript.assistant, "")
    if not nameless or record.membership(transcript.assistant, transcript.conversation):
        return transcript.conversation
    asked = {_exact(request) for request in nameless.of_kind(Request) if not request.conversation}
    is_the_same = any(_exact(storable(event)) in asked for event in saved if isinstance(event, Request))
    return "" if is_the_same else transcript.conversation


def _parents_work(record: Record, child: Transcript, parent: str) -> Journal | None:
    """Return the work of the conversation that one was forked from or imported, bringing it in if need be."""
    if not parent:
        return None
    if journal := record.journal_of_any(parent):
        return journal
    for transcript in find_transcripts(record.workspace):
        if transcript.conversation == parent != child.conversation:
            record.open_for(transcript.assistant, parent)  # First, so that parents which name each other end here.
            return import_transcript(record, transcript, transcript.branch)
    return None


def _sources(recorded: list[Event], conversation: str, parent: str) -> set[str]:
    """Return the conversations that one began as a copy of."""
    originals = {e.copy: e.conversation for e in recorded if isinstance(e, events.SculptDecision) and e.copy}
    sources = set()
    while conversation in originals and originals[conversation] not in sources:
        conversation = originals[conversation]
        sources.add(conversation)
    if parent:  # Its own parents are not on record, so any earlier conversation of the work may be one.
        sources.update(event.conversation for event in recorded if event.conversation != conversation)
    return sources


def _taken_back(own: list[Event], saved: Conversation, confirmed: set[str]) -> tuple[str, ...]:
    """Return the ids of each dropped prompt and of what was said in its turn. Edits stay: files may not be restored."""
    texts = {_exact(storable(events.Prompt(text=text))) for text in saved.dropped}
    ids, is_dropped = [], False
    for event in own:
        if isinstance(event, Request):
            was_blocked = any(start < event.time <= end for start, end in saved.blocked)
            is_dropped = (was_blocked or _exact(event) in texts) and event.id not in confirmed
        if is_dropped and isinstance(event, (Request, *_WORDS_OF_A_TURN)) and event.id not in confirmed:
            ids.append(event.id)
    return tuple(ids)


def _match(saved: list[Event], known: list[Event], forgotten: Forgotten) -> dict[int, Event]:
    """Return, by its place, the record's own copy of each saved event: found by id, or else one to one by content."""
    by_id = {_key(event): event for event in known if event.host_id}
    matched = {place: by_id[_key(event)] for place, event in enumerate(saved) if _key(event) in by_id}
    keys = set(map(_key, saved))
    # Earlier imports of this very file are told by their ids; what is left of them has been thinned out or rewound.
    same_file = {event.conversation for event in known if event.source and event.host_id and _key(event) in keys}
    rest = [e for e in known if not (e.host_id and _key(e) in keys) and not (e.source and e.conversation in same_file)]
    if rest:
        kinds = {_exact(event)[0] for event in rest}
        comparable = ((place, e) for place, e in enumerate(saved) if place not in matched and _exact(e)[0] in kinds)
        unmatched = {place: storable(event) for place, event in comparable}
        unmatched = {place: e.replace(**forgotten.removed_from(e.fields())) for place, e in unmatched.items()}
        for key in (_exact, _loose):
            rest = _pair(rest, unmatched, key, matched)
    return matched


def _pair(
    known: list[Event], unmatched: dict[int, Event], key: Callable[[Event], Hashable], matched: dict[int, Event]
) -> list[Event]:
    """Move to `matched` the nearest like event for each known one, and return the known ones that have none."""
    candidates: dict[Hashable, list[tuple[float, int]]] = {}
    for place, event in unmatched.items():
        bisect.insort(candidates.setdefault(key(event), []), (event.time, place))
    left = []
    for event in reversed(known):
        if not (alike := candidates.get(key(event))):
            left.append(event)
            continue
        after = bisect.bisect(alike, (event.time, 0))
        around = [position for position in (after - 1, after) if 0 <= position < len(alike)]
        # Without times of its own, a transcript is matched from its end: hooks may have been installed halfway.
        nearest = min(around, key=lambda position: abs(alike[position][0] - event.time))
        place = alike.pop(nearest)[1]
        matched[place] = event
        del unmatched[place]
    return left[::-1]


def _key(event: Event) -> tuple[str, str]:
    return event.kind, event.host_id


def _exact(event: Event) -> tuple[Hashable, ...]:
    match event:
        case events.Stop() | events.Compact():
            return event.kind, bool(event.text)
        case Read():
            return event.kind, event.path, event.start, event.end
        case Edit():
            return event.kind, event.path, event.new.strip()
        case Request():
            return "request", " ".join(event.text.split())
    return event.kind, " ".join(event.text.split())


def _loose(event: Event) -> Hashable:
    """A hook and a transcript may describe one read or edit differently."""
    return (event.kind, event.path) if isinstance(event, Visit) else _exact(event)


def _times(times: list[float], updated: float, latest: float) -> list[float]:
    """Return times that never fall. An event without one follows the one before it; the last ones end at `updated`."""
    limits, limit = [], min(max([updated or latest, *times]), latest) + _STEP
    for known in reversed(times):
        limit = min(known, latest) if known else limit - _STEP
        limits.append(limit)
    last_known = max((index for index, known in enumerate(times) if known), default=-1)
    result, previous = [], 0.0
    for index, limit in enumerate(reversed(limits)):
        follows = previous and not times[index] and index < last_known
        previous = max(previous, min(previous + _STEP, limit) if follows else limit)
        result.append(previous)
    return result
