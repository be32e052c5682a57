"""Claude Code's hooks: their payloads, our answers, and its tools."""

import os
import re

from context_harness.assistants import hooks
from context_harness.assistants.hooks import HookCall, HookFormat, Payload, Phase
from context_harness.assistants.tools import ToolCall, Toolset, shell_command, tool_actions, with_input
from context_harness.assistants.values import (
    Json,
    as_number,
    as_object,
    as_string,
    dig,
    last_records,
    streams_of,
    text_at,
    text_of,
    word_after,
)
from context_harness.base.hints import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from context_harness.events import Event

_EVENTS: dict[str, Phase] = {
    **hooks.COMMON_EVENTS,
    "PostToolUseFailure": "after_tool",
    "StopFailure": "stop",
    "UserPromptExpansion": "ignored",  # The prompt hook has already seen the typed line.
    "PostToolBatch": "ignored",
    "PreCompact": "ignored",  # An answer would go into the summary; SessionStart follows.
    "PostCompact": "ignored",
}
_TOOLS = tool_actions(
    shell=["Bash", "PowerShell"],
    read=["Read"],
    search=["Grep"],
    edit=["Edit", "MultiEdit", "NotebookEdit", "Write"],
    todo=["TodoWrite", "TaskCreate", "TaskUpdate"],
    agent=["Task", "Agent"],
    job=["TaskOutput", "TaskStop"],
    question=["AskUserQuestion"],
    plan=["ExitPlanMode"],
    fetch=["WebFetch", "WebSearch"],
    skill=["Skill"],
)
REFUSED = "The user doesn't want"  # starts the result of a call that the person turned down
_DEFAULT_READ_LINES = 2_000
_STILL_RUNNING = ("Command running in background", "Command was manually backgrounded", "Async agent launched")


def is_scripted(entry_point: object) -> bool:
    """`claude -p` is "sdk-cli", and the libraries are "sdk-py" and "sdk-ts"."""
    return as_string(entry_point).startswith("sdk-")


def title_of(transcript: str) -> str:
    """Return the name that the person gave a conversation, or else the model's. Both are saved again now and then."""
    rows = list(last_records(transcript, b'-title"'))
    titles = [row.get(key) for key in ("customTitle", "aiTitle") for row in rows]
    return as_string(next(filter(None, titles), ""))


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = hooks.with_common_fields(hook, payload, "CLAUDE_PROJECT_DIR")
    if "DEVIN_PROJECT_DIR" in os.environ and os.environ.get("CLAUDE_CODE_SESSION_ID") != hook.conversation:
        return hook._replace(phase="ignored")  # Devin runs these hooks too, and its work is not Claude Code's.
    hook = hook._replace(
        unsaved=os.environ.get("CLAUDE_CODE_STARTER_SAVES_NOTHING") == "1",
        scripted=is_scripted(os.environ.get("CLAUDE_CODE_ENTRYPOINT")),
    )
    if hook.phase == "prompt":
        return hook._replace(attachments=hooks.mentioned_files(hook.text), events=_typed_command(hook.text))
    if hook.phase == "stop":
        return _stop(hook, payload)
    hook = hook._replace(can_ask=payload.get("permission_mode") != "bypassPermissions")  # It promises no questions.
    if hook.event == "PostToolUseFailure":
        hook = hooks.with_tool(hook, payload, payload.get("error"), failed=True)
    else:
        hook = hooks.with_tool(hook, payload, payload.get("tool_response"))
    if not hook.call or hook.phase != "after_tool":
        return hook
    call = hook.call._replace(cwd=_before_cd(hook.call.cwd, shell_command(hook.call)))
    if payload.get("is_interrupt"):
        call = call._replace(outcome="interrupted")
    return hook._replace(call=call)


def _stop(hook: HookCall, payload: Payload) -> HookCall:
    hook = hook._replace(title=title_of(text_at(payload, "transcript_path")))
    message = text_at(payload, "last_assistant_message")
    if hook.event == "StopFailure":  # Its last message is the error, so what the model said is in the transcript.
        return hook._replace(cut_short=message or text_at(payload, "error") or hooks.FAILED, in_transcript=True)
    return hook._replace(text=message, in_transcript=_had_a_refusal(payload))


def _typed_command(prompt: str) -> "tuple[Event, ...]":
    """Built-in and unknown commands fire no hook, so what starts with a slash is a custom one, or else a path."""
    word = "".join(prompt.split(maxsplit=1)[:1])
    name = word.removeprefix("/")
    if name in (word, "", "harness") or "/" in name or not name.isprintable() or os.path.exists(word):
        return ()
    from context_harness.events import Skill

    return (Skill(text=name),)


def _before_cd(cwd: str, command: str) -> str:
    """After `cd api && pytest`, a payload names the folder that the command ended in. Return the one it began in."""
    if "cd " not in command:
        return cwd
    moves = re.findall(r"""(?:^|[;&\n])\s*cd +["']?([^"';&|\n]+)""", command[:2_000])
    return cwd.removesuffix(os.sep + os.path.normpath("/".join(move.strip() for move in moves)))


def _had_a_refusal(payload: Payload) -> bool:
    """No hook fires when the person turns down a call or a plan, though they may say why."""
    turn = text_at(payload, "prompt_id")
    return bool(turn) and any(
        row.get("promptId") == turn for row in hooks.saved_records(payload, f'"content":"{REFUSED}')
    )


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """Read a hook's object, or the text that the model got."""
    details, text = {}, text_of(response)
    if isinstance(response, dict):
        details, text = response, text_of(response.get("content"))
    if "stdout" in details:
        text = streams_of(details)
    action = _TOOLS.get(call.name)
    if call.name == "WebFetch":
        text = text or as_string(details.get("result"))
    if call.name == "WebSearch":  # Its summary stands among objects that list the links.
        text = text or text_of(details.get("results"))
    if action == "shell":
        return _command(call, text, details)
    if action == "job":
        return _job(call, as_object(details.get("task")))
    if action == "question":
        return _answered(call, text, details)
    if action == "plan":
        plan = details.get("plan") or as_object(call.input).get("plan") or text.partition("## Approved Plan:")[2]
        if call.failed and not text.startswith(REFUSED):
            return call
        return with_input(call._replace(failed=False), plan=plan, approved=not call.failed)
    if action == "read":
        return call._replace(lines=_shown(call, dig(details, "file"), text))
    if action == "edit":
        return call._replace(former=text_of(details.get("originalFile")))
    if call.name in ("TaskCreate", "TaskUpdate"):
        task = as_object(call.input)
        identity = task.get("taskId", dig(details, "task", "id"))
        item = {"id": identity, "content": task.get("subject"), "status": task.get("status")}
        return call._replace(input={"todos": [item], "merge": True})
    return call._replace(output="" if text.startswith(_STILL_RUNNING) else text)


def _command(call: ToolCall, text: str, details: Json) -> ToolCall:
    first, _, rest = text.removeprefix("Error: ").partition("\n")
    if call.failed and first.startswith("Exit code "):
        if details.get("interrupted") or rest.startswith(("[Request interrupted", "Command timed out")):
            return call._replace(output=rest, outcome="interrupted")
        return call._replace(output=rest, exit_code=as_number(first.removeprefix("Exit code ")))
    if details.get("interrupted") or (call.failed and text.startswith("Command timed out")):
        return call._replace(output=text, outcome="interrupted")
    if call.failed and _never_ran(text):
        return call
    if call.failed:  # Earlier releases gave a failed command's output with no code.
        return call._replace(output=text, outcome="failed")
    if details.get("backgroundTaskId") or text.startswith(_STILL_RUNNING):
        job = as_string(details.get("backgroundTaskId")) or word_after(first, "ID:")
        return call._replace(output=text, outcome="background", job=job)
    # Bare text comes from a converted or trimmed transcript, whose "no error" says nothing of the exit code.
    if not details or details.get("returnCodeInterpretation"):
        return call._replace(output=text, exit_code=None)
    return call._replace(output=text, exit_code=0)


def _job(call: ToolCall, task: Json) -> ToolCall:
    call = call._replace(job=as_string(as_object(call.input).get("task_id")))
    if call.name == "TaskStop" or task.get("status") == "killed":
        return call._replace(outcome="interrupted")
    return call._replace(output=as_string(task.get("output")), exit_code=as_number(task.get("exitCode")))


def _answered(call: ToolCall, text: str, details: Json) -> ToolCall:
    #   User has answered your questions: "Which store?"="Redis", "Keep the API?"="Yes". You can now continue
    answers = as_object(details.get("answers")) or dict(
        re.findall(r'(?s)"(.+?)"="(.*?)"(?=, "|\. | user)', text[:20_000])
    )
    with_notes = {key: [answer, dig(details, "annotations", key, "notes")] for key, answer in answers.items()}
    return with_input(call, answers=with_notes)


def _never_ran(text: str) -> bool:
    start = text[:300].lower()
    signs = ("<tool_use_error>", "the user doesn't want", "hook", "permission to use", "requested permissions")
    return not text or any(sign in start for sign in (*signs, "approval", "was blocked", "[request interrupted"))


def _shown(call: ToolCall, file: Any, text: str) -> tuple[int, int] | None:
    from context_harness.assistants.tools.visits import WHOLE, listed_lines

    start, count, total = (as_number(dig(file, key)) for key in ("startLine", "numLines", "totalLines"))
    if start and count and count == total:
        return WHOLE
    if start and count:
        return start, start + count - 1
    lines = listed_lines(text)
    asked_for_all = {"offset", "limit"}.isdisjoint(as_object(call.input))
    if lines and asked_for_all and lines[0] == 1 and lines[1] < _DEFAULT_READ_LINES:
        return WHOLE
    return lines


HOOKS = HookFormat(_EVENTS, _read, hooks.common_answer)
TOOLS = Toolset(_TOOLS, {}, _with_result)
