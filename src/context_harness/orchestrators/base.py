"""What an orchestrator is given, and what it answers. It only chooses: the packer quotes the real lines."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from context_harness.config import Config
    from context_harness.models.base import Model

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


class Provider(Orchestrator):
    """An orchestrator as we run it: made anew for each question, with the settings and the seconds that it has."""

    def __init__(self, config: "Config", seconds: float = 0) -> None:
        self.config = config
        self.seconds = seconds

    def open_model(self) -> "Model":
        """Return the client of its model, if it has one. `sculpt` puts its own questions to that."""
        raise NotImplementedError

    def check(self) -> str:
        """Tell `doctor` that it works, or raise why not. None of the project's text is sent."""
        candidate = Candidate("c1", "sum.py", 1, 2, "add", "def add(a, b):\n    return a - b", 1.0, False)
        self.choose(Task("Fix the sum.", "debugger"), [candidate])
        return "answered a test question"


class MockOrchestrator(Provider):
    """The default: no model, only the ranker's scores."""

    def choose(self, task: Task, candidates: Sequence[Candidate]) -> Choice:
        return Choice([each.id for each in candidates if each.pinned or each.score >= task.least_score])

    def check(self) -> str:
        return "needs no model"
