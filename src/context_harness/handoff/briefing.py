"""What the work so far adds to a bundle, and the handoffs that are given without one."""

import time

from context_harness.base import git
from context_harness.base.text import age, fence, one_line, shorten, size, without_escapes
from context_harness.bundle import Block, Briefing
from context_harness.config import Config
from context_harness.events import WORK
from context_harness.handoff.cutting import CUT, listed
from context_harness.session.branches import lineage
from context_harness.session.conversations import Session, Work, speaks_of
from context_harness.session.journal import Journal
from context_harness.session.state import State, findings, latest_state
from context_harness.session.subject import asks_to_go_on, has_subject, subject_words

_RANKER_WEIGHT_WITHOUT_TASK = 0.3  # What the last assistant read says more than a search for the task's words.
_LABEL_BYTES = 300
# Shares of the budget
_REQUEST_SHARE = 0.45
_WORDS_SHARE = 0.68  # the request, the plan and all other words together
_KNOWN_WORDS_SHARE = 0.15  # for a conversation that was there when they were said


def brief(
    config: Config,
    journal: Journal,
    *,
    status: git.Status | None,
    assistant: str = "",
    conversation: str = "",
    prompt: str = "",
    for_handoff: bool = True,
) -> Briefing:
    """Brief `conversation` of `assistant`, whose `prompt`, if any, is in the journal already."""
    events = journal.recent_events()
    if prompt:
        asked = [position for position, e in enumerate(events) if e.kind == "task" and e.conversation == conversation]
        events = [event for position, event in enumerate(events) if position not in asked[-1:]]
    session = Session(events, lineage(config.workspace))
    reader = None if for_handoff else session.find(assistant, conversation)
    is_its_own = bool(reader and reader.has_work)
    if is_its_own:
        state = State(config, session.follow(reader), status)
    else:
        state = latest_state(config, session, status, reader, prompt)
    own_task = session.follow(reader).task if reader else ""
    task = prompt or (own_task if has_subject(own_task) else state.work.task)
    if not (for_handoff or _has_news(state.work, assistant)):
        return Briefing(task=task)

    from context_harness.handoff.report import note_blocks

    request = prompt or (task if task != state.work.task else "")
    is_related = not request or not has_subject(request) or asks_to_go_on(request)
    is_related = is_related or speaks_of(request, state.work.events)
    if not is_related and state.work.followed and not is_its_own:
        line = [Block("handoff", unfinished_work(state), 1, essential=True)] if state.is_unfinished else []
        notes = [note for note in state.notes if subject_words([note.text]) & subject_words([request])]
        return Briefing(task, (*line, *note_blocks(notes)))
    # Only a hook knows the conversation. A command that a model ran may come from a new one.
    knows_the_words = bool(is_its_own and conversation and len(state.work.followed) == 1)
    briefing = words_and_state(config, state, not request, _KNOWN_WORDS_SHARE if knows_the_words else _WORDS_SHARE)
    if is_its_own and not is_related:
        return briefing._replace(task=task)
    return with_code(config, state, briefing, request)


def briefing_if_unsaved(config: Config, journal: Journal) -> Briefing | None:
    """What could not be written is known only to this `journal`, so the pipeline must not read the session anew."""
    return brief(config, journal, status=git.status_if_any(config.workspace)) if journal.failure else None


def with_code(config: Config, state: State, briefing: Briefing, request: str, searches: bool = True) -> Briefing:
    """Add the lines where the work was heading, and words to search for. `request` is the reader's own, if any.

    Without `searches`, the project is searched only if the request or a lack of such lines calls for it.
    """
    from context_harness.handoff.next_lines import next_lines

    work = state.work
    excerpts = tuple(next_lines(config.workspace, state))
    if excerpts and not searches and not has_subject(request):
        return briefing._replace(excerpts=excerpts, ranker_weight=0)
    task = request if has_subject(request) or (request and not briefing.lead) else work.task
    found = [reply.text for conversation in work.followed[-2:] for reply in findings(conversation.events, 1)]
    topics = [text for text in dict.fromkeys([work.task, work.goal]) if text != task]
    query = "\n".join(text[:1000] for text in [*topics, *found, *(note.text for note in state.notes[-2:])] if text)
    weight = _RANKER_WEIGHT_WITHOUT_TASK if excerpts and not has_subject(request) else 1.0
    return briefing._replace(task=task, excerpts=excerpts, query=query, ranker_weight=weight)


def as_text(briefing: Briefing, opening: str, budget: int) -> str:
    """Return the person's words and the state of the work, without code, in at most `budget` bytes."""
    if git.timed_out():
        opening += " git took too long, so what became of the edits is not known."
    head = "\n\n".join(filter(None, [opening, briefing.lead]))
    room = budget - size(head)
    chosen: dict[int, str] = {}
    by_need = sorted(enumerate(briefing.blocks), key=lambda pair: (not pair[1].essential, -pair[1].value))
    for is_short in (True, False):
        for place, block in by_need:
            text = block.short if is_short and block.short else block.text
            cost = size(text) + 2 - size(chosen.get(place, ""))
            if cost <= room:
                chosen[place] = text
                room -= cost
    return shorten(without_escapes("\n\n".join([head, *(text for _, text in sorted(chosen.items()))])), budget)


def unfinished_work(state: State) -> str:
    """Return the line for a conversation on another subject: what the work is, its age, and how to get it."""
    followed = state.work.followed
    last = next((conversation for conversation in reversed(followed) if conversation.has_edited), followed[-1])
    goal = one_line(state.work.goal.replace("`", "'"), 120).rstrip(".") or "no prompt is on record"
    return (
        f"{last.title} left other work unfinished here {age(time.time() - last.updated)}: `{goal}`. "
        f"Only if the user's request is about that, run `{last.handoff_command}` for all of it."
    )


def words_and_state(
    config: Config, state: State, with_lead: bool, share: float = _WORDS_SHARE, heading: str = "Work so far by"
) -> Briefing:
    """Return the person's words, in a `share` of the budget, and the state of the work.

    `heading` opens the line on who worked and how they stopped. Without one, there is no such line.
    """
    from context_harness.handoff import words
    from context_harness.handoff.report import opening_blocks, plan_blocks, state_blocks

    work = state.work
    messages = words.messages_of(work, work.current_request if with_lead else None)
    room = int(config.budget * share)
    third = room // 3
    # The earlier messages get what they need of two thirds. The request, and then the plan, share the rest.
    for_messages = size(listed(messages, 2 * third, paste_room=third)) + _LABEL_BYTES
    for_plan = third if state.plan else 0
    for_request = max(room - for_messages - for_plan - _LABEL_BYTES, third)
    lead = words.lead(work, min(for_request, int(config.budget * _REQUEST_SHARE))) if with_lead else ""
    room -= size(lead)
    for_messages = min(for_messages, room - room // 3)
    plan = plan_blocks(state, room - for_messages)
    room = max(room - sum(size(block.text) for block in plan), for_messages)
    blocks = opening_blocks(state, config.handoff.max_age_hours, heading)
    if messages:
        limits = (room, min(room, 2 * third))  # The smaller comes before all else that is known of the work.
        whole, short = (_labelled(listed(messages, limit, paste_room=third)) for limit in limits)
        blocks.append(Block("handoff", whole, 1, short, essential=True, whole=True))
    return Briefing(blocks=(*blocks, *plan, *state_blocks(state, lead)), lead=lead)


def _labelled(said: str) -> str:
    label = "**What the user said**, oldest first. Later words override earlier ones."
    if CUT in said:
        label += f" {CUT} marks a cut; `harness-cli history` has the rest."
    return f"{label}\n{fence(said)}"


def _has_news(work: Work, assistant: str) -> bool:
    """Asking for bundles is no work, but what another assistant was asked is news."""
    others_asked = any(followed.assistant not in ("", assistant) for followed in work.followed)
    return others_asked or bool(work.of_kind(*WORK, "prompt"))
