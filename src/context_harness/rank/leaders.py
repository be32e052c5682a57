"""Signals that compare the leading files with each other, once they have been read."""

import math
from collections import Counter
from collections.abc import Sequence

from context_harness.rank.passages import Passage
from context_harness.rank.query import Query


def compare_leaders(
    query: Query, paths: Sequence[str], chances: Sequence[float], passages: Sequence[list[Passage]]
) -> list[dict[str, float]]:
    """Return each file's signals, scaled by the best among the files. Long comments and docstrings do not count."""
    code = [[passage for passage in own if passage.hits and not passage.chunk.is_prose] for own in passages]
    counts = [_total_hits(own) for own in code]
    spread = Counter(term for found in counts for term in found)
    # A word that every leader has cannot choose between them.
    telling = {term: math.log((len(paths) + 1) / files) for term, files in spread.items()}
    folders: dict[str, float] = {}
    for path, chance in zip(paths, chances, strict=True):
        folders[_folder(path)] = folders.get(_folder(path), 0) + chance

    rows = []
    for path, everything, own, found in zip(paths, passages, code, counts, strict=True):
        matches = sorted(passage.signals["task_words"] for passage in own)
        length = math.log(20 + sum(passage.chunk.size for passage in everything) / 200)
        rows.append(
            {
                "best_chunk": sum(matches[-1:]),
                "best_three_chunks": sum(matches[-3:]),
                "best_telling_chunk": max((_telling_words(query, passage, telling) for passage in own), default=0),
                "best_name": max((passage.signals.get("name_task_words", 0) for passage in everything), default=0),
                "named_and_matching": max((p.signals["task_words"] for p in own if _is_named(p)), default=0),
                "prose_words": sum(weight * math.log1p(found.get(term, 0)) for term, weight in query.prose.items())
                / length,
                "has_functions": min(_function_share(everything), 0.5),
                "folder": folders[_folder(path)],
                "innermost_frame": any(frame.path == path for frame in query.frames[:1]),
                "best_title_chunk": max((_title_words(query, passage, telling) for passage in own), default=0),
                "density": sum(matches) / (10 + len(everything)),
            }
        )
    scales = {name: max(row[name] for row in rows) for name in (rows[0] if rows else ())}
    return [{name: value / scales[name] for name, value in row.items() if scales[name] > 1e-6} for row in rows]


def _total_hits(passages: list[Passage]) -> dict[str, int]:
    total: dict[str, int] = {}
    for passage in passages:
        for term, times in passage.hits.items():
            total[term] = total.get(term, 0) + times
    return total


def _telling_words(query: Query, passage: Passage, telling: dict[str, float]) -> float:
    weight = sum(query.terms[term] * telling[term] * times / (times + 1) for term, times in passage.hits.items())
    return weight / (1 + passage.chunk.size / 3000)


def _title_words(query: Query, passage: Passage, telling: dict[str, float]) -> float:
    return sum(query.title[term] * telling[term] for term in passage.hits if term in query.title)


def _is_named(passage: Passage) -> bool:
    return bool(passage.signals.get("outer_named") or passage.signals.get("name_in_code"))


def _function_share(passages: list[Passage]) -> float:
    """A file of re-exports or constants matches many tasks, and is the cause of few."""
    code = [passage for passage in passages if not passage.chunk.is_prose]
    inside = sum(passage.chunk.size for passage in code if passage.around and not passage.around[0].is_value)
    return inside / (1 + sum(passage.chunk.size for passage in code))


def _folder(path: str) -> str:
    return path.rpartition("/")[0]
