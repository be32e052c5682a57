"""What a conversation is told. Every prompt asks here, so this module loads little.

| A conversation                        | It gets                                      | From          |
|---------------------------------------|----------------------------------------------|---------------|
| opens with "continue", or names an id | the handoff, and a line for other candidates | going_on.py   |
| opens with `/harness`                 | a short account beside the bundle            | briefing.py   |
| opens in any other way                | the card                                     | card.py       |
| is back after others have worked      | what is new since its last turn, once        | news.py       |
| has been compacted                    | the person's words and the state of the work | news.py       |
"""

import time
from collections.abc import Iterator

from context_harness.events import TOOL_USE, Compact, Edit, Event, Reply, Request, Stop, Told
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.wording import ids_in

PAUSE_SECONDS = 30 * 60  # long enough to have worked in an assistant whose hooks we do not have
_MOST_NAMES = 5


def named_work(record: Record, request: str) -> Journal | None:
    """Return the work that a request names by its id, or by that of one of its conversations."""
    for name in ids_in(request)[:_MOST_NAMES]:
        if record.has(name):
            return record.journal(name)
        if journal := record.journal_of_any(name):
            return journal
    return None


def is_another_conversation(record: Record, journal: Journal, turn: list[Event]) -> bool:
    """Where a host gives no id, a prompt opens a new conversation after a pause, or once another has spoken."""
    others_asked = any(isinstance(event, Request) for event in turn[1:])
    return not turn or others_asked or was_away(turn) or record.ids()[:1] != [journal.id]


def awaits_restoring(own_turn: list[Event]) -> bool:
    """Tell whether a compaction took no text, so that this prompt has to bring the person's words back."""
    was_restored = any(isinstance(event, Told) and event.form == "restored" for event in own_turn)
    return not was_restored and any(isinstance(event, Compact) and event.restore for event in own_turn)


def was_away(own_turn: list[Event]) -> bool:
    """Tell whether a conversation's last turn ended at a usage limit, or a while ago."""
    last = own_turn[-1]
    return (isinstance(last, Stop) and last.cause == "limit") or time.time() - last.time > PAUSE_SECONDS


def may_have_news(record: Record, journal: Journal, turn: list[Event]) -> bool:
    """Tell cheaply whether anyone else has taken this work on, or has edited here, since the turn's request."""
    asked = turn[0]
    if any(event.conversation != asked.conversation and isinstance(event, (Reply, *TOOL_USE)) for event in turn):
        return True
    return any(others_that_edited(record, journal, asked.time))


def others_that_edited(record: Record, journal: Journal, since: float) -> Iterator[Journal]:
    """Yield the other work that has edited in this tree since a time."""
    for other in dict.fromkeys(map(record.journal, record.ids(since - 1))):
        if other.id == journal.id:
            continue
        edits = (edit for edit in other.of_kind(Edit) if edit.time > since and edit.source != "teammate")
        if any(edit.worktree == record.workspace.name for edit in edits):
            yield other
