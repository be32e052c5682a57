"""Codex's hooks: their payloads, our answers, and its tools."""

from context_harness.assistants import hooks
from context_harness.assistants.hooks import HookCall, HookFormat, Output, Payload, Phase, Reply, text_at
from context_harness.assistants.tools.call import (
    Action,
    ToolCall,
    Toolset,
    as_number,
    as_object,
    as_string,
    dig,
    text_of,
)
from context_harness.base.hints import Any

_EVENTS: dict[str, Phase] = {
    **hooks.COMMON_EVENTS,
    "PreCompact": "ignored",  # SessionStart follows.
    "PostCompact": "ignored",
}
_TOOLS: dict[str, Action] = {
    "Bash": "shell",
    "exec_command": "shell",
    "shell": "shell",
    "shell_command": "shell",
    "local_shell": "shell",
    "apply_patch": "patch",
    "update_plan": "todo",
    "request_user_input": "question",
}
_ARGUMENTS = {"cmd": "command", "workdir": "cwd", "working_directory": "cwd", "input": "patch", "plan": "todos"}
_HEADERS = ("Chunk ID:", "Wall time:", "Exit code:")
_EXIT_LINES = ("Process exited with code ", "Exit code: ")
_REFUSALS = (
    "apply_patch verification failed",
    "unsupported call",
    "aborted by user",
    "exec command rejected",
    "exec_command failed",
)


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = hooks.with_common_fields(hook, payload)
    if hook.phase == "start" and payload.get("source") == "compact":
        return hook._replace(phase="compacted")
    if hook.phase == "stop":
        return hook._replace(text=text_at(payload, "last_assistant_message"))
    hook = hooks.with_tool(hook, payload, payload.get("tool_response"))
    if hook.phase == "after_tool" and hook.call and hook.call.name == "Bash" and hook.call.id:
        exit_code = _exit_code(payload, hook.call.id)
        if exit_code is not None:
            return hook._replace(call=hook.call._replace(exit_code=exit_code))
    return hook


def _answer(hook: HookCall, reply: Reply) -> Output:
    return hooks.as_json(hooks.common_answer(hook, reply))


def _exit_code(payload: Payload, call_id: str) -> int | None:
    """The payload has no exit code, but the end of the transcript already does."""
    for record in hooks.saved_records(payload, call_id):
        item = as_object(dig(record, "payload", "item"))
        if (item.get("type"), item.get("id")) == ("CommandExecution", call_id):
            return as_number(item.get("exit_code"))
    return None


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """A hook gets a command's bare output, with no exit code. The model gets it under a header, or once as JSON."""
    text, code = text_of(response), call.exit_code
    if call.name != "Bash" and text.startswith("{") and "output" in (wrapped := as_object(text)):
        text, code = as_string(wrapped["output"]), as_number(dig(wrapped, "metadata", "exit_code"))
    if call.name != "Bash" and text.startswith("Command: "):  # Some releases repeat it above the header.
        text = text[text.find("\nChunk ID:") + 1 :]
    while call.name != "Bash" and text.startswith(_HEADERS) and "\nOutput:" in text[:400]:
        header, _, text = text.partition("\nOutput:")
        text = text.removeprefix("\n")
        for line in header.split("\n"):
            code = as_number(line.rpartition(" ")[2]) if line.startswith(_EXIT_LINES) else code
    if _TOOLS.get(call.name) == "shell" and code is None and text.startswith("aborted by user after"):
        return call._replace(outcome="interrupted")
    refused = code is None and (text.startswith(_REFUSALS) or " blocked by PreToolUse hook" in text[:80])
    unapplied = call.name == "apply_patch" and bool(code or (code is None and text and "Success" not in text[:200]))
    return call._replace(output=text, exit_code=code, failed=call.failed or refused or unapplied)


HOOKS = HookFormat(_EVENTS, _read, _answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
