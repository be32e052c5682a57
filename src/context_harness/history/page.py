"""Work as one web page, which loads nothing and runs no script."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from markdown_it import MarkdownIt
from markupsafe import Markup

from context_harness.assistants import title_of
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.templating import render_template
from context_harness.base.text import count, without_escapes
from context_harness.history.timeline import Moment, clock, day, timeline
from context_harness.work import Work
from context_harness.work.past import summarise

_OURS = re.compile(rb'<!doctype html>\s*<html lang="en">\s*<head>\s*<meta name="generator" content="Context Harness">')
_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")
_OPENING_CHARACTERS = 400  # of a long text: the rest is folded


class Turn(NamedTuple):
    request: Moment | None
    steps: list[Moment]
    outcome: Moment | None  # the last reply, or what cut the turn short


def check_is_ours(file: str) -> None:
    if os.path.exists(file) and os.path.getsize(file) and not _OURS.search(read_bytes(file, 200)):
        raise HarnessError(f"{file} exists and is not a page of ours, so it was left alone. Give another name.")


def write_page(file: str, works: Iterable[Work], project: str = "") -> None:
    """Write one piece of work in full or, for a `project`, many without their diffs and output."""
    pieces = []
    for work in works:
        moments = timeline(work)
        if project:
            moments = [moment._replace(diff=(), detail="") for moment in moments]
        pieces.append((summarise(work), _turns(moments)))
    days: dict[str, dict[str, list[object]]] = {}
    for entry, turns in sorted(pieces, key=lambda piece: -piece[0].updated):
        days.setdefault(day(entry.updated), {}).setdefault(entry.branch, []).append((entry, turns))
    helpers = {"day": day, "clock": clock, "count": count, "title_of": title_of, "halves": _halves, "tally": _tally}
    page = render_template("history/page.html", project=project, pieces=pieces, days=days, **helpers)
    write_atomic(file, without_escapes(page))


def _turns(moments: list[Moment]) -> list[Turn]:
    groups: list[list[Moment]] = []
    for moment in moments:
        if moment.style == "person" or not groups:
            groups.append([])
        groups[-1].append(moment)
    turns = []
    for steps in groups:
        request = steps.pop(0) if steps[0].style == "person" else None
        endings = [
            place for place, step in enumerate(steps) if step.style == "reply" or step.label.startswith("The turn")
        ]
        outcome = steps.pop(endings[-1]) if endings else None
        turns.append(Turn(request, steps, outcome))
    return turns


def _tally(steps: list[Moment]) -> list[tuple[str, str]]:
    """Return what a turn's folded steps came to, each part with its style."""
    parts = [("", count(len(steps), "step"))]
    if edited := {step.label for step in steps if step.style == "edit"}:
        parts.append(("", f"{count(len(edited), 'file')} changed"))
    if checks := [step for step in steps if step.label.startswith("Check")]:
        parts.append((checks[-1].style, f"last {checks[-1].label.lower()}"))
    return parts + list(dict.fromkeys((step.style, step.label.lower()) for step in steps if step.style == "refusal"))


def _halves(moment: Moment) -> tuple[Markup, Markup]:
    """Return a text as HTML: its opening, and the rest if it is long."""
    text = moment.text.strip()
    # People paste logs and code bare, which Markdown would garble.
    if moment.style != "reply" and not re.search(r"(?m)^(```|##+ )", text):
        cut = len(text)
        if cut > 2 * _OPENING_CHARACTERS:
            cut = max(
                text.rfind(" ", 0, _OPENING_CHARACTERS),
                text.rfind("\n", 0, _OPENING_CHARACTERS),
                _OPENING_CHARACTERS // 2,
            )
        plain = Markup('<p class="plain">{}</p>')
        return plain.format(text[:cut]), plain.format(text[cut:].lstrip()) if text[cut:] else Markup()
    blocks, opened = [], []
    for token in _MARKDOWN.parse(text):
        opened.append(token)
        if token.level == 0 and token.nesting <= 0:
            blocks.append(_MARKDOWN.renderer.render(opened, _MARKDOWN.options, {}))
            opened = []
    shown = 1
    while shown < len(blocks) and len("".join(blocks[: shown + 1])) < 2 * _OPENING_CHARACTERS:
        shown += 1
    while 1 < shown < len(blocks) and blocks[shown - 1].startswith("<h"):  # A heading stays with its text.
        shown -= 1
    return Markup("".join(blocks[:shown])), Markup("".join(blocks[shown:]))
