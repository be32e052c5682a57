"""What a review leaves behind: its decisions in the journal, and the facts for the closing report."""

import os
import shlex
import subprocess
from collections.abc import Callable
from typing import Any

from context_harness.assistants.invocation import FOLLOW_UP
from context_harness.assistants.sculpt import EditableHistory, load_headless
from context_harness.assistants.transcripts import open_transcript
from context_harness.config import Config
from context_harness.events import Event
from context_harness.redact import redact
from context_harness.sculpt.decision import Decision
from context_harness.session.merge import import_transcript
from context_harness.session.store import open_session
from context_harness.session.view import write_view

Progress = Callable[[str], None]


def apply(decision: Decision, history: EditableHistory) -> None:
    """Make in a conversation the changes that were decided."""
    if decision.keep is not None:
        history.keep(decision.keep)
    history.replace_results(dict(decision.hide))
    if decision.note:
        history.add_message(f"{FOLLOW_UP} {decision.note}")


def resume_command(assistant: str, conversation: str, path: str, folder: str = "") -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = join(load_headless(assistant).resume_words(conversation, path))
    return f"{join(['cd', folder])} && {command}" if folder and not os.path.samefile(folder, ".") else command


class Record:
    def __init__(self, config: Config, assistant: str) -> None:
        self.config, self.assistant = config, assistant
        self.journal = open_session(config)
        self.decisions: list[dict[str, Any]] = []

    def decide(self, conversation: str, turn: int, decision: Decision, **facts: Any) -> None:
        reason = redact(decision.reason)
        data: dict[str, Any] = {"turn": turn, "action": decision.action, "by": decision.by, "tokens": decision.tokens}
        data |= {"cost": round(decision.cost, 6), **facts}
        self.journal.append(Event("decision", self.assistant, conversation, text=reason, data=data))
        self.decisions.append({"reason": reason, **data})

    def add(self, event: Event, conversation: str) -> None:
        self.journal.append(event._replace(assistant=self.assistant, conversation=conversation))

    def take_in(self, path: str) -> None:
        """Journal a conversation, so that a handoff has what is about to be hidden, and works whatever happens next."""
        if path:
            import_transcript(self.journal, open_transcript(path, self.config.workspace))
        write_view(self.config, self.journal)
