"""Run the configured orchestrator within its time. If it fails, mock answers and a warning says why."""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.faults import record_fault
from context_harness.models import TimedOut, Unavailable
from context_harness.orchestrators import DEFAULT, PROVIDERS, plain_name, require_known
from context_harness.orchestrators.base import Candidate, Choice, MockOrchestrator, Task

_CHECK_SECONDS = 10
_PAUSE_SECONDS = 300  # after a timeout: nobody should wait for a stuck model at every prompt
_PAUSE_FILE = "model-timeout.json"


class Selection(NamedTuple):
    choice: Choice
    orchestrator: str  # the one that really answered
    warnings: tuple[str, ...] = ()


def choose_excerpts(
    config: Config, task: Task, candidates: Sequence[Candidate], deadline: float | None = None
) -> Selection:
    """Return the orchestrator's choice. A hook that waits gives its `deadline`, as a `time.monotonic()`.

    Only an unknown name raises, and not in a hook.
    """
    name = plain_name(config.orchestrator)

    def by_default(*warnings: str) -> Selection:
        return Selection(MockOrchestrator().choose(task, candidates), DEFAULT, warnings)

    if name == DEFAULT:
        return by_default()
    try:
        require_known(name)
    except HarnessError as error:
        if deadline is None:
            raise
        return by_default(f"Used {DEFAULT} instead of the configured orchestrator. {error}")
    try:
        with_text = [candidate for candidate in candidates if candidate.text]
        return Selection(_consult(config._replace(orchestrator=name), task, with_text, deadline), name)
    except HarnessError as error:
        return by_default(f"Used {DEFAULT} instead of {name}. {error}")


def check_orchestrator(config: Config) -> list[Finding]:
    """Return what `doctor` says about the configured orchestrator."""
    from context_harness.orchestrators.providers import try_out, within_timeout

    name = plain_name(config.orchestrator)
    if name == DEFAULT:
        return [Finding("orchestrator", "ok", f"{name}: the built-in rules, which need no model.")]
    fix = f'Do as that says, or set "orchestrator" to "{DEFAULT}": the built-in rules, which answer meanwhile.'
    try:
        require_known(name)
        works = within_timeout(config._replace(orchestrator=name), try_out, _CHECK_SECONDS)
        findings = [Finding("orchestrator", "ok", f"{name}: {works}.")]
    except Unavailable as error:
        findings = [Finding("orchestrator", "warn", f"{name}: {error}", fix)]
    except HarnessError as error:
        findings = [Finding("orchestrator", "fail", f"{name}: {error}", fix)]
    if notice := _pause_notice(config.workspace, name):
        findings.append(Finding("orchestrator", "warn", f"{name}: {notice}", fix))
    return findings


def _consult(config: Config, task: Task, candidates: Sequence[Candidate], deadline: float | None) -> Choice:
    """Return the choice of a model or a plug-in, or raise HarnessError with the reason why there is none."""
    from context_harness.orchestrators.providers import checked_answer, within_timeout

    name, workspace = config.orchestrator, config.workspace
    if not candidates:
        raise HarnessError("No code matches the task, so there was nothing to choose from.")
    paused = _pause_notice(workspace, name)
    seconds_left = float("inf")
    if deadline is not None:
        seconds_left = deadline - time.monotonic()
        if paused or seconds_left <= 0:
            raise HarnessError(paused or "The hook had no time left for it.")

    try:
        choice = within_timeout(config, partial(checked_answer, task=task, candidates=candidates), seconds_left)
    except HarnessError as error:
        reason = str(error)
        if isinstance(error, TimedOut):
            state.save_cache(workspace, _PAUSE_FILE, {name: time.time()})
            reason += " Hooks will skip it for five minutes."
            if name in PROVIDERS and deadline is None:
                reason += f" If it is only slow, raise {name}.timeout."
        record_fault(workspace, f"orchestrator {name}", reason)
        raise HarnessError(reason) from error
    if paused:
        state.save_cache(workspace, _PAUSE_FILE, {})
    return choice


def _pause_notice(workspace: Workspace, name: str) -> str:
    """Return why hooks skip this orchestrator just now, or "" if they do not."""
    try:
        passed = time.time() - state.load_cache(workspace, _PAUSE_FILE)[name]
    except (TypeError, LookupError, OverflowError):
        return ""
    if not 0 <= passed < _PAUSE_SECONDS:
        return ""
    return (
        f"It timed out in the last five minutes, so hooks skip it for another {_PAUSE_SECONDS - passed:.0f} s. "
        "`harness-cli orchestrate` still tries it."
    )
