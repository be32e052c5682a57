"""Kiro's hooks and tools, in the IDE and both command-line engines."""

import json
import os

from context_harness.assistants import hooks
from context_harness.assistants.hooks import HookCall, HookFormat, HookReply, Output, Payload, Phase
from context_harness.assistants.tools import ToolCall, Toolset, tool_actions
from context_harness.assistants.values import as_list, as_number, as_objects, as_string, dig, streams_of, text_at
from context_harness.base.hints import Any

_EVENTS: dict[str, Phase] = {
    # IDE 1.x and CLI V3
    **hooks.COMMON_EVENTS,
    # CLI V2
    "agentSpawn": "start",
    "userPromptSubmit": "prompt",
    "preToolUse": "before_tool",
    "postToolUse": "after_tool",
    "stop": "stop",
    # IDE 0.x, which shares V2's tool events
    "promptSubmit": "prompt",
    "agentStop": "stop",
}
_TOOLS = tool_actions(
    shell=["execute_bash", "execute_pwsh", "execute_cmd", "shell", "control_bash_process", "control_pwsh_process"],
    read=["fs_read", "read", "read_file", "read_files"],
    search=["grep_search"],
    edit=["fs_write", "write", "str_replace"],
    append=["fs_append"],
    delete=["delete_file"],
    todo=["todo_list"],
    fetch=["web_fetch", "web_search"],
)
# The words before and after a path, in the result of an edit.
_WRITTEN = {"Created the ": " file.", "Replaced text in ": "", "Appended the text to the ": " file."}
_ARGUMENTS = {"text": "content", "insertLine": "insert_line", "operations": "reads"}


def _payload_from_environment(event: str) -> Payload | None:
    """Return what IDE 0.x put in USER_PROMPT, in place of a payload on stdin."""
    text = text_at(os.environ, "USER_PROMPT")
    if event not in ("promptSubmit", "agentStop") and text.startswith("{") and '"toolName"' in text:
        try:
            return {"hook_event_name": event or "postToolUse", **json.loads(text)}
        except ValueError:
            return None
    if event in ("promptSubmit", "agentStop") or (text and not event):
        return {"hook_event_name": event or "promptSubmit", "prompt": text}
    return None


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = hooks.with_common_fields(hook, payload)._replace(takes_context=hook.phase == "prompt")
    if hook.phase == "prompt":  # Some builds send an empty prompt.
        return hook._replace(text=hook.text or text_at(os.environ, "USER_PROMPT"))
    if hook.phase == "stop":  # Only its shell tool has hooks, and only CLI V2 names the reply.
        reply = text_at(payload, "assistant_response")
        return hook._replace(text=reply, in_transcript=True, can_continue=hook.event != "agentStop")
    if text_at(payload, "tool_name").startswith("control_") and dig(payload, "tool_input", "action") == "stop":
        return hook._replace(phase="ignored")
    response = payload.get("tool_response", payload.get("toolResult"))
    return hooks.with_tool(hook, payload, response, payload.get("toolSuccess") is False)


def _answer(hook: HookCall, reply: HookReply) -> Output:
    if reply.decision == "deny":
        return Output(stderr=reply.reason + "\n", exit_code=2)
    if reply.decision == "continue":
        return hooks.as_json({"decision": "block", "reason": reply.reason})
    return Output(reply.context)


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """The IDE gives prose. The command line gives texts and objects, under labels that differ between releases."""
    if isinstance(response, dict) and ("result" in response or "items" in response):
        call = call._replace(failed=call.failed or response.get("success") is False)
        response = response.get("result", response.get("items"))
    texts, code = [], call.exit_code
    for part in as_list(response) or [response]:
        if isinstance(part, dict):
            part = next((part[label] for label in ("data", "Json", "Text", "text") if label in part), part)
        if call.name == "todo_list" and isinstance(part, dict) and "tasks" in part:  # the whole list as it now stands
            tasks = [task for task in as_objects(part["tasks"]) if not task.get("completed")]
            return call._replace(input={"todos": [{"content": task.get("task_description")} for task in tasks]})
        if isinstance(part, dict):
            code = as_number(str(part.get("exit_status")).rpartition(" ")[2])
            part = streams_of(part)
        texts.append(as_string(part))
    text = "\n".join(texts)
    output, _, last = text.rstrip().rpartition("\n")
    if _TOOLS.get(call.name) == "shell" and last.startswith("Exit Code: "):
        text, code = output.removeprefix("Output:\n").rstrip("\n"), as_number(last[11:])
    if not call.input and (path := _written_path(text)):
        call = call._replace(input={"path": path})
    if call.name.startswith("control_") and not call.failed:  # It starts a process.
        return call._replace(output=text, exit_code=code, outcome="background")
    return call._replace(output=text, exit_code=code, outcome="")


def _written_path(text: str) -> str:
    """Some IDE builds send no input, and name the file only in the result."""
    for before, after in _WRITTEN.items():
        if text.startswith(before):
            return text.partition("\n")[0].removeprefix(before).removesuffix(after)
    return ""


HOOKS = HookFormat(_EVENTS, _read, _answer, _payload_from_environment)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
