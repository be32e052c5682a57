"""From an orchestrator's name to the orchestrator."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from context_harness.base.errors import HarnessError
from context_harness.config import Config
from context_harness.models import open_model
from context_harness.models.base import ModelError, foreign_line
from context_harness.models.deadline import Deadline
from context_harness.orchestrators.base import Candidate, Choice, Task
from context_harness.orchestrators.step import ask_to_choose, checked_choice

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

BUILT_IN = ("mock", "ollama", "bedrock")
_GROUP = "context_harness.orchestrators"
_PLUG_IN_SECONDS = 20


def require_known(name: str) -> None:
    """Raise HarnessError unless an orchestrator of this name is built in or installed. Loads no plug-in."""
    if name not in BUILT_IN and name not in (installed := _plug_ins()):
        known = ", ".join(dict.fromkeys([*BUILT_IN, *sorted(installed)]))
        raise HarnessError(
            f'There is no orchestrator named "{foreign_line(name, 60)}". Use one of {known}, '
            "or install its plug-in in the same environment as harness-cli."
        )


def timeout_of(config: Config, name: str) -> float:
    return {"ollama": config.ollama.timeout, "bedrock": config.bedrock.timeout}.get(name, _PLUG_IN_SECONDS)


def consult(config: Config, name: str, seconds: float, task: Task, candidates: Sequence[Candidate]) -> Choice:
    """Return an orchestrator's checked choice, or raise ModelError, within `seconds`."""
    deadline = Deadline(seconds)

    def work() -> Choice:
        if name == "bedrock" and config.bedrock.api_url:
            from context_harness.orchestrators.team import ask_team_api

            return ask_team_api(config.bedrock.api_url, config.bedrock.region, deadline, task, candidates)
        if name in BUILT_IN:
            return ask_to_choose(open_model(config, name, deadline), task, candidates)
        choice = _plug_ins()[name].load()().choose(task, tuple(candidates))
        if not isinstance(choice, Choice):
            raise ModelError(f"Its `choose` returned {type(choice).__name__}, not a Choice.")
        return checked_choice(choice._asdict(), {candidate.id for candidate in candidates})

    try:
        with redirect_stdout(sys.stderr):  # A plug-in's `print` must not land in a hook's reply.
            return deadline.run(work)
    except ModelError:
        raise
    except (Exception, SystemExit) as error:  # Whatever a plug-in or a library does, the user gets a bundle.
        raise ModelError(f"It raised {type(error).__name__}: {foreign_line(error)}") from error


def _plug_ins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {entry.name.lower(): entry for entry in entry_points(group=_GROUP)}
