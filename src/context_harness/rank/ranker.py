"""Rank files by searching the index, then read the leading ones closely to rank their chunks."""

import heapq
import math
from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import mul
from typing import NamedTuple

from context_harness.collect.kinds import SOURCE
from context_harness.index.database import KINDS, File, Index
from context_harness.rank.leaders import compare_leaders
from context_harness.rank.passages import Passage, read_passages
from context_harness.rank.query import Query
from context_harness.rank.searches import SEARCHES
from context_harness.rank.weights import CHUNKS, FILES, FIXED, LEADERS

_LEADERS_OF_A_SEARCH = 40
READ_CLOSELY = 15


class RankedFile(NamedTuple):
    file: File
    signals: dict[str, float]
    score: float
    chance: float = 0  # that the task concerns this file
    passages: Sequence[tuple[Passage, float]] = ()  # each with its share of that chance


def rank(index: Index, query: Query, depth: int = READ_CLOSELY) -> list[RankedFile]:
    """Return the files that match, best first. The first `depth` come with their passages."""
    found = search(index, query)
    leaders = read_closely(index, query, found[: max(depth, READ_CLOSELY)])
    chances = softmax([leader.score for leader in leaders])
    return [leader._replace(chance=c) for leader, c in zip(leaders, chances, strict=True)] + found[len(leaders) :]


def search(index: Index, query: Query) -> list[RankedFile]:
    values = {signal.__name__: signal(index, query) for signal in SEARCHES}
    numbers = set()
    for found in values.values():
        usual = [number for number in found if number % KINDS == SOURCE or number % KINDS in query.kinds]
        numbers.update(heapq.nlargest(_LEADERS_OF_A_SEARCH, usual, key=found.__getitem__))
        numbers.update(heapq.nlargest(_LEADERS_OF_A_SEARCH // 4, found, key=found.__getitem__))
    files = [file for file in index.files("id", numbers) if not file.skipped]
    activity = index.activity([file.path for file in files])
    weights, ranked = FILES | FIXED, []
    for file in files:
        signals = {name: found[file.id] for name, found in values.items() if file.id in found}
        signals["activity"] = math.log1p(activity.get(file.path, 0))
        signals["size"] = math.log1p(min(file.size, 100_000) / 2000)
        if file.id % KINDS in query.kinds:
            signals["asked_kind"] = 1
        elif file.id % KINDS != SOURCE:
            signals["not_source"] = 1 - signals.get("named_in_title", 0)
        ranked.append(RankedFile(file, signals, weigh(signals, weights)))
    return _best_first(ranked)


def read_closely(index: Index, query: Query, leaders: list[RankedFile]) -> list[RankedFile]:
    paths = [leader.file.path for leader in leaders]
    passages = [read_passages(query, leader.file.path, index.content(leader.file.id)) for leader in leaders]
    compared = compare_leaders(query, paths, softmax([leader.score for leader in leaders]), passages)
    ranked = []
    for leader, own, signals in zip(leaders, passages, compared, strict=True):
        score = weigh(leader.signals | signals, LEADERS | FIXED)
        shares = softmax([weigh(passage.signals, CHUNKS) for passage in own])
        ranked.append(RankedFile(leader.file, leader.signals | signals, score, 0, list(zip(own, shares, strict=True))))
    return _best_first(ranked)


def weigh(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return float(sum(map(mul, signals.values(), map(weights.get, signals, repeat(0)))))


def softmax(scores: list[float]) -> list[float]:
    best = max(scores, default=0)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [value / total for value in odds]


def _best_first(ranked: list[RankedFile]) -> list[RankedFile]:
    return sorted(ranked, key=lambda entry: (-round(entry.score, 6), entry.file.path))
