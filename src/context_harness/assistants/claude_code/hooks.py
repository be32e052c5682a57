"""Claude Code's hooks: their payloads, our answers, and its tools."""

from context_harness.assistants.hooks import (
    COMMON_EVENTS,
    HookCall,
    HookFormat,
    Output,
    Payload,
    Phase,
    Reply,
    as_json,
    common_answer,
    mentioned_files,
    text_at,
    with_common_fields,
    with_tool,
)
from context_harness.assistants.tools.call import (
    Action,
    ToolCall,
    Toolset,
    as_number,
    as_object,
    dig,
    streams_of,
    text_of,
)
from context_harness.base.hints import Any

_EVENTS: dict[str, Phase] = {
    **COMMON_EVENTS,
    "PostToolUseFailure": "after_tool",
    "UserPromptExpansion": "ignored",  # The prompt hook has already seen the typed line.
    "PostToolBatch": "ignored",
    "PreCompact": "ignored",  # An answer would go into the summary; SessionStart follows.
    "PostCompact": "ignored",
}
_TOOLS: dict[str, Action] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Read": "read",
    "Grep": "search",
    "Edit": "edit",
    "MultiEdit": "edit",
    "NotebookEdit": "edit",
    "Write": "edit",
    "TodoWrite": "todo",
    "TaskCreate": "todo",
    "TaskUpdate": "todo",
    "Task": "agent",
    "Agent": "agent",
}
_ARGUMENTS = {
    "file_path": "path",
    "notebook_path": "path",
    "old_string": "old",
    "new_string": "new",
    "replace_all": "all",
    "offset": "start",
    "limit": "count",
    "run_in_background": "background",
}
_DEFAULT_READ_LINES = 2_000
_STILL_RUNNING = ("Command running in background", "Command was manually backgrounded", "Async agent launched")


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = with_common_fields(hook, payload, "CLAUDE_PROJECT_DIR")
    if hook.phase == "start" and payload.get("source") == "compact":
        return hook._replace(phase="compacted")
    if hook.phase == "prompt":
        return hook._replace(attachments=mentioned_files(hook.text))
    if hook.phase == "stop":
        return hook._replace(text=text_at(payload, "last_assistant_message"))
    failed = hook.event == "PostToolUseFailure"
    response = payload.get("error" if failed else "tool_response")
    can_ask = payload.get("permission_mode") != "bypassPermissions"  # That mode promises no questions.
    return with_tool(hook._replace(can_ask=can_ask), payload, response, failed)


def _answer(hook: HookCall, reply: Reply) -> Output:
    return as_json(common_answer(hook, reply))


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """Read a hook's object, or the text that the model got."""
    details = response if isinstance(response, dict) else {}
    text = streams_of(details) if "stdout" in details else text_of(details.get("content") if details else response)
    action = _TOOLS.get(call.name)
    if action == "shell":
        # Bare text comes from a converted or trimmed transcript, whose "no error" says nothing of the exit code.
        unsure = not details or any(map(details.get, ("interrupted", "backgroundTaskId", "returnCodeInterpretation")))
        return _command(call, text, unsure)
    if action == "read":
        return call._replace(lines=_shown(call, dig(details, "file"), text))
    if action == "edit":
        return call._replace(former=text_of(details.get("originalFile")))
    if call.name in ("TaskCreate", "TaskUpdate"):
        task = as_object(call.input)
        identity = task.get("taskId", dig(details, "task", "id"))
        item = {"id": identity, "content": task.get("subject"), "status": task.get("status")}
        return call._replace(input={"todos": [item], "merge": True})
    return call._replace(output="" if text.startswith(_STILL_RUNNING) else text)


def _command(call: ToolCall, text: str, unsure: bool) -> ToolCall:
    first, _, rest = text.removeprefix("Error: ").partition("\n")
    if call.failed and first.startswith("Exit code "):
        return call._replace(output=rest, exit_code=as_number(first[10:]))
    if call.failed:  # Earlier releases gave a failed command's output with no code.
        return call._replace(output=text, failed=_never_ran(text))
    return call._replace(output=text, exit_code=None if unsure or text.startswith(_STILL_RUNNING) else 0)


def _never_ran(text: str) -> bool:
    start = text[:300].lower()
    signs = ("<tool_use_error>", "the user doesn't want", "hook", "permission to use", "requested permissions")
    return not text or any(sign in start for sign in (*signs, "approval", "was blocked", "[request interrupted"))


def _shown(call: ToolCall, file: Any, text: str) -> tuple[int, int] | None:
    from context_harness.assistants.tools.reads import WHOLE, listed_lines

    start, count, total = (as_number(dig(file, key)) for key in ("startLine", "numLines", "totalLines"))
    if start and count:
        return WHOLE if count == total else (start, start + count - 1)
    lines = listed_lines(text)
    asked_for_all = {"offset", "limit"}.isdisjoint(as_object(call.input))
    return WHOLE if lines and asked_for_all and lines[0] == 1 and lines[1] < _DEFAULT_READ_LINES else lines


HOOKS = HookFormat(_EVENTS, _read, _answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
