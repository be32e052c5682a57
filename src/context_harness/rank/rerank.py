"""Signals that compare the files that were found: by their paths, by their neighbours, and by reading the leaders."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from posixpath import basename, dirname

from context_harness.base.kinds import SOURCE
from context_harness.index.database import Commit, File, Index, kind_of_id, path_terms, stem_of, usual_name
from context_harness.index.words import key, terms
from context_harness.rank.passages import Reading, matches
from context_harness.rank.query import Query
from context_harness.rank.searches import Values, by_id, faded, recent_commits

_TOGETHER_HALF_LIFE = 400  # in commits
_MOST_USERS = 200
_OUTER_NAME = 0.75  # what a term in the class or path around a definition is worth, beside one in its own name
_FEW_CHUNKS = 10  # Without these, the smallest file would always be the densest.
_PREAMBLE_LINES = 150
_LARGE_FILE, _USUAL_FILE, _EMPTY_FILE = 100_000, 3000, 50  # bytes
#   add a label to the page header
_PLACE = re.compile(r"^.*\b(?:to|in|on|from|for|into|of)\b(.*)")
_PLACE_TERMS = 4


def path_signals(index: Index, query: Query, files: Sequence[File]) -> Iterator[dict[str, float]]:
    """Yield what each file's name, folder and size say."""
    title = set(terms(query.title_line))
    place = "".join(_PLACE.findall(query.title_line))
    place_terms = set(terms(place)[:_PLACE_TERMS])
    capitalised = set(map(key, re.findall(r"(?<=\S )[A-Z]\w+", query.request + query.title_line)))
    busy_folders = _busy_folders(index)
    total = index.fact("searchable")
    rarity = cache(lambda term: math.log(1 + total / (1 + index.frequency(term, "paths"))))
    for file in files:
        folder, name = file.path.rpartition("/")[0], stem_of(file.path)
        signals = {
            "size": math.log(min(file.size + _EMPTY_FILE, _LARGE_FILE) / _USUAL_FILE),
            "folder_just_changed": busy_folders.get(folder, 0),
        }
        found = _name_terms(file.path)
        if title.intersection(parts := found[:-1] or found):
            whole = sum(map(rarity, parts))  # By rarity, as a task seldom says "view" or "controller".
            signals["name_in_title"] = (sum(rarity(part) for part in parts if part in title) / whole) ** 2
            signals["name_as_place"] = (sum(rarity(part) for part in parts if part in place_terms) / whole) ** 2
        if name in capitalised or name in query.code_names:
            signals["name_as_code"] = 1
        if title.intersection(terms(folder.rpartition("/")[2])):
            signals["folder_in_title"] = 1
        yield signals


def _busy_folders(index: Index) -> dict[str, float]:
    """Return how much the last few commits changed each folder."""
    values: dict[str, float] = defaultdict(float)
    for commit, weight in recent_commits(index):
        for folder in {path.rpartition("/")[0] for path in commit.paths}:
            values[folder] += weight
    return {folder: math.log1p(value) for folder, value in values.items()}


def changed_together(index: Index, leaders: Mapping[File, float]) -> Values:
    """How often each file changed when a leading file did. `leaders` holds their chances."""
    values: dict[str, float] = defaultdict(float)
    histories: dict[str, list[Commit]] = {leader.path: [] for leader in leaders}
    for commit in index.latest_commits:
        for path in histories.keys() & commit.paths:
            histories[path].append(commit)
    for leader, chance in leaders.items():
        commits = histories[leader.path]
        weights = [commit.share * faded(commit, _TOGETHER_HALF_LIFE) for commit in commits]
        total = sum(weights) + 0.5  # One shared commit is not yet a habit.
        for commit, weight in zip(commits, weights, strict=True):
            for path in commit.paths:
                if path != leader.path:
                    values[path] += chance * weight / total
    return by_id(index, {path: math.sqrt(value) for path, value in values.items()})


def uses_leader(index: Index, leaders: Mapping[File, float]) -> Values:
    """The source that has the name of a leading file."""
    values: Values = defaultdict(float)
    for leader, chance in leaders.items():
        holders = index.holders("body", "".join(_name_terms(leader.path)[-1:]), _MOST_USERS)
        users = [number for number in holders if kind_of_id(number) == SOURCE and number != leader.id]
        for number in users:
            values[number] += chance / math.sqrt(len(users))
    return {number: math.sqrt(value) for number, value in values.items()}


def _name_terms(path: str) -> list[str]:
    """Return the parts of a file's name and then, if it has several, the whole."""
    return terms(usual_name(path).replace("-", "_"))


def compare_leaders(query: Query, leaders: Sequence[tuple[Reading, float]]) -> list[dict[str, float]]:
    """Return the signals of each file, which comes with the chance that the search gave it."""
    readings = [reading for reading, _ in leaders]
    # A word that every leader has cannot choose between them.
    files = Counter(chain.from_iterable(set().union(*reading.hits.values()) for reading in readings))
    title = {t: rarity * math.log((len(readings) + 1) / files[t]) for t, rarity in query.title.items() if t in files}
    chunks = Counter(chain.from_iterable(hits for reading in readings for hits in reading.hits.values()))
    total = sum(len(reading.texts) for reading in readings)
    telling = {
        term: query.emphasis[term] * math.sqrt(rarity * math.log(1 + total / (chunks[term] + 0.5)))
        for term, rarity in query.rarity.items()
    }
    rows = []
    for own in readings:
        layout = own.content.chunks
        # Long comments and docstrings do not count.
        code = {place: match for place, match in matches(own, query.terms).items() if not layout[place].is_prose}
        in_same_folder = (chance for other, chance in leaders if dirname(other.path) == dirname(own.path))
        row = {
            "best_chunk": max(code.values(), default=0),
            "best_title_chunk": _most_in_one_chunk(title, [own.hits[place] for place in code]),
            "density": sum(code.values()) / (_FEW_CHUNKS + len(layout)),
            "best_name": _best_name(query, own, telling),
            "folder": sum(in_same_folder),
        }
        rows.append(row)

    best = {name: max(row[name] for row in rows) or 1 for name in next(iter(rows), ())}
    whole_title = sum(query.title.values()) or 1
    importers = [(other, _preamble(other), chance) for other, chance in leaders]
    for row, own in zip(rows, readings, strict=True):
        row |= {name: row[name] / best[name] for name in best}
        # A file of re-exports or long comments matches many tasks, and is the cause of few.
        name, layout = basename(own.path).rpartition(".")[0], own.content.chunks
        row["comments"] = sum(each.size for each in layout if each.is_prose) / (sum(each.size for each in layout) or 1)
        row["package_file"] = float(name in ("index", "__init__", "mod"))
        # This one is not relative to the best file, so it can tell that all are poor.
        row["title_in_one_chunk"] = _most_in_one_chunk(query.title, own.hits.values()) / whole_title
        # A fault often lies one step below the file that shows it.
        module = terms(name.replace("-", "_").replace(".", "_"))[-1:]
        users = (chance for other, imports, chance in importers if other is not own and imports.intersection(module))
        row["imported"] = math.sqrt(sum(users))
        if query.frames and query.frames[0].path == own.path:
            row["innermost_frame"] = 1
    return rows


def _most_in_one_chunk(weights: Mapping[str, float], hits: Iterable[Iterable[str]]) -> float:
    return max((sum(weights.get(term, 0) for term in found) for found in set(map(tuple, hits))), default=0)


def _best_name(query: Query, reading: Reading, telling: dict[str, float]) -> float:
    """Return the best match of a definition's name, together with the names around it and the file's path."""
    in_path = query.terms.keys() & path_terms(reading.path)
    best = _OUTER_NAME * sum(telling[term] for term in in_path)
    for place, parts in reading.names.items():
        own, around = query.terms.keys() & parts, set(in_path)
        while (place := reading.parents[place]) >= 0:
            around |= query.terms.keys() & reading.names.get(place, ())
        best = max(best, sum(telling[term] for term in own) + _OUTER_NAME * sum(telling[term] for term in around - own))
    return best


def _preamble(reading: Reading) -> set[str]:
    """Return the terms above a file's code, where any language names its imports."""
    _, definitions, chunks = reading.content
    end = min(next((d.start for d in definitions if not d.is_value), _PREAMBLE_LINES), _PREAMBLE_LINES)
    texts = (text for chunk, text in zip(chunks, reading.texts, strict=True) if chunk.end < end and not chunk.is_prose)
    return set(" ".join(texts).split())
