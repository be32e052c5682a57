"""Signals that search the whole index. Each gives a value, by file id, to the files that it speaks for."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from context_harness.collect.kinds import DOC, EXAMPLE, SOURCE, TEST
from context_harness.collect.records import Frame
from context_harness.index.database import KINDS, Index, stem_of
from context_harness.rank.query import Query

Values = dict[int, float]
_SEARCHED_TERMS = 40
_SIMILAR_COMMITS = 60
_MOST_HOLDERS = 12  # A name or phrase in more files than this points at none of them.


def title_text(index: Index, query: Query) -> Values:
    return _scaled(index.search("body", query.title))


def task_text(index: Index, query: Query) -> Values:
    return _scaled(index.search("body", islice(query.terms, _SEARCHED_TERMS)))


def title_pairs(index: Index, query: Query) -> Values:
    return _scaled(index.search("body", query.pairs))


def called_as_scope(index: Index, query: Query) -> Values:
    return _called(index, dict.fromkeys(query.scope, 1))


def title_path(index: Index, query: Query) -> Values:
    return _scaled(index.search("paths", query.title))


def task_path(index: Index, query: Query) -> Values:
    return _scaled(index.search("paths", islice(query.terms, _SEARCHED_TERMS)))


def title_definitions(index: Index, query: Query) -> Values:
    return _scaled(index.search("names", query.title))


def defines_title_word(index: Index, query: Query) -> Values:
    return _shared(index, "symbols", dict.fromkeys(sorted(query.title_names), 1))


def defines_code_name(index: Index, query: Query) -> Values:
    return _shared(index, "symbols", query.code_names)


def called_as_title_word(index: Index, query: Query) -> Values:
    return _called(index, dict.fromkeys(query.title_names, 1))


def called_as_code_name(index: Index, query: Query) -> Values:
    return _called(index, query.code_names)


def quoted_phrase(index: Index, query: Query) -> Values:
    return _shared(index, "body", dict.fromkeys(query.phrases, 1))


def title_commits(index: Index, query: Query) -> Values:
    return _by_commits(index, query.title)


def task_commits(index: Index, query: Query) -> Values:
    return _by_commits(index, islice(query.terms, _SEARCHED_TERMS))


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


def prose_text(index: Index, query: Query) -> Values:
    return _scaled(index.search("body", query.prose))


def task_definitions(index: Index, query: Query) -> Values:
    return _scaled(index.search("names", islice(query.terms, _SEARCHED_TERMS)))


def defines_title_code(index: Index, query: Query) -> Values:
    return _shared(index, "symbols", {name: 1 for name in query.code_names if name in query.title_names})


def uncommitted(index: Index, query: Query) -> Values:
    return _by_id(index, dict.fromkeys(query.changed, min(1, 3 / math.sqrt(len(query.changed) or 1))))


SEARCHES: tuple[Callable[[Index, Query], Values], ...] = (
    *(title_text, task_text, title_path, task_path, title_definitions, defines_title_word, defines_code_name),
    *(called_as_title_word, called_as_code_name, quoted_phrase, title_commits, task_commits),
    *(in_logged_trace, prose_text, task_definitions, defines_title_code),
    *(title_pairs, called_as_scope, named, named_module, named_in_title, in_trace, uncommitted),
)


def matching_test(index: Index, matches: Values) -> Values:
    """From the tests and docs that match best to the source files that they are named after."""
    others = [number for number in matches if number % KINDS in (TEST, DOC, EXAMPLE)]
    best = index.files("id", heapq.nlargest(8, others, key=matches.__getitem__))
    top = max((matches[file.id] for file in best), default=0) or 1
    subjects: dict[str, float] = defaultdict(float)
    for file in best:
        subject = stem_of(file.path).removeprefix("test").removesuffix("spec").removesuffix("test")
        subjects[subject] = max(subjects[subject], (matches[file.id] / top) ** 2)
    return _called(index, subjects)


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


def _called(index: Index, weights: Mapping[str, float]) -> Values:
    namesakes = defaultdict(list)
    for file in index.files("name", weights):
        namesakes[stem_of(file.path)].append(file.id)
    return {
        number: min(weights[name], 2) / math.sqrt(sum(other % KINDS == SOURCE for other in numbers) or len(numbers))
        for name, numbers in namesakes.items()
        for number in numbers
    }


def _by_commits(index: Index, terms: Iterable[str]) -> Values:
    scores = index.search("subjects", terms)
    values: dict[str, float] = defaultdict(float)
    for number, paths in index.commit_paths(heapq.nlargest(_SIMILAR_COMMITS, scores, key=scores.__getitem__)).items():
        for path in paths:
            values[path] += scores[number] ** 3 / math.sqrt(len(paths))
    return _scaled(_by_id(index, {path: math.sqrt(value) for path, value in values.items()}))


def _by_id(index: Index, values: Mapping[str, float]) -> Values:
    return {file.id: values[file.path] for file in index.files("path", values)}
