"""The state of the work: who worked and why they stopped, what they found, edited and ran, and what still fails."""

import time
from collections.abc import Iterator
from itertools import groupby, pairwise

from context_harness.base.text import age, count, fence, one_line, shorten
from context_harness.bundle import Block
from context_harness.events import REQUESTS, Event
from context_harness.handoff.cutting import both_ends, outlined
from context_harness.handoff.words import leans_on_a_reply
from context_harness.session.attempts import Attempt
from context_harness.session.conversations import title_of
from context_harness.session.evidence import code, failure_lines, name_some, outcome
from context_harness.session.state import State, announces_a_step, findings
from context_harness.session.subject import has_subject

_STINTS = 3
_REPORTS = 2
_FINDING, _LAST_REPLY, _OTHER_REPLY = 0.9, 0.5, 0.3  # the values of replies
_EARLIER_STINT = 0.6  # what its finding is worth beside that of the next one
_REQUESTS_UNTIL_OLD = 4  # after which a plan or a report has probably been overtaken
_OLD_PLAN_BYTES = 1500
_NOTES = 12
_OTHERS = 4
_FAILURES = 3


def opening_blocks(state: State, max_age_hours: float, heading: str) -> list[Block]:
    """Say who worked, when, and why they stopped."""
    work, last = state.work, state.work.last_worker
    if not last or not last.assistant or not heading:
        return []
    idle = time.time() - last.updated
    titles = ", then ".join(dict.fromkeys(c.title for c in sorted(work.followed, key=lambda c: c.first) if c.assistant))
    sentences = [f"{heading} {titles}; last active {age(idle)}."]
    if last.stop:
        reason = f": {code(last.stop.text, 160)}" if last.stop.text else ""
        sentences.append(f"{last.title} was {work.ending}{reason}.")
    elif last.is_in_mid_turn:
        sentences.append(f"{last.title}'s last turn has no end on record, so its request may be half done.")
    elif last.has_work:
        sentences.append(f"{last.title} had ended its turn.")
    by_hand = [event.data for event in work.of_kind("handoff") if not event.assistant and event.data.get("continues")]
    named = by_hand[-1] if by_hand else {}
    if any(event.data.get("adopted") for event in work.events):
        sentences.append("This work was imported from another work tree, where its commands ran.")
        sentences.append("`harness-cli history --show ID` has the lines of edits that are missing here.")
    elif named.get("branch") and named.get("continues") == last.id:
        sentences.append(f"It is history from another branch, {code(str(named['branch']))}.")
    elif idle > max_age_hours * 3600:
        sentences.append("It is history: the project may have moved on.")
    return [_block(" ".join(sentences), 1, essential=True)]


def plan_blocks(state: State, room: int) -> list[Block]:
    if not (plan := state.plan):
        return []
    since = state.requests_since(plan)
    label = "**The plan that the user approved**"
    if not plan.data.get("approved"):
        label = "**A plan that was proposed**, with no approval on record"
    elif since:
        label += f", {count(since, 'request')} ago; parts may be done or overridden"
    if since >= _REQUESTS_UNTIL_OLD:
        room = min(room, _OLD_PLAN_BYTES)
    text, short = (f"{label}:\n{fence(outlined(plan.text, limit))}" for limit in (room, room // 2))
    return [Block("handoff", text, 0.95, short, essential=True, whole=True)]


def state_blocks(state: State, lead: str) -> list[Block]:
    """Return the rest of the handoff. A reply that stands whole in the `lead` is not repeated."""
    return [
        *_replies(state, " ".join(lead.split())),
        *note_blocks(state.notes),
        *_progress(state),
        *_runs(state),
        *_asides(state),
    ]


def _block(text: str, value: float, short: str = "", essential: bool = False) -> Block:
    return Block("handoff", text, value, short if short != text else "", essential)


def _replies(state: State, lead: str) -> Iterator[Block]:
    """Quote, in the order in which they were made, the replies that say most about the work."""
    request, last = state.work.current_request, state.work.last_worker
    is_unanswered = bool(last and (last.is_in_mid_turn or last.stop))
    chosen = _chosen_replies(state, is_unanswered)
    replies = state.work.of_kind("reply")
    for reply in replies:
        if id(reply) not in chosen or f"``` {' '.join(reply.text.split())} ```" in lead:
            continue
        value, is_essential = chosen[id(reply)]
        since = state.requests_since(reply)
        who = f"A subagent of {title_of(reply.assistant)}" if reply.data.get("agent") else title_of(reply.assistant)
        when = f", {count(since, 'request')} ago" if since else ""
        label = f"**{who} {'said last' if reply is replies[-1] else 'said'}{when}:**"
        limits = (2000, 700) if value > _LAST_REPLY else (900, 400)
        long, short = (f"{label}\n{fence(both_ends(reply.text.strip(), limit))}" for limit in limits)
        # What the person has just accepted is the job that is left to do.
        is_accepted = bool(value == _FINDING and since == 1 and request and leans_on_a_reply(request.text))
        yield _block(long, value, short, is_essential)._replace(whole=is_accepted)


def _chosen_replies(state: State, is_unanswered: bool) -> dict[int, tuple[float, bool]]:
    """Return, by `id`, each reply's value and whether it is essential. A later rule overrides an earlier one."""
    events = [event for event in state.work.events if event.kind in (*REQUESTS, "reply", "edit") and event.assistant]
    reports = [reply for reply in _reports(events)[-_REPORTS:] if state.requests_since(reply) <= _REQUESTS_UNTIL_OLD]
    chosen = {id(reply): (_OTHER_REPLY, False) for reply in reports if not announces_a_step(reply.text)}
    # A stint is what one conversation did before another took over.
    stints = [list(stint) for _, stint in groupby(events, lambda event: (event.assistant, event.conversation))]
    spoken = [found for stint in stints[-2 * _STINTS :] if (found := findings(stint, 2))][-_STINTS:]
    for distance, (best, *others) in zip(reversed(range(len(spoken))), spoken, strict=True):
        if distance:
            chosen[id(best)] = _FINDING * _EARLIER_STINT**distance, distance == 1
            continue
        last = next(event for event in reversed(events) if event.kind == "reply")
        chosen |= {id(reply): (_OTHER_REPLY, False) for reply in (best, *others)}
        chosen[id(last)] = _LAST_REPLY, True
        if best is last or is_unanswered or not state.requests_since(best):
            chosen[id(best)] = _FINDING, True
    return chosen


def _reports(events: list[Event]) -> list[Event]:
    """Return the reply that ended each turn with an edit: it says what was done."""
    reports, has_edited = [], False
    for event, following in pairwise(events):
        has_edited = event.kind == "edit" or (has_edited and event.kind not in REQUESTS)
        if has_edited and event.kind == "reply" and following.kind in REQUESTS:
            reports.append(event)
    return reports


def _quote(label: str, text: str, limit: int) -> str:
    return f"{label}\n{fence(shorten(text, limit))}"


def note_blocks(notes: list[Event]) -> Iterator[Block]:
    if len(notes) > _NOTES:
        yield _block(f"{count(len(notes) - _NOTES, 'earlier note')}: see `harness-cli status --json`.", 0.5)
    for note in notes[-_NOTES:]:
        title = f"Note from {title_of(note.assistant)}" if note.assistant else "Note"  # A model's is not the user's.
        label = f"**{title}** ({age(time.time() - note.time)}):"
        yield _block(_quote(label, note.text, 2000), 1, _quote(label, note.text, 400), note in notes[-3:])


def _progress(state: State) -> Iterator[Block]:
    if state.diagnosis:
        text, orchestrator = state.diagnosis
        label = f"**Earlier opinion of the {one_line(orchestrator, 40)} model**, unverified:"
        yield _block(_quote(label, text, 600), 0.5)
    if state.todo:
        keeper, last = state.work.of_kind("todo")[-1], state.work.last_worker
        label = "**Still on the to-do list:**"
        if last and last.id != keeper.conversation:
            label = f"**{title_of(keeper.assistant)}'s to-do list**, from before {last.title}'s work:"
        yield _block(_quote(label, "\n".join(state.todo), 1000), 0.7, _quote(label, "\n".join(state.todo), 600), True)
    if state.files:
        files = [state.describe(file) for file in state.files]
        yield _block(f"**Edited:** {name_some(files, 30)}.", 1, f"**Edited:** {name_some(files, 12)}.", essential=True)
    elif any(conversation.has_work for conversation in state.work.followed):
        yield _block("**Edited:** nothing is recorded.", 0.5)
    edited = {file.path for file in state.files}
    reads = [e.path for e in reversed(state.work.of_kind("read")) if e.path not in edited and not e.data.get("search")]
    if reads:
        yield _block(f"**Read:** {name_some(list(dict.fromkeys(reads)), 6)}.", 0.3, essential=True)


def _runs(state: State) -> Iterator[Block]:
    evidence = state.evidence
    failures = evidence.failures[:_FAILURES]
    if sentences := evidence.sentences(with_error=evidence.check not in failures):
        yield _block("**Checks:** " + " ".join(sentences), 1, essential=True)
    for number, failure in enumerate(failures):
        edits = any(event.kind == "edit" for event in state.work.events[failure.position :])
        label = "**Still failing:**" if failure.is_check else "**Ended with an error:**"
        if edits:
            label = "**Failed, and not run since later edits:**"
        long = short = f"{label} {code(failure.command)}"
        if failure.error:
            long, short = f"{long}\n{fence(failure_lines(failure))}", f"{short}\n{fence(shorten(failure.error, 300))}"
        yield _block(long, 0.9 / (number + 1), short, essential=True)

    # What was tried for an earlier request says little about this one.
    requests = [position for position, event in enumerate(state.work.events) if event.kind in REQUESTS]
    since = requests[-2] if len(requests) > 1 else 0
    runs = [attempt for attempt in evidence.attempts if attempt.runs_code and attempt.position >= since]
    told = {attempt.command for attempt in (*failures, *evidence.checks[:_FAILURES])}
    wrong = next((attempt for attempt in reversed(runs) if attempt.error), None)
    later = [run for run in runs if wrong and run.position > wrong.position]
    if wrong and all(wrong.error != failure.error for failure in failures) and not _is_overtaken(wrong, later):
        if all(run.command != wrong.command for run in later):
            told.add(wrong.command)
        earlier = f"{code(wrong.command)} gave {code(wrong.error, 300)}"
        yield _block(f"**An earlier attempt failed**, before later runs: {earlier}.", 0.6, essential=True)
    latest = {attempt.command: attempt for attempt in runs if attempt.command not in told}
    recent = sorted(latest.values(), key=lambda attempt: -attempt.position)
    # Code typed on the command line is too long to repeat, so a script that can be run again says more.
    repeatable = [attempt for attempt in recent if len(attempt.command) <= 220 and "\n" not in attempt.command]
    if lines := [_run_line(attempt) for attempt in repeatable[:5]]:
        label = f"**{'Also ran' if told else 'Ran'}**, newest first:"
        yield _block("\n".join([label, *lines]), 0.6, "\n".join([label, *lines[:3]]), essential=True)


def _is_overtaken(wrong: Attempt, later: list[Attempt]) -> bool:
    """The same command has passed since, or a check that holds it, or several others."""
    passed = [run for run in later if run.passed]
    checks = [run.command for run in passed if run.is_check]
    is_repeated = any(run.command == wrong.command for run in passed)
    return is_repeated or len(checks) > 1 or any(command in wrong.command for command in checks)


def _run_line(attempt: Attempt) -> str:
    return f"- {code(attempt.command)}: {outcome(attempt)}" + (f", {code(attempt.error, 160)}" if attempt.error else "")


def _asides(state: State) -> Iterator[Block]:
    verdicts = [event for event in state.work.of_kind("verdict") if event.data.get("guard") != "done"]
    if lines := list(dict.fromkeys(f"{v.data.get('action', 'warn')}: {one_line(v.text, 220)}" for v in verdicts))[-3:]:
        yield _block("**Guards:**\n" + fence("\n".join(lines)), 0.5)
    acted = [event for event in state.work.of_kind("decision") if event.data.get("action") != "pass_through"]
    if lines := [f"{event.data.get('action')}: {one_line(event.text, 220)}" for event in acted[-2:]]:
        yield _block("**Sculpting:**\n" + fence("\n".join(lines)), 0.5)
    # "Continue" may have meant one of these, so those that edited come first, with the way to get them.
    others = [other for other in state.work.others if other.has_edited or has_subject(other.goal)]
    others.sort(key=lambda other: (not other.has_edited, -other.last))
    lines = []
    for other in others[:_OTHERS]:
        how = f" (`{other.handoff_command}` has it)" if other.has_edited else ""
        lines.append(f"- {other.title}, {age(time.time() - other.updated)}: {code(other.goal or 'no prompt', 80)}{how}")
    if len(others) > _OTHERS:
        lines.append(f"- and {len(others) - _OTHERS} more")
    if lines:
        label = "**Separate conversations** on this branch, not part of this work:"
        yield _block("\n".join([label, *lines]), 0.5, f"{label}\n{lines[0]}", essential=others[0].has_edited)
