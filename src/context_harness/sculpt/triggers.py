"""Signs, checkable from the record alone, that a conversation has gone wrong."""

import re
from typing import NamedTuple

from context_harness.base.text import one_line
from context_harness.redact import redact
from context_harness.sculpt.steps import Context, Step

CLAIM_OF_DONE = "The assistant says that it is done."
_FAILURES = 3
_IDLE_REPEATS = 5
_LONGEST_CYCLE = 4


class Loop(NamedTuple):
    period: int  # turns
    repeats: int
    failing: bool
    subject: str


def find_loop(context: Context) -> Loop | None:
    """Return the cycle that the latest turns repeat: the same calls with the same results, and nobody speaking."""
    since = max((number for number, turn in enumerate(context.turns) if turn.prompts), default=0)
    turns: list[list[Step]] = [[] for _ in context.turns]
    for step in context.steps:
        turns[step.turn - 1].append(step)
    turns = turns[since:]
    while turns and not turns[-1]:
        turns.pop()
    marks = [[_mark(step) for step in turn] for turn in turns]
    for period in range(1, _LONGEST_CYCLE + 1):
        cycle = [step for turn in turns[-period:] for step in turn]
        if not cycle or any(map(_is_waiting, cycle)):
            continue
        repeats = 1
        while marks[-period * (repeats + 1) : -period * repeats] == marks[-period:]:
            repeats += 1
        failure = next((step for step in cycle if step.failed), None)
        if repeats >= (_FAILURES if failure else _IDLE_REPEATS):
            return Loop(period, repeats, bool(failure), brief(failure or cycle[-1]))
    return None


def find_trigger(context: Context, since: int) -> str:
    """Return the latest reason, after turn `since`, to ask a model; empty if there is none."""
    found = ""
    failures: dict[str, int] = {}
    edits: set[tuple[str, str, str]] = set()
    for step in context.steps:
        trigger = ""
        if step.kind == "shell":
            command = step.run.command if step.run else step.subject
            failures[command] = failures.get(command, 0) + 1 if step.failed else 0
            if step.failed and failures[command] % _FAILURES == 0:
                trigger = f"{brief(step)} has failed {failures[command]} times."
        for edit in step.edits:
            if edit.old != edit.new and (edit.path, edit.new, edit.old) in edits:
                trigger = f"An edit to {edit.path} was undone."
            edits.add((edit.path, edit.old, edit.new))
        if step.kind == "shell" and _discards(step.subject, {path for path, _, _ in edits}):
            trigger = f"{brief(step)} undid an edit."
        found = trigger if trigger and step.turn > since else found
    return CLAIM_OF_DONE if context.turns and not context.turns[-1].exchanges else found


def brief(step: Step) -> str:
    """Name a call in a few words."""
    subject = one_line(redact(step.subject[:4000]), 100)  # Half a secret would not be recognised later.
    return f"`{subject}`" if step.kind == "shell" else f"{step.tool} {subject}"


def _mark(step: Step) -> tuple[str, str]:
    """Return what makes two calls the same. Timings and addresses differ from run to run."""
    output = re.sub(r"\b\d{1,9}(?:\.\d{1,9})? ?(?:m?s|seconds)\b|\b0x[0-9a-f]+|\d\d:\d\d:[\d.,]+", "", step.output)
    return step.subject if step.kind == "shell" else step.arguments, output


def _is_waiting(step: Step) -> bool:
    """Polling repeats itself for good reason."""
    return "sleep " in step.subject.lower() if step.kind == "shell" else step.kind == "other" and not step.failed


def _discards(command: str, edited: set[str]) -> bool:
    found = re.search(r"\bgit (?:checkout|restore|reset) ([^;&|\n]*)", command)
    return bool(found and edited and not (edited | {".", "--hard"}).isdisjoint(found[1].split()))
