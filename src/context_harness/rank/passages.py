"""Read one file closely: the task's terms in each chunk, and the signals that compare its chunks."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from context_harness.index.database import Content, File, Index
from context_harness.index.documents import Chunk
from context_harness.index.outline import Definition, parents
from context_harness.index.words import key, terms
from context_harness.rank.query import Query
from context_harness.rank.searches import frame_weight

_USUAL_CHUNK = 700  # characters


class Reading(NamedTuple):
    path: str
    content: Content
    texts: list[str]  # each chunk's terms
    hits: list[dict[str, int]]  # how often each chunk has each of the task's terms
    parents: list[int]  # for each definition, the place of the one around it, or -1
    names: dict[int, list[str]]  # the terms of each definition's name, by its place, if the task has one of them


def read_file(index: Index, query: Query, file: File) -> Reading:
    content = lines, definitions, chunks = index.content(file.id)
    wanted = query.terms.keys()
    texts = ["".join(lines[chunk.start - 1 : chunk.end]) for chunk in chunks]
    hits = [_counted(filter(query.terms.__contains__, text.split())) for text in texts]
    names = {
        place: parts
        for place, definition in enumerate(definitions)
        if not wanted.isdisjoint(lines[definition.signature_line - 1].split())
        and not wanted.isdisjoint(parts := terms(definition.name))
    }
    return Reading(file.path, content, texts, hits, parents(definitions), names)


def _counted(found: Iterable[str]) -> dict[str, int]:
    """Counter's constructor costs more than counting a chunk's few hits."""
    counts: dict[str, int] = {}
    for term in found:
        counts[term] = counts.get(term, 0) + 1
    return counts


class Passage(NamedTuple):
    chunk: Chunk
    around: list[Definition]  # innermost first
    signals: dict[str, float]
    hits: dict[str, int]  # of the task's terms


def read_passages(query: Query, reading: Reading) -> list[Passage]:
    """Return each chunk of a file with its signals."""
    content = reading.content
    # A word that fills the file says little about where in it to look.
    spread = Counter(chain.from_iterable(reading.hits))
    total = len(content.chunks)
    local = {term: math.log(1 + total / chunks) / math.log(1 + total) for term, chunks in spread.items()}
    frames = [(depth, frame.line) for depth, frame in enumerate(query.frames) if frame.path == reading.path]
    pasted = _pasted_lines(query, content) if query.lines else []
    names = _Names(query, reading)

    passages = []
    for chunk, text, found in zip(content.chunks, reading.texts, reading.hits, strict=True):
        around, signals = names[chunk.owner]
        signals = signals | {"size": math.log(chunk.size / _USUAL_CHUNK)}
        if chunk.is_prose:
            signals["prose"] = 1
        if branches := text.count(" els") + text.count(" elif"):  # "else", stemmed: faults gather where code decides.
            signals["branches"] = math.log1p(branches)
        if found:
            signals |= _word_signals(query, chunk, found, local)
        if len(found) >= 3 and query.phrases:
            spaced = " ".join(text.split())
            signals["phrase"] = math.log1p(sum(map(spaced.__contains__, query.phrases)))
        if pasted:
            signals["pasted"] = math.log1p(sum(chunk.start <= line <= chunk.end for line in pasted))
        if frames and (depths := [depth for depth, line in frames if chunk.start <= line <= chunk.end]):
            signals["frame"] = frame_weight(min(depths))
        passages.append(Passage(chunk, around, signals, found))
    _compare_within_file(passages)
    return passages


def presence(times: int, chunk: Chunk) -> float:
    """Return what so many uses of a term say, from 0 to 1. As in BM25, a large chunk needs more of them."""
    return times / (times + (1 + chunk.size / _USUAL_CHUNK) / 2)


def _word_signals(query: Query, chunk: Chunk, found: dict[str, int], local: dict[str, float]) -> dict[str, float]:
    title = task = 0.0
    for term, times in found.items():
        weight = presence(times, chunk) * local[term]
        task += weight * query.terms[term]
        title += weight * query.title.get(term, 0)
    return {"title_local": title, "task_local": task, "words": math.log1p(len(found))}


class _Names(dict[int, tuple[list[Definition], dict[str, float]]]):
    """For each definition: it and those around it, and what their names say."""

    def __init__(self, query: Query, reading: Reading) -> None:
        self.query, self.reading = query, reading
        self.title_weight = max(sum(query.title.values()), 1)
        self[-1] = [], {}

    def __missing__(self, owner: int) -> tuple[list[Definition], dict[str, float]]:
        query, definition = self.query, self.reading.content.definitions[owner]
        outer, of_outer = self[self.reading.parents[owner]]
        signals = {"name_in_code": min(query.code_names.get(key(definition.name), 0), 2)}
        if parts := dict.fromkeys(self.reading.names.get(owner, ())):
            signals["name_title_words"] = sum(query.title.get(part, 0) for part in parts) / self.title_weight
            weight = sum(query.terms.get(part, 0) for part in parts)
            signals["name_task_words"] = math.log1p(weight / math.sqrt(len(parts)))
        if outer:
            is_named = of_outer["name_in_code"] or key(outer[0].name) in query.title_names
            signals["outer_named"] = 1 if is_named else of_outer.get("outer_named", 0)
            signals["outer_title_words"] = of_outer.get("name_title_words", 0) + of_outer.get("outer_title_words", 0)
        self[owner] = [definition, *outer], signals
        return self[owner]


def _pasted_lines(query: Query, content: Content) -> list[int]:
    lines = list(map(str.strip, content.lines))
    return [lines.index(line) + 1 for line in query.lines.intersection(lines) if not line.startswith("import")]


def _compare_within_file(passages: list[Passage]) -> None:
    """Scale the local signals by the file's best. A chunk beside a good one is likelier too."""
    for name in ("title_local", "task_local"):
        matching = [passage.signals for passage in passages if name in passage.signals]
        best = max((signals[name] for signals in matching), default=0) or 1
        for signals in matching:
            signals[name] /= best
    tasks = [passage.signals.get("task_local", 0) for passage in passages]
    for passage, before, after in zip(passages, [0, *tasks], [*tasks[1:], 0], strict=False):
        passage.signals["neighbour"] = max(before, after)
