"""Copilot's hook payloads and answers: its own in camelCase, and those for Claude Code's hooks, which it also runs."""

import os
import time

from context_harness.assistants import payloads
from context_harness.assistants.payloads import Firing, Moment, Output, Payload, Reply, text_at

EVENTS: dict[str, Moment] = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before_tool",
    "postToolUse": "after_tool",
    "agentStop": "stop",
    "sessionEnd": "ignored",
    **payloads.COMMON_EVENTS,
    "PostToolUseFailure": "ignored",  # A failed command arrives as a success, with its exit code.
}
_LAG_SECONDS = 0.5


def read(firing: Firing, payload: Payload) -> Firing:
    firing = payloads.with_common_fields(firing, payload)
    if firing.moment == "prompt":
        return firing._replace(attachments=payloads.mentioned_files(firing.text))
    if firing.moment == "stop":
        return firing._replace(text=_final_reply(payload))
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


def _final_reply(payload: Payload) -> str:
    """A stop names no reply, and the transcript gets it some 30 ms after the hook has started."""
    deadline = time.monotonic() + _LAG_SECONDS
    while time.monotonic() < deadline and (path := text_at(payload, "transcriptPath", "transcript_path")):
        records = payloads.saved_records(payload, '.message"')
        last = next((row for row in records if row.get("type") in ("user.message", "assistant.message")), {})
        data = last.get("data")
        if last.get("type") == "assistant.message" and isinstance(data, dict) and not data.get("toolRequests"):
            return text_at(data, "content")
        if not os.path.isdir(os.path.dirname(path)):
            break
        time.sleep(0.01)
    return ""
