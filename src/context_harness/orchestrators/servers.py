"""A model that is served by Ollama, or by an OpenAI-compatible server, chooses."""

from collections.abc import Sequence

from context_harness.models.base import Deadline
from context_harness.models.ollama import OllamaClient
from context_harness.models.openai import OpenAIClient
from context_harness.orchestrators.base import Candidate, Choice, Provider, Task
from context_harness.orchestrators.step import ask_to_choose


class OllamaOrchestrator(Provider):
    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        return ask_to_choose(self.open_model(), task, candidates)

    def open_model(self) -> OllamaClient:
        return OllamaClient(self.config, Deadline(self.seconds))

    def check(self) -> str:
        """Ask no question: that would first load the model, which can take minutes."""
        client = self.open_model()
        return f"{client.model} is ready at {client.url}, with a window of {client.window:,} tokens"


class OpenAIOrchestrator(Provider):
    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        return ask_to_choose(self.open_model(), task, candidates)

    def open_model(self) -> OpenAIClient:
        return OpenAIClient(self.config.openai, Deadline(self.seconds))
