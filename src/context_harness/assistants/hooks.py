"""A hook's input and answer in our own terms, and the parts of their form that several assistants share."""

import json
import os
from collections.abc import Callable, Iterator, Mapping

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.tools import ToolCall, with_result
from context_harness.assistants.values import Json, last_records, text_at
from context_harness.base.hints import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from context_harness.events import Event

Payload = Mapping[str, Any]
Phase = Literal["start", "prompt", "before_tool", "after_tool", "reply", "stop", "compacting", "compacted", "ignored"]
Cause = Literal["limit", "error", "interrupt"]
INTERRUPTED, FAILED = "stopped by the user", "ended with an error"
# The events that Claude Code defined and others adopted.
COMMON_EVENTS: dict[str, Phase] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "Stop": "stop",
    "SessionEnd": "ignored",
}
_SIGNS_OF_A_LIMIT = ("usage limit", "rate limit", "hit your", "limit reached", "quota", "429", "credit", "exhausted")
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SILENCE_SECONDS = 1.0
_SHORT_SILENCE_SECONDS = 0.15


class HookCall(NamedTuple):
    """One run of a hook."""

    assistant: str
    event: str  # in the host's words
    phase: Phase
    conversation: str = ""
    folders: tuple[str, ...] = ()  # where the project may be, likeliest first
    text: str = ""  # the person's words in a prompt, or the reply
    raw_text: str = ""  # a prompt with its machine text
    events: "tuple[Event, ...]" = ()  # what that machine text reports
    id: str = ""  # set where an equal id means the very same event
    call: ToolCall | None = None
    attachments: tuple[str, ...] = ()  # files whose text the host added to the prompt
    takes_context: bool = True  # text in our answer reaches the model
    hides_lines: bool = False  # the call showed the model lines of the project, and the host does not say which
    can_ask: bool = False
    cut_short: str = ""  # why a turn did not end normally
    can_continue: bool = True  # this stop may be blocked
    in_transcript: bool = False  # hooks saw little of this turn, so the rest is to be read there
    unsaved: bool = False  # the host marks this run as one that it does not save
    scripted: bool = False  # the host says that a program started this run
    images: int = 0  # attached to a prompt
    title: str = ""  # at a stop: the host's own name for the conversation
    project: str = ""  # the folder in which the host says that the conversation began
    roots: tuple[str, ...] = ()  # every folder that is open in the window

    @property
    def cause(self) -> Cause | None:
        return cause_of(self.cut_short) if self.cut_short else None


class HookReply(NamedTuple):
    """There is no "allow": that would skip the user's own approval."""

    context: str = ""  # for the model
    notice: str = ""  # for the user, where the host has a place for it
    decision: Literal["", "deny", "ask", "continue"] = ""  # "continue" blocks a stop
    reason: str = ""


class Output(NamedTuple):
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0


class HookFormat(NamedTuple):
    """How an assistant talks to its hooks: `HOOKS` in its `hooks` module."""

    events: Mapping[str, Phase]
    fill_in: Callable[[HookCall, Payload], HookCall]  # gets a call that has its assistant, event and phase
    answer: Callable[[HookCall, HookReply], Output]
    from_environment: Callable[[str], Payload | None] | None = None  # an event's payload, where it is not on stdin

    def read(self, hook: HookCall, payload: Payload) -> HookCall:
        hook = self.fill_in(hook, payload)
        if hook.phase != "prompt":
            return hook
        from context_harness.assistants.prompts import reported_events, user_words

        events = (*hook.events, *reported_events(hook.text))
        # Hosts that name no attachments leave a mark in the text for each image.
        images = sum(path.lower().endswith(_IMAGES) for path in hook.attachments) or hook.text.count("[Image #")
        return hook._replace(text=user_words(hook.text), raw_text=hook.text, events=events, images=images)


def load_hooks(assistant: str) -> HookFormat:
    found: HookFormat = ASSISTANTS[assistant].load("hooks").HOOKS
    return found


def receive(named: str, event: str, read_stdin: Callable[[float], Payload | None]) -> Payload | None:
    """Return the payload. An assistant that puts it in the environment may leave stdin open and silent."""
    from_environment = load_hooks(named).from_environment if named in ASSISTANTS else None
    if from_environment and (payload := from_environment(event)):
        return payload if event else read_stdin(_SHORT_SILENCE_SECONDS) or payload
    return read_stdin(_SILENCE_SECONDS)


def true_caller(named: str, payload: Payload) -> str:
    """Cursor and Copilot run Claude Code's hooks and Codex copies them, so that name on the line proves nothing."""
    if "cursor_version" in payload:
        return "cursor"
    # An assistant that was started from another one inherits its variables.
    if named != "claude-code" or os.environ.get("CLAUDE_CODE_SESSION_ID", 0) == payload.get("session_id"):
        return named
    is_rollout = os.path.basename(text_at(payload, "transcript_path")).startswith("rollout-")
    if is_rollout or "turn_id" in payload:
        return "codex"
    if "CURSOR_VERSION" in os.environ and "session_id" not in payload:
        return "cursor"
    is_copilots = "COPILOT_CLI" in os.environ or ("timestamp" in payload and "prompt_id" not in payload)
    return "copilot" if is_copilots else named


def cause_of(message: str) -> Cause:
    """Sort an assistant's message about a turn that ended early."""
    words = message.lower().replace("_", " ")
    if message == INTERRUPTED or "user abort" in words or "aborted by user" in words:
        return "interrupt"
    is_about_length = "context" in words or "output token" in words
    return "limit" if any(sign in words for sign in _SIGNS_OF_A_LIMIT) and not is_about_length else "error"


def with_common_fields(hook: HookCall, payload: Payload, project_variable: str = "") -> HookCall:
    """Read the fields that most hosts name alike."""
    if hook.phase == "start" and payload.get("source") == "compact":
        hook = hook._replace(phase="compacted")
    return hook._replace(
        conversation=text_at(payload, "session_id", "sessionId")[:200],
        folders=(text_at(payload, "cwd"), os.environ.get(project_variable, "")),
        project=os.environ.get(project_variable, ""),
        text=text_at(payload, "prompt") if hook.phase == "prompt" else "",
        can_continue=not payload.get("stop_hook_active"),
    )


def with_tool(hook: HookCall, payload: Payload, response: Any = None, failed: bool = False) -> HookCall:
    """Add the tool call, if the event is about one."""
    if hook.phase not in ("before_tool", "after_tool"):
        return hook
    call = ToolCall(
        text_at(payload, "tool_name", "toolName"),
        payload.get("tool_input", payload.get("toolArgs")),
        id=text_at(payload, "tool_use_id")[:200],
        cwd=text_at(payload, "cwd"),
        assistant=hook.assistant,
        conversation=hook.conversation,
    )
    return hook._replace(call=with_result(call, response, failed) if hook.phase == "after_tool" else call)


def mentioned_files(prompt: str) -> tuple[str, ...]:
    """Return each `@path` of a prompt, for hosts that attach those files."""
    words = prompt[:100_000].replace("\\ ", "\0").split() if "@" in prompt else []
    return tuple(word[1:].replace("\0", " ").rstrip(".,;:!?)") for word in words if word.startswith("@"))[:50]


def saved_records(payload: Payload, holding: str) -> Iterator[Json]:
    """Return the records with some text in them from the end of the payload's transcript, newest first."""
    return last_records(text_at(payload, "transcript_path", "transcriptPath"), holding.encode("utf-8", "replace"))


def as_json(answer: Mapping[str, Any]) -> Output:
    """Leave out empty fields, and escape all but ASCII: a Windows code page would corrupt it."""
    fields = {key: value for key, value in answer.items() if value}
    return Output(json.dumps(fields) + "\n" if fields else "")


def common_answer(hook: HookCall, reply: HookReply) -> Output:
    """Answer in the form that Claude Code defined and others adopted."""
    answer: Json = {}
    specific = {}
    if reply.context:
        specific["additionalContext"] = reply.context
    if reply.decision == "continue":
        answer = {"decision": "block", "reason": reply.reason}
    elif reply.decision:
        specific |= {"permissionDecision": reply.decision, "permissionDecisionReason": reply.reason}
    if specific:
        answer["hookSpecificOutput"] = {"hookEventName": hook.event, **specific}
    return as_json({**answer, "systemMessage": reply.notice})
