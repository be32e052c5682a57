"""Read one file closely: the task's terms in each chunk, the signals that compare chunks, and the best passages."""

import json
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from context_harness.base.kinds import is_prose
from context_harness.index.database import Content, File, Index
from context_harness.index.documents import Chunk
from context_harness.index.outline import Definition, parents
from context_harness.index.words import LINE_BREAK, key, terms
from context_harness.rank.query import Query
from context_harness.rank.searches import frame_weight
from context_harness.rank.weights import CHUNKS, softmax, weights_for

_USUAL_CHUNK = 700  # characters
_CHUNKS_OF_EACH_FILE = 5
_LIKELY_CHUNK = 0.0005  # Further chunks of a file need this chance.
_FEW_TERMS = 16  # To look for each of so few is quicker than to split a text.
_PHRASE_HITS = 3
_WHOLE_LINES, _WHOLE_LINES_IF_NAMED = 50, 120  # of code. A longer definition is offered in pieces.
_IMPORT_TERMS = frozenset(terms("import use using include require package namespace"))
_MAIN_SUBJECT = 1 / 3  # of the first line's weight, in a name: a plain word can name a function by chance
# Each signal's values, by the place of the chunk in its file. A chunk that is not listed has 0.
Columns = dict[str, dict[int, float]]


class Reading(NamedTuple):
    path: str
    content: Content
    texts: list[str]  # each chunk's terms
    hits: dict[int, dict[str, float]]  # by the place of a chunk: how strongly it has each of the task's terms
    parents: list[int]  # for each definition, the place of the one around it, or -1
    names: dict[int, list[str]]  # the terms of each definition's name, by its place, if the task has one of them


class Passage(NamedTuple):
    """A whole definition, or else a piece of a long one or of the lines between definitions."""

    start: int
    end: int
    names: tuple[str, ...]  # of the two innermost definitions that hold it, the outer first
    has_terms: bool  # of the task
    size: int = 1  # in characters
    signatures: tuple[int, ...] = ()  # the lines above it that open those definitions
    comments: tuple[range, ...] = ()  # the lines of long comments in it, which are passages of their own
    focus: int = 0  # where its likeliest chunk starts
    share: float = 0  # of its file's chance


def read_file(index: Index, query: Query, file: File) -> Reading:
    content = lines, definitions, chunks = index.content(file.id)
    wanted = set(query.terms)
    texts = ["".join(lines[chunk.start - 1 : chunk.end]) for chunk in chunks]
    hits: dict[int, dict[str, float]] = {}
    for place, text in enumerate(texts):
        if len(wanted) <= _FEW_TERMS:
            found = [term for term in wanted if term in text]
        else:
            found = list(wanted.intersection(text.split()))
        for term in sorted(found):
            if times := text.count(f" {term} "):
                # A term's strength runs from 0 to 1. As in BM25, a large chunk needs more uses of it.
                half = (1 + chunks[place].size / _USUAL_CHUNK) / 2
                hits.setdefault(place, {})[term] = times / (times + half)
    all_names = map(str.split, index.layout(file.id, "names").split(LINE_BREAK))
    names = {place: parts for place, parts in enumerate(all_names) if not wanted.isdisjoint(parts)}
    return Reading(file.path, content, texts, hits, parents(definitions), names)


def best_by_name(index: Index, query: Query, file: File) -> list[Passage]:
    """Return the definition whose name has most of the first line, if any has some. This reads none of the file."""
    rows = json.loads(index.layout(file.id, "definitions"))
    names = [row[0].lower() for row in rows]
    weights: dict[int, float] = defaultdict(float)
    for term, rarity in query.title.items():
        for place in [place for place, name in enumerate(names) if term in name]:
            weights[place] += rarity
    if not weights:
        return []
    best = Definition(*rows[max(sorted(weights), key=weights.__getitem__)])
    if query.title.keys().isdisjoint(terms(best.name)):  # "order" is also in "border".
        return []
    return [Passage(best.start, best.end, (best.name,), has_terms=True)]


def best_passages(query: Query, reading: Reading, chance: float) -> list[Passage]:
    """Return the passages of a file's best chunks and of those that a trace goes through, best first."""
    scores = [0.0] * len(reading.texts)
    weights = weights_for(CHUNKS, query.report)
    for name, column in chunk_signals(query, reading).items():
        weight = weights.get(name, 0)
        for place, value in column.items():
            scores[place] += weight * value

    in_trace = [frame.line for frame in query.frames if frame.path == reading.path]
    passages: dict[tuple[int, int], Passage] = {}
    taken = 0
    for number, share in sorted(enumerate(softmax(scores)), key=itemgetter(1), reverse=True):
        chunk = reading.content.chunks[number]
        is_likely = taken < _CHUNKS_OF_EACH_FILE or chance * share >= _LIKELY_CHUNK
        if not is_likely and not in_trace:
            break
        is_in_trace = any(chunk.start <= line <= chunk.end for line in in_trace)
        if is_in_trace or (is_likely and not _is_imports(reading, chunk)):
            taken += 1
            passage = _passage_around(query, reading, number)
            known = passages.get((passage.start, passage.end), passage)
            has_terms = known.has_terms or passage.has_terms
            passages[passage.start, passage.end] = known._replace(share=known.share + share, has_terms=has_terms)
    return sorted(passages.values(), key=lambda passage: -passage.share)


def _is_imports(reading: Reading, chunk: Chunk) -> bool:
    """Tell whether a chunk only says what its file imports. That has many of a task's words, and tells nothing."""
    lines, definitions, _ = reading.content
    if not definitions or chunk.end >= definitions[0].start or is_prose(reading.path):
        return False
    return any(not _IMPORT_TERMS.isdisjoint(line.split()[:3]) for line in lines[chunk.start - 1 : chunk.end])


def _passage_around(query: Query, reading: Reading, number: int) -> Passage:
    _, definitions, chunks = reading.content
    chunk = chunks[number]
    around: list[Definition] = []  # the innermost first
    owner = chunk.owner
    while owner >= 0 and len(around) < 2:
        around.append(definitions[owner])
        owner = reading.parents[owner]

    start, end, size = chunk.start, chunk.end, chunk.size
    comments: tuple[range, ...] = ()
    if around and not chunk.is_prose:
        definition = around[0]
        inside = chunks[bisect_left(chunks, (definition.start,)) : bisect_left(chunks, (definition.end + 1,))]
        code = [each for each in inside if not each.is_prose]
        longest = _WHOLE_LINES
        if key(definition.name) in query.title_names and _title_share(query, terms(definition.name)) >= _MAIN_SUBJECT:
            longest = _WHOLE_LINES_IF_NAMED
        if sum(each.end + 1 - each.start for each in code) <= longest:
            start, end, size = code[0].start, code[-1].end, sum(each.size for each in code)
            comments = tuple(range(each.start, each.end + 1) for each in inside if each.is_prose)
    names = tuple(definition.name for definition in reversed(around))
    signatures = tuple(definition.signature_line for definition in around if definition.signature_line < start)
    return Passage(start, end, names, number in reading.hits, size, signatures, comments, chunk.start)


def chunk_signals(query: Query, reading: Reading) -> Columns:
    """A large file has hundreds of chunks, so each signal is worked out for all of them at once."""
    columns = _shape_signals(reading) | _word_signals(query, reading)
    return columns | _name_signals(query, reading) | _quotation_signals(query, reading)


def _shape_signals(reading: Reading) -> Columns:
    """New code goes at the end of a file, a long definition or a table. Faults gather where code decides."""
    _, definitions, chunks = reading.content
    owners = {place: definitions[chunk.owner] for place, chunk in enumerate(chunks) if chunk.owner >= 0}
    later = [place for place, owner in owners.items() if chunks[place].start > owner.signature_line]
    branches = (text.count(" els") + text.count(" elif") for text in reading.texts)  # "else", stemmed
    return {
        "size": {place: math.log(chunk.size / _USUAL_CHUNK) for place, chunk in enumerate(chunks)},
        "prose": {place: 1 for place, chunk in enumerate(chunks) if chunk.is_prose},
        "ends_file": {len(chunks) - 1: 1} if chunks else {},
        "ends_definition": {place: 1 for place in later if chunks[place].end >= owners[place].end},
        "table": {place: 1 for place, owner in owners.items() if owner.is_value},
        "branches": {place: math.log1p(count) for place, count in enumerate(branches) if count},
    }


def _word_signals(query: Query, reading: Reading) -> Columns:
    """A word that fills the file says little about where in it to look. A chunk beside a good one is likelier too."""
    total = len(reading.texts)
    spread = Counter(chain.from_iterable(reading.hits.values()))
    local = {term: math.log(1 + total / chunks) for term, chunks in spread.items()}
    task = _scaled_matches(reading, {term: local[term] * query.terms[term] for term in local})
    title = _scaled_matches(reading, {term: local[term] * query.title.get(term, 0) for term in local})
    return {
        "task_local": task,
        "title_local": title,
        "words": {place: math.log1p(sum(found.values())) for place, found in reading.hits.items()},
        "neighbour": {place: max(task.get(place - 1, 0), task.get(place + 1, 0)) for place in range(total)},
    }


def matches(reading: Reading, weights: dict[str, float]) -> dict[int, float]:
    """Return the weight of the terms in each chunk that has any."""
    values = {}
    for place, found in reading.hits.items():
        value = 0.0
        for term, strength in found.items():
            value += weights[term] * strength
        values[place] = value
    return values


def _scaled_matches(reading: Reading, weights: dict[str, float]) -> dict[int, float]:
    values = matches(reading, weights)
    best = max(values.values(), default=0) or 1
    return {place: value / best for place, value in values.items()}


def _title_share(query: Query, parts: list[str]) -> float:
    """Return how much of the first line's weight a name's terms have."""
    return sum(query.title.get(part, 0) for part in dict.fromkeys(parts)) / max(sum(query.title.values()), 1)


def _name_signals(query: Query, reading: Reading) -> Columns:
    """Return what the name of each chunk's definition says, and the names of those around it."""
    in_code, task_words, title_words = {}, {}, {}
    named = set()
    for owner, parts in reading.names.items():
        name = key(reading.content.definitions[owner].name)
        distinct = dict.fromkeys(parts)
        in_code[owner] = min(query.code_names.get(name, 0), 2)
        task_words[owner] = math.log1p(sum(query.terms.get(part, 0) for part in distinct) / math.sqrt(len(distinct)))
        title_words[owner] = _title_share(query, parts)
        if in_code[owner] or name in query.title_names:
            named.add(owner)
    outer_named: dict[int, float] = {}
    outer_title_words: dict[int, float] = {}
    for owner, outer in enumerate(reading.parents):
        if outer in named or outer in outer_named:
            outer_named[owner] = 1
        if outer in title_words or outer in outer_title_words:
            outer_title_words[owner] = title_words.get(outer, 0) + outer_title_words.get(outer, 0)
    by_owner = {
        "name_in_code": in_code,
        "name_task_words": task_words,
        "name_title_words": title_words,
        "outer_named": outer_named,
        "outer_title_words": outer_title_words,
    }
    owners = [(place, chunk.owner) for place, chunk in enumerate(reading.content.chunks)]
    return {
        name: {place: values[owner] for place, owner in owners if owner in values}
        for name, values in by_owner.items()
        if values
    }


def _quotation_signals(query: Query, reading: Reading) -> Columns:
    """Return where the task's messages, pasted code and stack frames are."""
    columns: Columns = {"phrase": {}, "pasted": {}, "frame": {}}
    for place, found in reading.hits.items():
        if query.phrases and len(found) >= _PHRASE_HITS:
            spaced = " ".join(reading.texts[place].split())
            columns["phrase"][place] = math.log1p(sum(map(spaced.__contains__, query.phrases)))
    lines = reading.content.lines
    pasted = [lines.index(line) + 1 for line in query.lines.intersection(lines) if not line.startswith(" import")]
    frames = [(depth, frame.line) for depth, frame in enumerate(query.frames) if frame.path == reading.path]
    if not pasted and not frames:
        return columns
    for place, chunk in enumerate(reading.content.chunks):
        if count := sum(chunk.start <= line <= chunk.end for line in pasted):
            columns["pasted"][place] = math.log1p(count)
        if depths := [depth for depth, line in frames if chunk.start <= line <= chunk.end]:
            columns["frame"][place] = frame_weight(min(depths))
    return columns
