"""Judge how far each failure bears on the task."""

import re
import time
from collections.abc import Sequence

from context_harness.collect.records import Failure
from context_harness.index.words import terms
from context_harness.rank.wording import TROUBLE, intent

_HALF_FRESH_SECONDS = 6 * 3600
_LEAST = 0.2
_SHOWN = 8
_NEXT_BEST = 0.85  # each further failure is less likely to be the one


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
        fresh, latest = _freshness(now - failure.time), _freshness((newest - failure.time) * 6)
        if failure.requested:
            weight = 0.5 + 0.3 * match + 0.2 * latest
        else:
            by_age = _by_age(asked, subject, fresh, latest) * (unclaimed if subject else 1)
            weight = max(match * (0.6 + 0.4 * fresh) * (1 if asked in ("debugger", "") else 0.55), by_age)
        weighed.append((failure, weight * (1 if failure.frames else 0.85)))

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
    return min(coverage(len(central) + bool(placed) + 0.3 * min(len(around), 2), subject) + 0.6 * named, 1)


def _by_age(asked: str, subject: set[str], fresh: float, latest: float) -> float:
    """Return the weight of a failure that the task does not describe."""
    if asked == "debugger":  # "Fix the crash" means the latest one, however old.
        return (0.55 * fresh if len(subject) > 1 else 0.5 + 0.45 * fresh) * latest
    return 0.6 * fresh * latest if not asked and not subject else 0


def _freshness(seconds: float) -> float:
    return 1 / (1 + max(seconds, 0) / _HALF_FRESH_SECONDS)
