"""Signals that compare the leading files with each other, once they have been read."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain

from context_harness.index.database import path_terms
from context_harness.index.words import terms
from context_harness.rank.passages import USUAL_CHUNK, Reading
from context_harness.rank.query import Query

_NAME_COUNTS_AS = 3  # uses in the body
_PREAMBLE_LINES = 150


def compare_leaders(query: Query, readings: Sequence[Reading], chances: Sequence[float]) -> list[dict[str, float]]:
    """Return each file's signals. `chances` are what the search gave them."""
    # A word that every leader has cannot choose between them.
    files = Counter(chain.from_iterable(set().union(*reading.hits) for reading in readings))
    title = {t: rarity * math.log((len(readings) + 1) / files[t]) for t, rarity in query.title.items() if t in files}
    chunks = Counter(chain.from_iterable(hits for reading in readings for hits in reading.hits))
    total = sum(len(reading.hits) for reading in readings)
    telling = {
        term: query.emphasis[term] * math.sqrt(rarity * math.log(1 + total / (chunks[term] + 0.5)))
        for term, rarity in query.rarity.items()
    }
    rows = [_chunk_matches(query, own, title) | _definition_matches(query, own, telling) for own in readings]
    for row, own in zip(rows, readings, strict=True):
        row["folder"] = sum(c for other, c in zip(readings, chances, strict=True) if _folder(other) == _folder(own))
    best = {name: max(row[name] for row in rows) or 1 for name in (rows[0] if rows else ())}
    return [
        {name: value / best[name] for name, value in row.items()}
        | _makeup(own)
        | _title_coverage(query, own)
        | {"imported": imported, "innermost_frame": any(frame.path == own.path for frame in query.frames[:1])}
        for row, own, imported in zip(rows, readings, _imported(readings, chances), strict=True)
    ]


def _chunk_matches(query: Query, reading: Reading, title: dict[str, float]) -> dict[str, float]:
    """Long comments and docstrings do not count."""
    matches, best_title = [], 0.0
    for chunk, hits in zip(reading.content.chunks, reading.hits, strict=True):
        if hits and not chunk.is_prose:
            damping = 0.5 + 0.5 * chunk.size / USUAL_CHUNK
            matches.append(sum([query.terms[term] * times / (times + damping) for term, times in hits.items()]))
            best_title = max(best_title, sum([title[term] for term in hits if term in title]))
    density = sum(matches) / (10 + len(reading.hits))
    return {"best_chunk": max(matches, default=0), "best_title_chunk": best_title, "density": density}


def _title_coverage(query: Query, reading: Reading) -> dict[str, float]:
    """How much of the first line a file has. Unlike the other signals, these are not relative to the best file."""
    whole = sum(query.title.values()) or 1
    in_chunks = [[query.title[term] for term in hits if term in query.title] for hits in reading.hits if hits]
    in_file = [query.title[term] for term in query.title.keys() & set().union(*reading.hits)]
    return {"title_in_file": sum(in_file) / whole, "title_in_one_chunk": max(map(sum, in_chunks), default=0) / whole}


def _definition_matches(query: Query, reading: Reading, telling: dict[str, float]) -> dict[str, float]:
    """Score each definition as a document of its own: its body, its name, the names around it and its path."""
    bodies: dict[int, dict[str, int]] = {}
    sizes: dict[int, int] = {}
    for chunk, hits in zip(reading.content.chunks, reading.hits, strict=True):
        sizes[chunk.owner] = sizes.get(chunk.owner, 0) + chunk.size
        if hits:
            body = bodies.get(chunk.owner)
            bodies[chunk.owner] = body | {t: n + body.get(t, 0) for t, n in hits.items()} if body else hits
    in_path = query.terms.keys() & path_terms(reading.path)
    matches, best_name = [], 0.0
    for place, body in bodies.items():
        around = _places_around(reading, place)
        own = query.terms.keys() & reading.names.get(place, ())
        context = in_path.union(*(query.terms.keys() & reading.names.get(outer, ()) for outer in around[1:]))
        counts = body | {t: body.get(t, 0) + _NAME_COUNTS_AS * (t in own) + (t in context) for t in own | context}
        damping = 0.6 + 0.6 * sizes[place] / 1000
        match = sum([telling[term] * times / (times + damping) for term, times in counts.items()])
        matches.append(match if around or not reading.content.definitions else 0)
        best_name = max(best_name, sum([telling[term] * (1 if term in own else 0.75) for term in own | context]))
    return {"best_definitions": sum(heapq.nlargest(3, matches)), "best_name": best_name}


def _places_around(reading: Reading, place: int) -> list[int]:
    return [place, *_places_around(reading, reading.parents[place])] if place >= 0 else []


def _makeup(reading: Reading) -> dict[str, float]:
    """A file of re-exports, constants or long comments matches many tasks, and is the cause of few."""
    _, definitions, chunks = reading.content
    code = sum(chunk.size for chunk in chunks if not chunk.is_prose)
    inside = sum(c.size for c in chunks if c.owner >= 0 and not c.is_prose and not definitions[c.owner].is_value)
    return {
        "has_functions": min(2 * inside / (1 + code), 1),
        "comments": 1 - code / (sum(chunk.size for chunk in chunks) or 1),
        "package_file": _file_name(reading) in ("index", "__init__", "mod"),
    }


def _imported(readings: Sequence[Reading], chances: Sequence[float]) -> list[float]:
    """A fault often lies one step below the file that shows it. Any language names its imports above its code."""
    preambles = list(map(_preamble, readings))
    values = []
    for own in readings:
        name = terms(_file_name(own).replace("-", "_").replace(".", "_"))[-1:]
        importers = zip(readings, preambles, chances, strict=True)
        values.append(
            math.sqrt(sum(c for other, found, c in importers if other is not own and found.intersection(name)))
        )
    return values


def _preamble(reading: Reading) -> set[str]:
    _, definitions, chunks = reading.content
    end = min(next((d.start for d in definitions if not d.is_value), _PREAMBLE_LINES), _PREAMBLE_LINES)
    texts = (text for chunk, text in zip(chunks, reading.texts, strict=True) if chunk.end < end and not chunk.is_prose)
    return set(" ".join(texts).split())


def _folder(reading: Reading) -> str:
    return reading.path.rpartition("/")[0]


def _file_name(reading: Reading) -> str:
    return reading.path.rpartition("/")[2].rpartition(".")[0]
