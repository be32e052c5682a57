"""The one way that a bundle is made: collect, rank, choose, pack, render.

A new section is a function and a line in `bundle/sections.py`. If it needs new material, add a field to
its `Collected` and fill that in `_collect`.
"""

import os
import time

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.hints import Any, NamedTuple
from context_harness.base.text import MAX_PROMPT_BYTES, size, without_escapes
from context_harness.base.workspace import FOLDER
from context_harness.bundle import Block, Briefing, Excerpt
from context_harness.bundle.changes import Weighed, review_asked_for
from context_harness.bundle.excerpts import as_candidates, chosen_by_model, chosen_by_rules, least_score, offer_passages
from context_harness.bundle.file_map import after_a_model, map_files
from context_harness.bundle.leads import collect_leads
from context_harness.bundle.pack import FileLines, Snippet, pack
from context_harness.bundle.render import (
    Notices,
    best_files,
    explain,
    opening,
    reduction,
    render,
    search_notices,
    supported_role,
)
from context_harness.bundle.sections import Collected, section_blocks
from context_harness.collect.changes import PendingChanges, typed_base
from context_harness.collect.frames import PathResolver, project_frames
from context_harness.collect.logs import PROMPT, collect_logs
from context_harness.collect.own_files import is_own_file
from context_harness.config import Config
from context_harness.events import BundleMade
from context_harness.handoff.briefing import brief, record_task
from context_harness.handoff.card import Reader
from context_harness.index.database import Index
from context_harness.index.storage import IndexFault, current_index
from context_harness.index.update import Progress, admit, translations_with
from context_harness.orchestrators import plain_name, reads_code
from context_harness.orchestrators.base import Task
from context_harness.orchestrators.choose import choose_excerpts
from context_harness.rank.failures import weigh_failures
from context_harness.rank.intent import recommend_role
from context_harness.rank.query import Query, read_query
from context_harness.rank.ranker import Ranking, rank_files
from context_harness.record import Record, cause_of
from context_harness.record.journal import Journal
from context_harness.redact import env_values, redact
from context_harness.work.view import BUNDLE_VIEW, write_session_view, write_view

_LEADING_FAILURES = 3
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


class _Start(NamedTuple):
    """What is known before the first step."""

    time: float
    status: git.Status | None
    changes: PendingChanges
    record: Record
    journal: Journal
    briefing: Briefing
    task: str
    warnings: list[str]


class _Chosen(NamedTuple):
    excerpts: list[Excerpt]
    role: str
    diagnosis: str
    orchestrator: str  # the one that really answered


def make_bundle(config: Config, request: BundleOptions) -> Result:
    """Return the bundle for a request, and save it in the session."""
    if size(request.prompt) > MAX_PROMPT_BYTES:
        raise HarnessError("The prompt is larger than 1 MB. Shorten it; a log can go to `orchestrate --log FILE`.")
    request = request._replace(prompt=redact(request.prompt.strip(), known=env_values(config.workspace)))
    orchestrator = plain_name(request.orchestrator or config.orchestrator)
    config = config._replace(orchestrator=orchestrator, budget=request.budget or config.budget)
    start = _start(config, request)
    try:
        return _run_steps(config, request, start)
    except IndexFault as fault:  # Damage can show at any read. The second run has a new index.
        return _run_steps(config, request, start, fault)


def _run_steps(config: Config, request: BundleOptions, start: _Start, fault: IndexFault | None = None) -> Result:
    budget, max_files = config.budget, config.context_sources.max_files
    lines = FileLines(config.workspace)

    words = f"{start.task}\n{start.briefing.query}"
    with current_index(config, start.status, words, not request.in_hook, request.progress, fault) as (index, gaps):
        # 1. Collect
        collected, collect_warnings = _collect(config, request, start, index, lines)
        # 2. Rank
        ranking = rank_files(index, collected.query, max_files, for_model=reads_code(config.orchestrator))
        files = map_files(index, collected, ranking)
        project, guides = _overview(index, collected, ranking, lines)
    # 3. Choose
    chosen, choose_warnings = _choose(config, request, start, collected, ranking, lines)
    if reads_code(chosen.orchestrator):
        files = after_a_model(files, chosen.excerpts)
    # 4. Pack
    own_warnings = [*start.warnings, *search_notices(collected, ranking, gaps), *choose_warnings]
    notices = Notices(own_warnings, quoting=[*config.warnings, *collect_warnings])
    role = supported_role(chosen.role, collected)
    head = opening(request.prompt, start.briefing, role, notices, chosen.diagnosis, budget)
    room = budget - size(head + "\n")
    blocks = section_blocks(collected, ranking, project, room)
    excerpts = [*guides, *collected.leads.excerpts, *chosen.excerpts]
    packed = pack(blocks, files, excerpts, lines, room, max_files)
    # 5. Render
    bundle = render(head, packed)

    result = Result(
        bundle=bundle,
        files=best_files(collected, ranking, packed, by_model=reads_code(chosen.orchestrator)),
        snippets=packed.snippets,
        agent=chosen.role,
        orchestrator=chosen.orchestrator,
        latency_ms=round(1000 * (time.monotonic() - start.time)),
        reduction_pct=reduction(collected, ranking, bundle, max_files),
        warnings=[without_escapes(warning) for warning in (*notices.quoting, *notices.own)],
    )
    if request.explain:
        result = result._replace(explanation="\n".join(explain(ranking, packed, size(bundle), budget)))
    return result._replace(warnings=result.warnings + _save(config, request, start, result, chosen.diagnosis))


def _start(config: Config, request: BundleOptions) -> _Start:
    started = time.monotonic()
    base = typed_base(config.workspace, request.base) if request.base else None
    record = request.record or Record(config)
    shared = request.status or git.SharedStatus(config.workspace)
    shared.start()  # Git works while the journals are read.
    reader = Reader(request.assistant, request.conversation)
    journal = record_task(record, shared, reader, request.prompt, request.new_session)
    briefing = brief(record, journal, shared, reader, request.prompt, request.new_session)
    status, warnings = _git_status(config, shared)
    task = briefing.task
    changes = PendingChanges(config, status, review_asked_for(task, has_base=bool(base)), base)
    if not task:
        warnings.append("No task was given, so this shows only recent failures and changes.")
    return _Start(started, status, changes, record, journal, briefing, task, warnings)


def _git_status(config: Config, shared: git.SharedStatus) -> tuple[git.Status | None, list[str]]:
    if not config.workspace.has_git:
        return None, []
    try:
        return git.finish_status(shared.start() or git.start_status(config.workspace)), []
    except git.GitError as error:
        return None, [f"Changes and history are left out. {error}"]


def _collect(
    config: Config, request: BundleOptions, start: _Start, index: Index, lines: FileLines
) -> tuple[Collected, list[str]]:
    resolver = PathResolver(index.paths, config.workspace)
    logs = collect_logs(config, request.logs, start.task, resolver, request.in_hook)
    failures = weigh_failures(start.task, logs.failures)
    query = _read_task(config, start, index, resolver, failures)

    # A file that the task or a trace points at is searched, even where the settings leave it out.
    pointed_at = [mention.file.path for mention in query.mentions if mention.is_exact]
    pointed_at += (frame.path for frame in query.frames if not is_own_file(frame.path))
    pointed_at += translations_with(index, config.workspace, query.unknown_words)
    if admit(index, config.workspace, pointed_at):
        query = _read_task(config, start, index, resolver, failures)

    leads = collect_leads(index, lines, start.task, query)
    changes = start.changes.result([mention.file.path for mention in query.mentions if not mention.as_module])
    return Collected(start.task, start.briefing, logs, failures, changes, query, leads), list(logs.skipped)


def _read_task(config: Config, start: _Start, index: Index, resolver: PathResolver, failures: Weighed) -> Query:
    """Return what to search for: the task, the failures that bear on it, and the work so far."""
    likely = [failure for failure, weight in failures[:_LEADING_FAILURES] if weight >= _STEERING_WEIGHT]
    logged = [failure for failure in likely if failure.source != PROMPT]
    context = "\n".join([*(failure.message for failure in logged), start.briefing.query])
    logged_frames = [frame for failure in logged for frame in failure.frames]
    changed = []
    if start.status and config.context_sources.recent_diffs:
        changed = [path for path in (*start.status.changed, *start.status.untracked) if not is_own_file(path)]
    return read_query(index, start.task, context, project_frames(start.task, resolver), logged_frames, changed)


def _overview(
    index: Index, collected: Collected, ranking: Ranking, lines: FileLines
) -> tuple[list[Block], list[Excerpt]]:
    """Return the project's map if the task is about the project or leads nowhere, and the guides that it asks for."""
    if not (collected.leads.is_about_project or collected.lacks_a_match(ranking)):
        return [], []
    from context_harness.bundle.overview import overview_excerpts, project_map

    paths = index.paths()
    blocks = project_map(index.files("path", paths))
    if collected.leads.is_about_project:
        return blocks, overview_excerpts(collected.task, paths, lines)
    return blocks, []


def _choose(
    config: Config, request: BundleOptions, start: _Start, collected: Collected, ranking: Ranking, lines: FileLines
) -> tuple[_Chosen, list[str]]:
    offers = offer_passages(ranking, collected.query)
    candidates = as_candidates(offers, lines, with_text=reads_code(config.orchestrator))
    role = recommend_role(collected.task, collected.failures, collected.changes.uncommitted)
    errors = tuple(failure.text for failure, _ in collected.failures[:_LEADING_FAILURES] if failure.source != PROMPT)
    task = Task(collected.task, role, errors, least_score(collected.query, config.budget))
    deadline = start.time + _HOOK_SECONDS if request.in_hook else None

    choice, orchestrator, warnings = choose_excerpts(config, task, candidates, deadline)
    if reads_code(orchestrator):
        excerpts = chosen_by_model(choice, offers)
    else:
        excerpts = chosen_by_rules(choice, offers, collected, ranking)
    return _Chosen(excerpts, choice.role or role, choice.diagnosis, orchestrator), list(warnings)


def _save(config: Config, request: BundleOptions, start: _Start, result: Result, diagnosis: str) -> list[str]:
    """Record the bundle, and write the views. Return the warnings: a full disk costs the record, not the bundle."""
    made = BundleMade(
        assistant=request.assistant,
        conversation=request.conversation,
        role=result.agent,
        reduction_pct=result.reduction_pct,
        orchestrator=result.orchestrator,
        diagnosis=diagnosis,
        snippets=tuple(map(list, result.snippets)),
    )
    start.journal.add(made)
    workspace = config.workspace
    if not workspace.is_read_only and (not request.in_hook or os.path.isdir(workspace.path(FOLDER))):
        write_view(workspace, BUNDLE_VIEW, result.bundle)
        write_session_view(start.record, start.journal, with_checks=not request.in_hook)
    if start.record.failure and not request.in_hook:
        return [f"This bundle was not saved: {cause_of(start.record.failure)}."]
    return []
