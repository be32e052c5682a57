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
_TOOL_STYLES = ("routine", "passed", "failed", "check")  # A reply that these follow is not the outcome.
_OPENING_CHARACTERS = 400  # of a long text: the rest is folded


class FoldedTurn(NamedTuple):
    request: Moment | None
    steps: list[Moment]
    outcome: Moment | None  # the last reply, or what cut the turn short


def _check_is_ours(file: str) -> None:
    if os.path.exists(file) and os.path.getsize(file) and not _OURS.search(read_bytes(file, 200)):
        raise HarnessError(f"{file} exists and is not a page of ours, so it was left alone. Give another name.")


def write_page(file: str, works: Iterable[Work], project: str = "") -> None:
    """Write one piece of work in full or, for a `project`, many without their diffs and output."""
    _check_is_ours(file)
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


def _turns(moments: list[Moment]) -> list[FoldedTurn]:
    groups: list[list[Moment]] = []
    for moment in moments:
        if moment.style == "person" or not groups:
            groups.append([])
        groups[-1].append(moment)
    turns = []
    for steps in groups:
        request = outcome = None
        if steps[0].style == "person" or steps[0].label.startswith("Plan"):  # Work may open with its plan.
            request = steps.pop(0)
        for place, step in reversed(list(enumerate(steps))):
            if step.style == "reply" or step.label.startswith("The turn"):
                outcome = steps.pop(place)
            if outcome or step.style in _TOOL_STYLES:
                break
        turns.append(FoldedTurn(request, steps, outcome))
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
    if moment.style not in ("reply", "refusal") and not re.search(r"(?m)^(```|##+ )", text):
        return _plain_halves(text)
    blocks, opened = [], []
    for token in _MARKDOWN.parse(text):
        opened.append(token)
        if token.level == 0 and token.nesting <= 0:
            blocks.append(_MARKDOWN.renderer.render(opened, _MARKDOWN.options, {}))
            opened = []
    opening = ""
    while blocks and (len(opening) < _OPENING_CHARACTERS or re.search(r"(</h\d>|:</p>)\s*$", opening)):
        opening += blocks.pop(0)
    rest = "".join(blocks)
    if len(rest) < _OPENING_CHARACTERS:
        return Markup(opening + rest), Markup()
    return Markup(opening), Markup(rest)


def _plain_halves(text: str) -> tuple[Markup, Markup]:
    plain = Markup('<p class="plain">{}</p>')
    if len(text) < 2 * _OPENING_CHARACTERS:
        return plain.format(text), Markup()
    opening = re.sub(r"\s\S{0,30}$", "", text[:_OPENING_CHARACTERS])
    return plain.format(opening), plain.format(text[len(opening) :].lstrip())
