"""The one way that a bundle is made: collect, rank, choose, pack, render."""

import time
from typing import Any, NamedTuple

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import Busy, write_atomic
from context_harness.base.text import MAX_PROMPT_BYTES, decode, size
from context_harness.bundle.compose import Material, compose, reduction, rule_choice
from context_harness.bundle.excerpts import propose_excerpts
from context_harness.bundle.notices import search_notices
from context_harness.bundle.parts import Briefing
from context_harness.bundle.quotes import Snippet, Sources
from context_harness.bundle.render import opening
from context_harness.collect.pending import PendingChanges
from context_harness.config import Config
from context_harness.events import Event
from context_harness.handoff.briefing import brief
from context_harness.index.access import Patience, with_index
from context_harness.index.update import Progress
from context_harness.orchestrators.base import Candidate, Choice, Task
from context_harness.orchestrators.candidates import kept_excerpts, offer
from context_harness.rank.roles import recommend_role
from context_harness.rank.survey import survey
from context_harness.redact import redact
from context_harness.session.journal import Journal
from context_harness.session.store import open_session
from context_harness.session.view import write_view


class Request(NamedTuple):
    prompt: str = ""  # empty: the session's task
    assistant: str = ""
    conversation: str = ""
    logs: tuple[str, ...] = ()
    orchestrator: str = ""  # empty: as configured
    budget: int = 0  # 0: as configured
    new_session: bool = False
    in_hook: bool = False
    handoff: bool = False
    explain: bool = False
    progress: Progress | None = None
    status: git.Call | None = None  # a `git status` that the caller started before it loaded this module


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


def make_bundle(config: Config, request: Request) -> Result:
    started = time.monotonic()
    if size(request.prompt) > MAX_PROMPT_BYTES:
        raise HarnessError("The prompt is larger than 1 MB. Shorten it; a log can go to `orchestrate --log FILE`.")
    request = request._replace(
        prompt=redact(request.prompt.strip()),
        orchestrator=request.orchestrator or config.orchestrator or "mock",
        budget=request.budget or config.budget,
    )
    budget, max_files, warnings = request.budget, config.context_sources.max_files, list(config.warnings)

    decode(b"")  # Loads the decoder while git works.
    status = _status(config, request.status, warnings)
    journal, briefing = _join_session(config, request, status, warnings)
    material = _collect_and_rank(config, request, status, briefing, warnings)
    found = material.survey
    proposals = propose_excerpts(found.ranking, found.query)
    role = recommend_role(material.task, found.failures, material.changes)

    choice, orchestrator = None, "mock"
    if request.orchestrator != "mock":
        choice, orchestrator = _ask(config, request, *offer(material, proposals, role), started, warnings)
    chosen = kept_excerpts(choice, proposals) if choice else rule_choice(material, proposals, budget)
    role, diagnosis = (choice.role or role, choice.diagnosis) if choice else (role, "")

    start = opening(material.task, role, warnings, diagnosis, budget, not request.prompt and bool(briefing.blocks))
    bundle, packed = compose(material, start, chosen, budget, max_files)
    heading = [snippet.path for snippet in packed.snippets] if choice or briefing.ranker_weight < 1 else []
    files = list(dict.fromkeys([*heading, *found.files]))
    result = Result(
        bundle, files, packed.snippets, role, orchestrator, 0, reduction(material, bundle, max_files), warnings
    )
    if request.explain:
        from context_harness.bundle.explain import explain

        result = result._replace(
            explanation="\n".join(explain(found.ranking, packed, found.skipped, size(bundle), budget))
        )
    if journal:
        _save(config, request, journal, result, diagnosis)
    return result._replace(latency_ms=round(1000 * (time.monotonic() - started)))


def _status(config: Config, started: git.Call | None, warnings: list[str]) -> git.Status | None:
    try:
        return git.finish_status(started or git.start_status(config.workspace)) if config.workspace.has_git else None
    except git.GitError as error:
        warnings.append(f"Changes and history are left out. {error}")
        return None


def _join_session(
    config: Config, request: Request, status: git.Status | None, warnings: list[str]
) -> tuple[Journal | None, Briefing]:
    """Record the task and learn of the work so far. A full or read-only disk costs the record, not the bundle."""
    assistant, conversation, prompt = request.assistant, request.conversation, request.prompt
    try:
        journal = open_session(config, request.new_session, hurry=request.in_hook)
        if prompt:
            journal.append(Event("task", assistant, conversation, text=prompt))
    except (OSError, Busy) as error:
        warnings.append(f"This bundle was not saved, and has no handoff: {_cause(error)}.")
        return None, Briefing()
    reader: dict[str, Any] = {"assistant": assistant, "conversation": conversation, "for_handoff": request.handoff}
    return journal, brief(config, journal, prompt=prompt, status=status, **reader)


def _collect_and_rank(
    config: Config, request: Request, status: git.Status | None, briefing: Briefing, warnings: list[str]
) -> Material:
    task = request.prompt or briefing.task
    patience: Patience = "background" if request.in_hook else "none" if request.handoff else "wait"
    manner = {"for_model": request.orchestrator != "mock", "hurry": request.in_hook}
    pending_changes = PendingChanges(config, status)
    found, partial = with_index(
        config,
        status,
        f"{task}\n{briefing.query}",
        lambda index: survey(index, config, status, task, briefing.query, request.logs, **manner),
        patience,
        request.progress,
    )
    if not task and not request.handoff:
        warnings.append("No task was given, so this shows only recent failures and changes.")
    warnings += search_notices(found, "" if briefing.excerpts else task, partial)
    named = [mention.file.path for mention in found.query.mentions if not mention.as_module]
    return Material(task, briefing, found, pending_changes.result(named), Sources(config.workspace))


def _ask(
    config: Config, request: Request, task: Task, candidates: list[Candidate], started: float, warnings: list[str]
) -> tuple[Choice | None, str]:
    from context_harness.orchestrators.choose import choose

    outcome = choose(config, request.orchestrator, task, candidates, request.in_hook, time.monotonic() - started)
    warnings += outcome.warnings
    return outcome.choice, outcome.orchestrator


def _save(config: Config, request: Request, journal: Journal, result: Result, diagnosis: str) -> None:
    data = {
        "role": result.agent,
        "reduction_pct": result.reduction_pct,
        "orchestrator": result.orchestrator,
        "diagnosis": diagnosis,
        "snippets": [list(snippet) for snippet in result.snippets],
    }
    try:
        write_atomic(config.workspace.state("active-bundle.md"), result.bundle)
        journal.append(Event("bundle", request.assistant, request.conversation, data=data))
        write_view(config, journal)
    except (OSError, Busy) as error:
        result.warnings.append(f"This bundle was not saved: {_cause(error)}.")


def _cause(error: OSError | Busy) -> str | None:
    return error.strerror if isinstance(error, OSError) else "another run holds the journal"
