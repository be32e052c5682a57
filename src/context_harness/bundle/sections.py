"""The sections of a bundle, each as blocks that compete for room."""

import re
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from context_harness.base.text import age, count, fence
from context_harness.bundle import Block, Briefing
from context_harness.bundle.cuts import failure_excerpt, hunk_excerpt
from context_harness.collect.logs import PROMPT
from context_harness.collect.records import Changes, Failure, Hunk, Logs
from context_harness.index.words import terms
from context_harness.rank.failures import coverage, subject_terms
from context_harness.rank.intent import intent
from context_harness.rank.query import Query
from context_harness.rank.ranker import Ranking

Weighed = Sequence[tuple[Failure, float]]

_FIRST_FAILURE_BYTES, _FAILURE_BYTES, _SHORT_FAILURE_BYTES = 1800, 900, 350
_HUNK_BYTES, _REVIEWED_HUNK_BYTES, _SHORT_HUNK_BYTES = 1500, 4000, 500
_MAX_HUNKS, _MAX_REVIEWED_HUNKS = 4, 40
_BEARS_ON_TASK = 0.35
_PATHS_NAMED = 6
_LIKELY_FAILURE = 0.5
# What makes an uncommitted hunk worth showing, besides a trace that goes through it.
_BY_FILE, _BY_WORDS, _BY_FAILURE = 0.45, 0.45, 0.25
_NEW_FILE = 0.3  # A new file is all code, which the excerpts quote better.
_COMMITTED_IN_TRACE, _COMMITTED_MATCH = 0.7, 0.4
_NEAR_LINES, _ELSEWHERE_IN_FILE = 10, 0.5  # A frame further from a hunk counts for less.
_ASKED_FOR = 0.7  # the least that a hunk is worth when the task is about the changes


class Collected(NamedTuple):
    """All that a bundle is made from."""

    task: str
    briefing: Briefing
    logs: Logs
    failures: Weighed  # those that bear on the task, each with how much
    changes: Changes
    query: Query


def section_blocks(collected: Collected, ranking: Ranking) -> list[Block]:
    """Return the blocks of every section but Code, in the bundle's order. A new section is one more line here."""
    return [
        *collected.briefing.blocks,
        *_error_blocks(collected.failures),
        *_change_blocks(collected, ranking),
    ]


def _error_blocks(weighed: Weighed) -> list[Block]:
    """Return a block for each failure from a log. The reader already has those in the prompt."""
    blocks: list[Block] = []
    for failure, weight in weighed:
        if failure.source == PROMPT:
            continue
        place = f"{failure.source}:{failure.line}" if failure.line else failure.source
        when = age(time.time() - failure.time)
        if failure.repeats > 1:
            when = f"{failure.repeats:,} times, last {when}"
        heading = f"`{place}`, {when}:\n"
        limits = (_FAILURE_BYTES if blocks else _FIRST_FAILURE_BYTES, _SHORT_FAILURE_BYTES)
        text, short = (heading + fence(failure_excerpt(failure, limit)) for limit in limits)
        blocks.append(Block("errors", text, weight, short, essential=not blocks and weight >= _LIKELY_FAILURE))
    return blocks


def _change_blocks(collected: Collected, ranking: Ranking) -> list[Block]:
    """Return a block for each hunk that bears on the task, and one line for the rest."""
    task, changes, weighed = collected.task, collected.changes, collected.failures
    best = ranking.files[0].chance if not ranking.is_weak else 0
    file_scores = {ranked.file.path: ranked.chance / best for ranked in ranking.files if ranked.chance and best}
    review = intent(task) == "reviewer" or (not task.strip() and not changes.committed)
    subject = subject_terms(task)
    about_history = re.search(r"(?i)\b(?:last|latest|recent|my|[uú]ltimos?) (?:commit|change|cambio)", task[:500])
    valued = []
    for hunk in changes.hunks:
        value = _hunk_value(hunk, subject, weighed, file_scores.get(hunk.path, 0), changes.committed)
        valued.append((_ASKED_FOR + (1 - _ASKED_FOR) * value if review or about_history else value, hunk))
    valued.sort(key=lambda pair: -pair[0])
    chosen = [pair for pair in valued[: _MAX_REVIEWED_HUNKS if review else _MAX_HUNKS] if pair[0] >= _BEARS_ON_TASK]

    blocks = []
    for value, hunk in sorted(chosen, key=lambda pair: pair[1][:2]):
        heading = f"`{hunk.path}`, {changes.label.partition(':')[0]}:\n"
        limits = (_REVIEWED_HUNK_BYTES if review else _HUNK_BYTES, _SHORT_HUNK_BYTES)
        text, short = (heading + fence(hunk_excerpt(hunk, subject, limit), "diff") for limit in limits)
        blocks.append(Block("changes", text, value, short, essential=review and hunk is chosen[0][1]))
    if rest := _rest(changes, [hunk for _, hunk in chosen], file_scores, review):
        blocks.append(rest)
    return blocks


def _hunk_value(hunk: Hunk, subject: set[str], weighed: Weighed, file_score: float, committed: bool) -> float:
    edited = " ".join(line for line in hunk.text[:4000].split("\n") if line.startswith(("+", "-")))
    shared = coverage(len(subject.intersection(terms(edited))), subject)
    in_trace = max(
        (
            weight * (1 if hunk.start - _NEAR_LINES <= frame.line <= hunk.end + _NEAR_LINES else _ELSEWHERE_IN_FILE)
            for failure, weight in weighed
            for frame in failure.frames[:5]
            if frame.path == hunk.path
        ),
        default=0,
    )
    # What was edited just before a failure is a suspect, even where the trace never goes.
    suspect = max((weight for failure, weight in weighed if failure.source != PROMPT), default=0)
    if committed:
        return min(_COMMITTED_IN_TRACE * in_trace + shared * file_score * _COMMITTED_MATCH * (1 + suspect), 1)
    value = min(in_trace + _BY_FILE * file_score + _BY_WORDS * shared + _BY_FAILURE * suspect, 1)
    return value * _NEW_FILE if hunk.text.startswith("@@ -0,0 ") else value


def _rest(changes: Changes, shown: list[Hunk], file_scores: Mapping[str, float], review: bool) -> Block | None:
    """Return the line that names what is not shown, and how to see it."""
    unshown = {hunk.path for hunk in changes.hunks if hunk not in shown}
    paths = [path for path in changes.paths if path in unshown or all(hunk.path != path for hunk in shown)]
    paths.sort(key=lambda path: -file_scores.get(path, 0))
    if not changes.paths or (not paths and not changes.committed and not review):
        return None
    command = "`git show`" if changes.committed else "`git diff HEAD`, `git status`"
    label = changes.label[0].upper() + changes.label[1:]
    short = f"{label} ({count(len(changes.paths), 'file')}; {command})."
    if changes.committed and not shown:
        return Block("changes", short, 0.1)
    names = ", ".join(f"`{path}`" for path in paths[:_PATHS_NAMED])
    more = f" and {len(paths) - _PATHS_NAMED:,} more" if len(paths) > _PATHS_NAMED else ""
    text = f"{short} Not shown: {names}{more}." if paths else short
    return Block("changes", text, 0.9 if review else 0.4, short, essential=review)
