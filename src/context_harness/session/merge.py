"""Add a transcript to a journal that may already hold some of it, from hooks or from an earlier import."""

import bisect
import time
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress

from context_harness.assistants.transcripts import Transcript, find_transcripts, read_events
from context_harness.events import REQUESTS, Event
from context_harness.session.conversations import originals_of
from context_harness.session.entrance import storable
from context_harness.session.journal import Journal, session_lock

_STEP = 0.001  # the journal's resolution in time


def import_transcript(journal: Journal, transcript: Transcript, since: float = 0, branch: str = "") -> None:
    """Journal the events of a transcript, from `since` on, that are not there yet. It took place on `branch`."""
    journal.header()
    events = list(read_events(transcript, journal.workspace))
    with ExitStack() as held:
        with suppress(OSError):  # Where nothing can be written, no other process can add the same.
            held.enter_context(session_lock(journal.workspace, "import"))
        conversation, known = _known(journal, transcript, events)
        matched = _match(events, known)
        times = _times([matched.get(index, event.time) for index, event in enumerate(events)], transcript.updated)
        new = []
        for index, event in enumerate(events):
            if index not in matched and times[index] >= since:
                data = {**event.data, "imported": True}
                if branch and event.kind in (*REQUESTS, "edit"):
                    data["branch"] = branch
                new.append(event._replace(conversation=conversation, time=times[index], data=data))
        journal.remember(*new)


def kept_since(journal: Journal) -> float:
    """A session that the user asked for starts empty, though a conversation goes on: return from when it counts."""
    return journal.created() if journal.header().get("requested") else 0


def import_last_turn(journal: Journal, assistant: str, conversation: str) -> None:
    """Add what the assistant saved. With no id to go by, the newest transcript must hold a prompt that a hook saw."""
    saved = find_transcripts(journal.workspace, assistant)
    transcript = next((found for found in saved if conversation in ("", found.conversation)), None)
    if transcript is None:
        return
    if not conversation:
        asked = {event.text.strip() for event in journal.events(REQUESTS, "") if event.assistant}
        said = (storable(event) for event in read_events(transcript, journal.workspace) if event.kind in REQUESTS)
        if asked and asked.isdisjoint(event.text.strip() for event in said):
            return
    import_transcript(journal, transcript, kept_since(journal))


def _known(journal: Journal, transcript: Transcript, events: list[Event]) -> tuple[str, list[Event]]:
    """Return the conversation's id in the journal, and its events there. Some hosts give their hooks no id."""
    own = [event for event in journal.events() if event.assistant == transcript.assistant]
    originals = originals_of(own)  # A sculpted copy repeats its original.
    original = originals.get(transcript.conversation, transcript.conversation)
    if known := [event for event in own if originals.get(event.conversation, event.conversation) == original]:
        return transcript.conversation, known
    nameless = [event for event in own if not event.conversation]
    words = {_exact(event) for event in nameless if event.kind in REQUESTS}
    if words and any(_exact(storable(event)) in words for event in events if event.kind in REQUESTS):
        return "", nameless
    return transcript.conversation, []


def _match(events: list[Event], known: list[Event]) -> dict[int, float]:
    """Return the journal's time for each event that it already has: by id, or else one to one by content."""
    by_id = {(event.kind, event.id): event.time for event in known if event.id}
    matched = {index: by_id[e.kind, e.id] for index, e in enumerate(events) if (e.kind, e.id) in by_id}
    ids = {(event.kind, event.id) for event in events}
    # Earlier imports of this very file are told by their ids; what is left of them has been thinned out or rewound.
    same_file = any(event.data.get("imported") and (event.kind, event.id) in ids for event in known)
    rest = [e for e in known if (e.kind, e.id) not in ids and not (same_file and e.data.get("imported"))]
    if rest:
        kinds = {_exact(event)[0] for event in rest}
        comparable = ((i, e) for i, e in enumerate(events) if i not in matched and _exact(e)[0] in kinds)
        unmatched = {i: storable(e)._replace(time=e.time) for i, e in comparable}
        for key in (_exact, _loose):
            rest = _pair(rest, unmatched, key, matched)
    return matched


def _pair(
    known: list[Event], unmatched: dict[int, Event], key: Callable[[Event], Hashable], matched: dict[int, float]
) -> list[Event]:
    """Move to `matched` the nearest like event for each known one, and return the known ones that have none."""
    candidates: dict[Hashable, list[tuple[float, int]]] = {}
    for index, event in unmatched.items():
        bisect.insort(candidates.setdefault(key(event), []), (event.time, index))
    left = []
    for event in reversed(known):
        if not (alike := candidates.get(key(event))):
            left.append(event)
            continue
        after = bisect.bisect(alike, (event.time, 0))
        around = [position for position in (after - 1, after) if 0 <= position < len(alike)]
        # Without times of its own, a transcript is matched from its end: hooks may have been installed halfway.
        nearest = min(around, key=lambda position: abs(alike[position][0] - event.time))
        index = alike.pop(nearest)[1]
        matched[index] = event.time
        del unmatched[index]
    return left[::-1]


def _exact(event: Event) -> tuple[Hashable, ...]:
    if event.kind in ("stop", "compact"):
        return event.kind, bool(event.text)
    kind = "prompt" if event.kind == "task" else event.kind
    lines = (event.start, event.end) if kind == "read" else ()
    return kind, event.path, " ".join(event.text.split()), event.new.strip(), lines


def _loose(event: Event) -> Hashable:
    """A hook and a transcript may describe one read or edit differently."""
    return (event.kind, event.path) if event.path else _exact(event)


def _times(times: list[float], updated: float) -> list[float]:
    """Return times that never fall. An event without one follows the one before it; the last ones end at `updated`."""
    now = time.time()
    limits, limit = [], max(min(updated or now, now), *times, 0) + _STEP
    for known in reversed(times):
        limit = min(known, now) if known else limit - _STEP
        limits.append(limit)
    last_known = max((index for index, known in enumerate(times) if known), default=-1)
    result, previous = [], 0.0
    for index, limit in enumerate(reversed(limits)):
        follows = previous and not times[index] and index < last_known
        previous = max(previous, min(previous + _STEP, limit) if follows else limit)
        result.append(previous)
    return result
