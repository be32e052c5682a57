"""Any host's tool call becomes events.

A host's own `tools` module names its tools (`TOOLS`), maps their arguments to the common names used here
(`ARGUMENTS`), and unwraps their results (`with_result`).
"""

from collections.abc import Mapping

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.tools.call import Action, Json, ToolCall, as_list, as_object, as_string
from context_harness.base.hints import TYPE_CHECKING, Any, Protocol
from context_harness.base.workspace import Workspace

if TYPE_CHECKING:
    from context_harness.events import Event

__all__ = ["ToolCall", "action_of", "arguments_of", "events_of", "shell_command", "with_result"]


class _Host(Protocol):
    TOOLS: Mapping[str, Action]
    ARGUMENTS: Mapping[str, str]

    def with_result(self, call: ToolCall, response: Any) -> ToolCall: ...


_hosts: dict[str, _Host] = {}


def events_of(call: ToolCall, workspace: Workspace) -> list["Event"]:
    """Return what a call did or, before it has run, what it would do."""
    from context_harness.assistants.tools.actions import events_at  # The command guard needs none of this.
    from context_harness.assistants.tools.place import Place

    return events_at(call, Place(workspace))


def action_of(call: ToolCall) -> Action | None:
    return _host(call).TOOLS.get(call.name)


def shell_command(call: ToolCall) -> str:
    """Return the command line of a shell tool, and nothing for any other tool."""
    return command_line(arguments_of(call).get("command")) if action_of(call) == "shell" else ""


def with_result(call: ToolCall, response: Any, failed: bool = False) -> ToolCall:
    """Return the call with its output, exit code and outcome, taken from the result as the host wrote it."""
    return _host(call).with_result(call._replace(failed=call.failed or failed), response)


def arguments_of(call: ToolCall) -> Json:
    """Return a call's input under the common names."""
    if isinstance(call.input, str) and not call.input.lstrip().startswith("{"):
        return {"command": call.input}
    return renamed(call, as_object(call.input))


def renamed(call: ToolCall, arguments: Json) -> Json:
    """Return some of a call's arguments under the common names."""
    names = _host(call).ARGUMENTS
    return {names.get(key, key): value for key, value in arguments.items() if value is not None}


def command_line(command: Any) -> str:
    """Return a command as a line; some hosts give it as `["bash", "-lc", line]` or as words."""
    words = [word for word in as_list(command) if isinstance(word, str)]
    if len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c"):
        return words[-1]
    if not words:
        return as_string(command)
    import shlex

    return shlex.join(words)


def _host(call: ToolCall) -> _Host:
    for name in [call.assistant] if call.assistant in ASSISTANTS else ASSISTANTS:
        if name not in _hosts:
            _hosts[name] = ASSISTANTS[name].module("tools")
        if call.name in _hosts[name].TOOLS:
            break
    return _hosts[name]
