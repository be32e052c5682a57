"""A model as the outer agent: what it is asked, and what is made of its answer."""

from collections.abc import Callable, Mapping
from typing import Any

from context_harness.assistants.sculpt import Usage
from context_harness.base.templating import render_template
from context_harness.base.text import fence
from context_harness.config import Config
from context_harness.models.base import Answer, ModelError, estimate_tokens, foreign_line
from context_harness.orchestrators.choose import run_provider
from context_harness.redact import redact
from context_harness.sculpt.decision import ACTIONS, Decision
from context_harness.sculpt.digest import digest, full_text
from context_harness.sculpt.ledger import Ledger
from context_harness.sculpt.pruning import can_hide, placeholder
from context_harness.sculpt.steps import Context
from context_harness.sculpt.triggers import CLAIM_OF_DONE

Ask = Callable[[str, str], Answer]  # from the system text and the prompt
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


def connect(config: Config, service: str) -> Ask | None:
    if service == "rules":
        return None

    def ask(system: str, prompt: str) -> Answer:
        return run_provider(
            config._replace(orchestrator=service),
            lambda provider: provider.open_model().ask(system, redact(prompt), _SCHEMA, _ANSWER_TOKENS),
        )

    return ask


def consult(ask: Ask, ledger: Ledger, context: Context, trigger: str) -> Decision:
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


def _decision(answer: Mapping[str, Any], context: Context, trigger: str) -> Decision:
    action = answer.get("action")
    reason, note, summary = (foreign_line(answer.get(key) or "", _NOTE_BYTES) for key in ("reason", "note", "summary"))
    reason = reason or trigger
    if action == "pass_through":
        return Decision("pass_through", reason)
    if action == "terminate":
        return Decision("terminate", reason, outcome="stuck" if trigger not in ("", CLAIM_OF_DONE) else "unverified")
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


def _hidden(turns: Any, summary: str, context: Context) -> dict[str, str]:
    if not isinstance(turns, list) or any(type(n) is not int or not 1 <= n <= len(context.turns) for n in turns):
        raise ValueError("it hides a turn that does not exist")
    steps = [step for step in context.steps if step.turn in turns and can_hide(step)]
    return {step.id: placeholder(step, summary if step is steps[-1] else "") for step in steps}
