"""Notes that a person or an assistant leaves for whoever comes next."""

from context_harness.base.errors import HarnessError
from context_harness.config import Config
from context_harness.events import Event
from context_harness.session.store import open_session
from context_harness.session.view import write_view


def add_note(config: Config, text: str, assistant: str = "") -> None:
    """Record a note in this branch's session. Every later handoff of that session carries it."""
    if not text.strip():
        raise HarnessError('The note is empty. Give its text, as in `harness-cli note "the cache is not the cause"`.')
    journal = open_session(config)
    journal.append(Event("note", assistant, text=text.strip()))
    write_view(config, journal)
