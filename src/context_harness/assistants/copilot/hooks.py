"""Copilot's hooks and tools, on the command line and in VS Code.

The command line's own payloads are in camelCase. VS Code's, and those for Claude Code's hooks, follow Claude Code's.
"""

import os
import re
import time

from context_harness.assistants import hooks
from context_harness.assistants.hooks import HookCall, HookFormat, HookReply, Output, Payload, Phase
from context_harness.assistants.tools import ToolCall, Toolset, tool_actions, with_input
from context_harness.assistants.values import (
    as_number,
    as_object,
    as_objects,
    contents,
    dig,
    text_at,
    text_of,
    word_after,
)
from context_harness.base.hints import Any

_EVENTS: dict[str, Phase] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before_tool",
    "postToolUse": "after_tool",
    "agentStop": "stop",
    "sessionEnd": "ignored",
    **hooks.COMMON_EVENTS,
    "PostToolUseFailure": "ignored",  # A failed command arrives as a success, with its exit code.
}
_LAG_SECONDS = 0.5
_TOOLS = tool_actions(
    shell=["bash", "Bash", "powershell"],
    read=["view"],
    search=["grep", "rg"],
    edit=["edit", "create"],
    patch=["apply_patch"],
    todo=["update_todo"],
    agent=["task"],
    job=["read_bash", "read_powershell"],
    question=["ask_user"],
    plan=["exit_plan_mode"],
    fetch=["web_fetch", "web_search"],
    skill=["skill"],
)
# In VS Code
_TOOLS |= tool_actions(
    fetch=["fetch_webpage"],
    shell=["run_in_terminal", "send_to_terminal"],
    read=["read_file"],
    search=["grep_search", "semantic_search", "search_workspace_symbols", "vscode_listCodeUsages", "get_changed_files"],
    edit=[
        "replace_string_in_file",
        "multi_replace_string_in_file",
        "insert_edit_into_file",
        "edit_notebook_file",
        "create_file",
    ],
    todo=["manage_todo_list"],
    agent=["runSubagent"],
    question=["vscode_askQuestions"],
)
_ARGUMENTS = {
    "view_range": "range",
    "input": "patch",
    "detach": "background",
    "summary": "plan",
    # VS Code
    "replacements": "edits",
    "todoList": "todos",
}


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = hooks.with_common_fields(hook, payload)
    if parent := text_at(payload, "parentAgentId", "parent_agent_id"):
        # A subagent's work is its parent's, but its prompt is not the person's, and its stop ends no turn.
        hook = hook._replace(conversation=parent[:200])
        if hook.phase not in ("before_tool", "after_tool"):
            hook = hook._replace(phase="ignored")
    if hook.phase == "prompt" and _is_vs_code(hook) and _is_for_a_subagent(hook, payload):
        return hook._replace(phase="ignored")
    if hook.phase == "prompt":
        return hook._replace(attachments=hooks.mentioned_files(hook.text), roots=_roots(payload))
    if hook.phase == "stop":
        return hook._replace(text=_final_reply(payload))
    hook = hook._replace(takes_context=hook.phase != "before_tool" or _is_vs_code(hook))
    result = payload.get("toolResult") or payload.get("tool_result") or payload.get("tool_response")
    call_id = text_at(payload, "tool_use_id").partition("__vscode-")[0]  # as its transcript has it
    hook = hooks.with_tool(hook, {**payload, "tool_use_id": call_id}, result)
    if hook.call and _is_vs_code(hook) and _TOOLS.get(hook.call.name) == "search" and not hook.call.output:
        return hook._replace(hides_lines=True)
    return hook


def _is_vs_code(hook: HookCall) -> bool:
    return hook.event[:1].isupper() and "COPILOT_CLI" not in os.environ


def _roots(payload: Payload) -> tuple[str, ...]:
    """VS Code names one folder. Its storage, where the transcript lies, names the `.code-workspace` with the others."""
    storage, found, _ = text_at(payload, "transcript_path").partition("GitHub.copilot-chat")
    if not found or not (opened := as_object(contents(f"{storage}workspace.json")).get("workspace")):
        return ()
    from context_harness.assistants.transcripts.saved import roots_of

    return tuple(roots_of(opened))


def _is_for_a_subagent(hook: HookCall, payload: Payload) -> bool:
    """VS Code sends a subagent's prompt with no mark, while the call that holds the same text is still open."""
    ended = set()
    for row in hooks.saved_records(payload, '"tool.execution_'):
        call = text_at(as_object(row.get("data")), "toolCallId")
        if row.get("type") == "tool.execution_complete":
            ended.add(call)
        elif call not in ended and as_object(dig(row, "data", "arguments")).get("prompt") == hook.text:
            return True
    return False


def _answer(hook: HookCall, reply: HookReply) -> Output:
    answer: dict[str, object] = {"additionalContext": reply.context}
    if reply.decision == "deny":
        answer |= {"permissionDecision": "deny", "permissionDecisionReason": reply.reason}
    elif reply.decision == "continue":
        answer |= {"decision": "block", "reason": reply.reason}
    if _is_vs_code(hook) and (fields := {key: value for key, value in answer.items() if value}):
        answer["hookSpecificOutput"] = {"hookEventName": hook.event, **fields}  # VS Code looks one level down.
    output = hooks.as_json(answer).stdout
    if reply.notice and not _is_vs_code(hook):  # The command line shows such a line; VS Code takes only one object.
        output = hooks.as_json({"type": "progress", "message": reply.notice}).stdout + output
    return Output(output)


def _final_reply(payload: Payload) -> str:
    """A stop names no reply, and the transcript gets it some 30 ms after the hook has started."""
    deadline = time.monotonic() + _LAG_SECONDS
    while time.monotonic() < deadline and (path := text_at(payload, "transcriptPath", "transcript_path")):
        records = hooks.saved_records(payload, '.message"')
        last = next((row for row in records if row.get("type") in ("user.message", "assistant.message")), {})
        data = last.get("data")
        if last.get("type") == "assistant.message" and isinstance(data, dict) and not data.get("toolRequests"):
            return text_at(data, "content")
        for request in as_objects(dig(data, "toolRequests")):
            if request.get("name") == "task_complete":  # Autopilot's closing report.
                return text_at(as_object(request.get("arguments")), "summary")
        if not os.path.isdir(os.path.dirname(path)):
            break
        time.sleep(0.01)
    return ""


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """A command that fails is a "success" here: its exit code is on the last line."""
    details = response if isinstance(response, dict) else {"content": response}
    text = text_of(details.get("textResultForLlm") or details.get("text_result_for_llm") or details.get("content"))
    failed = call.failed or details.get("resultType", details.get("result_type", "success")) != "success"
    call, action = call._replace(output=text, failed=failed), _TOOLS.get(call.name)
    if call.name == "run_in_terminal":
        return _terminal_command(call)
    if action in ("shell", "job"):
        return _command(call)
    if action == "question" and text.startswith(("User selected:", "User responded:")):
        return with_input(call, answers={"0": text.partition(":")[2].strip()})
    if action == "plan":
        return with_input(call, approved=text.startswith("Plan approved"))
    if call.name == "grep_search":
        #   <match path="/shop/cart.py" line=12>
        return call._replace(output=re.sub(r'(?m)^<match path="(.+)" line=(\d+)>$', r"\1:\2:", text))
    if action in ("edit", "patch") and text.startswith(("String replacement failed", "Applying patch failed")):
        return call._replace(failed=True)
    return call._replace(unconfirmed=not text)  # VS Code says nothing of an edit, good or failed.


def _command(call: ToolCall) -> ToolCall:
    #   <shellId: 1 completed with exit code 1>      <command started in background with shellId: 1>
    output, _, last = call.output.rstrip().rpartition("\n")
    if not last.startswith("<"):
        return call
    job = word_after(last, "shellId:")
    if " with exit code " in last:
        exit_code = as_number(word_after(last, " with exit code "))
        return call._replace(output=output, exit_code=exit_code, job=job if _TOOLS[call.name] == "job" else "")
    if "background" in last or "still running" in last:
        return call._replace(output=output, outcome="background", job=job)
    return call


def _terminal_command(call: ToolCall) -> ToolCall:
    """VS Code names an exit code only if it knows one and it is not 0."""
    if job := word_after(call.output, "running in terminal with ID="):
        return call._replace(outcome="background", job=job)
    if call.output.startswith("The user chose to skip"):
        return call._replace(failed=True)
    output, _, last = call.output.rstrip().rpartition("\n")
    if last.startswith("Command exited with code "):
        return call._replace(output=output.rstrip(), exit_code=as_number(word_after(last, " code ")))
    return call


HOOKS = HookFormat(_EVENTS, _read, _answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
