"""One pass over the index: the failures that bear on a task, and the files ranked with their help."""

from collections.abc import Sequence
from typing import NamedTuple

from context_harness.base import git
from context_harness.collect.frames import project_frames
from context_harness.collect.logs import collect_logs
from context_harness.collect.own_files import is_own_file
from context_harness.collect.paths import PathResolver
from context_harness.collect.records import Failure, Logs
from context_harness.config import Config
from context_harness.index.database import Index
from context_harness.index.update import OURS, admit
from context_harness.rank.evidence import weigh_failures
from context_harness.rank.query import Query, read_query
from context_harness.rank.ranker import RankedFile, rank

LISTED_FILES = 10
_FILES_FOR_A_MODEL = 40
_STEERING_WEIGHT = 0.45  # A failure that is less likely than this is shown, but does not steer the ranking.
_WEAK_MATCH = 0.3


class Survey(NamedTuple):
    query: Query
    ranking: list[RankedFile]
    files: list[str]  # the ranking's paths, filled up with others where few match
    logs: Logs
    failures: list[tuple[Failure, float]]
    skipped: dict[str, list[str]]  # paths, by the reason

    @property
    def is_weak(self) -> bool:
        """Tell whether no passage holds much of what the task is about."""
        query = self.query
        if query.frames or query.mentions or not self.ranking:
            return not self.ranking
        best = max((p.signals.get("title_words", 0) for r in self.ranking[:3] for p, _ in r.passages), default=0)
        known = len(query.title) / (len(query.title) + len(query.absent) or 1)
        return 2 * best / (sum(query.title.values()) or 1) * known < _WEAK_MATCH


def survey(
    index: Index,
    config: Config,
    status: git.Status | None,
    task: str,
    context: str,
    logs: Sequence[str],
    *,
    for_model: bool,
    hurry: bool,
) -> Survey:
    resolver = PathResolver(index.paths, config.workspace)
    collected = collect_logs(config, logs, task, resolver, hurry)
    failures = weigh_failures(task, collected.failures)
    steering = [f for f, weight in failures[:3] if weight >= _STEERING_WEIGHT and f.source != "prompt"]
    frames = [frame for failure in steering for frame in failure.frames]
    context = "\n".join([*(failure.message for failure in steering), context])
    changed = [path for path in (*status.changed, *status.untracked) if not is_own_file(path)] if status else []
    arguments = (
        index,
        task,
        context,
        project_frames(task, resolver),
        frames,
        changed * config.context_sources.recent_diffs,
    )

    query = read_query(*arguments)
    named = [mention.file.path for mention in query.mentions if not mention.as_module and mention.strength == 1]
    if admit(index, config.workspace, [*named, *(frame.path for frame in query.frames if not is_own_file(frame.path))]):
        query = read_query(*arguments)
    listed = max(LISTED_FILES, config.context_sources.max_files)
    ranking = rank(index, query, max(_FILES_FOR_A_MODEL, listed), least=0) if for_model else rank(index, query, listed)
    others = index.any_files(listed) if len(ranking) < listed else []
    files = list(dict.fromkeys(file.path for file in [*(ranked.file for ranked in ranking), *others]))[:listed]
    skipped: dict[str, list[str]] = {}
    for reason, path in index.skipped():
        if reason != OURS:
            skipped.setdefault(reason, []).append(path)
    return Survey(query, ranking, files, collected, failures, skipped)
