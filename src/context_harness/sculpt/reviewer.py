"""The outer agent: rules always, and a model where one is chosen and the record shows that something has gone wrong."""

import re
from typing import NamedTuple

from context_harness.base.text import count
from context_harness.sculpt import Decision
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.outer import CLAIM_OF_DONE, Ask, consult
from context_harness.sculpt.pruning import saving, stale_results, worth_hiding
from context_harness.sculpt.steps import ModelContext, ToolStep, brief

_FAILURES = 3
_IDLE_REPEATS = 5
_LONGEST_CYCLE = 4


class Cycle(NamedTuple):
    period: int  # turns
    repeats: int
    failing: bool
    subject: str


class Reviewer:
    def __init__(self, ledger: Ledger, ask: Ask | None = None) -> None:
        self.ledger, self.ask = ledger, ask
        self.reviewed = 0  # turns
        self.loops_named: set[str] = set()

    def review(self, context: ModelContext, cache_is_warm: bool = True) -> Decision:
        """Decide about the turns since the last review. With a cold cache, any saving is worth having."""
        every_turn = self.ledger.options.every_turn
        trigger = find_trigger(context, self.reviewed) if self.ask else ""
        decision = Decision("pass_through", "Nothing is worth changing.")
        if self.ask and (trigger or every_turn):
            decision = consult(self.ask, self.ledger, context, trigger)
        if not (self.ask and every_turn):
            if decision.action == "pass_through" and (broken := self._break_loop(context)):
                decision = broken._replace(tokens=decision.tokens, cost=decision.cost)
            decision = _with_pruning(decision, context, cache_is_warm and not every_turn)
        self.reviewed = len(context.turns) if decision.keep is None else decision.keep
        return decision

    def _break_loop(self, context: ModelContext) -> Decision | None:
        if not (loop := find_loop(context)):
            return None
        fact = f"{loop.subject} {'failed' if loop.failing else 'answered'} in the same way {loop.repeats} times."
        if loop.subject in self.loops_named:
            return Decision("terminate", f"{fact} A correction did not help.", outcome="stuck")
        self.loops_named.add(loop.subject)
        lesson = f"{fact} Repeating those steps will not change that: find the cause, or take another approach."
        if not loop.failing:
            return Decision("rewrite_context", fact, note=lesson)
        keep = context.steps[-1].turn - loop.period * (loop.repeats - 1)
        if keep < context.last_spoken():
            return Decision("rewrite_context", fact, note=lesson)
        return Decision("rollback", fact, keep=keep, note=lesson)


def _with_pruning(decision: Decision, context: ModelContext, must_pay: bool) -> Decision:
    if decision.action == "terminate":
        return decision
    if decision.keep is not None:  # Judge age and repetition by what will remain.
        steps = [step for step in context.steps if step.turn <= decision.keep]
        context = ModelContext(context.turns[: decision.keep], steps, [])
    stale = stale_results(context)
    if stale and must_pay:
        stale = worth_hiding(context, stale) if context.turns[-1].exchanges else {}
    if not stale:
        return decision
    if decision.action != "pass_through":
        return decision._replace(hide={**stale, **decision.hide})
    reason = f"Hid {count(len(stale), 'old or repeated result')}, {saving(context, stale):,} characters."
    before = f"{decision.reason} " if decision.by != "rules" else ""
    return decision._replace(action="rewrite_context", reason=before + reason, hide=stale)


def find_loop(context: ModelContext) -> Cycle | None:
    """Return the cycle that the latest turns repeat: the same calls with the same results, and nobody speaking."""
    since = max((number for number, turn in enumerate(context.turns) if turn.prompts), default=0)
    turns: list[list[ToolStep]] = [[] for _ in context.turns]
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
            return Cycle(period, repeats, bool(failure), brief(failure or cycle[-1]))
    return None


def find_trigger(context: ModelContext, since: int) -> str:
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


def _mark(step: ToolStep) -> tuple[str, str]:
    """Return what makes two calls the same. Timings and addresses differ from run to run."""
    output = re.sub(r"\b\d{1,9}(?:\.\d{1,9})? ?(?:m?s|seconds)\b|\b0x[0-9a-f]+|\d\d:\d\d:[\d.,]+", "", step.output)
    return step.subject if step.kind == "shell" else step.arguments, output


def _is_waiting(step: ToolStep) -> bool:
    """Polling repeats itself for good reason."""
    return "sleep " in step.subject.lower() if step.kind == "shell" else step.kind == "other" and not step.failed


def _discards(command: str, edited: set[str]) -> bool:
    found = re.search(r"\bgit (?:checkout|restore|reset) ([^;&|\n]*)", command)
    return bool(found and edited and not (edited | {".", "--hard"}).isdisjoint(found[1].split()))
