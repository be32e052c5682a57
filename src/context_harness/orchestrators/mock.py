"""The default orchestrator: no model, only the ranker's scores."""

from collections.abc import Sequence

from context_harness.orchestrators.base import Candidate, Choice, Provider, Task


class MockOrchestrator(Provider):
    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        """Keep whatever has a fair chance, and let the packer weigh it against its size."""
        return Choice([each.id for each in candidates if each.pinned or each.score >= task.least_score])

    def check(self) -> str:
        return "the built-in rules, which need no model"
