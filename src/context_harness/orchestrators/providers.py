"""The orchestrators that can fail or be slow, a model's and a plug-in's, and how they are run within their time."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import TypeVar

from context_harness.config import Config
from context_harness.models import Deadline, Model, ModelError, foreign_line
from context_harness.models.bedrock import BedrockClient
from context_harness.models.ollama import OllamaClient
from context_harness.models.openai import OpenAIClient
from context_harness.orchestrators import plug_ins
from context_harness.orchestrators.base import Candidate, Choice, Orchestrator, Task
from context_harness.orchestrators.step import ask_to_choose, checked_choice
from context_harness.orchestrators.team_api import ask_team_api

T = TypeVar("T")
_PLUG_IN_SECONDS = 20
CLIENTS: dict[str, Callable[[Config, Deadline], Model]] = {
    "ollama": OllamaClient,
    "bedrock": lambda config, deadline: BedrockClient(config.bedrock.model, config.bedrock.region, deadline),
    "openai": OpenAIClient,
}


class ModelOrchestrator(Orchestrator):
    def __init__(self, config: Config, deadline: Deadline) -> None:
        self.config, self.deadline = config, deadline

    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        if self.config.orchestrator == "bedrock" and self.config.bedrock.api_url:
            return ask_team_api(self.config.bedrock, self.deadline, task, candidates)
        return ask_to_choose(CLIENTS[self.config.orchestrator](self.config, self.deadline), task, candidates)


def checked_answer(config: Config, deadline: Deadline, task: Task, candidates: Sequence[Candidate]) -> Choice:
    """Return what is usable of the choice of the configured model or plug-in."""
    if config.orchestrator in CLIENTS:
        orchestrator: Orchestrator = ModelOrchestrator(config, deadline)
    else:
        plug_in_class = plug_ins()[config.orchestrator].load()
        orchestrator = plug_in_class()
    choice = orchestrator.choose(task, tuple(candidates))
    if not isinstance(choice, Choice):
        raise ModelError(f"Its `choose` returned {type(choice).__name__}, not a Choice.")
    return checked_choice(choice._asdict(), {candidate.id for candidate in candidates})


def try_out(config: Config, deadline: Deadline) -> str:
    """Tell `doctor` that the orchestrator works, or raise why not. None of the project's text is sent."""
    if config.orchestrator == "ollama":  # A question would first load the model, which can take minutes.
        client = OllamaClient(config, deadline)
        return f"{client.model} is ready at {client.url}, with a window of {client.window:,} tokens"
    candidate = Candidate("c1", "sum.py", 1, 2, "add", "def add(a, b):\n    return a - b", 1.0, False)
    checked_answer(config, deadline, Task("Fix the sum.", "debugger"), [candidate])
    if config.orchestrator == "bedrock" and config.bedrock.api_url:
        return f"answered a test question through {config.bedrock.api_url}"
    return "answered a test question"


def within_timeout(config: Config, work: Callable[[Config, Deadline], T], most_seconds: float = float("inf")) -> T:
    """Return what `work` returns, or raise ModelError, within the configured orchestrator's timeout."""
    timeout = _PLUG_IN_SECONDS
    if config.orchestrator in CLIENTS:
        timeout = getattr(config, config.orchestrator).timeout
    deadline = Deadline(min(timeout, most_seconds))
    try:
        with redirect_stdout(sys.stderr):  # A plug-in's `print` must not land in a hook's reply.
            return deadline.run(lambda: work(config, deadline))
    except ModelError:
        raise
    except (Exception, SystemExit) as error:  # Whatever a plug-in or a library does, the user gets a bundle.
        raise ModelError(f"It raised {type(error).__name__}: {foreign_line(error)}") from error
