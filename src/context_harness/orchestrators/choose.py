"""Let the named orchestrator choose, or fall back to the ranker's own order and say why."""

from collections.abc import Sequence
from typing import NamedTuple

from context_harness.base import background
from context_harness.base.errors import HarnessError
from context_harness.config import Config
from context_harness.orchestrators.base import Candidate, Choice, Task

_HOOK_SECONDS = 25  # Hooks are installed with 30.


class Outcome(NamedTuple):
    choice: Choice | None  # None after a fallback
    orchestrator: str  # the one that really answered
    warnings: tuple[str, ...] = ()


def choose(
    config: Config, name: str, task: Task, candidates: Sequence[Candidate], in_hook: bool = False, spent: float = 0
) -> Outcome:
    """Return the choice of any orchestrator but mock. `spent` is the time that a hook has used so far.

    Only an unknown name raises, and not in a hook.
    """
    from context_harness.base.faults import record_fault
    from context_harness.models.base import TimedOut
    from context_harness.orchestrators.pause import end_pause, pause_notice, start_pause
    from context_harness.orchestrators.registry import BUILT_IN, consult, require_known, timeout_of

    name = name.strip().lower()
    try:
        require_known(name)
    except HarnessError as error:
        if not in_hook:
            raise
        return _fallback("the configured orchestrator", str(error))
    if not candidates:
        return _fallback(name, "No code matches the task, so there was nothing to choose from.")
    seconds = timeout_of(config, name)
    if in_hook:
        if notice := pause_notice(config.workspace, name):
            return _fallback(name, notice)
        if spent >= _HOOK_SECONDS:
            return _fallback(name, "The hook had no time left for it.")
        seconds = min(seconds, _HOOK_SECONDS - spent)

    try:
        choice = consult(config, name, seconds, task, candidates)
    except HarnessError as error:
        reason = str(error)
        if isinstance(error, TimedOut):
            start_pause(config.workspace, name)
            reason += " Hooks will skip it for five minutes."
            if name in BUILT_IN and not in_hook:
                reason += f" If it is only slow, raise {name}.timeout."
        record_fault(config.workspace, f"orchestrator {name}", reason)
        return _fallback(name, reason)
    end_pause(config.workspace, name)
    return Outcome(choice, name)


def warm_up(config: Config) -> None:
    """Have Ollama load its model in the background, so that the first `/harness` need not wait for that."""
    if config.orchestrator == "ollama":
        background.start_module("context_harness.models.warm", config.workspace.root)


def _fallback(name: str, reason: str) -> Outcome:
    return Outcome(None, "mock", (f"Used mock instead of {name}. {reason}",))
