"""The rank step: search the index for files, read the leading ones closely, then rank their chunks. It only reads."""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from context_harness.base.kinds import SOURCE
from context_harness.index.database import KINDS, File, Index
from context_harness.index.update import OURS
from context_harness.rank.passages import Passage, Reading, read_file, read_passages
from context_harness.rank.query import Query
from context_harness.rank.rerank import compare_leaders
from context_harness.rank.searches import SEARCHES
from context_harness.rank.weights import CHUNKS, FILES, FIXED, LEADERS

_LISTED_FILES = 10
_FILES_FOR_A_MODEL = 40
_WEAK_MATCH = 0.3
_LEADERS_OF_A_SEARCH = 40
READ_CLOSELY = 12
LIKELY = 0.008  # With less of the best file's chance, a file is not worth the reader's time.


class RankedFile(NamedTuple):
    file: File
    signals: dict[str, float]
    score: float
    chance: float = 0  # that the task concerns this file
    passages: Sequence[tuple[Passage, float]] = ()  # each with its share of that chance


class Ranking(NamedTuple):
    files: list[RankedFile]  # best first
    paths: list[str]  # the leading files, filled up with others where few match
    skipped: dict[str, list[str]]  # paths that were not searched, by the reason
    is_weak: bool

    @property
    def likely(self) -> list[str]:
        """The paths that are worth the reader's time."""
        return [ranked.file.path for ranked in self.files if ranked.chance >= self.files[0].chance * LIKELY]


def rank_files(index: Index, query: Query, max_files: int, for_model: bool) -> Ranking:
    """A model can pick from more files than the rules would trust, so more are read closely for one."""
    listed = max(_LISTED_FILES, max_files)
    files = rank(index, query, max(_FILES_FOR_A_MODEL, listed), least=0) if for_model else rank(index, query, listed)
    paths = [ranked.file.path for ranked in files]
    if len(paths) < listed:
        paths += (file.path for file in index.any_files(listed))
    skipped: dict[str, list[str]] = {}
    for reason, path in index.skipped():
        if reason != OURS:
            skipped.setdefault(reason, []).append(path)
    return Ranking(files, list(dict.fromkeys(paths))[:listed], skipped, _is_weak(query, files))


def _is_weak(query: Query, files: list[RankedFile]) -> bool:
    """Tell whether no passage holds much of what the task is about."""
    if query.frames or query.mentions or not files:
        return not files
    passages = [passage for ranked in files[:3] for passage, _ in ranked.passages]
    best = max((passage.signals.get("title_words", 0) for passage in passages), default=0)
    known = len(query.title) / (len(query.title) + len(query.absent) or 1)
    return 2 * best / (sum(query.title.values()) or 1) * known < _WEAK_MATCH


def rank(index: Index, query: Query, depth: int = READ_CLOSELY, least: float = LIKELY) -> list[RankedFile]:
    """Return the files that match, best first.

    Of the first `depth`, those that the task names or that have `least` of the best one's chance get their passages.
    """
    found = search(index, query)
    leaders = read_closely(index, query, found[: max(depth, READ_CLOSELY)])
    chances = softmax([leader.score for leader, _ in leaders])
    named = {mention.file.path for mention in query.mentions} | {frame.path for frame in query.frames}
    ranking = []
    for (leader, reading), chance in zip(leaders, chances, strict=True):
        passages = read_passages(query, reading) if chance >= least * chances[0] or reading.path in named else []
        shares = softmax([weigh(passage.signals, CHUNKS) for passage in passages])
        ranking.append(leader._replace(chance=chance, passages=list(zip(passages, shares, strict=True))))
    return ranking + found[len(leaders) :]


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
    return sorted(ranked, key=_best_first)


def read_closely(index: Index, query: Query, leaders: list[RankedFile]) -> list[tuple[RankedFile, Reading]]:
    readings = [read_file(index, query, leader.file) for leader in leaders]
    compared = compare_leaders(query, readings, softmax([leader.score for leader in leaders]))
    ranked = []
    for leader, reading, found in zip(leaders, readings, compared, strict=True):
        signals = leader.signals | found
        ranked.append((RankedFile(leader.file, signals, weigh(signals, LEADERS | FIXED)), reading))
    return sorted(ranked, key=lambda pair: _best_first(pair[0]))


def weigh(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum([value * weights.get(name, 0.0) for name, value in signals.items()], 0.0)


def softmax(scores: list[float]) -> list[float]:
    best = max(scores, default=0)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [value / total for value in odds]


def _best_first(entry: RankedFile) -> tuple[float, str]:
    return -round(entry.score, 6), entry.file.path
