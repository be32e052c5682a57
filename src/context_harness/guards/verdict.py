"""What a guard answers. No answer, None, leaves the decision to the host and the user."""

import zlib
from collections.abc import Iterable

from context_harness.base import state
from context_harness.base.hints import TYPE_CHECKING, Literal, NamedTuple
from context_harness.base.text import shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.config import Config

if TYPE_CHECKING:
    from context_harness.events import GuardVerdict

_COMMAND_BYTES = 20_000
_WARNINGS = "cache/warnings"
_KEPT = 100  # A conversation that has ended never takes its warning.


Guard = Literal["commands", "data", "team", "unread_edits", "done", "collisions"]


def mode_of(config: Config, guard: Guard) -> str:
    """Return "block", "warn" or "off". The team's own rules always block."""
    return "block" if guard == "team" else str(getattr(config.guards, guard))


class Verdict(NamedTuple):
    guard: Guard
    action: Literal["deny", "ask", "warn", "unchecked"]  # the last two let the assistant go on
    reason: str  # the fact, and the way forward

    def as_event(self, command: str = "") -> "GuardVerdict":
        from context_harness.events import GuardVerdict

        if command:
            from context_harness.redact import redact

            command = shorten_middle(redact(shorten_middle(command, _COMMAND_BYTES)), 1_000)
        return GuardVerdict(text=self.reason, guard=self.guard, action=self.action, command=command)


def strongest(config: Config, verdicts: Iterable[Verdict]) -> Verdict | None:
    """Return the verdict that does most under the user's settings. One question names all that is at stake."""

    def weakness(verdict: Verdict) -> tuple[int, int]:
        mode = "off" if verdict.action == "unchecked" else mode_of(config, verdict.guard)
        return ("block", "warn", "off").index(mode), ("deny", "ask", "warn", "unchecked").index(verdict.action)

    ordered = sorted(verdicts, key=weakness)
    if not ordered or ordered[0].action != "ask":
        return next(iter(ordered), None)
    reasons = [verdict.reason for verdict in ordered if weakness(verdict) == weakness(ordered[0])]
    return ordered[0]._replace(reason=" ".join(dict.fromkeys(reasons)))


def keep_warning(workspace: Workspace, assistant: str, conversation: str, warning: str) -> None:
    """Keep a warning for the next moment at which the host takes text: the end of a tool call."""
    from context_harness.record.forgotten import without_forgotten  # The guard of a harmless command needs no record.

    waiting = state.files(workspace, _WARNINGS)
    for name in sorted(waiting, key=lambda name: waiting[name].st_mtime)[:-_KEPT]:
        state.remove(workspace, f"{_WARNINGS}/{name}")
    state.write(workspace, _warning_name(assistant, conversation), without_forgotten(workspace, warning))


def take_warning(workspace: Workspace, assistant: str, conversation: str) -> str:
    name = _warning_name(assistant, conversation)
    try:
        warning = state.read(workspace, name, 4_000)
        state.remove(workspace, name)
    except OSError:  # There is none, or another hook was quicker.
        return ""
    return warning.decode("utf-8", "replace")


def _warning_name(assistant: str, conversation: str) -> str:
    return f"{_WARNINGS}/{assistant}-{zlib.crc32(conversation.encode()):08x}"
