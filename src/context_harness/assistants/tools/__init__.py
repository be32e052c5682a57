"""A tool call in a host's own words. `actions.py` turns it into events."""

from collections.abc import Callable, Mapping

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.values import Json, as_list, as_object, as_string
from context_harness.base.hints import Any, Literal, NamedTuple

Action = Literal[
    "shell",
    "read",
    "search",
    "edit",
    "append",
    "delete",
    "patch",
    "todo",
    "agent",
    "job",
    "question",
    "plan",
    "fetch",
    "skill",
]
# The state of a command that has no exit code.
Ending = Literal["", "background", "interrupted", "failed"]
_MCP_PREFIXES = ("mcp_", "mcp-", "MCP:", "@")
# Our name for each argument that means the same in every assistant that has it.
_COMMON_ARGUMENTS = {
    **dict.fromkeys(("file_path", "filePath", "target_file", "targetFile", "absolute_path", "notebook_path"), "path"),
    **dict.fromkeys(("old_string", "oldString", "old_str", "oldStr"), "old"),
    **dict.fromkeys(("new_string", "newString", "new_str", "newStr"), "new"),
    **dict.fromkeys(("replace_all", "replaceAll"), "all"),
    **dict.fromkeys(("run_in_background", "is_background", "isBackground"), "background"),
    **dict.fromkeys(("offset", "start_line", "startLine", "start_line_one_indexed"), "start"),
    **dict.fromkeys(("end_line", "endLine", "end_line_one_indexed_inclusive"), "end"),
    **dict.fromkeys(("workdir", "working_dir", "working_directory", "directory", "dir_path"), "cwd"),
    **dict.fromkeys(("file_text", "contents"), "content"),
    "limit": "count",
}


class ToolCall(NamedTuple):
    name: str
    input: Any  # an object, JSON in a string, or the bare text of a patch
    output: str = ""
    exit_code: int | None = None
    failed: bool = False  # the host reported an error; a command that has an exit code ran all the same
    id: str = ""
    cwd: str = ""
    assistant: str = ""  # empty: the first host that has a tool of this name
    conversation: str = ""
    time: float = 0.0
    lines: tuple[int, int] | None = None  # the lines that the host says it showed
    former: str = ""  # the whole file before an edit, where the host gives it
    outcome: Ending = ""
    job: str = ""  # the assistant's id for a command in the background
    unconfirmed: bool = False  # the host reported this edit as it does a failed one


class Toolset(NamedTuple):
    """An assistant's tools: `TOOLS` in its `hooks` module."""

    actions: Mapping[str, Action]  # what each tool does
    arguments: Mapping[str, str]  # our name for each of their arguments, beyond the common ones
    with_result: Callable[[ToolCall, Any], ToolCall]  # adds a result, as the assistant wrote it


_toolsets: dict[str, Toolset] = {}


def tool_actions(**tools: list[str]) -> dict[str, Any]:
    """Turn the tools for each `Action` into the action of each tool."""
    return {name: action for action, names in tools.items() for name in names}


def action_of(call: ToolCall) -> Action | None:
    if call.name.startswith(_MCP_PREFIXES) and "harness" not in call.name:  # Ours only repeats the record.
        return "fetch"
    return _toolset(call).actions.get(call.name)


def shell_command(call: ToolCall) -> str:
    """Return the command line of a shell tool, and nothing for any other tool."""
    return command_line(arguments_of(call).get("command")) if action_of(call) == "shell" else ""


def with_result(call: ToolCall, response: Any, failed: bool = False) -> ToolCall:
    """Return the call with its output, exit code and outcome, taken from the result as the host wrote it."""
    return _toolset(call).with_result(call._replace(failed=call.failed or failed), response)


def arguments_of(call: ToolCall) -> Json:
    """Return a call's input under the common names."""
    if isinstance(call.input, str) and not call.input.lstrip().startswith("{"):
        return {"command": call.input}
    return renamed(call, as_object(call.input))


def renamed(call: ToolCall, arguments: Json) -> Json:
    """Return some of a call's arguments under the common names."""
    names = {**_COMMON_ARGUMENTS, **_toolset(call).arguments}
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


def _toolset(call: ToolCall) -> Toolset:
    for name in [call.assistant] if call.assistant in ASSISTANTS else ASSISTANTS:
        if name not in _toolsets:
            _toolsets[name] = ASSISTANTS[name].load("hooks").TOOLS
        if call.name in _toolsets[name].actions:
            break
    return _toolsets[name]


def with_input(call: ToolCall, **arguments: Any) -> ToolCall:
    """Return the call with more arguments, for what an assistant tells only in the result."""
    return call._replace(input=as_object(call.input) | arguments)
