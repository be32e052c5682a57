"""Claude Code's hook payloads and answers."""

from context_harness.assistants import payloads
from context_harness.assistants.payloads import Firing, Moment, Output, Payload, Reply, text_at

EVENTS: dict[str, Moment] = {
    **payloads.COMMON_EVENTS,
    "PostToolUseFailure": "after_tool",
    "UserPromptExpansion": "ignored",  # The prompt hook has already seen the typed line.
    "PostToolBatch": "ignored",
    "PreCompact": "ignored",  # An answer would go into the summary; SessionStart follows.
    "PostCompact": "ignored",
}


def read(firing: Firing, payload: Payload) -> Firing:
    firing = payloads.with_common_fields(firing, payload, "CLAUDE_PROJECT_DIR")
    if firing.moment == "start" and payload.get("source") == "compact":
        return firing._replace(moment="compacted")
    if firing.moment == "prompt":
        return firing._replace(attachments=payloads.mentioned_files(firing.text))
    if firing.moment == "stop":
        return firing._replace(text=text_at(payload, "last_assistant_message"))
    failed = firing.event == "PostToolUseFailure"
    response = payload.get("error" if failed else "tool_response")
    can_ask = payload.get("permission_mode") != "bypassPermissions"  # That mode promises no questions.
    return payloads.with_tool(firing._replace(can_ask=can_ask), payload, response, failed)


def answer(firing: Firing, reply: Reply) -> Output:
    return payloads.as_json(payloads.common_answer(firing, reply))
