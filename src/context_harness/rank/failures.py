"""Judge how far each failure bears on the task."""

import re
import time
from collections.abc import Sequence

from context_harness.collect.failures import Failure
from context_harness.index.words import terms
from context_harness.rank.intent import TROUBLE, intent

_HALF_FRESH_SECONDS = 6 * 3600
_LEAST = 0.2
_SHOWN = 8
_NEXT_BEST = 0.85  # each further failure is less likely to be the one
_WITHOUT_FRAMES = 0.85
_OTHER_WORK = 0.55  # A matching failure counts for this much when the task is not to debug.
_SUPERSEDED = 6  # Being older than another failure ages one this many times as fast as the clock does.
# A failure that the user pointed at: its least weight, and what a match and being the latest add.
_REQUESTED, _REQUESTED_MATCH, _REQUESTED_LATEST = 0.5, 0.3, 0.2
_OLD_MATCH = 0.6  # what is left of a match, however old the failure
_NAMED = 0.6  # The task has the name of one of its files, functions or errors.
_NEARBY_TERM, _MOST_NEARBY = 0.3, 2  # a shared term outside its message and frames
# Failures that the task does not describe, by what it says: "fix the total", "fix it", or nothing at all.
_OTHER_SUBJECT, _ANY_CRASH, _FRESH_CRASH, _NO_TASK = 0.55, 0.5, 0.45, 0.6


def weigh_failures(task: str, failures: Sequence[Failure]) -> list[tuple[Failure, float]]:
    """Return the failures that may matter, best first, each with a weight from 0 to 1."""
    if not failures:
        return []
    subject, asked, now = subject_terms(task), intent(task), time.time()
    newest = max(failure.time for failure in failures)
    matches = [_match(task, subject, failure) for failure in failures]
    # Once the task is clearly about some failures, being recent no longer speaks for the others.
    unclaimed = 1 - max(1 if failure.requested else match for failure, match in zip(failures, matches, strict=True))
    weighed = []
    for failure, match in zip(failures, matches, strict=True):
        fresh = _freshness(now - failure.time)
        latest = _freshness((newest - failure.time) * _SUPERSEDED)
        if failure.requested:
            weight = _REQUESTED + _REQUESTED_MATCH * match + _REQUESTED_LATEST * latest
        else:
            by_age = _by_age(asked, subject, fresh, latest) * (unclaimed if subject else 1)
            by_match = match * (_OLD_MATCH + (1 - _OLD_MATCH) * fresh)
            if asked not in ("debugger", ""):
                by_match *= _OTHER_WORK
            weight = max(by_match, by_age)
        if not failure.frames:
            weight *= _WITHOUT_FRAMES
        weighed.append((failure, weight))

    # Of equals, a compiler's first error causes the others, while in a dated log the last one is news.
    weighed.sort(key=lambda pair: (-round(pair[1], 2), -pair[0].time, pair[0].line))
    distinct: dict[object, tuple[Failure, float]] = {}
    for failure, weight in weighed:
        same = (failure.message, *((frame.path, frame.function or frame.line) for frame in failure.frames[:1]))
        distinct.setdefault(same, (failure, weight * _NEXT_BEST ** len(distinct)))
    return [(failure, weight) for failure, weight in distinct.values() if weight >= _LEAST][:_SHOWN]


def subject_terms(task: str) -> set[str]:
    """Return the terms that say what a task is about."""
    return set(terms(task[:2000])) - set(terms(TROUBLE))


def coverage(shared: float, subject: set[str]) -> float:
    """Return what so many shared terms say, from 0 to 1. Nothing shares every word of a long task."""
    return min(shared / min(len(subject) + 0.5, 3 + len(subject) / 6), 1)


def _match(task: str, subject: set[str], failure: Failure) -> float:
    """Return how much of the task's subject the failure shares, from 0 to 1."""
    if not subject:
        return 0
    names = [name for frame in failure.frames[:6] for name in (frame.path.rpartition("/")[2], frame.function)]
    names += re.findall(r"\b\w{3,60}(?:Error|Exception)\b", failure.message)
    # A plain word could be there by chance, unlike cart.py, apply_discount or KeyError.
    named = any(name in task for name in names if len(name) > 3 and not (name.isalpha() and name[1:].islower()))
    places = " ".join(
        f"{frame.path.rpartition('.')[0].rpartition('/')[2]} {frame.function}" for frame in failure.frames
    )
    heading = failure.text[:300].partition("\n")[0]
    placed = subject.intersection(terms(places))
    central = placed | subject.intersection(terms(f"{failure.message} {heading}"))
    around = subject.intersection(terms(failure.text[:1500])) - central
    shared: float = len(central) + 1 if placed else len(central)
    shared += _NEARBY_TERM * min(len(around), _MOST_NEARBY)
    match = coverage(shared, subject)
    return min(match + _NAMED, 1) if named else match


def _by_age(asked: str, subject: set[str], fresh: float, latest: float) -> float:
    """Return the weight of a failure that the task does not describe."""
    if asked == "debugger" and len(subject) > 1:
        return _OTHER_SUBJECT * fresh * latest
    if asked == "debugger":  # "Fix the crash" means the latest one, however old.
        return (_ANY_CRASH + _FRESH_CRASH * fresh) * latest
    return _NO_TASK * fresh * latest if not asked and not subject else 0


def _freshness(seconds: float) -> float:
    return 1 / (1 + max(seconds, 0) / _HALF_FRESH_SECONDS)
