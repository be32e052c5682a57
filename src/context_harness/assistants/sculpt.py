"""What sculpting needs of an assistant: running it without its interface, and editing what its model sees."""

import json
import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.tools import ToolCall, with_result
from context_harness.assistants.transcripts import saved
from context_harness.assistants.values import Json, as_number, as_object, as_string, dig
from context_harness.base.files import read_bytes, write_atomic

HEADLESS = tuple(name for name, assistant in ASSISTANTS.items() if assistant.can_sculpt)
_NO_RESULT = "The call was interrupted before it gave a result."


class Usage(NamedTuple):
    input: int = 0  # tokens, the cached ones included
    cached: int = 0
    output: int = 0


@dataclass
class Exchange:
    """A tool call and its result."""

    call: ToolCall
    row: int  # the one that holds the call
    result: str | None = None  # as the model got it
    inner: list[ToolCall] = field(default_factory=list)  # the tools that it ran, if the call is a script


@dataclass
class Turn:
    """One answer of the model, with the results of its calls."""

    id: str
    start: int  # its first row
    time: float
    prompts: list[str]  # the user messages since the turn before
    text: str = ""
    thinking: str = ""
    exchanges: list[Exchange] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    @property
    def is_open(self) -> bool:
        return any(exchange.result is None for exchange in self.exchanges)


class EditableHistory(ABC):
    """One transcript file. Changes stay in memory until `save`."""

    assistant: str
    id = ""
    cwd = ""  # where the assistant was started, if it records that

    def __init__(self, path: str) -> None:
        self.path = path
        records = map(as_object, read_bytes(path).splitlines())
        self.rows = self._in_effect(list(filter(None, records)))
        self._index()

    def keep(self, turns: int) -> None:
        """Go back to the moment before the model's next answer."""
        if turns < len(self.turns):
            del self.rows[self.turns[turns].start :]
            self._index()

    def replace_results(self, texts: dict[str, str]) -> None:
        """Give calls, by id, another result, and give one to each call that has none."""
        for turn in reversed(self.turns):  # From the end, so that a new row moves none that is still to come.
            for exchange in reversed(turn.exchanges):
                if exchange.result is None:
                    self._add_result(exchange, _NO_RESULT, turn.exchanges[-1].row + 1)
        for row in self.rows:
            self._replace_results(row, texts)
        self._index()

    def add_message(self, text: str) -> None:
        self.rows.append(self._message(text))
        self._index()

    def save(self) -> None:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        lines = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in self._to_save())
        # A lone surrogate, which hosts leave when they cut text, is written back as its escape.
        write_atomic(self.path, "".join(lines).encode("utf-8", "backslashreplace"), 0o600)

    def fork(self, folder: str) -> None:
        """Become a new conversation, in a file that the assistant finds when started in `folder`."""
        self.id = str(uuid.uuid4())
        self.path = self._fork(folder)

    def _index(self) -> None:
        self.turns: list[Turn] = []
        self.waiting: list[str] = []  # user messages that no turn has answered yet
        self._exchanges: dict[str, Exchange] = {}
        for number, row in enumerate(self.rows):
            self._take(number, row)

    def _take_result(self, call_id: object, result: str, failed: bool = False) -> None:
        if exchange := self._exchanges.get(as_string(call_id)):
            exchange.result = result
            exchange.call = with_result(exchange.call, result, failed)

    def _start_turn(self, turn_id: str, row_number: int, timestamp: Any) -> None:
        self.turns.append(Turn(turn_id, row_number, saved.seconds(timestamp), self.waiting))
        self.waiting = []

    def _add_call(self, row_number: int, call_id: object, name: object, arguments: object, cwd: str = "") -> None:
        call = ToolCall(as_string(name), arguments, id=as_string(call_id), cwd=cwd, assistant=self.assistant)
        if call.id:  # Without one, its rows are left as they are.
            self._exchanges[call.id] = Exchange(call, row_number)
            self.turns[-1].exchanges.append(self._exchanges[call.id])

    @abstractmethod
    def _in_effect(self, records: list[Json]) -> list[Json]:
        """Return the rows that a resume would load, in order, and set `id` and `cwd`."""

    @abstractmethod
    def _take(self, number: int, row: Json) -> None:
        """Add a row to the turns."""

    @abstractmethod
    def _add_result(self, exchange: Exchange, text: str, position: int) -> None:
        """Answer a call with an error. If that needs a row of its own, it goes at this position."""

    @abstractmethod
    def _replace_results(self, row: Json, texts: dict[str, str]) -> None: ...

    @abstractmethod
    def _message(self, text: str) -> Json: ...

    @abstractmethod
    def _to_save(self) -> list[Json]: ...

    @abstractmethod
    def _fork(self, folder: str) -> str:
        """Return the path for the conversation under its new id."""


def now() -> str:
    """Return the time as transcripts write it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def token_counts(usage: object, *keys: str) -> list[int]:
    return [as_number(dig(usage, key)) or 0 for key in keys]


class Closing(NamedTuple):
    """What an assistant said as it exited."""

    error: str = ""
    cost: float = 0  # USD, since it was started or resumed
    over_budget: bool = False


class Headless(NamedTuple):
    """How to run an assistant without its interface: `HEADLESS` in its `sculpt` module."""

    program: str
    arguments: Callable[[list[str], float, Sequence[str]], list[str]]  # from `resume`'s words, a budget and the user's
    open_history: Callable[[str], EditableHistory]
    folder: Callable[[], str]  # of its transcripts
    file_pattern: str  # a glob in that folder, with `{id}`
    result_mark: bytes  # in each transcript row that holds a tool's result
    closing: Callable[[Json], Closing]  # reads the last JSON event of type `closing_type` that it printed
    closing_type: str = "result"
    id_key: str = "session_id"  # holds the conversation's id in those events
    resume: str = "--resume"  # the word before the id of a conversation to resume
    open_by_path: str = ""  # the option that opens a transcript which it cannot find by id
    stop_signal: str = "SIGTERM"
    reports_cost: bool = False

    def transcript_of(self, conversation: str) -> str:
        import glob  # `--help` loads this module.

        pattern = os.path.join(glob.escape(self.folder()), self.file_pattern.format(id=conversation))
        # Gemini CLI also makes a later, short-lived file when it resumes.
        return min(map(os.path.normpath, glob.iglob(pattern)), default="")


def load_headless(assistant: str) -> Headless:
    found: Headless = ASSISTANTS[assistant].load("sculpt").HEADLESS
    return found
