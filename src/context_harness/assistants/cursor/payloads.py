"""Cursor's hook payloads and answers. It sends the same ones to Claude Code's hooks, which it also runs."""

import os

from context_harness.assistants import payloads
from context_harness.assistants.payloads import Firing, Moment, Output, Payload, Reply, text_at
from context_harness.assistants.tools.call import as_list, as_objects

EVENTS: dict[str, Moment] = {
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
_CUT_SHORT = {"aborted": "stopped by the user", "error": "ended with an error"}


def read(firing: Firing, payload: Payload) -> Firing:
    firing = firing._replace(
        conversation=text_at(payload, "conversation_id", "session_id")[:200],
        folders=(*_roots(payload), os.environ.get("CURSOR_PROJECT_DIR", ""), _native(text_at(payload, "cwd"))),
        takes_context=firing.event in ("beforeSubmitPrompt", "postToolUse"),
        can_ask=firing.event == "beforeShellExecution",
    )
    if firing.moment in ("prompt", "reply"):
        text, generation = text_at(payload, "prompt", "text"), text_at(payload, "generation_id")
        return firing._replace(text=text, id=generation, attachments=_attachments(payload))
    if firing.moment == "stop":
        cut_short = _CUT_SHORT.get(text_at(payload, "status"), "")
        return firing._replace(cut_short=cut_short, can_continue=not payload.get("loop_count"))
    response = payload.get("tool_output", payload.get("output", payload.get("error_message")))
    return payloads.with_tool(firing, _as_tool(firing.event, payload), response, firing.event == "postToolUseFailure")


def answer(firing: Firing, reply: Reply) -> Output:
    """Always print an object: Cursor blocks a tool when a permission hook prints anything else."""
    answer: dict[str, object] = {"continue": firing.moment == "prompt", "additional_context": reply.context}
    if reply.decision == "continue":
        answer["followup_message"] = reply.reason
    elif reply.decision:
        answer |= {"permission": reply.decision, "user_message": reply.reason, "agent_message": reply.reason}
    return Output(payloads.as_json(answer).stdout or "{}\n")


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
    return path[1:] if path[:1] == "/" and path[2:4] == ":/" else path
