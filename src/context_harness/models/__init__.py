"""One client for each model service. This is what they all offer, how they fail, and how long they may take."""

import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, TypeVar

from context_harness.base.errors import HarnessError
from context_harness.base.text import json_object, one_line
from context_harness.redact import redact

Schema = Mapping[str, Any]
T = TypeVar("T")
_PIECE = r"[A-Z]?[a-z]{1,10}|[A-Z]{1,4}|\d{1,3}|[!-/:-@\[-`{-~]{1,3}|\n[ \t]{0,32}|[ \t]{2,32}|[^\x00-\x7f]"


class ModelError(HarnessError):
    """A model gave no usable answer. The message says why, and what to do."""


class Unavailable(ModelError):
    """The service is stopped or busy. Nothing suggests that the setup is wrong."""


class TimedOut(Unavailable):
    """The exchange outlasted its deadline."""


class TooLong(ModelError):
    """The prompt does not fit the model's window."""


class ModelAnswer(NamedTuple):
    value: dict[str, Any]  # a JSON object, which may still break its schema
    input_tokens: int = 0
    output_tokens: int = 0


class Model(Protocol):
    @property
    def window(self) -> int:
        """The tokens that a prompt and its answer may fill."""

    def ask(self, system: str, prompt: str, schema: Schema, answer_tokens: int) -> ModelAnswer: ...


class Deadline:
    """The end of a whole exchange. Socket timeouts cannot give that: each dripped byte restarts them."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """Return the seconds left, or raise TimedOut, so that abandoned work sends nothing more."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.missed()
        return left

    def missed(self) -> TimedOut:
        return TimedOut(f"It timed out, with no full answer within {round(self.seconds, 2):g} s.")

    def run(self, work: Callable[[], T]) -> T:
        """Return what `work` returns, or abandon it at the deadline."""
        from concurrent.futures import Future, wait
        from threading import Thread

        future: Future[T] = Future()

        def attempt() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        left = self.left()
        Thread(target=attempt, daemon=True).start()  # An executor's threads would keep the process from exiting.
        if not wait([future], left).done:
            raise self.missed()
        return future.result()


def foreign_line(text: object, limit: int = 300) -> str:
    """Return what a server, a model or a plug-in said as one short line without secrets."""
    return one_line(redact(str(text)[: 20 * limit]), limit)


def json_answer(text: object) -> dict[str, Any] | None:
    """Return the JSON object in a model's text. Where no schema is enforced, thoughts or a fence may surround it."""
    if not isinstance(text, str):
        return None
    if not text.lstrip().startswith("{"):
        text = text.rpartition("</think>")[2]
    return json_object(text[text.find("{") : text.rfind("}") + 1])


def token_count(usage: object, key: str) -> int:
    """Return a count that a server reported, or 0 if it gave none that makes sense."""
    if isinstance(usage, dict) and isinstance(reported := usage.get(key), int):
        return max(reported, 0)
    return 0


def estimate_tokens(text: str) -> int:
    """Count without a tokenizer. Counting pieces holds on logs and JSON, where characters / 4 is half too low."""
    return len(re.findall(_PIECE, text))
