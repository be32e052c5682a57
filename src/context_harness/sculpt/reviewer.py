"""The outer agent: rules always, and a model where one is chosen and something has gone wrong."""

from context_harness.base.text import count
from context_harness.sculpt.decision import Decision
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.outer import Ask, consult
from context_harness.sculpt.pruning import saving, stale_results, worth_hiding
from context_harness.sculpt.steps import Context
from context_harness.sculpt.triggers import find_loop, find_trigger


class Reviewer:
    def __init__(self, ledger: Ledger, ask: Ask | None = None) -> None:
        self.ledger, self.ask = ledger, ask
        self.reviewed = 0  # turns
        self.loops_named: set[str] = set()

    def review(self, context: Context, cache_is_warm: bool = True) -> Decision:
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

    def _break_loop(self, context: Context) -> Decision | None:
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


def _with_pruning(decision: Decision, context: Context, must_pay: bool) -> Decision:
    if decision.action == "terminate":
        return decision
    if decision.keep is not None:  # Judge age and repetition by what will remain.
        steps = [step for step in context.steps if step.turn <= decision.keep]
        context = Context(context.turns[: decision.keep], steps, [])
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
