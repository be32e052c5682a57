"""Signals that compare the leading files with each other, once they have been read."""

import math
from collections import Counter
from collections.abc import Sequence

from context_harness.index.database import Content
from context_harness.index.words import key, terms
from context_harness.rank.passages import Passage
from context_harness.rank.query import Query

_BEST_OF = ("title_words", "task_words", "name_title_words", "name_task_words", "pasted")


def compare_leaders(
    query: Query, paths: Sequence[str], chances: Sequence[float], contents: Sequence[Content], passages: Sequence[list[Passage]]
) -> list[dict[str, float]]:
    """Return each file's signals, each scaled by the best among the files."""
    counts = [_code_hits(own) for own in passages]
    spread = Counter(term for found in counts for term in found)
    telling = {term: math.log((len(paths) + 1) / files) for term, files in spread.items()}
    used = _used_by_best(chances, contents, passages)
    rows = []
    for place, (path, own, found) in enumerate(zip(paths, passages, counts, strict=True)):
        row = {f"best_{name}": max((p.signals.get(name, 0) for p in own), default=0) for name in _BEST_OF}
        length = math.log(20 + sum(p.chunk.size for p in own) / 200)
        row["code_words"] = sum(query.terms[t] * math.log1p(n) for t, n in found.items()) / length
        row["telling_words"] = sum(query.terms[t] * telling[t] * math.log1p(n) for t, n in found.items()) / length
        row["title_coverage"] = sum(rarity for term, rarity in query.title.items() if term in found)
        name = terms(path.rpartition("/")[2].rpartition(".")[0].replace("-", "_"))
        row["name_covered"] = sum(query.terms.get(term, 0) for term in name) / (len(name) + 0.5)
        folder = path.rpartition("/")[0]
        row["folder"] = sum(c for other, c in zip(paths, chances, strict=True) if other != path and other.rpartition("/")[0] == folder)
        names = {key(d.name) for d in contents[place].definitions if len(d.name) > 5}
        row["used_by_leader"] = sum(c * math.log1p(len(names & words)) for n, c, words in used if n != place)
        code = [p for p in own if not p.chunk.is_prose]
        row["best_code_task"] = max((p.signals.get("task_words", 0) for p in code), default=0)
        row["best_code_title"] = max((p.signals.get("title_words", 0) for p in code), default=0)
        row["best_three"] = sum(sorted(p.signals.get("task_words", 0) for p in code)[-3:])
        row["best_telling"] = max((sum(query.terms[t] * telling[t] * n / (n + 1) for t, n in p.hits.items()) / (1 + p.chunk.size / 3000) for p in code), default=0)
        row["title_telling"] = sum(r * telling[t] * math.log1p(found[t]) for t, r in query.title.items() if t in found) / length
        row["has_functions"] = min(sum(p.chunk.size for p in code if p.around and not p.around[0].is_value) / sum([1, *(p.chunk.size for p in code)]), 0.5)
        row["both_named"] = max((p.signals.get("outer_named", 0) * (p.signals.get("name_in_code", 0) > 0) for p in code), default=0)
        row["named_and_matching"] = max((p.signals.get("task_words", 0) * max(p.signals.get("outer_named", 0), p.signals.get("name_in_code", 0) > 0) for p in code), default=0)
        row["frame_matching"] = max((p.signals.get("task_words", 0) for p in code if "frame" in p.signals), default=0)
        row["task_coverage"] = sum(query.terms[t] for t in found)
        row["prose_words"] = sum(w * math.log1p(found[t]) for t, w in query.prose.items()) / length
        rows.append(row)
    scales = {name: max(row[name] for row in rows) or 1 for name in (rows[0] if rows else ())}
    return [{name: value / scales[name] for name, value in row.items()} for row in rows]


def _code_hits(passages: list[Passage]) -> Counter[str]:
    total: Counter[str] = Counter()
    for passage in passages:
        if passage.hits and not passage.chunk.is_prose:
            total.update(passage.hits)
    return total


def _used_by_best(chances, contents, passages):
    used = []
    for place in range(min(3, len(passages))):
        best = sorted((p for p in passages[place] if not p.chunk.is_prose), key=lambda p: -p.signals["task_local"] - p.signals["title_local"])[:3]
        words = {w for p in best for w in "".join(contents[place].lines[p.chunk.start - 1 : p.chunk.end]).split()}
        used.append((place, chances[place], words))
    return used
