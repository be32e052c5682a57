"""The rank step: search the index for files, read the leading ones closely, then rank their chunks. It only reads."""

import heapq
import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from context_harness.base.kinds import BUILT, CONFIG, DATA, LOCALE, SOURCE
from context_harness.index.database import File, Index, kind_of_id, stem_of
from context_harness.index.update import OURS
from context_harness.rank.passages import Passage, Reading, chunk_signals, passage_at, read_file
from context_harness.rank.query import Query
from context_harness.rank.rerank import changed_together, compare_leaders, path_signals, uses_leader
from context_harness.rank.searches import SEARCHES, Values
from context_harness.rank.weights import CHUNKS, CONFIDENCE, FILES, RERANK, weights_for

_LISTED_FILES = 10
_FILES_FOR_A_MODEL = 40
_BEST_OF_A_SEARCH, _BEST_OF_ANY_KIND = 25, 8
_LEADERS_WITH_NEIGHBOURS = 12
READ_CLOSELY = 10  # and as many again, while they come to no more than this many bytes
_READ_BYTES = 300_000
_FILES_WITH_PASSAGES = 12
_PASSAGES, _PASSAGES_OF_EACH_FILE = 400, 3
_LIKELY = 0.008  # With less of the best file's chance, a file is not worth the reader's time.
_PERHAPS_MEANT = 0.5  # a failing test, or nginx.conf for "raise the nginx timeout"
_WEAK = 0.3  # confidence


class RankedFile(NamedTuple):
    file: File
    signals: dict[str, float]
    weights: Mapping[str, float]
    score: float
    chance: float = 0  # that the task concerns this file
    passages: Sequence[tuple[Passage, float]] = ()  # each with its share of that chance
    term_lines: Sequence[str] = ()  # the terms of each line, where there are passages

    @property
    def reasons(self) -> dict[str, float]:
        """What each signal added to the score."""
        return {name: value * self.weights.get(name, 0) for name, value in self.signals.items()}


class Ranking(NamedTuple):
    files: list[RankedFile]  # best first
    paths: list[str]  # the leading files, filled up with others where few match
    skipped: dict[str, list[str]]  # paths that were not searched, by the reason
    confidence: float  # the chance that one of the first five files is right

    @property
    def is_weak(self) -> bool:
        return self.confidence < _WEAK

    @property
    def likely(self) -> list[str]:
        """The paths that are worth the reader's time."""
        return [ranked.file.path for ranked in self.files if ranked.chance >= self.files[0].chance * _LIKELY]


def rank_files(index: Index, query: Query, max_files: int, for_model: bool) -> Ranking:
    """A model can pick from more files than the rules would trust, so more are read closely for one."""
    listed = max(_LISTED_FILES, max_files)
    depth = max(listed, _FILES_FOR_A_MODEL if for_model else READ_CLOSELY)
    files, readings = read_closely(index, query, search(index, query), depth)

    named = {mention.file.path for mention in query.mentions} | {frame.path for frame in query.frames}
    for place, ranked in enumerate(files):
        is_likely = place < max(listed, _FILES_WITH_PASSAGES) and ranked.chance >= _LIKELY * files[0].chance
        if not (is_likely or for_model or ranked.file.path in named):
            readings.pop(ranked.file, None)
    files = _with_passages(query, files, readings)

    paths = [ranked.file.path for ranked in files]
    if len(paths) < listed:
        paths += (file.path for file in index.any_files(listed))
    skipped = index.skipped()
    skipped.pop(OURS, None)
    return Ranking(files, list(dict.fromkeys(paths))[:listed], skipped, _confidence(query, files))


def search(index: Index, query: Query) -> list[RankedFile]:
    """Return the files that match, and those that go with the best of them, best first."""
    values = {signal.__name__: signal(index, query) for signal in SEARCHES}
    # Recent work says nothing of the task, so it alone makes no file a match.
    matches = _best_of_each(query, [found for name, found in values.items() if name != "just_changed"])
    files = _scored(index, query, values, matches)

    leading = _with_chances(files[:_LEADERS_WITH_NEIGHBOURS])
    leaders = {ranked.file: ranked.chance for ranked in leading}
    neighbours = {signal.__name__: signal(index, leaders) for signal in (changed_together, uses_leader)}
    others = _best_of_each(query, [*neighbours.values(), values["just_changed"]]) - matches if files else set()
    files += _scored(index, query, values, others)
    return _with_chances([_with_signals(ranked, _signals_of(ranked.file, neighbours)) for ranked in files])


def read_closely(
    index: Index, query: Query, found: list[RankedFile], depth: int
) -> tuple[list[RankedFile], dict[File, Reading]]:
    """Share the chances of the leading files anew, by what is in them."""
    sizes = accumulate(ranked.file.size for ranked in found[: 2 * READ_CLOSELY])
    depth = max(depth, sum(size <= _READ_BYTES for size in sizes))
    leaders = _with_chances(found[:depth])
    readings = [read_file(index, query, leader.file) for leader in leaders]
    compared = compare_leaders(query, readings, [leader.chance for leader in leaders])
    weights = weights_for(RERANK, query.report)
    reread = [
        _with_signals(leader._replace(weights=weights), more) for leader, more in zip(leaders, compared, strict=True)
    ]
    shared = _with_chances(reread, total=sum(ranked.chance for ranked in found[:depth]))
    files = sorted(shared + found[depth:], key=lambda ranked: -ranked.chance)
    return files, {leader.file: reading for leader, reading in zip(leaders, readings, strict=True)}


def confidence_signals(query: Query, files: list[RankedFile]) -> dict[str, float]:
    """Chances only compare files with each other, so also ask how much of the task the best ones hold."""
    known = len(query.title) / (len(query.title) + len(query.absent) or 1)
    return {
        "base": 1,
        "best_five": known * sum(ranked.chance for ranked in files[:5]),
        "one_chunk": known * max(ranked.signals.get("title_in_one_chunk", 0) for ranked in files[:3]),
        "name": max(ranked.signals.get("name_in_title", 0) for ranked in files[:3]),
    }


def weigh(signals: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum([value * weights.get(name, 0.0) for name, value in signals.items()], 0.0)


def _confidence(query: Query, files: list[RankedFile]) -> float:
    if not files:
        return 0
    odds = math.exp(weigh(confidence_signals(query, files), CONFIDENCE))
    is_pointed_at = query.frames or query.mentions or query.asked_paths or query.failing_tests
    return max(odds / (1 + odds), _WEAK) if is_pointed_at or "shows_text" in files[0].signals else odds / (1 + odds)


def _best_of_each(query: Query, searches: list[Values]) -> set[int]:
    numbers = set()
    for found in searches:
        usual = [number for number in found if kind_of_id(number) == SOURCE or kind_of_id(number) in query.kinds]
        numbers.update(heapq.nlargest(_BEST_OF_A_SEARCH, usual, key=found.__getitem__))
        numbers.update(heapq.nlargest(_BEST_OF_ANY_KIND, found, key=found.__getitem__))
    return numbers


def _scored(index: Index, query: Query, values: Mapping[str, Values], numbers: set[int]) -> list[RankedFile]:
    weights = weights_for(FILES, query.report)
    files = [file for file in index.files("id", numbers) if not file.skipped]
    failing = [test.file for test in query.failing_tests]
    scored = []
    for file, own in zip(files, path_signals(index, query, files), strict=True):
        signals = _signals_of(file, values) | own
        if file.kind in query.kinds:
            signals["asked_kind"] = 1
        elif file.kind != SOURCE and "asked_for" not in signals:
            is_called = file.kind == CONFIG and stem_of(file.path) in query.title_names
            meant = _PERHAPS_MEANT if is_called or file in failing else 0
            signals["not_source"] = 1 - max(signals.get("named_in_title", 0), meant)
            if file.kind in (BUILT, DATA, LOCALE):
                signals["seldom_edited"] = signals["not_source"]
        scored.append(RankedFile(file, signals, weights, weigh(signals, weights)))
    return sorted(scored, key=_best_first)


def _signals_of(file: File, values: Mapping[str, Values]) -> dict[str, float]:
    return {name: found[file.id] for name, found in values.items() if file.id in found}


def _with_signals(ranked: RankedFile, more: dict[str, float]) -> RankedFile:
    signals = ranked.signals | more
    return RankedFile(ranked.file, signals, ranked.weights, weigh(signals, ranked.weights))


def _with_chances(files: list[RankedFile], total: float = 1) -> list[RankedFile]:
    files = sorted(files, key=_best_first)
    chances = _softmax([ranked.score for ranked in files])
    return [ranked._replace(chance=total * chance) for ranked, chance in zip(files, chances, strict=True)]


def _with_passages(query: Query, files: list[RankedFile], readings: Mapping[File, Reading]) -> list[RankedFile]:
    """Give the files that were read their chunks: the likeliest of all, each file's best, and those in a trace."""
    shares = {file: _chunk_shares(query, reading) for file, reading in readings.items()}
    chances = ([ranked.chance * share for share in shares.get(ranked.file, ())] for ranked in files)
    least = min(sorted(chain.from_iterable(chances))[-_PASSAGES:], default=0)
    with_passages = []
    for ranked in files:
        if own := shares.get(ranked.file):
            reading = readings[ranked.file]
            enough = min(least, ranked.chance * min(sorted(own)[-_PASSAGES_OF_EACH_FILE:]))
            is_in_trace = any(frame.path == reading.path for frame in query.frames)
            places = [place for place, share in enumerate(own) if ranked.chance * share >= enough or is_in_trace]
            passages = [(passage_at(reading, place), own[place]) for place in places]
            ranked = ranked._replace(passages=passages, term_lines=reading.content.lines)
        with_passages.append(ranked)
    return with_passages


def _chunk_shares(query: Query, reading: Reading) -> list[float]:
    scores = [0.0] * len(reading.texts)
    weights = weights_for(CHUNKS, query.report)
    for name, column in chunk_signals(query, reading).items():
        weight = weights.get(name, 0)
        for place, value in column.items():
            scores[place] += weight * value
    return _softmax(scores)


def _softmax(scores: list[float]) -> list[float]:
    best = max(scores, default=0)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [value / total for value in odds]


def _best_first(ranked: RankedFile) -> tuple[float, str]:
    return -round(ranked.score, 6), ranked.file.path
