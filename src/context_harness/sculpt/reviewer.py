"""The reviewer, or outer agent: rules, and a model too if the user chose one and something seems to have gone wrong."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from context_harness.assistants.sculpt import Usage
from context_harness.base.templating import render_template
from context_harness.base.text import count, fence, shorten, shorten_middle
from context_harness.config import Config
from context_harness.models import ModelAnswer, ModelError, estimate_tokens, foreign_line
from context_harness.orchestrators.providers import CLIENTS, within_timeout
from context_harness.redact import redact
from context_harness.sculpt import ACTIONS, Decision
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.pruning import can_hide, placeholder, saving, stale_results, worth_hiding
from context_harness.sculpt.steps import ModelContext, ToolStep, is_users

_FAILURES = 3  # in a row, to count as a loop
_IDLE_REPEATS = 5  # likewise, for calls that succeed
_LONGEST_CYCLE = 4  # turns
CLAIM_OF_DONE = "The assistant says that it is done."
Ask = Callable[[str, str], ModelAnswer]  # from the system text and the prompt
_FIELDS = {
    "reason": {"type": "string"},
    "action": {"type": "string", "enum": list(ACTIONS)},
    "hide": {"type": "array", "items": {"type": "integer"}},
    "summary": {"type": "string"},
    "turn": {"type": "integer"},
    "note": {"type": "string"},
}
_SCHEMA = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS), "additionalProperties": False}
_ANSWER_TOKENS = 600
_USUAL_ANSWER_TOKENS = 150
_NOTE_BYTES = 600
DIGEST_CHARS = 4_000
_TASK_CHARS = 600
_DETAILED_TURNS = 4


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
        decision = Decision("pass_through", "Nothing is worth changing.")
        if self.ask:
            trigger = find_trigger(context, self.reviewed)
            if trigger or every_turn:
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
        keep = context.steps[-1].turn - loop.period * (loop.repeats - 1)
        if loop.failing and keep >= context.last_spoken():
            return Decision("rollback", fact, keep=keep, note=lesson)
        return Decision("rewrite_context", fact, note=lesson)


def _with_pruning(decision: Decision, context: ModelContext, is_cached: bool) -> Decision:
    """Also hide stale results. While the prompt is cached, hide only those that pay for emptying the cache."""
    if decision.action == "terminate":
        return decision
    if decision.keep is not None:  # Judge age and repetition by what will remain.
        steps = [step for step in context.steps if step.turn <= decision.keep]
        context = ModelContext(context.turns[: decision.keep], steps, [])
    if is_cached and not (context.turns and context.turns[-1].exchanges):  # No later request would gain by it.
        return decision
    stale = stale_results(context)
    if stale and is_cached:
        stale = worth_hiding(context, stale)
    if not stale:
        return decision
    if decision.action != "pass_through":
        return decision._replace(hide={**stale, **decision.hide})
    reason = f"Hid {count(len(stale), 'old or repeated result')}, {saving(context, stale):,} characters."
    if decision.by != "rules":
        reason = f"{decision.reason} {reason}"
    return decision._replace(action="rewrite_context", reason=reason, hide=stale)


def find_loop(context: ModelContext) -> Cycle | None:
    """Return the cycle that the latest turns repeat: the same calls with the same results, and nobody speaking."""
    since = max((number for number, turn in enumerate(context.turns) if turn.prompts), default=0)
    turns = [context.steps_of(number + 1) for number in range(since, len(context.turns))]
    while turns and not turns[-1]:
        turns.pop()
    rounds = [[_fingerprint(step) for step in turn] for turn in turns]
    for period in range(1, _LONGEST_CYCLE + 1):
        cycle = [step for turn in turns[-period:] for step in turn]
        if not cycle or any(map(_is_waiting, cycle)):
            continue
        repeats = 1
        while rounds[-period * (repeats + 1) : -period * repeats] == rounds[-period:]:
            repeats += 1
        failure = next((step for step in cycle if step.failed), None)
        if repeats >= (_FAILURES if failure else _IDLE_REPEATS):
            return Cycle(period, repeats, bool(failure), (failure or cycle[-1]).brief())
    return None


def find_trigger(context: ModelContext, since: int) -> str:
    """Return the latest reason, after turn `since`, to ask a model; empty if there is none."""
    found = ""
    failures = Counter[str]()  # in a row, of each command
    edits: set[tuple[str, str, str]] = set()
    for step in context.steps:
        trigger = ""
        if step.kind == "shell":
            command = step.run.command if step.run else step.subject
            if not step.failed:
                failures[command] = 0
            else:
                failures[command] += 1
                if failures[command] % _FAILURES == 0:
                    trigger = f"{step.brief()} has failed {failures[command]} times."
        for edit in step.edits:
            if edit.old != edit.new and (edit.path, edit.new, edit.old) in edits:
                trigger = f"An edit to {edit.path} was undone."
            edits.add((edit.path, edit.old, edit.new))
        if step.kind == "shell" and _discards_an_edit(step.subject, {path for path, _, _ in edits}):
            trigger = f"{step.brief()} undid an edit."
        if trigger and step.turn > since:
            found = trigger
    if context.turns and not context.turns[-1].exchanges:
        return CLAIM_OF_DONE
    return found


def _fingerprint(step: ToolStep) -> tuple[str, str]:
    """Return what makes two calls the same. Timings and addresses differ from run to run."""
    output = re.sub(r"\b\d{1,9}(?:\.\d{1,9})? ?(?:m?s|seconds)\b|\b0x[0-9a-f]+|\d\d:\d\d:[\d.,]+", "", step.output)
    if step.kind == "shell":
        return step.subject, output
    return step.arguments, output


def _is_waiting(step: ToolStep) -> bool:
    """Polling repeats itself for good reason."""
    if step.kind == "shell":
        return "sleep " in step.subject.lower()
    return step.kind == "other" and not step.failed


def _discards_an_edit(command: str, edited: set[str]) -> bool:
    found = re.search(r"\bgit (?:checkout|restore|reset) ([^;&|\n]*)", command)
    return bool(found and edited and not (edited | {".", "--hard"}).isdisjoint(found[1].split()))


def connect(config: Config, service: str) -> Ask | None:
    if service == "rules":
        return None

    def ask(system: str, prompt: str) -> ModelAnswer:
        return within_timeout(
            config._replace(orchestrator=service),
            lambda _, deadline: CLIENTS[service](config, deadline).ask(system, redact(prompt), _SCHEMA, _ANSWER_TOKENS),
        )

    return ask


def consult(ask: Ask, ledger: Ledger, context: ModelContext, trigger: str) -> Decision:
    """Return the model's decision. One that is unaffordable, late or invalid is a pass."""
    options = ledger.options
    system = render_template("models/outer-agent.txt")
    record = fence(full_text(context) if options.every_turn else digest(context))
    prompt = f"{record}\n{trigger}\nA rollback may keep from {context.last_spoken()} to {len(context.turns) - 1} turns."
    expected = Usage(estimate_tokens(system + prompt), 0, _USUAL_ANSWER_TOKENS)
    if not options.every_turn and not ledger.can_afford_review(expected):
        return Decision("pass_through", f"{trigger} A review would cost more than the outer model's share.")
    try:
        answer = ask(system, prompt)
    except ModelError as error:
        return Decision("pass_through", f"No answer: {error}", by=options.outer)
    tokens, cost = ledger.add_review(Usage(answer.input_tokens or expected.input, 0, answer.output_tokens))
    try:
        decision = _decision(answer.value, context, trigger)
    except ValueError as error:
        decision = Decision("pass_through", f"Invalid answer: {error}.")
    return decision._replace(by=options.outer, tokens=tokens, cost=cost)


def _decision(answer: Mapping[str, Any], context: ModelContext, trigger: str) -> Decision:
    action = answer.get("action")
    reason, note, summary = (foreign_line(answer.get(key) or "", _NOTE_BYTES) for key in ("reason", "note", "summary"))
    reason = reason or trigger
    if action == "pass_through":
        return Decision("pass_through", reason)
    if action == "terminate" and trigger in ("", CLAIM_OF_DONE):
        return Decision("terminate", reason, outcome="unverified")
    if action == "terminate":
        return Decision("terminate", reason, outcome="stuck")
    if action == "rollback":
        keep = answer.get("turn")
        if type(keep) is not int or not context.last_spoken() <= keep < len(context.turns) or not note:
            raise ValueError("a rollback needs a lesson, and an earlier turn since the user last spoke")
        return Decision("rollback", reason, keep=keep, note=note)
    if action == "rewrite_context":
        hide = _hidden(answer.get("hide") or [], summary, context)
        if not hide and not note:
            raise ValueError("the rewrite changes nothing")
        return Decision("rewrite_context", reason, hide, note=note)
    raise ValueError("it names no action")


def _hidden(turns: Any, summary: str, context: ModelContext) -> dict[str, str]:
    if not isinstance(turns, list) or any(type(n) is not int or not 1 <= n <= len(context.turns) for n in turns):
        raise ValueError("it hides a turn that does not exist")
    steps = [step for step in context.steps if step.turn in turns and can_hide(step)]
    return {step.id: placeholder(step, summary if step is steps[-1] else "") for step in steps}


def digest(context: ModelContext) -> str:
    """Return the task and one numbered line a turn, as many as fit: the latest in detail, the oldest left out."""
    task = "Task: " + _line(context.task(), _TASK_CHARS)
    room = DIGEST_CHARS - len(task)
    lines: list[str] = []
    for number in range(len(context.turns), 0, -1):
        line = shorten(_turn_line(context, number, len(lines) < _DETAILED_TURNS), DIGEST_CHARS // 6)
        if (room := room - len(line) - 1) < 0:
            lines.append(f"(Turns 1 to {number} are left out.)")
            break
        lines.append(line)
    return "\n".join([task, *reversed(lines)])


def full_text(context: ModelContext) -> str:
    """Return every message, call and result."""
    lines = []
    for number, turn in enumerate(context.turns, 1):
        lines += [f"User: {prompt}" for prompt in turn.prompts]
        lines.append(f"{number}. {turn.text}")
        for step in context.steps_of(number):
            if step.is_secret:
                lines.append("(a secret file)")
            else:
                lines += [f"{step.tool} {step.arguments}", step.result]
    return "\n".join(lines)


def _turn_line(context: ModelContext, number: int, detailed: bool) -> str:
    turn = context.turns[number - 1]
    parts = [f"User: {_line(prompt, 200)}" for prompt in turn.prompts if number > 1 and is_users(prompt)]
    if turn.text and detailed:
        parts.append(f'"{_line(turn.text, 200)}"')
    parts += [_step_line(step, detailed) for step in context.steps_of(number)]
    return f"{number}. {' | '.join(parts)}"


def _step_line(step: ToolStep, detailed: bool) -> str:
    if step.is_secret:
        return f"{step.kind} (a secret file)"
    line = f"{step.kind} {_line(step.subject, 140 if detailed else 60)}"
    line += f" [{'FAILED, ' if step.failed else ''}{len(step.result):,} chars]"
    if detailed and step.edits and step.edits[0].new:
        return f"{line} {_line(step.edits[0].old, 80)} => {_line(step.edits[0].new, 120)}"
    if detailed and step.kind == "shell":
        return f"{line} {_line(step.output, 260, shorten_middle)}"
    return line


def _line(text: str, limit: int, cut: Callable[[str, int], str] = shorten) -> str:
    """Secrets go before the cut, which could split one."""
    return cut(" ".join(redact(text).split()), limit).replace("\n", " ")
