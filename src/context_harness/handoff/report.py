"""The Handoff section: who worked, what they found, edited and ran, what still fails, and what has changed since."""

import re
from collections.abc import Iterator

from context_harness.base.text import age, count, fence, one_line, shorten, shorten_middle, without_colours
from context_harness.bundle import Block
from context_harness.handoff.digest import note_title
from context_harness.session.attempts import Attempt
from context_harness.session.conversations import Conversation
from context_harness.session.state import State, findings
from context_harness.session.subject import says_something
from context_harness.session.summary import check_sentences, code, describe_file, name_some, outcome

_CONVERSATIONS = 4
_NOTES = 12
#   FAILED tests/test_cart.py::test_total      --- FAIL: TestTotal      ● cart > totals      test total ... FAILED
_FAILED_TEST = r"(?m)^ {0,4}((?:FAILED|FAIL:?|ERROR:?|--- FAIL:|●|not ok) .+|test \S+ \.\.\. FAILED)$"


def report(state: State, shown_task: str, now: float, max_age_hours: float) -> list[Block]:
    """Return the section's blocks. `shown_task` is under Task already."""
    opening = _opening(state, now, max_age_hours)
    blocks = [_block(opening, 1, essential=True)] if opening else []
    for distance, conversation in reversed(list(enumerate(state.work.followed[: -_CONVERSATIONS - 1 : -1]))):
        blocks += _conversation(conversation, shown_task, now, 0.85**distance)
    blocks += _notes(state, now)
    blocks += _progress(state)
    blocks += _runs(state)
    blocks += _asides(state, now)
    return blocks


def _block(text: str, value: float, short: str = "", essential: bool = False) -> Block:
    return Block("handoff", text, value, short if short != text else "", essential)


def _opening(state: State, now: float, max_age_hours: float) -> str:
    sentences = []
    worked = [conversation for conversation in state.work.followed if conversation.assistant]
    if worked:
        last = worked[-1]
        titles = ", then ".join(dict.fromkeys(conversation.title for conversation in worked))
        stopped = f", and stopped with {code(reason, 160)}" if (reason := last.stop_reason) else ""
        sentences.append(f"Work so far by {titles}; last active {age(now - last.updated)}{stopped}.")
        handoff = next((event.data for event in reversed(state.work.of_kind("handoff"))), None)
        if handoff and handoff.get("branch") and handoff.get("continues") == last.id:
            sentences.append(f"It is history from another branch, {code(str(handoff['branch']))}.")
        elif now - last.updated > max_age_hours * 3600:
            sentences.append("That makes it history: the project may have moved on.")
    return " ".join(sentences)


def _conversation(conversation: Conversation, shown_task: str, now: float, weight: float) -> Iterator[Block]:
    who, task = conversation.title, conversation.task.strip()
    if says_something(task) and task != shown_task.strip():
        label = (
            f"**{who} was asked** ({age(now - conversation.started)}):"
            if conversation.assistant
            else "**Earlier task:**"
        )
        yield _block(_quote(label, task, 900), 0.9 * weight, _quote(label, task, 250), essential=weight == 1)
    if said := conversation.later_requests:
        label = f"**The user also told {who}**, oldest first:" if conversation.assistant else "**Tasks before that:**"
        kept = said if len(said) <= 8 else [*said[:2], f"[… {len(said) - 8} more …]", *said[-6:]]
        long, short = ("\n".join(f"- {one_line(text, limit)}" for text in kept) for limit in (500, 160))
        yield _block(f"{label}\n{fence(long)}", 0.95 * weight, f"{label}\n{fence(short)}", essential=weight == 1)
    yield from _replies(conversation, weight)


def _replies(conversation: Conversation, weight: float) -> Iterator[Block]:
    """The replies that say most, then the last one. The best of them gets the most room."""
    best = findings(conversation, 2)
    replies = [event.text.strip() for event in conversation.events if event.kind == "reply" and event.text.strip()]
    found = dict.fromkeys(reply for reply in replies if reply in best and reply != replies[-1])
    for text in (*found, *replies[-1:]):
        is_best, is_last = text in best[:1], text not in found
        label = f"**{conversation.title} {'said last' if is_last else 'found'}:**"
        long, short = (_quote(label, text, limit) for limit in ((2000, 700) if is_best else (900, 400)))
        value = 0.9 if is_best else 0.5 if is_last else 0.3
        yield _block(long, value * weight, short, essential=is_best and weight == 1)


def _quote(label: str, text: str, limit: int) -> str:
    return f"{label}\n{fence(shorten(text, limit))}"


def _notes(state: State, now: float) -> Iterator[Block]:
    if len(state.notes) > _NOTES:
        yield _block(f"{count(len(state.notes) - _NOTES, 'earlier note')}: see `harness-cli status --json`.", 0.5)
    for note in state.notes[-_NOTES:]:
        label = f"**{note_title(note)}** ({age(now - note.time)}):"
        yield _block(_quote(label, note.text, 2000), 1, _quote(label, note.text, 400), note in state.notes[-3:])
    if state.diagnosis:
        text, orchestrator = state.diagnosis
        yield _block(
            _quote(f"**Earlier opinion of the {one_line(orchestrator, 40)} model**, unverified:", text, 600), 0.5
        )


def _progress(state: State) -> Iterator[Block]:
    if state.todo:
        yield _block(_quote("**Still on the to-do list:**", "\n".join(state.todo), 600), 0.5)
    if state.files:
        files = [describe_file(file) for file in sorted(state.files, key=lambda file: file.fate in ("new", "gone"))]
        yield _block(f"**Edited:** {name_some(files, 20)}.", 1, f"**Edited:** {name_some(files, 8)}.", essential=True)
    elif any(conversation.has_work for conversation in state.work.followed):
        yield _block("**Edited:** nothing is recorded.", 0.5)
    edited = {file.path for file in state.files}
    reads = [e.path for e in reversed(state.work.of_kind("read")) if e.path not in edited and not e.data.get("search")]
    if reads:
        yield _block(f"**Read:** {name_some(list(dict.fromkeys(reads)), 6)}.", 0.3)


def _runs(state: State) -> Iterator[Block]:
    if sentences := check_sentences(state, with_error=state.check not in state.failures[:3]):
        yield _block("**Checks:** " + " ".join(sentences), 1, essential=True)
    for number, failure in enumerate(state.failures[:3]):
        edits = any(event.kind == "edit" for event in state.work.events[failure.position :])
        label = "**Failed, and not run since later edits:**" if edits else "**Still failing:**"
        head = f"{label} {code(failure.command)}"
        short = f"{head}\n{fence(shorten(failure.error, 300))}" if failure.error else head
        yield _block(f"{head}\n{fence(_evidence(failure))}" if failure.error else head, 0.9 / (number + 1), short, True)
    told = {attempt.command for attempt in (*state.failures[:3], state.check) if attempt}
    wrong = [attempt for attempt in state.attempts if attempt.runs_code and attempt.error]
    if wrong and all(wrong[-1].error != failure.error for failure in state.failures[:3]):
        told |= {wrong[-1].command} - {
            attempt.command for attempt in state.attempts if attempt.position > wrong[-1].position
        }
        earlier = f"{code(wrong[-1].command)} gave {code(wrong[-1].error, 300)}"
        yield _block(f"**An earlier attempt failed**, before later runs: {earlier}.", 0.6, essential=True)
    latest = {attempt.command: attempt for attempt in state.attempts if attempt.command not in told}
    recent = sorted((a for a in latest.values() if a.runs_code), key=lambda attempt: -attempt.position)
    # Code typed on the command line is too long to repeat, so a script that can be run again says more.
    repeatable = [attempt for attempt in recent if len(attempt.command) <= 220 and "\n" not in attempt.command]
    if lines := [_run_line(attempt) for attempt in repeatable[:5]]:
        label = f"**{'Also ran' if told else 'Ran'}**, newest first:"
        yield _block("\n".join([label, *lines]), 0.6, "\n".join([label, *lines[:4]]), essential=True)


def _run_line(attempt: Attempt) -> str:
    return f"- {code(attempt.command)}: {outcome(attempt)}" + (f", {code(attempt.error, 160)}" if attempt.error else "")


def _evidence(failure: Attempt) -> str:
    """Return the error with the lines that lead to it, and the names of the tests that failed."""
    lines = without_colours(failure.event.output).rstrip().split("\n")
    at = max((number for number, line in enumerate(lines) if failure.error in line), default=len(lines) - 1)
    before = [shorten(line, 160) for line in lines[max(at - 3, 0) : at] if line.strip()]
    around = [
        *before,
        shorten(lines[at], 300),
        *(shorten(line, 160) for line in lines[at + 1 : at + 2] if line.strip()),
    ]
    names = [shorten(name, 160) for name in re.findall(_FAILED_TEST, "\n".join(lines))[:4]]
    names = [name for name in names if not any(name[:100] in line for line in around)]
    return shorten_middle("\n".join(around + ["[…]"] * bool(names) + names), 1500)


def _asides(state: State, now: float) -> Iterator[Block]:
    verdicts = [event for event in state.work.of_kind("verdict") if event.data.get("guard") != "done"]
    if lines := list(dict.fromkeys(f"{v.data.get('action', 'warn')}: {one_line(v.text, 220)}" for v in verdicts))[-3:]:
        yield _block("**Guards:**\n" + fence("\n".join(lines)), 0.5)
    acted = [event for event in state.work.of_kind("decision") if event.data.get("action") != "pass_through"]
    if lines := [f"{event.data.get('action')}: {one_line(event.text, 220)}" for event in acted[-2:]]:
        yield _block("**Sculpting:**\n" + fence("\n".join(lines)), 0.5)
    if others := state.work.others[::-1]:
        lines = [f"- {c.title}, {age(now - c.updated)}: {code(c.task or 'no prompt recorded', 80)}" for c in others[:4]]
        more = [f"- and {len(others) - 4} more"] * (len(others) > 4)
        yield _block(
            "\n".join(["**Separate conversations** on this branch, not part of this work:", *lines, *more]), 0.5
        )
