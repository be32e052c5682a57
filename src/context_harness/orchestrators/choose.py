"""Run the configured orchestrator within its time. If it fails, mock answers and a warning says why."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.orchestrators import DEFAULT, PROVIDERS, plain_name, plug_ins, reads_code, require_known
from context_harness.orchestrators.base import Candidate, Choice, Provider, Task

if TYPE_CHECKING:
    from context_harness.base.findings import Finding

T = TypeVar("T")
_PLUG_IN_SECONDS = 20
_CHECK_SECONDS = 10
_PAUSE_SECONDS = 300  # after a timeout: nobody should wait for a stuck model at every prompt
_PAUSE_FILE = "model-timeout.json"


class Selection(NamedTuple):
    choice: Choice
    orchestrator: str  # the one that really answered
    warnings: tuple[str, ...] = ()


class PlugIn(Provider):
    """Loads the installed plug-in that the config names, and checks its answer as a model's is checked."""

    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        from context_harness.models.base import ModelError
        from context_harness.orchestrators.step import checked_choice

        plug_in_class = plug_ins()[self.config.orchestrator].load()
        choice = plug_in_class().choose(task, tuple(candidates))
        if not isinstance(choice, Choice):
            raise ModelError(f"Its `choose` returned {type(choice).__name__}, not a Choice.")
        return checked_choice(choice._asdict(), {candidate.id for candidate in candidates})


def choose_excerpts(
    config: Config, task: Task, candidates: Sequence[Candidate], deadline: float | None = None
) -> Selection:
    """Return the orchestrator's choice. A hook that waits gives its `deadline`, as a `time.monotonic()`.

    Only an unknown name raises, and not in a hook.
    """
    name = plain_name(config.orchestrator)

    def by_default(*warnings: str) -> Selection:
        return Selection(PROVIDERS[DEFAULT].load()(config).choose(task, candidates), DEFAULT, warnings)

    if not reads_code(name):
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


def check_orchestrator(config: Config) -> "list[Finding]":
    """Return what `doctor` says about the configured orchestrator."""
    from context_harness.base.findings import Finding
    from context_harness.models.base import Unavailable

    name = plain_name(config.orchestrator)
    config = config._replace(orchestrator=name)
    fix = f'Do as that says, or set "orchestrator" to "{DEFAULT}": the built-in rules, which answer meanwhile.'
    try:
        require_known(name)
        works = run_provider(config, lambda provider: provider.check(), _CHECK_SECONDS)
        findings = [Finding("orchestrator", "ok", f"{name}: {works}.")]
    except Unavailable as error:
        findings = [Finding("orchestrator", "warn", f"{name}: {error}", fix)]
    except HarnessError as error:
        findings = [Finding("orchestrator", "fail", f"{name}: {error}", fix)]
    if notice := _pause_notice(config.workspace, name):
        findings.append(Finding("orchestrator", "warn", f"{name}: {notice}", fix))
    return findings


def run_provider(config: Config, work: Callable[[Provider], T], most_seconds: float = float("inf")) -> T:
    """Return what `work` does with the configured orchestrator, or raise ModelError, within its timeout."""
    from context_harness.models.base import Deadline, ModelError, foreign_line

    row = PROVIDERS.get(config.orchestrator)
    provider_class = row.load() if row else PlugIn
    timeout = row.timeout(config) if row and row.timeout else _PLUG_IN_SECONDS
    seconds = min(timeout, most_seconds)
    try:
        with redirect_stdout(sys.stderr):  # A plug-in's `print` must not land in a hook's reply.
            return Deadline(seconds).run(lambda: work(provider_class(config, seconds)))
    except ModelError:
        raise
    except (Exception, SystemExit) as error:  # Whatever a plug-in or a library does, the user gets a bundle.
        raise ModelError(f"It raised {type(error).__name__}: {foreign_line(error)}") from error


def _consult(config: Config, task: Task, candidates: Sequence[Candidate], deadline: float | None) -> Choice:
    """Return the choice of a model or a plug-in, or raise HarnessError with the reason why there is none."""
    from context_harness.faults import record_fault
    from context_harness.models.base import TimedOut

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
        choice = run_provider(config, lambda provider: provider.choose(task, candidates), seconds_left)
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
