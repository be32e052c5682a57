"""What a guard answers. No answer, None, leaves the decision to the host and the user."""

import os
import zlib

from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.hints import Literal, NamedTuple
from context_harness.base.text import shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.events import Event

_COMMAND_BYTES = 20_000
_WARNINGS = ("cache", "warnings")
_KEPT = 100  # A conversation that has ended never takes its warning.


class Verdict(NamedTuple):
    guard: Literal["commands", "unread_edits", "done"]
    action: Literal["deny", "ask", "warn", "unchecked"]  # the last two let the assistant go on
    reason: str  # the fact, and the way forward

    def as_event(self, command: str = "") -> Event:
        data: dict[str, str] = {"guard": self.guard, "action": self.action}
        if command:
            from context_harness.redact import redact

            data["command"] = shorten_middle(redact(shorten_middle(command, _COMMAND_BYTES)), 1_000)
        return Event("verdict", text=self.reason, data=data)


def keep_warning(workspace: Workspace, assistant: str, conversation: str, warning: str) -> None:
    """Keep a warning for the next moment at which the host takes text: the end of a tool call."""
    folder = workspace.state_folder(*_WARNINGS)
    by_age = sorted(os.scandir(folder), key=lambda entry: entry.stat(follow_symlinks=False).st_mtime)
    for entry in by_age[:-_KEPT]:
        os.unlink(entry.path)
    write_atomic(_warning_path(workspace, assistant, conversation), warning)


def take_warning(workspace: Workspace, assistant: str, conversation: str) -> str:
    path = _warning_path(workspace, assistant, conversation)
    try:
        if not os.path.isfile(path) or not workspace.contains(path):
            return ""
        warning = read_bytes(path, 4_000)
        os.unlink(path)
    except OSError:  # Another hook was quicker.
        return ""
    return warning.decode("utf-8", "replace")


def _warning_path(workspace: Workspace, assistant: str, conversation: str) -> str:
    return workspace.state(*_WARNINGS, f"{assistant}-{zlib.crc32(conversation.encode()):08x}")
