"""A stand-in for the index, built in memory from the likeliest files, for a caller that cannot wait."""

import math
import re
import time
from collections import Counter

from context_harness.base import git
from context_harness.base.files import read_bytes
from context_harness.base.kinds import SOURCE, kind_of
from context_harness.collect.files import list_files
from context_harness.config import Config
from context_harness.index.database import Index, new_index
from context_harness.index.update import NOT_YET, QUICK_FILES, Update
from context_harness.index.words import terms

_WORDS = 16
_SKIM_SECONDS = 0.4
_SKIMMED_BYTES = 8_000_000
_SKIMMED_FILES = 2500
_INDEXED_BYTES = 600_000
_INDEXED_FILES = 60
_NOT_SOURCE = 0.6
_IN_TITLE = 2
_USUAL_BYTES = 20_000


def sample_index(config: Config, status: git.Status | None, task: str, paths: list[str]) -> Index:
    """`paths` are all of the project's files, if the caller has listed them."""
    index = new_index(":memory:")
    task = task[:20_000]
    title = terms(task.partition("\n")[0][:240])
    words = list(dict.fromkeys(w for w in [*title, *dict(Counter(terms(task)).most_common())] if len(w) > 2))[:_WORDS]
    names = set(re.findall(r"[\w.-]+\.\w+", task))
    listed = _by_path_alone(paths or list_files(config.workspace, status), words, names)
    update = Update(index, config, status, only=listed[:QUICK_FILES])
    sizes = {path: entry.size for path, entry in update.entries.items() if not entry.skipped}
    scores = _skim(config, sizes, words, title)
    likeliest = sorted(sizes, key=lambda path: (path.rpartition("/")[2] not in names, -scores[path]))
    kept = set(_within(likeliest, sizes, _INDEXED_BYTES, _INDEXED_FILES))
    for path in sizes.keys() - kept:
        update.entries[path] = update.entries[path]._replace(skipped=NOT_YET)
    index.set_fact("history", status.head if status else "")  # There is no time to read it.
    update.apply()
    return index


def _by_path_alone(paths: list[str], words: list[str], names: set[str]) -> list[str]:
    def likelihood(path: str) -> tuple[bool, int, int]:
        return path.rpartition("/")[2] not in names, kind_of(path), -sum(map(path.lower().__contains__, words))

    return sorted(sorted(paths), key=likelihood)


def _skim(config: Config, sizes: dict[str, int], words: list[str], title: list[str]) -> dict[str, float]:
    """Count the words in as many files as there is time for, in the order given."""
    scores = dict.fromkeys(sizes, 0.0)
    holders: dict[str, list[tuple[str, float]]] = {word: [] for word in words}
    skimmed = _within(list(sizes), sizes, _SKIMMED_BYTES, _SKIMMED_FILES)
    deadline = time.monotonic() + _SKIM_SECONDS
    for path in skimmed:
        if time.monotonic() > deadline:
            break
        try:
            data = read_bytes(config.workspace.path(path), sizes[path]).lower()
        except OSError:
            continue
        discount = 1 if kind_of(path) == SOURCE else _NOT_SOURCE
        for word in words:
            if times := data.count(word.encode()):
                presence = times / (times + 1 + len(data) / _USUAL_BYTES)
                if word in path.lower():
                    presence += 1
                holders[word].append((path, presence * discount * (_IN_TITLE if word in title else 1)))
    for found in holders.values():
        for path, presence in found:
            scores[path] += presence * math.log(1 + len(skimmed) / len(found))
    return scores


def _within(paths: list[str], sizes: dict[str, int], room: int, most: int) -> list[str]:
    kept = []
    for path in paths[:most]:
        if sizes[path] <= room:
            kept.append(path)
            room -= sizes[path]
    return kept
