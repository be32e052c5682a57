"""Codex's hook payloads and answers."""

import json
import os

from context_harness.assistants import payloads
from context_harness.assistants.payloads import Firing, Moment, Output, Payload, Reply, text_at

EVENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "Stop": "stop",
    "PreCompact": "ignored",  # SessionStart follows.
    "PostCompact": "ignored",
    "SessionEnd": "ignored",
}
_TAIL_BYTES = 2_000_000  # A record holds up to 64 KiB of output, and parallel calls may have added theirs.


def read(firing: Firing, payload: Payload) -> Firing:
    firing = payloads.with_common_fields(firing, payload)
    if firing.moment == "start" and payload.get("source") == "compact":
        return firing._replace(moment="compacted")
    if firing.moment == "stop":
        return firing._replace(text=text_at(payload, "last_assistant_message"))
    firing = payloads.with_tool(firing, payload, payload.get("tool_response"))
    if firing.moment == "after_tool" and firing.call and firing.call.name == "Bash" and firing.call.id:
        exit_code = _exit_code(text_at(payload, "transcript_path"), firing.call.id)
        if exit_code is not None:
            return firing._replace(call=firing.call._replace(exit_code=exit_code))
    return firing


def answer(firing: Firing, reply: Reply) -> Output:
    return payloads.as_json(payloads.common_answer(firing, reply))


def _exit_code(transcript: str, call_id: str) -> int | None:
    """The payload has no exit code, but the end of the transcript already does."""
    if not os.path.isfile(transcript):
        return None
    try:
        with open(transcript, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            lines = file.read().split(b"\n")
    except OSError:
        return None
    wanted = call_id.encode()
    for line in (line for line in reversed(lines) if wanted in line):
        try:
            item = json.loads(line)["payload"]["item"]
            if item["type"] == "CommandExecution" and item["id"] == call_id:
                return int(item["exit_code"])
        except (ValueError, KeyError, TypeError):
            continue
    return None
