"""The step that Ollama, Bedrock and the team API share. The Lambda runs it, so it needs no third-party package."""

from collections.abc import Collection, Mapping, Sequence
from importlib.resources import files

from context_harness.models.base import Model, ModelError, Schema, TooLong, foreign_line
from context_harness.models.tokens import estimate_tokens
from context_harness.orchestrators.base import ROLES, Candidate, Choice, Task
from context_harness.orchestrators.prompt import Prompt, write_prompt

_MOST_KEPT = 6
_DIAGNOSIS_CHARACTERS = 240
_DIAGNOSIS_BYTES = 500  # for those who do not keep to the schema
_ANSWER_TOKENS = 300
_CHAT_TOKENS = 60  # what a chat template adds
_RETRY_SHARE = 0.6


def ask_to_choose(model: Model, task: Task, candidates: Sequence[Candidate]) -> Choice:
    """Return the model's checked choice among as many candidates as fit its window."""
    try:
        return _ask(model, fit_to_window(task, candidates, model.window))
    except TooLong:  # Its tokenizer is less thrifty than our estimate.
        return _ask(model, fit_to_window(task, candidates, int(model.window * _RETRY_SHARE)))


def fit_to_window(task: Task, candidates: Sequence[Candidate], window: int) -> Prompt:
    room = window - estimate_tokens(_rules()) - _ANSWER_TOKENS - _CHAT_TOKENS
    return write_prompt(task, candidates, max(room, 0))


def checked_choice(answer: Mapping[str, object], offered: Collection[str]) -> Choice:
    """Return what is usable of an answer: offered ids once each, a known role and a short diagnosis."""
    keep, role, diagnosis = (answer.get(field) for field in Choice._fields)
    named = [item for item in keep if isinstance(item, str)] if isinstance(keep, list | tuple) else []
    known = [item for item in dict.fromkeys(named) if item in offered]
    if not known:
        raise ModelError("Its answer named none of the excerpts that it was offered.")
    return Choice(
        known,
        role if isinstance(role, str) and role in ROLES else "",
        foreign_line(diagnosis, _DIAGNOSIS_BYTES) if isinstance(diagnosis, str) else "",
    )


def _ask(model: Model, prompt: Prompt) -> Choice:
    if not prompt.shown:
        raise ModelError(f"No excerpt fits the model's window of {model.window:,} tokens. Use a larger one.")
    answer = model.ask(_rules(), prompt.text, _schema(list(prompt.shown)), _ANSWER_TOKENS)
    choice = checked_choice(answer.value, prompt.shown)
    return choice._replace(keep=choice.keep[:_MOST_KEPT])


def _rules() -> str:
    return files("context_harness").joinpath("templates/models/choose.txt").read_text(encoding="utf-8")


def _schema(ids: list[str]) -> Schema:
    # The diagnosis comes first, so that the model has reasoned by the time it picks.
    properties = {
        "diagnosis": {"type": "string", "maxLength": _DIAGNOSIS_CHARACTERS},
        "keep": {"type": "array", "minItems": 1, "maxItems": _MOST_KEPT, "items": {"type": "string", "enum": ids}},
        "role": {"type": "string", "enum": list(ROLES)},
    }
    return {"type": "object", "properties": properties, "required": list(properties)}
