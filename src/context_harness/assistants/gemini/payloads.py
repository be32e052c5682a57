"""Gemini CLI's hook payloads and answers."""

from context_harness.assistants import payloads
from context_harness.assistants.payloads import Firing, Moment, Output, Payload, Reply, text_at

EVENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "stop",
    "PreCompress": "ignored",  # It fires before every model call, compacting or not.
    "SessionEnd": "ignored",
}
_NO_REPLY = "[no response text]"


def read(firing: Firing, payload: Payload) -> Firing:
    firing = payloads.with_common_fields(firing, payload, "GEMINI_PROJECT_DIR")
    if firing.moment == "prompt":
        return firing._replace(attachments=payloads.mentioned_files(firing.text))
    if firing.moment == "stop":
        return firing._replace(text=text_at(payload, "prompt_response").removesuffix(_NO_REPLY))
    firing = firing._replace(takes_context=firing.moment != "before_tool")
    return payloads.with_tool(firing, payload, payload.get("tool_response"))


def answer(firing: Firing, reply: Reply) -> Output:
    if reply.decision == "deny":
        return payloads.as_json({"decision": "deny", "reason": reply.reason})
    return payloads.as_json(payloads.common_answer(firing, reply))
