"""The one way that a bundle is made: collect, rank, choose, pack, render.

A new section is a function and a line in `bundle/sections.py`. If it needs new material, add a field to
its `Collected` and fill that in `_BundleRun._collect`.
"""

import os
import time
from functools import partial

from context_harness.base import background, git
from context_harness.base.errors import HarnessError
from context_harness.base.hints import Any, NamedTuple
from context_harness.base.text import MAX_PROMPT_BYTES, size, without_escapes
from context_harness.base.workspace import FOLDER
from context_harness.bundle import Block, Excerpt, FileMap, render
from context_harness.bundle.changes import review_asked_for
from context_harness.bundle.excerpts import choose_code
from context_harness.bundle.file_map import after_a_model, map_files
from context_harness.bundle.leads import collect_leads
from context_harness.bundle.overview import overview
from context_harness.bundle.pack import FileLines, Snippet, pack
from context_harness.bundle.sections import LEADING_FAILURES, Collected, section_blocks
from context_harness.collect.changes import collect_changes, typed_base
from context_harness.collect.failures import located
from context_harness.collect.files import is_own_file
from context_harness.collect.frames import PathResolver, project_frames
from context_harness.collect.logs import PROMPT, collect_logs
from context_harness.config import Config
from context_harness.events import BundleMade
from context_harness.handoff.briefing import brief, record_task
from context_harness.handoff.card import Reader
from context_harness.index.database import Index
from context_harness.index.storage import use_index
from context_harness.index.update import Progress, admit, translations_with
from context_harness.orchestrators import plain_name, reads_code
from context_harness.rank.failures import weigh_failures
from context_harness.rank.query import Query
from context_harness.rank.ranker import Ranking, rank_files
from context_harness.record import Record, cause_of
from context_harness.redact import env_values, redact
from context_harness.work.view import BUNDLE_VIEW, write_session_view, write_view

_STEERING_WEIGHT = 0.45  # A failure that is less likely than this is shown, but does not steer the ranking.
_HOOK_SECONDS = 25  # by when a model must have chosen; hooks are installed with 30


class BundleOptions(NamedTuple):
    prompt: str = ""  # empty: the session's task
    assistant: str = ""
    conversation: str = ""
    logs: tuple[str, ...] = ()
    base: str = ""  # the REF that the branch is compared with; empty: the default branch
    orchestrator: str = ""  # empty: as configured
    budget: int = 0  # 0: as configured
    new_session: bool = False
    in_hook: bool = False  # A prompt is waiting, so no step does long work.
    explain: bool = False
    progress: Progress | None = None
    status: git.SharedStatus | None = None  # one that the caller started before it loaded this module
    record: Record | None = None  # the caller's, if it has opened one


class Result(NamedTuple):
    bundle: str
    files: list[str]
    snippets: list[Snippet]
    agent: str
    orchestrator: str
    latency_ms: int
    reduction_pct: float
    warnings: list[str]
    explanation: str = ""

    def as_json(self) -> dict[str, Any]:
        mapping = self._asdict() | {"snippets": [snippet._asdict() for snippet in self.snippets]}
        return {name: value for name, value in mapping.items() if name != "explanation" or value}


class _Searched(NamedTuple):
    collected: Collected
    ranking: Ranking
    files: FileMap
    project: list[Block]
    guides: list[Excerpt]
    notices: list[str]
    skipped: dict[str, list[str]]  # for --explain: the paths that were not searched, by the reason


def make_bundle(config: Config, request: BundleOptions) -> Result:
    """Return the bundle for a request, and save it in the session."""
    if size(request.prompt) > MAX_PROMPT_BYTES:
        raise HarnessError("The prompt is larger than 1 MB. Shorten it; a log can go to `orchestrate --log FILE`.")
    request = request._replace(prompt=redact(request.prompt.strip(), known=env_values(config.workspace)))
    budget, max_files = request.budget or config.budget, config.context_sources.max_files
    config = config._replace(orchestrator=plain_name(request.orchestrator or config.orchestrator), budget=budget)
    run = _BundleRun(config, request)

    # 1. Collect, and 2. Rank
    words = f"{run.briefing.task}\n{run.briefing.query}"
    found = use_index(run.search, config, run.status, words, not request.in_hook, request.progress)
    collected, ranking, files = found.collected, found.ranking, found.files
    # 3. Choose
    deadline = run.started + _HOOK_SECONDS if request.in_hook else None
    chosen, answer = choose_code(config, collected, ranking, run.lines, deadline)
    by_model = reads_code(answer.orchestrator)
    if by_model:
        files = after_a_model(files, chosen)
    # 4. Pack
    notices, warnings = [*run.notices, *found.notices, *answer.warnings], [*config.warnings, *collected.logs.skipped]
    head = render.opening(request.prompt, collected, answer.choice, render.notes(notices, warnings, budget), budget)
    room = budget - size(head + "\n")
    blocks = section_blocks(collected, ranking, found.project, room)
    packed = pack(blocks, files, [*found.guides, *collected.leads.excerpts, *chosen], run.lines, room, max_files)
    # 5. Render
    bundle = render.render(head, packed)

    result = Result(
        bundle=bundle,
        files=render.best_files(collected, ranking, packed, by_model),
        snippets=packed.snippets,
        agent=answer.choice.role,
        orchestrator=answer.orchestrator,
        latency_ms=round(1000 * (time.monotonic() - run.started)),
        reduction_pct=render.reduction(collected, ranking, bundle, max_files),
        warnings=[without_escapes(warning) for warning in (*warnings, *notices)],
    )
    if request.explain:
        lines = render.explain(ranking, found.skipped, packed, size(bundle), budget)
        result = result._replace(explanation="\n".join(lines))
    run.save(result, answer.choice.diagnosis)
    return result


class _BundleRun:
    """What the steps share: the task with its place in the record, the logs, and what git says."""

    def __init__(self, config: Config, request: BundleOptions) -> None:
        self.config, self.request, self.started = config, request, time.monotonic()
        workspace = config.workspace
        base = typed_base(workspace, request.base) if request.base else None
        shared = request.status or git.SharedStatus(workspace)
        shared.start()  # Git works while the journals and logs are read.
        self.record = request.record or Record(config)
        reader = Reader(request.assistant, request.conversation)
        self.journal = record_task(self.record, shared, reader, request.prompt, request.new_session)
        self.briefing = brief(self.record, self.journal, shared, reader, request.prompt, request.new_session)
        self.lines = FileLines(workspace)
        review = review_asked_for(self.briefing.task, has_base=bool(base))
        self.logs = collect_logs(config, request.logs, self.briefing.task, request.in_hook)

        self.notices: list[str] = []
        self.status: git.Status | None = None
        try:
            if workspace.has_git:
                self.status = git.finish_status(shared.start() or git.start_status(workspace))
        except git.GitError as error:
            self.notices.append(f"Changes and history are left out. {error}")
        if not self.briefing.task:
            self.notices.append("No task was given, so this shows only recent failures and changes.")
        self.read_changes = partial(collect_changes, config, self.status, review=review, base=base)
        self.wait_for_changes = background.start_thread(self.read_changes)  # Git works on another core meanwhile.

    def search(self, index: Index, why_partial: str) -> _Searched:
        """Do all that needs the index, which is locked meanwhile."""
        collected = self._collect(index)
        max_files = self.config.context_sources.max_files
        ranking = rank_files(index, collected.query, max_files, for_model=reads_code(self.config.orchestrator))
        files = map_files(index, collected, ranking)
        project, guides = overview(index, collected, ranking, self.lines)
        notices = render.search_notices(index, collected, ranking, why_partial)
        skipped = index.skipped() if self.request.explain else {}
        return _Searched(collected, ranking, files, project, guides, notices, skipped)

    def _collect(self, index: Index) -> Collected:
        config, task = self.config, self.briefing.task
        resolver = PathResolver(index.paths, config.workspace)
        failures = weigh_failures(task, [located(failure, resolver) for failure in self.logs.failures])

        # The search is for the task, the failures that bear on it, and the work so far.
        likely = [failure for failure, weight in failures[:LEADING_FAILURES] if weight >= _STEERING_WEIGHT]
        logged = [failure for failure in likely if failure.source != PROMPT]
        context = "\n".join([*(failure.message for failure in logged), self.briefing.query])
        logged_frames = [frame for failure in logged for frame in failure.frames]
        changed = []
        if self.status and config.context_sources.recent_diffs:
            changed = [path for path in (*self.status.changed, *self.status.untracked) if not is_own_file(path)]
        read_query = partial(Query, index, task, context, project_frames(task, resolver), logged_frames, changed)
        query = read_query()

        # A file that the task or a trace points at is searched, even where the settings leave it out.
        pointed_at = [mention.file.path for mention in query.mentions if mention.is_exact]
        pointed_at += (frame.path for frame in query.frames if not is_own_file(frame.path))
        pointed_at += translations_with(index, config.workspace, query.unknown_words)
        if admit(index, config.workspace, pointed_at):
            query = read_query()

        leads = collect_leads(index, self.lines, task, query)
        changes = self.wait_for_changes()
        named = [mention.file.path for mention in query.mentions if not mention.as_module]
        if any(map(is_own_file, named)):
            changes = self.read_changes(named)
        return Collected(task, self.briefing, self.logs, failures, changes, query, leads)

    def save(self, result: Result, diagnosis: str) -> None:
        """Record the bundle, and write the views. A full disk costs the record and adds a warning."""
        request, workspace = self.request, self.config.workspace
        made = BundleMade(
            assistant=request.assistant,
            conversation=request.conversation,
            role=result.agent,
            reduction_pct=result.reduction_pct,
            orchestrator=result.orchestrator,
            diagnosis=diagnosis,
            snippets=tuple(map(list, result.snippets)),
        )
        self.journal.add(made)
        if not workspace.is_read_only and (not request.in_hook or os.path.isdir(workspace.path(FOLDER))):
            write_view(workspace, BUNDLE_VIEW, result.bundle)
            write_session_view(self.record, self.journal, with_checks=not request.in_hook)
        if self.record.failure and not request.in_hook:
            result.warnings.append(f"This bundle was not saved: {cause_of(self.record.failure)}.")
