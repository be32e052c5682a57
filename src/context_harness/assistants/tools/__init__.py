"""Any assistant's tool call becomes events."""

from context_harness.assistants.tools.call import ToolCall, action_of, arguments_of, shell_command, with_result
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.workspace import Workspace

if TYPE_CHECKING:
    from context_harness.events import Event

__all__ = ["ToolCall", "action_of", "arguments_of", "events_of", "shell_command", "with_result"]


def events_of(call: ToolCall, workspace: Workspace, with_git: bool = False) -> list["Event"]:
    """Return what a call did or, before it has run, what it would do. `with_git` counts files in `.git` too."""
    from context_harness.assistants.tools.actions import events_at  # The command guard needs none of this.
    from context_harness.assistants.tools.place import Place

    return events_at(call, Place(workspace, with_git=with_git))
