"""What a guard answers. No answer, None, leaves the decision to the host and the user."""

from typing import Literal, NamedTuple


class Verdict(NamedTuple):
    guard: Literal["commands", "unread_edits", "done"]
    action: Literal["deny", "ask", "warn", "unchecked"]  # the last two let the assistant go on
    reason: str  # the fact, and the way forward
