"""The public Python API."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from context_harness.base.errors import HarnessError
from context_harness.config import Config, load_config
from context_harness.orchestrators import plain_name, require_known
from context_harness.orchestrators.base import Candidate, Choice, Orchestrator, Task
from context_harness.orchestrators.choose import choose_excerpts
from context_harness.pipeline import BundleOptions, make_bundle

__all__ = ["Choice", "HarnessError", "Orchestrator", "collect_context", "get_orchestrator", "load_config"]


class Context(NamedTuple):
    """Where to look. What is read there depends on the task, so `orchestrate` does the reading."""

    config: Config
    logs: tuple[str, ...]


def collect_context(config: Config, logs: Iterable[str | os.PathLike[str]] = ()) -> Context:
    """Return the project's sources of context, with any further logs."""
    return Context(config, tuple(os.path.abspath(log) for log in logs))


class ConfiguredOrchestrator(Orchestrator):
    def __init__(self, config: Config) -> None:
        self._config = config

    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        """Return the choice of the configured orchestrator, or of mock if that one fails."""
        return choose_excerpts(self._config, task, candidates, None).choice

    def orchestrate(self, prompt: str, context: Context) -> dict[str, Any]:
        """Make a bundle, and return what `orchestrate --json` prints."""
        config = self._config._replace(
            workspace=context.config.workspace, context_sources=context.config.context_sources
        )
        return make_bundle(config, BundleOptions(prompt, logs=context.logs)).as_json()


def get_orchestrator(config: Config) -> ConfiguredOrchestrator:
    """Return the orchestrator that the config names."""
    require_known(plain_name(config.orchestrator))
    return ConfiguredOrchestrator(config)
