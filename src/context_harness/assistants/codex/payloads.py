"""Codex's hook payloads and answers."""

from context_harness.assistants import payloads
from context_harness.assistants.payloads import Firing, Moment, Output, Payload, Reply, text_at
from context_harness.assistants.tools.call import as_number, as_object, dig

EVENTS: dict[str, Moment] = {
    **payloads.COMMON_EVENTS,
    "PreCompact": "ignored",  # SessionStart follows.
    "PostCompact": "ignored",
}


def read(firing: Firing, payload: Payload) -> Firing:
    firing = payloads.with_common_fields(firing, payload)
    if firing.moment == "start" and payload.get("source") == "compact":
        return firing._replace(moment="compacted")
    if firing.moment == "stop":
        return firing._replace(text=text_at(payload, "last_assistant_message"))
    firing = payloads.with_tool(firing, payload, payload.get("tool_response"))
    if firing.moment == "after_tool" and firing.call and firing.call.name == "Bash" and firing.call.id:
        exit_code = _exit_code(payload, firing.call.id)
        if exit_code is not None:
            return firing._replace(call=firing.call._replace(exit_code=exit_code))
    return firing


def answer(firing: Firing, reply: Reply) -> Output:
    return payloads.as_json(payloads.common_answer(firing, reply))


def _exit_code(payload: Payload, call_id: str) -> int | None:
    """The payload has no exit code, but the end of the transcript already does."""
    for record in payloads.saved_records(payload, call_id):
        item = as_object(dig(record, "payload", "item"))
        if (item.get("type"), item.get("id")) == ("CommandExecution", call_id):
            return as_number(item.get("exit_code"))
    return None
