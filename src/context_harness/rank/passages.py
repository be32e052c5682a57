"""Signals that compare the chunks of the leading files with the task."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from context_harness.index.chunks import Chunk, enclosing
from context_harness.index.database import Content
from context_harness.index.outline import Definition
from context_harness.index.words import key, word_terms
from context_harness.rank.query import Query

_USUAL_SIZE = 700


class Passage(NamedTuple):
    chunk: Chunk
    around: list[Definition]  # innermost first
    signals: dict[str, float]
    hits: Counter[str]  # of the task's terms


def read_passages(query: Query, path: str, content: Content) -> list[Passage]:
    texts = ["".join(content.lines[chunk.start - 1 : chunk.end]) for chunk in content.chunks]
    hits = [Counter(filter(query.terms.__contains__, text.split())) for text in texts]
    # A word that fills the file says little about where in it to look.
    spread = Counter(term for found in hits for term in found)
    local = {term: math.log(1 + len(hits) / chunks) / math.log(1 + len(hits)) for term, chunks in spread.items()}
    frames = [(depth, frame.line) for depth, frame in enumerate(query.frames) if frame.path == path]
    pasted = _pasted_lines(query, content)
    owners = {owner: enclosing(content.definitions, owner) for owner in {chunk.owner for chunk in content.chunks}}
    names = {owner: dict(_name_signals(query, around)) for owner, around in owners.items()}

    passages = []
    for chunk, text, found in zip(content.chunks, texts, hits, strict=True):
        signals = names[chunk.owner] | {"size": math.log(chunk.size / _USUAL_SIZE), "prose": chunk.is_prose}
        if found:
            signals |= _word_signals(query, chunk, found, local)
        if len(found) >= 3 and query.phrases:
            spaced = " ".join(text.split())
            signals["phrase"] = math.log1p(sum(phrase in spaced for phrase in query.phrases))
        if pasted:
            signals["pasted"] = math.log1p(sum(chunk.start <= line <= chunk.end for line in pasted))
        if depths := [depth for depth, line in frames if chunk.start <= line <= chunk.end]:
            signals["frame"] = 0.4 + 0.6 / (1 + min(depths))
        passages.append(Passage(chunk, owners[chunk.owner], signals, found))
    _compare_within_file(passages)
    return passages


def _word_signals(query: Query, chunk: Chunk, found: Counter[str], local: dict[str, float]) -> dict[str, float]:
    damping = 0.5 + 0.5 * chunk.size / _USUAL_SIZE
    title = task = title_local = task_local = 0.0
    for term, times in found.items():
        presence = times / (times + damping)
        task += (weight := presence * query.terms[term])
        task_local += weight * local[term]
        if term in query.title:
            title += (weight := presence * query.title[term])
            title_local += weight * local[term]
    return {"title_words": title, "task_words": task, "title_local": title_local, "task_local": task_local}


def _name_signals(query: Query, around: list[Definition]) -> Iterator[tuple[str, float]]:
    if not around:
        return
    name = key(around[0].name)
    yield "name_in_code", min(query.code_names.get(name, 0), 2)
    yield "name_in_trace", any(key(frame.function.rpartition(".")[2]) == name for frame in query.frames)
    yield "outer_named", any(key(d.name) in query.title_names or key(d.name) in query.code_names for d in around[1:])
    parts = set(word_terms(around[0].name))
    yield "name_title_words", sum(query.title.get(part, 0) for part in parts) / max(sum(query.title.values()), 1)
    yield "name_task_words", math.log1p(sum(query.terms.get(part, 0) for part in parts) / math.sqrt(len(parts) or 1))
    yield (
        "outer_title_words",
        sum(query.title.get(t, 0) for d in around[1:] for t in word_terms(d.name)) / max(sum(query.title.values()), 1),
    )
    yield "value", around[0].is_value
    yield "long_definition", math.log(1 + (around[0].end - around[0].start) / 40)


def _pasted_lines(query: Query, content: Content) -> list[int]:
    lines = list(map(str.strip, content.lines))
    return [lines.index(line) + 1 for line in query.lines.intersection(lines) if not line.startswith("import")]


def _compare_within_file(passages: list[Passage]) -> None:
    """Scale the local signals by the file's best, and let the pieces of one definition speak for each other."""
    for name in ("title_local", "task_local"):
        best = max((passage.signals.get(name, 0) for passage in passages), default=0) or 1
        for passage in passages:
            passage.signals[name] = passage.signals.get(name, 0) / best
    by_owner: dict[int, float] = {}
    for chunk, _, signals, _ in passages:
        by_owner[chunk.owner] = max(by_owner.get(chunk.owner, 0), signals["title_local"] + signals["task_local"])
    for place, (chunk, _, signals, _) in enumerate(passages):
        signals["best_of_definition"] = by_owner[chunk.owner] if chunk.owner >= 0 else 0
        neighbours = passages[max(place - 1, 0) : place] + passages[place + 1 : place + 2]
        signals["neighbour"] = max((other.signals["task_local"] for other in neighbours), default=0)
