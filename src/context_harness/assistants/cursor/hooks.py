"""Cursor's hooks and tools. It sends the same payloads to Claude Code's hooks, which it also runs."""

import os

from context_harness.assistants import BUILD_BUTTON, hooks
from context_harness.assistants.hooks import HookCall, HookFormat, HookReply, Output, Payload, Phase
from context_harness.assistants.tools import Ending, ToolCall, Toolset, tool_actions, with_input
from context_harness.assistants.values import (
    Json,
    as_list,
    as_number,
    as_object,
    as_objects,
    streams_of,
    text_at,
    text_of,
)
from context_harness.base.hints import Any

_EVENTS: dict[str, Phase] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "beforeShellExecution": "before_tool",
    "preToolUse": "before_tool",
    "afterShellExecution": "after_tool",
    "afterFileEdit": "after_tool",
    "postToolUse": "after_tool",
    "postToolUseFailure": "after_tool",
    "afterAgentResponse": "reply",
    "preCompact": "compacting",
    "stop": "stop",
    "sessionEnd": "ignored",
}
_CUT_SHORT = {"aborted": hooks.INTERRUPTED, "error": hooks.FAILED}
_TOOLS = tool_actions(
    shell=["Shell", "run_terminal_cmd", "run_terminal_command", "run_terminal_command_v2"],
    read=["Read", "ReadFile", "read_file", "read_file_v2"],
    search=["Grep"],
    edit=[
        "StrReplace",
        "MultiStrReplace",
        "Write",
        "search_replace",
        "MultiEdit",
        "edit_file",
        "edit_file_v2",
        "write",
    ],
    delete=["Delete", "delete_file"],
    patch=["ApplyPatch", "apply_patch"],
    todo=["TodoWrite", "todo_write"],
    plan=["CreatePlan", "create_plan"],
    question=["AskQuestion", "ask_question"],
    fetch=["WebFetch", "WebSearch", "web_search"],
)
_ARGUMENTS = {"relativeWorkspacePath": "path"}


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = hook._replace(
        conversation=text_at(payload, "conversation_id", "session_id")[:200],
        folders=(*_roots(payload), os.environ.get("CURSOR_PROJECT_DIR", ""), _native(text_at(payload, "cwd"))),
        project=os.environ.get("CURSOR_PROJECT_DIR", ""),
        roots=tuple(_roots(payload)),
        takes_context=hook.event in ("beforeSubmitPrompt", "postToolUse"),
    )
    if hook.phase in ("prompt", "reply"):
        text, generation = text_at(payload, "prompt", "text"), text_at(payload, "generation_id")
        if generation != hook.conversation:  # Some builds repeat the conversation's id.
            hook = hook._replace(id=generation)
        # No hook sees a plan, so it is read when the Build button sends its text.
        is_build = hook.phase == "prompt" and BUILD_BUTTON in text
        return hook._replace(text=text, in_transcript=is_build, attachments=_attachments(payload))
    if hook.phase == "stop":
        cut_short = _CUT_SHORT.get(text_at(payload, "status"), "")
        return hook._replace(cut_short=cut_short, can_continue=not payload.get("loop_count"))
    response = payload.get("tool_output", payload.get("output", payload.get("error_message")))
    hook = hooks.with_tool(hook, _as_tool(hook.event, payload), response, hook.event == "postToolUseFailure")
    if hook.call and hook.call.name == "Shell" and hook.event.startswith("postToolUse"):
        # Only these events say how a command ended, so the id keeps them from passing for an afterShellExecution.
        return hook._replace(id=hook.call.id, call=hook.call._replace(outcome=_outcome(payload)))
    return hook


def _outcome(payload: Payload) -> Ending:
    """A failure comes with no exit code."""
    if payload.get("is_interrupt") or payload.get("failure_type") == "timeout":
        return "interrupted"
    if payload.get("failure_type") == "error":
        return "failed"
    return ""


def _answer(hook: HookCall, reply: HookReply) -> Output:
    """Always print an object: Cursor blocks a tool when a permission hook prints anything else."""
    answer: dict[str, object] = {"continue": hook.phase == "prompt", "additional_context": reply.context}
    if reply.decision == "continue":
        answer["followup_message"] = reply.reason
    elif reply.decision:
        answer |= {"permission": reply.decision, "user_message": reply.reason, "agent_message": reply.reason}
    return Output(hooks.as_json(answer).stdout or "{}\n")


def _as_tool(event: str, payload: Payload) -> Payload:
    """Give the events that stand for one tool the shape of the general ones."""
    name, arguments = text_at(payload, "tool_name"), payload.get("tool_input")
    if event.endswith("ShellExecution"):
        name, arguments = "Shell", {"command": payload.get("command")}
    elif event == "afterFileEdit":
        name, arguments = "StrReplace", {"file_path": payload.get("file_path"), "edits": payload.get("edits")}
    if isinstance(arguments, dict):
        arguments |= {key: _native(text_at(arguments, key)) for key in ("file_path", "path") if key in arguments}
    return {**payload, "tool_name": name, "tool_input": arguments, "cwd": _native(text_at(payload, "cwd"))}


def _roots(payload: Payload) -> list[str]:
    """A project's hooks run from its root, which tells it from the window's other folders."""
    roots = [_native(root) for root in as_list(payload.get("workspace_roots")) if isinstance(root, str)]
    here = os.path.normcase(os.path.realpath("."))
    return sorted(roots, key=lambda root: os.path.normcase(os.path.realpath(root)) != here)


def _attachments(payload: Payload) -> tuple[str, ...]:
    return tuple(_native(text_at(item, "file_path", "filePath")) for item in as_objects(payload.get("attachments")))


def _native(path: str) -> str:
    """On Windows, Cursor writes `/c:/Users/...`."""
    if path[2:4] == ":/":
        return path.removeprefix("/")
    return path


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """A result is JSON in a string, or plain text."""
    details = as_object(response)
    if _TOOLS.get(call.name) == "question":
        return _answered(call, as_objects(details.get("answers")))
    if not details:
        return call._replace(output=text_of(response))
    text = text_of(details.get("output") or details.get("content")) or streams_of(details)
    code = as_number(details.get("exitCodeV2", details.get("exitCode", call.exit_code)))
    failed = call.failed or bool(details.get("rejected") or details.get("error"))
    return call._replace(output=text, exit_code=code, failed=failed)


def _answered(call: ToolCall, answers: list[Json]) -> ToolCall:
    """An answer names its question and its options by their ids."""
    questions, chosen = [], {}
    for item in as_objects(as_object(call.input).get("questions")):
        question = text_at(item, "prompt")
        answer = next((answer for answer in answers if answer.get("questionId") == item.get("id")), {})
        picked = as_list(answer.get("selectedOptionIds"))
        labels = [option.get("label") for option in as_objects(item.get("options")) if option.get("id") in picked]
        questions.append({"question": question})
        chosen[question] = [*labels, answer.get("freeformText")]
    return with_input(call, questions=questions, answers=chosen)


HOOKS = HookFormat(_EVENTS, _read, _answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
