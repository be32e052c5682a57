"""The rank step: from a query to the files that match it. It only reads the index."""

from typing import NamedTuple

from context_harness.index.database import Index
from context_harness.index.update import OURS
from context_harness.rank.query import Query
from context_harness.rank.ranker import LIKELY, RankedFile, rank

_LISTED_FILES = 10
_FILES_FOR_A_MODEL = 40
_WEAK_MATCH = 0.3


class Ranking(NamedTuple):
    files: list[RankedFile]  # best first
    paths: list[str]  # the leading files, filled up with others where few match
    skipped: dict[str, list[str]]  # paths that were not searched, by the reason
    is_weak: bool

    @property
    def likely(self) -> list[str]:
        """The paths that are worth the reader's time."""
        return [ranked.file.path for ranked in self.files if ranked.chance >= self.files[0].chance * LIKELY]


def rank_files(index: Index, query: Query, max_files: int, for_model: bool) -> Ranking:
    """A model can pick from more files than the rules would trust, so more are read closely for one."""
    listed = max(_LISTED_FILES, max_files)
    files = rank(index, query, max(_FILES_FOR_A_MODEL, listed), least=0) if for_model else rank(index, query, listed)
    paths = [ranked.file.path for ranked in files]
    if len(paths) < listed:
        paths += (file.path for file in index.any_files(listed))
    skipped: dict[str, list[str]] = {}
    for reason, path in index.skipped():
        if reason != OURS:
            skipped.setdefault(reason, []).append(path)
    return Ranking(files, list(dict.fromkeys(paths))[:listed], skipped, _is_weak(query, files))


def _is_weak(query: Query, files: list[RankedFile]) -> bool:
    """Tell whether no passage holds much of what the task is about."""
    if query.frames or query.mentions or not files:
        return not files
    passages = [passage for ranked in files[:3] for passage, _ in ranked.passages]
    best = max((passage.signals.get("title_words", 0) for passage in passages), default=0)
    known = len(query.title) / (len(query.title) + len(query.absent) or 1)
    return 2 * best / (sum(query.title.values()) or 1) * known < _WEAK_MATCH
