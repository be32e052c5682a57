from typing import NamedTuple

from context_harness.config import Config
from context_harness.session.journal import Journal


class Automatic(NamedTuple):
    text: str  # for the model
    notice: str  # one line for the user


def automatic_handoff(config: Config, journal: Journal, assistant: str, conversation: str) -> Automatic | None:
    return None


def essentials(config: Config, journal: Journal, assistant: str, conversation: str) -> str:
    return ""
