"""Codex's hooks: their payloads, our answers, and its tools."""

import os
from itertools import chain, islice

from context_harness.assistants import hooks
from context_harness.assistants.hooks import HookCall, HookFormat, Payload, Phase
from context_harness.assistants.tools import ToolCall, Toolset, tool_actions
from context_harness.assistants.values import Json, as_number, as_object, as_string, dig, last_records, text_at, text_of
from context_harness.base.hints import Any

_EVENTS: dict[str, Phase] = {
    **hooks.COMMON_EVENTS,
    "Interrupt": "stop",
    "PreCompact": "ignored",  # SessionStart follows.
    "PostCompact": "ignored",
}
_TOOLS = tool_actions(
    shell=["Bash", "exec_command", "shell", "shell_command", "local_shell"],
    patch=["apply_patch"],
    todo=["update_plan"],
    question=["request_user_input"],
)
_ARGUMENTS = {"cmd": "command", "input": "patch", "plan": "todos"}
IMPORTED_TURN = "external-import-"  # starts the id of a turn that was copied from another assistant
APPROVAL = "Implement the plan."  # what Codex sends when the person accepts a plan
_HEADERS = ("Chunk ID:", "Wall time:", "Exit code:")
_EXIT_LINES = ("Process exited with code ", "Exit code: ")
_REFUSALS = (
    "apply_patch verification failed",
    "unsupported call",
    "aborted by user",
    "exec command rejected",
    "exec_command failed",
)


def is_scripted(record: Json, default: bool = False) -> bool:
    """Tell whether a turn, or else its thread, was started by `codex exec`."""
    if started_by := dig(record, "turn_attribution", "turn_trigger") or record.get("source"):
        return bool(started_by == "exec")
    return default


def home_of(transcript: str) -> str:
    """Return Codex's folder, which holds `sessions/YYYY/MM/DD/` and `archived_sessions/`."""
    folder = os.path.dirname(transcript)
    if folder.endswith("archived_sessions"):
        return os.path.dirname(folder)
    return os.path.dirname(os.path.dirname(os.path.dirname(os.path.dirname(folder))))


def title_of(transcript: str, thread: str) -> str:
    names = last_records(os.path.join(home_of(transcript), "session_index.jsonl"), thread.encode("ascii", "replace"))
    return next((as_string(row.get("thread_name")) for row in names if row.get("id") == thread), "")


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = hooks.with_common_fields(hook, payload)
    hook = hook._replace(unsaved=payload.get("transcript_path", "") is None)
    if hook.phase == "prompt":
        return _prompt(hook, payload)
    if hook.phase == "stop":
        return _stop(hook, payload)
    hook = hooks.with_tool(hook, payload, payload.get("tool_response"))
    if hook.phase == "after_tool" and hook.call and hook.call.name == "Bash" and hook.call.id:
        exit_code = _exit_code(payload, hook.call.id)
        if exit_code is not None:
            return hook._replace(call=hook.call._replace(exit_code=exit_code))
    return hook


def _prompt(hook: HookCall, payload: Payload) -> HookCall:
    starts = chain(hooks.saved_records(payload, '"turn_trigger"'), hooks.saved_records(payload, '"session_meta"'))
    hook = hook._replace(scripted=is_scripted(as_object(next(starts, {}).get("payload"))))
    if hook.text.strip() != APPROVAL:
        return hook
    from context_harness.events import Plan

    items = (as_object(dig(row, "payload", "item")) for row in hooks.saved_records(payload, '"item_completed"'))
    last = next((item for item in items if item.get("type") in ("Plan", "UserMessage")), {})
    if last.get("type") == "Plan":
        hook = hook._replace(text="", events=(Plan(text=as_string(last.get("text")).strip(), approved=True),))
    return hook._replace(in_transcript=True)


def _stop(hook: HookCall, payload: Payload) -> HookCall:
    """A plan is not in the reply, `/goal` fires no prompt hook, and no hook names an import's source."""
    last_two = islice(hooks.saved_records(payload, '"task_started"'), 2)
    follows_an_import = any(as_string(dig(row, "payload", "turn_id")).startswith(IMPORTED_TURN) for row in last_two)
    reply = text_at(payload, "last_assistant_message")
    turn = as_object(next(hooks.saved_records(payload, '"turn_trigger"'), {}).get("payload"))
    return hook._replace(
        text=reply,
        title=title_of(text_at(payload, "transcript_path"), hook.conversation),
        scripted=is_scripted(turn),
        cut_short=hooks.INTERRUPTED if hook.event == "Interrupt" else "",
        in_transcript=not reply or follows_an_import or dig(turn, "turn_attribution", "turn_trigger") == "goal",
    )


def _exit_code(payload: Payload, call_id: str) -> int | None:
    """The payload has no exit code, but the end of the transcript already does."""
    for record in hooks.saved_records(payload, call_id):
        item = as_object(dig(record, "payload", "item"))
        if (item.get("type"), item.get("id")) == ("CommandExecution", call_id):
            return as_number(item.get("exit_code"))
    return None


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """A hook gets a command's bare output, with no exit code. The model gets it under a header, or once as JSON."""
    text, code = text_of(dig(response, "content") or response), call.exit_code
    if dig(response, "isError"):  # from an MCP server
        return call._replace(failed=True)
    if call.name != "Bash":
        text, code = _unwrapped(text, code)
    if _TOOLS.get(call.name) == "shell" and code is None and text.startswith("aborted by user after"):
        return call._replace(outcome="interrupted")
    refused = code is None and (text.startswith(_REFUSALS) or " blocked by PreToolUse hook" in text[:80])
    unapplied = call.name == "apply_patch" and bool(code or (code is None and text and "Success" not in text[:200]))
    return call._replace(output=text, exit_code=code, failed=call.failed or refused or unapplied)


def _unwrapped(text: str, code: int | None) -> tuple[str, int | None]:
    """Return the output and the exit code from what the model got."""
    if text.startswith("{") and "output" in (wrapped := as_object(text)):
        text, code = as_string(wrapped["output"]), as_number(dig(wrapped, "metadata", "exit_code"))
    if text.startswith("Command: "):  # Some releases repeat it above the header.
        text = text[text.find("\nChunk ID:") + 1 :]
    while text.startswith(_HEADERS) and "\nOutput:" in text[:400]:
        header, _, text = text.partition("\nOutput:")
        text = text.removeprefix("\n")
        for line in header.split("\n"):
            if line.startswith(_EXIT_LINES):
                code = as_number(line.rpartition(" ")[2])
    return text, code


HOOKS = HookFormat(_EVENTS, _read, hooks.common_answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
