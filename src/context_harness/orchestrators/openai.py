"""A model on an OpenAI-compatible server chooses."""

from collections.abc import Sequence

from context_harness.models.base import Deadline
from context_harness.models.openai import OpenAIClient
from context_harness.orchestrators.base import Candidate, Choice, Provider, Task
from context_harness.orchestrators.step import ask_to_choose


class OpenAIOrchestrator(Provider):
    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        return ask_to_choose(self.open_model(), task, candidates)

    def open_model(self) -> OpenAIClient:
        return OpenAIClient(self.config.openai, Deadline(self.seconds))
