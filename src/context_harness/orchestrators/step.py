"""How any model is asked to choose: the prompt that fits its window, and the check of its answer.

The team API's Lambda runs this too, so it needs no third-party package.
"""

from collections.abc import Collection, Mapping, Sequence
from textwrap import dedent
from typing import NamedTuple

from context_harness.base.templating import read_template
from context_harness.base.text import shorten, shorten_middle, size
from context_harness.models import Model, ModelError, Schema, TooLong, estimate_tokens, foreign_line
from context_harness.orchestrators.base import ROLES, Candidate, Choice, Task

_MOST_KEPT = 6
_DIAGNOSIS_CHARACTERS = 240
_DIAGNOSIS_BYTES = 500  # for those who do not keep to the schema
_ANSWER_TOKENS = 300
_CHAT_TOKENS = 60  # what a chat template adds
_RETRY_SHARE = 0.6
_MOST_BYTES_A_TOKEN = 6
_TASK_SHARE = 0.17
_ERRORS_SHARE = 0.08
_MAP_SHARE = 0.6  # of the room for candidates, for their names; the best ones' lines get the rest
_LEADERS = 25  # the best candidates, which are named first
_NAME_BYTES, _LINE_BYTES = 100, 240


class ModelPrompt(NamedTuple):
    text: str
    shown: dict[str, str]  # what the model sees of each candidate, by id


def ask_to_choose(model: Model, task: Task, candidates: Sequence[Candidate]) -> Choice:
    """Return the model's checked choice among as many candidates as fit its window."""
    try:
        return _ask(model, task, candidates, model.window)
    except TooLong:  # It counts more tokens than we estimated.
        return _ask(model, task, candidates, int(model.window * _RETRY_SHARE))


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


def _ask(model: Model, task: Task, candidates: Sequence[Candidate], window: int) -> Choice:
    rules = read_template("models/choose.txt")
    room = window - estimate_tokens(rules) - _ANSWER_TOKENS - _CHAT_TOKENS
    prompt = write_prompt(task, candidates, max(room, 0))
    if not prompt.shown:
        raise ModelError(f"No excerpt fits the model's window of {model.window:,} tokens. Use a larger one.")
    answer = model.ask(rules, prompt.text, _schema(list(prompt.shown)), _ANSWER_TOKENS)
    choice = checked_choice(answer.value, prompt.shown)
    return choice._replace(keep=choice.keep[:_MOST_KEPT])


def _schema(ids: list[str]) -> Schema:
    # The diagnosis comes first, so that the model has reasoned by the time it picks.
    properties = {
        "diagnosis": {"type": "string", "maxLength": _DIAGNOSIS_CHARACTERS},
        "keep": {"type": "array", "minItems": 1, "maxItems": _MOST_KEPT, "items": {"type": "string", "enum": ids}},
        "role": {"type": "string", "enum": list(ROLES)},
    }
    return {"type": "object", "properties": properties, "required": list(properties)}


def write_prompt(task: Task, candidates: Sequence[Candidate], tokens: int) -> ModelPrompt:
    """Return a prompt of at most about `tokens`: the map of files, with the best excerpts whole."""
    parts = ["# Task\n" + _within(task.text, int(tokens * _TASK_SHARE))]
    if task.errors:
        parts.append("# Errors\n" + _within("\n\n".join(task.errors), int(tokens * _ERRORS_SHARE)))
    head = "\n\n".join([*parts, "# Excerpts"])
    room = tokens - estimate_tokens(head)
    shown = _map(candidates, int(room * _MAP_SHARE))
    named = [candidate for candidate in candidates if candidate.id in shown]
    by_file: dict[str, list[str]] = {candidate.path: [] for candidate in named}
    room -= sum(map(estimate_tokens, [*map(_file_heading, by_file), *shown.values()]))
    for candidate in named:
        code = _code(candidate)
        if (cost := estimate_tokens(code)) <= room:
            shown[candidate.id] += code
            room -= cost
        by_file[candidate.path].append(shown[candidate.id])
    return ModelPrompt(head + "".join(_file_heading(path) + "".join(texts) for path, texts in by_file.items()), shown)


def _map(candidates: Sequence[Candidate], room: int) -> dict[str, str]:
    """Name as many candidates as fit. After the leaders, every file gets one before any gets another."""
    best_of_file = {candidate.path: candidate for candidate in reversed(candidates)}
    firsts = [candidate for candidate in candidates if best_of_file[candidate.path] is candidate]
    names: dict[str, str] = {}
    paths: set[str] = set()
    for each in dict.fromkeys([*candidates[:_LEADERS], *firsts, *candidates]):
        name = f"\n[{each.id}] {each.start}-{each.end} {shorten(each.name, _NAME_BYTES)}".rstrip()
        room -= estimate_tokens(name)
        if each.path not in paths:
            room -= estimate_tokens(_file_heading(each.path))
        if room < 0:
            break
        names[each.id] = name
        paths.add(each.path)
    return names


def _code(candidate: Candidate) -> str:
    lines = dedent(candidate.text).split("\n")
    return "".join(f"\n{shorten(line.rstrip(), _LINE_BYTES)}" for line in lines if line.strip())


def _file_heading(path: str) -> str:
    return f"\n\n## {path}"


def _within(text: str, tokens: int) -> str:
    cut = shorten_middle(text, tokens * _MOST_BYTES_A_TOKEN)
    while (estimate := estimate_tokens(cut)) > tokens:
        cut = shorten_middle(text, size(cut) * tokens // estimate - 1)
    return cut
