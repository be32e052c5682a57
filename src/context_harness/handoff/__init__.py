"""When a handoff is due, and what it says. Every prompt asks the question here, so this module loads little."""

import time

from context_harness.events import WORK, Event

_PAUSE_SECONDS = 30 * 60  # long enough to have worked in an assistant whose hooks we do not have


def may_be_behind(turn: list[Event] | None, assistant: str, conversation: str) -> bool:
    """Tell, from the events since its last request, whether a conversation might need to be told anything."""
    if turn is None:
        return True
    for event in turn:
        is_own = event.assistant == assistant and event.conversation in (conversation, "")
        if is_own and (event.data.get("restore") or event.data.get("form") == "pointer"):
            return True
        if not is_own and event.assistant and event.kind in WORK:
            return True
    return was_away(turn)


def was_away(events: list[Event]) -> bool:
    """Tell whether a conversation's last events ended at a usage limit, or a while ago."""
    if any(event.data.get("cause") == "limit" for event in events[-1:]):
        return True
    return bool(events) and time.time() - events[-1].time > _PAUSE_SECONDS
