"""Copilot's hook payloads and answers: its own in camelCase, and those for Claude Code's hooks, which it also runs."""

import os

from context_harness.assistants import payloads
from context_harness.assistants.payloads import Firing, Moment, Output, Payload, Reply

EVENTS: dict[str, Moment] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before_tool",
    "postToolUse": "after_tool",
    "agentStop": "stop",
    "sessionEnd": "ignored",
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "Stop": "stop",
    "PostToolUseFailure": "ignored",  # A failed command arrives as a success, with its exit code.
    "SessionEnd": "ignored",
}


def read(firing: Firing, payload: Payload) -> Firing:
    firing = payloads.with_common_fields(firing, payload)
    if firing.moment == "prompt":
        return firing._replace(attachments=payloads.mentioned_files(firing.text))
    if firing.moment == "stop":
        return firing._replace(in_transcript="reply")
    firing = firing._replace(takes_context=firing.moment != "before_tool")
    result = payload.get("toolResult") or payload.get("tool_result") or payload.get("tool_response")
    return payloads.with_tool(firing, payload, result)


def answer(firing: Firing, reply: Reply) -> Output:
    answer: dict[str, object] = {"additionalContext": reply.context}
    if reply.decision == "deny":
        answer |= {"permissionDecision": "deny", "permissionDecisionReason": reply.reason}
    elif reply.decision == "continue":
        answer |= {"decision": "block", "reason": reply.reason}
    if reply.decision and firing.event[0].isupper() and "COPILOT_CLI" not in os.environ:
        # VS Code's own agent sends these payloads too, and looks for a decision one level down.
        answer["hookSpecificOutput"] = {"hookEventName": firing.event, **{k: v for k, v in answer.items() if v}}
    return payloads.as_json(answer)
