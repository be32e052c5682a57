"""A hook's input and answer in our own terms, and the parts of their form that several hosts share.

Each host's `payloads` module fits `Host`.
"""

import json
import os
from collections.abc import Iterator, Mapping

from context_harness.assistants.tools import with_result
from context_harness.assistants.tools.call import Json, ToolCall, last_records
from context_harness.base.hints import Any, Literal, NamedTuple, Protocol

Payload = Mapping[str, Any]
Moment = Literal["start", "prompt", "before_tool", "after_tool", "reply", "stop", "compacting", "compacted", "ignored"]
# The events that Claude Code defined and others adopted.
COMMON_EVENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "Stop": "stop",
    "SessionEnd": "ignored",
}


class Firing(NamedTuple):
    """One run of a hook."""

    assistant: str
    event: str  # in the host's words
    moment: Moment
    conversation: str = ""
    folders: tuple[str, ...] = ()  # where the project may be, likeliest first
    text: str = ""  # the prompt or the reply
    id: str = ""  # set where an equal id means the very same event
    call: ToolCall | None = None
    attachments: tuple[str, ...] = ()  # files whose text the host added to the prompt
    takes_context: bool = True  # text in our answer reaches the model
    can_ask: bool = False
    cut_short: str = ""  # why a turn did not end normally
    can_continue: bool = True  # this stop may be blocked
    in_transcript: bool = False  # hooks saw little of this turn, so the rest is to be read there


class Reply(NamedTuple):
    """There is no "allow": that would skip the user's own approval."""

    context: str = ""  # for the model
    notice: str = ""  # for the user, where the host has a place for it
    decision: Literal["", "deny", "ask", "continue"] = ""  # "continue" blocks a stop
    reason: str = ""


class Output(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0


class Host(Protocol):
    EVENTS: Mapping[str, Moment]

    def read(self, firing: Firing, payload: Payload) -> Firing:
        """Fill in a firing that has its assistant, event and moment."""

    def answer(self, firing: Firing, reply: Reply) -> Output: ...


def text_at(payload: Payload, *keys: str) -> str:
    """Return the first of these fields that holds text, without the lone surrogates that JSON allows."""
    text: str = next((value for key in keys if isinstance(value := payload.get(key), str) and value), "")
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def with_common_fields(firing: Firing, payload: Payload, project_variable: str = "") -> Firing:
    """Read the fields that most hosts name alike."""
    return firing._replace(
        conversation=text_at(payload, "session_id", "sessionId")[:200],
        folders=(text_at(payload, "cwd"), os.environ.get(project_variable, "")),
        text=text_at(payload, "prompt") if firing.moment == "prompt" else "",
        can_continue=not payload.get("stop_hook_active"),
    )


def with_tool(firing: Firing, payload: Payload, response: Any = None, failed: bool = False) -> Firing:
    """Add the tool call, if the event is about one."""
    if firing.moment not in ("before_tool", "after_tool"):
        return firing
    call = ToolCall(
        text_at(payload, "tool_name", "toolName"),
        payload.get("tool_input", payload.get("toolArgs")),
        id=text_at(payload, "tool_use_id")[:200],
        cwd=text_at(payload, "cwd"),
        assistant=firing.assistant,
        conversation=firing.conversation,
    )
    return firing._replace(call=with_result(call, response, failed) if firing.moment == "after_tool" else call)


def mentioned_files(prompt: str) -> tuple[str, ...]:
    """Return each `@path` of a prompt, for hosts that attach those files."""
    words = prompt[:100_000].replace("\\ ", "\0").split() if "@" in prompt else []
    return tuple(word[1:].replace("\0", " ").rstrip(".,;:!?)") for word in words if word.startswith("@"))[:50]


def saved_records(payload: Payload, holding: str) -> Iterator[Json]:
    """Return the records with some text in them from the end of the payload's transcript, newest first."""
    return last_records(text_at(payload, "transcript_path", "transcriptPath"), holding.encode())


def as_json(answer: Mapping[str, Any]) -> Output:
    """Leave out empty fields, and escape all but ASCII: a Windows code page would corrupt it."""
    fields = {key: value for key, value in answer.items() if value}
    return Output(json.dumps(fields) + "\n" if fields else "")


def common_answer(firing: Firing, reply: Reply) -> dict[str, Any]:
    """Return the form that Claude Code defined and others adopted."""
    specific = {"additionalContext": reply.context} if reply.context else {}
    if reply.decision in ("deny", "ask"):
        specific |= {"permissionDecision": reply.decision, "permissionDecisionReason": reply.reason}
    return {
        **({"decision": "block", "reason": reply.reason} if reply.decision == "continue" else {}),
        "hookSpecificOutput": specific and {"hookEventName": firing.event, **specific},
        "systemMessage": reply.notice,
    }
