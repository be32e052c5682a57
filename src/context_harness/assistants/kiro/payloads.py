"""Kiro's hook payloads and answers, in its three generations."""

import json
import os

from context_harness.assistants import payloads
from context_harness.assistants.payloads import Firing, Moment, Output, Payload, Reply

EVENTS: dict[str, Moment] = {
    # IDE 1.x and CLI V3
    **payloads.COMMON_EVENTS,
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


def payload_from_environment(event: str) -> Payload | None:
    """Return what IDE 0.x put in USER_PROMPT, in place of a payload on stdin."""
    text = payloads.text_at(os.environ, "USER_PROMPT")
    if event not in ("promptSubmit", "agentStop") and text.startswith("{") and '"toolName"' in text:
        try:
            return {"hook_event_name": event or "postToolUse", **json.loads(text)}
        except ValueError:
            return None
    if event in ("promptSubmit", "agentStop") or (text and not event):
        return {"hook_event_name": event or "promptSubmit", "prompt": text}
    return None


def read(firing: Firing, payload: Payload) -> Firing:
    firing = payloads.with_common_fields(firing, payload)._replace(takes_context=firing.moment == "prompt")
    if firing.moment == "prompt":  # Some builds send an empty prompt.
        return firing._replace(text=firing.text or payloads.text_at(os.environ, "USER_PROMPT"))
    if firing.moment == "stop":  # Only its shell tool has hooks, and a stop names no reply.
        return firing._replace(in_transcript=True, can_continue=firing.event != "agentStop")
    response = payload.get("tool_response", payload.get("toolResult"))
    return payloads.with_tool(firing, payload, response, payload.get("toolSuccess") is False)


def answer(firing: Firing, reply: Reply) -> Output:
    if reply.decision == "deny":
        return Output(stderr=reply.reason + "\n", exit_code=2)
    if reply.decision == "continue":
        return payloads.as_json({"decision": "block", "reason": reply.reason})
    return Output(reply.context)
