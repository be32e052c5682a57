"""The short handoffs that hooks give unasked. Every prompt comes here, so deciding on none imports little."""

import time

from context_harness.base import git
from context_harness.base.hints import NamedTuple
from context_harness.config import Config
from context_harness.events import Event
from context_harness.session.journal import Journal

_OPENING = "[Context Harness] Background, not a request: "


class Automatic(NamedTuple):
    text: str  # for the model
    notice: str  # one line for the user


def automatic_handoff(config: Config, journal: Journal, assistant: str, conversation: str) -> Automatic | None:
    """Return the handoff for a conversation's first prompt, if another assistant has work under way."""
    if not config.handoff.auto:
        return None
    spoken = journal.events(("prompt", "task", "handoff"), conversation or None)
    speakers = [event.assistant for event in spoken if event.assistant]
    # A host without conversation ids starts anew whenever another assistant spoke last.
    if assistant in (speakers if conversation else speakers[-1:]):
        return None

    from context_harness.session.conversations import Session

    session = Session(journal.recent_events())
    head = session.latest(without=session.find(assistant, conversation) if conversation else None)
    if (
        not head
        or head.assistant in ("", assistant)
        or time.time() - head.updated > config.handoff.max_age_hours * 3600
    ):
        return None

    from context_harness.base.text import age, one_line
    from context_harness.handoff.digest import digest
    from context_harness.session.state import State

    work = session.follow(head)
    state = State(config, work, git.status_if_any(config.workspace) if work.of_kind("edit") else None)
    fates = {file.fate for file in state.files}
    if "committed" in fates and fates <= {"committed", "reverted", "gone"}:
        return None
    journal.append(Event("handoff", assistant, conversation, data={"continues": head.id}))
    when = age(time.time() - head.updated)
    opening = f"{_OPENING}{head.title} worked on this branch {when}. Use it if the prompt goes on with that work."
    notice = f"Context Harness: passed on {head.title}'s work from {when}" + (
        f": {one_line(work.task, 80)}" if work.task else "."
    )
    return Automatic(digest(config.workspace, state, opening), notice)


def essentials(config: Config, journal: Journal, assistant: str, conversation: str) -> str:
    """Return what a conversation must not forget when its host has shortened its context."""
    from context_harness.handoff.digest import digest
    from context_harness.session.conversations import Session
    from context_harness.session.state import State

    session = Session(journal.recent_events())
    own = session.find(assistant, conversation)
    if not own:
        return ""
    state = State(config, session.follow(own), git.status_if_any(config.workspace))
    return digest(
        config.workspace, state, f"{_OPENING}the state of this conversation's work, recorded before the compaction."
    )
