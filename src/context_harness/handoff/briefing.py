"""What the work so far adds to a bundle."""

import time

from context_harness.base import git
from context_harness.bundle import Briefing
from context_harness.config import Config
from context_harness.session.conversations import Conversation, Session, Work, is_related
from context_harness.session.journal import Journal
from context_harness.session.subject import has_subject

_RANKER_WEIGHT_WITHOUT_TASK = 0.3  # What the last assistant read says more than a search for the task's words.


def brief(
    config: Config,
    journal: Journal,
    *,
    assistant: str,
    conversation: str,
    prompt: str,
    status: git.Status | None,
    for_handoff: bool,
) -> Briefing:
    """Brief `conversation` of `assistant`, whose `prompt`, if any, is in the journal already."""
    session = Session(journal.recent_events())
    reader = None if for_handoff else session.find(assistant, conversation)
    work = work_for(session, reader)
    task = prompt or (reader.task if reader and has_subject(reader.task) else work.task)
    if not (for_handoff or _has_news(work, reader)):
        return Briefing(task=task)

    from context_harness.handoff.next_lines import heading_excerpts
    from context_harness.handoff.report import report
    from context_harness.session.state import State, findings

    state = State(config, work, status)
    has_record = work.followed or state.notes or state.attempts
    blocks = tuple(report(state, task, time.time(), config.handoff.max_age_hours)) if has_record else ()
    if prompt and not is_related([prompt], set(), [event for event in work.events if event.text != prompt]):
        return Briefing(task, blocks)
    excerpts = tuple(heading_excerpts(config.workspace, state))
    found = [text for followed in work.followed[-2:] for text in findings(followed, 1)]
    words = [work.task if work.task != task else "", *found, *(note.text for note in state.notes[-2:])]
    weight = _RANKER_WEIGHT_WITHOUT_TASK if excerpts and not has_subject(prompt) else 1.0
    return Briefing(task, blocks, excerpts, "\n".join(text[:1000] for text in words if text), weight)


def work_for(session: Session, reader: Conversation | None) -> Work:
    """A conversation with work of its own stays with it. Any other is told of the latest, as it stood."""
    if reader and reader.has_work:
        return session.follow(reader)
    work = session.follow(session.latest(without=reader))
    return work._replace(
        followed=[conversation for conversation in work.followed if conversation is not reader],
        others=[conversation for conversation in work.others if conversation is not reader],
    )


def _has_news(work: Work, reader: Conversation | None) -> bool:
    """Asking for bundles is no work, but what another assistant was asked is news."""
    assistant = reader.assistant if reader else ""
    others_asked = any(followed.assistant not in ("", assistant) for followed in work.followed)
    return others_asked or bool(work.of_kind("reply", "read", "edit", "command", "todo", "note"))
