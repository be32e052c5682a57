"""What an orchestrator is given, and what it answers. It only chooses: the packer quotes the real lines."""

from collections.abc import Sequence
from typing import NamedTuple

ROLES = ("debugger", "implementer", "reviewer", "refactorer", "tester", "general")


class Task(NamedTuple):
    text: str
    role: str  # as the rules recommend
    errors: tuple[str, ...] = ()  # the failures that bear on it
    least_score: float = 0  # below this, an excerpt is not worth its room in this bundle


class Candidate(NamedTuple):
    """A ranked excerpt, with its secrets removed."""

    id: str
    path: str
    start: int
    end: int
    name: str  # of the definition that it is, or is part of
    text: str
    score: float  # from 0 to 1
    pinned: bool  # named by the prompt or a trace, so kept whatever is chosen


class Choice(NamedTuple):
    keep: Sequence[str]  # ids, best first
    role: str = ""
    diagnosis: str = ""


class Orchestrator:
    """The base of every orchestrator. A plug-in overrides `choose` alone."""

    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        """Return which of the candidates, given best first, are worth quoting."""
        raise NotImplementedError


class MockOrchestrator(Orchestrator):
    """The default: no model, only the ranker's scores."""

    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        return Choice([each.id for each in candidates if each.pinned or each.score >= task.least_score])
