"""One file, with the task's terms counted in each of its chunks."""

from collections.abc import Iterable
from typing import NamedTuple

from context_harness.index.database import Content, File, Index
from context_harness.index.outline import parents
from context_harness.index.words import terms
from context_harness.rank.query import Query

USUAL_CHUNK = 700  # characters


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
