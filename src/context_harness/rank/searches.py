"""Signals that search the whole index. Each gives a value, by file id, to the files that it speaks for."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from context_harness.base.kinds import SOURCE
from context_harness.collect.records import Frame
from context_harness.index.database import KINDS, Index
from context_harness.rank.query import Query

Values = dict[int, float]
_SEARCHED_TERMS = 40
_SEARCHED_IN_TEXT = 24
_SIMILAR_COMMITS = 60
_MOST_HOLDERS = 12  # A name or phrase in more files than this points at none of them.


def title_text(index: Index, query: Query) -> Values:
    return _scaled(index.search("body", query.title))


def task_text(index: Index, query: Query) -> Values:
    """The task's sentences say more than its code blocks do, so their terms go first."""
    wanted = dict.fromkeys([*sorted(query.prose, key=lambda term: -query.prose[term]), *query.terms])
    return _scaled(index.search("body", islice(wanted, _SEARCHED_IN_TEXT)))


def title_pairs(index: Index, query: Query) -> Values:
    return _scaled(index.search("body", query.pairs))


def task_path(index: Index, query: Query) -> Values:
    return _scaled(index.search("paths", [*islice(query.terms, _SEARCHED_TERMS), *query.absent]))


def title_definitions(index: Index, query: Query) -> Values:
    return _scaled(index.search("names", query.title))


def defines_code_name(index: Index, query: Query) -> Values:
    return _shared(index, "symbols", query.code_names)


def quoted_phrase(index: Index, query: Query) -> Values:
    return _shared(index, "body", dict.fromkeys(query.phrases, 1))


def title_commits(index: Index, query: Query) -> Values:
    return _by_commits(index, [*query.title, *query.absent])


def task_commits(index: Index, query: Query) -> Values:
    return _by_commits(index, [*islice(query.terms, _SEARCHED_TERMS), *query.absent])


def named(index: Index, query: Query) -> Values:
    return {mention.file.id: mention.strength for mention in query.mentions if not mention.as_module}


def named_module(index: Index, query: Query) -> Values:
    return {mention.file.id: mention.strength for mention in query.mentions if mention.as_module}


def named_in_title(index: Index, query: Query) -> Values:
    return {m.file.id: m.strength for m in query.mentions if m.in_title and not m.as_module}


def in_trace(index: Index, query: Query) -> Values:
    return _by_depth(index, query.frames)


def in_logged_trace(index: Index, query: Query) -> Values:
    return _by_depth(index, query.logged_frames)


def uncommitted(index: Index, query: Query) -> Values:
    return _by_id(index, dict.fromkeys(query.changed, min(1, 3 / math.sqrt(len(query.changed) or 1))))


def called_as_scope(index: Index, query: Query) -> Values:
    """The file that a leading tag names, as in "parser: crash on empty input"."""
    files = [file for file in index.files("name", query.scope) if not file.path.endswith("/__init__.py")]
    sharers = sum(file.id % KINDS == SOURCE for file in files) or len(files)
    return {file.id: 1 / math.sqrt(sharers) for file in files}


SEARCHES: tuple[Callable[[Index, Query], Values], ...] = (
    *(title_text, title_pairs, task_text, task_path, quoted_phrase),
    *(title_definitions, defines_code_name, title_commits, task_commits),
    *(named, named_module, named_in_title, called_as_scope, in_trace, in_logged_trace, uncommitted),
)


def _by_depth(index: Index, frames: Iterable[Frame]) -> Values:
    paths = dict.fromkeys(frame.path for frame in frames)
    return _by_id(index, {path: 0.4 + 0.6 / (1 + depth) for depth, path in enumerate(paths)})


def _scaled(values: Mapping[int, float]) -> Values:
    """Scale by the best source file, so that a test or doc stands out only if it matches far better."""
    best = max(values.values(), default=0)
    scale = max(best / 2, max((value for number, value in values.items() if number % KINDS == SOURCE), default=0))
    return {number: value / scale for number, value in values.items()} if scale else {}


def _shared(index: Index, table: str, weights: Mapping[str, float]) -> Values:
    values: Values = defaultdict(float)
    for phrase, weight in weights.items():
        holders = index.holders(table, phrase, _MOST_HOLDERS * 3)
        sharers = sum(number % KINDS == SOURCE for number in holders) or len(holders)
        for number in holders if sharers <= _MOST_HOLDERS else ():
            values[number] += weight / sharers
    return {number: math.log1p(value) for number, value in values.items()}


def _by_commits(index: Index, terms: Iterable[str]) -> Values:
    scores = index.search("subjects", terms)
    values: dict[str, float] = defaultdict(float)
    for number, commit in index.commits("id", heapq.nlargest(_SIMILAR_COMMITS, scores, key=scores.__getitem__)).items():
        for path in commit.paths:
            values[path] += scores[int(number)] ** 3 * commit.share
    return _scaled(_by_id(index, {path: math.sqrt(value) for path, value in values.items()}))


def _by_id(index: Index, values: Mapping[str, float]) -> Values:
    return {file.id: values[file.path] for file in index.files("path", values)}
