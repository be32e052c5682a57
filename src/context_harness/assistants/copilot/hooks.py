"""Copilot's hooks and tools. Its own payloads are in camelCase; it also runs Claude Code's hooks."""

import os
import time

from context_harness.assistants.hooks import (
    COMMON_EVENTS,
    HookCall,
    HookFormat,
    Output,
    Payload,
    Phase,
    Reply,
    as_json,
    mentioned_files,
    saved_records,
    text_at,
    with_common_fields,
    with_tool,
)
from context_harness.assistants.tools.call import Action, ToolCall, Toolset, as_number, text_of
from context_harness.base.hints import Any

_EVENTS: dict[str, Phase] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before_tool",
    "postToolUse": "after_tool",
    "agentStop": "stop",
    "sessionEnd": "ignored",
    **COMMON_EVENTS,
    "PostToolUseFailure": "ignored",  # A failed command arrives as a success, with its exit code.
}
_LAG_SECONDS = 0.5
_TOOLS: dict[str, Action] = {
    "bash": "shell",
    "Bash": "shell",
    "powershell": "shell",
    "view": "read",
    "grep": "search",
    "rg": "search",
    "edit": "edit",
    "create": "edit",
    "apply_patch": "patch",
    "update_todo": "todo",
    "task": "agent",
}
_ARGUMENTS = {
    "old_str": "old",
    "new_str": "new",
    "file_text": "content",
    "view_range": "range",
    "input": "patch",
    "detach": "background",
}


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = with_common_fields(hook, payload)
    if hook.phase == "prompt":
        return hook._replace(attachments=mentioned_files(hook.text))
    if hook.phase == "stop":
        return hook._replace(text=_final_reply(payload))
    hook = hook._replace(takes_context=hook.phase != "before_tool")
    result = payload.get("toolResult") or payload.get("tool_result") or payload.get("tool_response")
    return with_tool(hook, payload, result)


def _answer(hook: HookCall, reply: Reply) -> Output:
    answer: dict[str, object] = {"additionalContext": reply.context}
    if reply.decision == "deny":
        answer |= {"permissionDecision": "deny", "permissionDecisionReason": reply.reason}
    elif reply.decision == "continue":
        answer |= {"decision": "block", "reason": reply.reason}
    if reply.decision and hook.event[0].isupper() and "COPILOT_CLI" not in os.environ:
        # VS Code's own agent sends these payloads too, and looks for a decision one level down.
        answer["hookSpecificOutput"] = {"hookEventName": hook.event, **{k: v for k, v in answer.items() if v}}
    return as_json(answer)


def _final_reply(payload: Payload) -> str:
    """A stop names no reply, and the transcript gets it some 30 ms after the hook has started."""
    deadline = time.monotonic() + _LAG_SECONDS
    while time.monotonic() < deadline and (path := text_at(payload, "transcriptPath", "transcript_path")):
        records = saved_records(payload, '.message"')
        last = next((row for row in records if row.get("type") in ("user.message", "assistant.message")), {})
        data = last.get("data")
        if last.get("type") == "assistant.message" and isinstance(data, dict) and not data.get("toolRequests"):
            return text_at(data, "content")
        if not os.path.isdir(os.path.dirname(path)):
            break
        time.sleep(0.01)
    return ""


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """A command that fails is a "success" here: its exit code is on the last line."""
    details = response if isinstance(response, dict) else {"content": response}
    text = text_of(details.get("textResultForLlm") or details.get("text_result_for_llm") or details.get("content"))
    failed = call.failed or details.get("resultType", details.get("result_type", "success")) != "success"
    output, _, last = text.rstrip().rpartition("\n")
    #   <shellId: 1 completed with exit code 1>
    if _TOOLS.get(call.name) == "shell" and last.startswith("<") and " with exit code " in last:
        return call._replace(output=output, exit_code=as_number(last.rpartition(" ")[2].rstrip(">")), failed=failed)
    return call._replace(output=text, failed=failed)


HOOKS = HookFormat(_EVENTS, _read, _answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
