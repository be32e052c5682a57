"""Clients for the model services. Each is imported only when used."""

from typing import TYPE_CHECKING

from context_harness.models.base import Answer, Model, ModelError, Schema, TimedOut, TooLong
from context_harness.models.deadline import Deadline
from context_harness.redact import redact

if TYPE_CHECKING:
    from context_harness.config import Config

__all__ = ["Answer", "ModelError", "TimedOut", "TooLong", "ask_model", "open_model"]

_ANSWER_TOKENS = 600


def open_model(config: "Config", service: str, deadline: Deadline) -> Model:
    """Return the configured model of "ollama" or "bedrock"."""
    if service == "ollama":
        from context_harness.models.ollama import Ollama

        return Ollama(config, deadline)
    from context_harness.models.bedrock import Bedrock

    return Bedrock(config.bedrock.model, config.bedrock.region, deadline)


def ask_model(config: "Config", service: str, system: str, prompt: str, schema: Schema, seconds: float) -> Answer:
    """Return a model's JSON answer to a prompt, sent without its secrets, or raise ModelError within `seconds`."""
    deadline = Deadline(seconds)
    return deadline.run(
        lambda: open_model(config, service, deadline).ask(system, redact(prompt), schema, _ANSWER_TOKENS)
    )
