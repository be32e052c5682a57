"""Running an assistant without its interface. Each host that can has a `headless` module of this shape."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, cast

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.editing import EditableHistory
from context_harness.assistants.tools.call import Json

HEADLESS = ("claude-code", "codex", "gemini")


class Closing(NamedTuple):
    """What an assistant said as it exited."""

    error: str = ""
    cost: float = 0  # USD, since it was started or resumed
    over_budget: bool = False


class Headless(Protocol):
    PROGRAM: str
    REPORTS_COST: bool
    RESULT_MARK: bytes  # in each transcript row that holds a tool's result
    STOP_SIGNAL: int
    open_history: Callable[[str], EditableHistory]

    def arguments(self, conversation: str, budget: float, own: Sequence[str]) -> list[str]:
        """Start a conversation, or resume the one named, with the prompt on stdin and JSON events on stdout."""

    def conversation_of(self, event: Json) -> str: ...

    def transcript_of(self, conversation: str) -> str | None: ...

    def closing(self, events: Sequence[Json]) -> Closing: ...

    def resume_words(self, conversation: str, path: str) -> list[str]:
        """Return the command that opens a conversation for its user."""


def headless(assistant: str) -> Headless:
    return cast(Headless, ASSISTANTS[assistant].module("headless"))
