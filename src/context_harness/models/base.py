"""What every model client offers, and how it fails."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from context_harness.base.errors import HarnessError
from context_harness.base.text import one_line
from context_harness.redact import redact

Schema = Mapping[str, Any]


class ModelError(HarnessError):
    """A model gave no usable answer. The message says why, and what to do."""


class Unavailable(ModelError):
    """The service is stopped or busy. Nothing suggests that the setup is wrong."""


class TimedOut(Unavailable):
    """The exchange outlasted its deadline."""


class TooLong(ModelError):
    """The prompt does not fit the model's window."""


class Answer(NamedTuple):
    value: dict[str, Any]  # a JSON object, which may still break its schema
    input_tokens: int = 0
    output_tokens: int = 0


class Model(Protocol):
    @property
    def window(self) -> int:
        """The tokens that a prompt and its answer may fill."""

    def ask(self, system: str, prompt: str, schema: Schema, answer_tokens: int) -> Answer: ...


def foreign_line(text: object, limit: int = 300) -> str:
    """Return what a server, a model or a plug-in said as one short line without secrets."""
    return one_line(redact(str(text)[: 20 * limit]), limit)


def token_count(reported: object) -> int:
    return reported if isinstance(reported, int) and reported > 0 else 0
