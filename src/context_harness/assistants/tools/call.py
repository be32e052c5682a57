"""A tool call in a host's own words, and tolerant access to the JSON that hosts write."""

import json
import os
from collections.abc import Callable, Iterator, Mapping

from context_harness.assistants import ASSISTANTS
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
# How a command stands that has no exit code.
Ending = Literal["", "background", "interrupted", "failed"]
Json = dict[str, Any]
_MCP_PREFIXES = ("mcp_", "mcp-", "MCP:", "@")
_TAIL_BYTES = 1_000_000
# Our name for each argument that means the same in every assistant that has it.
_COMMON_ARGUMENTS = {
    **dict.fromkeys(("file_path", "filePath", "target_file", "targetFile"), "path"),
    **dict.fromkeys(("old_string", "oldString", "old_str", "oldStr"), "old"),
    **dict.fromkeys(("new_string", "newString", "new_str", "newStr"), "new"),
    **dict.fromkeys(("replace_all", "replaceAll"), "all"),
    **dict.fromkeys(("run_in_background", "is_background", "isBackground"), "background"),
    "file_text": "content",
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
    if call.name.startswith(_MCP_PREFIXES) and "harness" not in call.name:  # What our own server says is no news.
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


def word_after(text: str, label: str) -> str:
    """Return the word that follows a label, as an id or a code does."""
    return "".join(text.partition(label)[2].split(maxsplit=1)[:1]).rstrip(".,>)")


def parse_json(text: str | bytes) -> Any:
    """Return the value, or None for anything that is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def as_object(value: Any) -> Json:
    """Return an object, also one held as JSON in a string; anything else gives an empty one."""
    if isinstance(value, str | bytes):
        value = parse_json(value)
    return value if isinstance(value, dict) else {}


def last_records(path: str, holding: bytes = b"", size: int = _TAIL_BYTES) -> Iterator[Json]:
    """Return the objects at the end of a JSON Lines file, the last first; none if it cannot be read."""
    if not os.path.isfile(path):
        return
    try:
        with open(path, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
            lines = file.read().split(b"\n")
    except OSError:
        return
    yield from filter(None, (as_object(line) for line in reversed(lines) if holding in line))


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_number(value: Any) -> int | None:
    """Return a whole number of sensible size, which models also write as a string."""
    digits = str(value).strip() if isinstance(value, int | str) else ""
    return int(digits) if len(digits) < 12 and digits.removeprefix("-").isdecimal() else None


def dig(value: Any, *keys: str) -> Any:
    """Return a nested member, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def texts_of(content: Any) -> list[str]:
    """Return the texts of a message: a string, or a list of strings and of blocks with `text`."""
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return [text for text in texts if text and isinstance(text, str)]


def text_of(content: Any) -> str:
    return "\n".join(texts_of(content))


def streams_of(result: Json) -> str:
    """Return a command's output from an object that keeps its two streams apart."""
    return text_of([result.get("stdout"), result.get("stderr")])
