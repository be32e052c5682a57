"""What a guard answers. No answer, None, leaves the decision to the host and the user."""

from context_harness.base.hints import Literal, NamedTuple
from context_harness.base.text import shorten_middle
from context_harness.events import Event

_COMMAND_BYTES = 20_000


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
