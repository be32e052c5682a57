"""The rank step: search the index for files, read the leading ones closely, then rank their chunks. It only reads."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from context_harness.base.kinds import BUILT, CONFIG, DATA, LOCALE, SOURCE, is_copy
from context_harness.index.database import File, Index, kind_of_id, stem_of
from context_harness.rank.passages import Passage, Reading, best_by_name, best_passages, read_file
from context_harness.rank.query import Query
from context_harness.rank.rerank import changed_together, compare_leaders, path_signals, uses_leader
from context_harness.rank.searches import Values, search_signals
from context_harness.rank.weights import CONFIDENCE, FILES, RERANK, softmax, weights_for

_LISTED_FILES = 10
_MOST_LIKELY_FILES = 48
_BEST_OF_A_SEARCH, _BEST_OF_ANY_KIND = 25, 8
_LEADERS_WITH_NEIGHBOURS = 12
READ_CLOSELY = 10  # and as many again, while they come to no more than this many bytes
_READ_BYTES = 300_000
_LIKELY = 0.002  # With less of the best file's chance, a file is not worth the reader's time.
_PERHAPS_MEANT = 0.5  # a failing test, or nginx.conf for "raise the nginx timeout"
_WEAK = 0.3  # confidence


class RankedFile(NamedTuple):
    file: File
    signals: dict[str, float]
    weights: Mapping[str, float]
    score: float
    chance: float = 0  # that the task concerns this file
    passages: Sequence[Passage] = ()  # of a likely file, best first


class Ranking(NamedTuple):
    files: list[RankedFile]  # best first
    likely: list[RankedFile]  # those worth the reader's time, with their passages
    paths: list[str]  # the leading files, filled up with others where few match
    confidence: float  # the chance that one of the first five files is right

    @property
    def is_weak(self) -> bool:
        return self.confidence < _WEAK


def rank_files(index: Index, query: Query, max_files: int, for_model: bool) -> Ranking:
    """A model may choose from any likely file, so for one all of them are read. The rules quote only the leaders."""
    listed = max(_LISTED_FILES, max_files)
    files, readings = read_closely(index, query, search(index, query), listed)

    likely = []
    for position, ranked in enumerate(files):
        is_likely = position < _MOST_LIKELY_FILES and ranked.chance >= _LIKELY * files[0].chance
        reading = readings.get(ranked.file)
        # One sure file, such as one that the task names, must not hide the next few that have its words.
        is_leader = position < listed and (is_likely or (reading and reading.hits))
        if is_leader or ranked.file.path in query.named_paths or (is_likely and for_model):
            passages = best_passages(query, reading or read_file(index, query, ranked.file), ranked.chance)
            likely.append(ranked._replace(passages=passages))
        elif is_likely:
            likely.append(ranked._replace(passages=best_by_name(index, query, ranked.file)))

    paths = [ranked.file.path for ranked in files]
    if len(paths) < listed:
        paths += (file.path for file in index.any_files(listed))
    return Ranking(files, likely, list(dict.fromkeys(paths))[:listed], _confidence(query, files))


def search(index: Index, query: Query) -> list[RankedFile]:
    """Return the files that match, and those that go with the best of them, best first."""
    values = search_signals(index, query)
    # Recent work says nothing of the task, so it alone makes no file a match.
    matches = _best_of_each(query, [found for name, found in values.items() if name != "just_changed"])
    files = _scored(index, query, values, matches)

    leading = _with_chances(files[:_LEADERS_WITH_NEIGHBOURS])
    leaders = {ranked.file: ranked.chance for ranked in leading}
    neighbours = {signal.__name__: signal(index, leaders) for signal in (changed_together, uses_leader)}
    if files:
        others = _best_of_each(query, [*neighbours.values(), values["just_changed"]]) - matches
        files += _scored(index, query, values, others)
    return _with_chances(
        [_with_signals(ranked, _signals_of(ranked.file, neighbours), ranked.weights) for ranked in files]
    )


def read_closely(
    index: Index, query: Query, found: list[RankedFile], depth: int
) -> tuple[list[RankedFile], dict[File, Reading]]:
    """Share the chances of the leading files anew, by what is in them."""
    sizes = accumulate(ranked.file.size for ranked in found[: 2 * READ_CLOSELY])
    depth = max(depth, sum(size <= _READ_BYTES for size in sizes))
    leaders = _with_chances(found[:depth])
    readings = {leader.file: read_file(index, query, leader.file) for leader in leaders}
    compared = compare_leaders(query, [(readings[leader.file], leader.chance) for leader in leaders])
    weights = weights_for(RERANK, query.report)
    reread = [_with_signals(leader, more, weights) for leader, more in zip(leaders, compared, strict=True)]
    shared = _with_chances(reread, total=sum(ranked.chance for ranked in found[:depth]))
    return sorted(shared + found[depth:], key=lambda ranked: -ranked.chance), readings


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
    confidence = odds / (1 + odds)
    is_pointed_at = query.frames or query.mentions or query.asked_paths or query.failing_tests
    if is_pointed_at or "shows_text" in files[0].signals:
        return max(confidence, _WEAK)
    return confidence


def _best_of_each(query: Query, searches: list[Values]) -> set[int]:
    usual_kinds = {SOURCE, *query.kinds}
    numbers = set()
    for found in searches:
        best_first = sorted(found, key=found.__getitem__, reverse=True)
        numbers.update(best_first[:_BEST_OF_ANY_KIND])
        usual = (number for number in best_first if kind_of_id(number) in usual_kinds)
        numbers.update(islice(usual, _BEST_OF_A_SEARCH))
    return numbers


def _scored(index: Index, query: Query, values: Mapping[str, Values], numbers: set[int]) -> list[RankedFile]:
    weights = weights_for(FILES, query.report)
    searchable = [file for file in index.files("id", numbers) if not file.skipped]
    copies = [file for file in searchable if file.kind == BUILT and is_copy(file.path)]
    files = [file for file in searchable if file.path in query.named_paths or file not in copies]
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


def _with_signals(ranked: RankedFile, more: dict[str, float], weights: Mapping[str, float]) -> RankedFile:
    signals = ranked.signals | more
    return RankedFile(ranked.file, signals, weights, weigh(signals, weights))


def _with_chances(files: list[RankedFile], total: float = 1) -> list[RankedFile]:
    files = sorted(files, key=_best_first)
    chances = softmax([ranked.score for ranked in files])
    return [ranked._replace(chance=total * chance) for ranked, chance in zip(files, chances, strict=True)]


def _best_first(ranked: RankedFile) -> tuple[float, str]:
    return -round(ranked.score, 6), ranked.file.path
