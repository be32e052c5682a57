"""Gemini CLI's hooks: their payloads, our answers, and its tools."""

import os
import re

from context_harness.assistants import hooks
from context_harness.assistants.hooks import HookCall, HookFormat, HookReply, Output, Payload, Phase
from context_harness.assistants.tools import ToolCall, Toolset, tool_actions, with_input
from context_harness.assistants.values import as_number, contents, dig, text_at, text_of, word_after
from context_harness.base.hints import Any
from context_harness.base.text import decode

_EVENTS: dict[str, Phase] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "stop",
    "PreCompress": "ignored",  # It fires before every model call, compacting or not.
    "SessionEnd": "ignored",
}
_NO_REPLY = "[no response text]"
_TOOLS = tool_actions(
    shell=["run_shell_command"],
    read=["read_file", "read_many_files"],
    search=["grep_search", "search_file_content"],
    edit=["replace", "write_file"],
    todo=["write_todos"],
    agent=["invoke_agent"],
    question=["ask_user"],
    plan=["exit_plan_mode"],
    fetch=["web_fetch", "google_web_search"],
    skill=["activate_skill"],
)
_ARGUMENTS = {"include": "paths", "allow_multiple": "all"}
_CUT_OFF = ("Command was cancelled by user before it could complete", "Command was automatically cancelled")
_MAX_PLAN_BYTES = 100_000
_TRAILERS = ("Error", "Exit Code", "Signal", "Background PIDs", "Process Group PGID")


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = hooks.with_common_fields(hook, payload, "GEMINI_PROJECT_DIR")
    if hook.phase == "prompt":
        return hook._replace(attachments=hooks.mentioned_files(hook.text))
    if hook.phase == "stop":
        reply = text_at(payload, "prompt_response").removesuffix(_NO_REPLY)
        return hook._replace(text=reply, in_transcript=_began_with_a_command(payload))
    hook = hook._replace(takes_context=hook.phase != "before_tool")
    return hooks.with_tool(hook, payload, payload.get("tool_response"))


def _began_with_a_command(payload: Payload) -> bool:
    """Hooks get a custom command's template. Only the transcript has what was typed."""
    message = next(hooks.saved_records(payload, '"displayContent"'), {})
    typed, sent = text_of(message.get("displayContent")), text_of(message.get("content"))
    return typed.startswith("/") and sent.startswith(text_at(payload, "prompt"))


def _answer(hook: HookCall, reply: HookReply) -> Output:
    if reply.decision == "deny":
        return hooks.as_json({"decision": "deny", "reason": reply.reason})
    return hooks.common_answer(hook, reply)


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """Read `llmContent`, `returnDisplay` and `error`."""
    details = response if isinstance(response, dict) else {"llmContent": response}
    text = text_of(details.get("llmContent")).removeprefix("<untrusted_context>\n")
    text = text.partition("\n\n<hook_context>")[0].removesuffix("\n</untrusted_context>")
    call = call._replace(failed=call.failed or bool(details.get("error")))
    action = _TOOLS.get(call.name)
    if action == "shell":
        return _command(call, text)
    if action == "plan":
        return _plan(call, text)
    if action == "read":
        shown = re.search(r"Status: Showing lines (\d{1,9})-(\d{1,9}) of", text[:300])
        return call._replace(lines=(int(shown[1]), int(shown[2])) if shown else None)
    if action == "search":
        #   File: src/cart.py      L12: a match
        return call._replace(output=re.sub(r"(?m)^(?:File: |L(?=\d))", "", text))
    if action == "edit":
        return call._replace(former=text_of(dig(details, "returnDisplay", "originalContent")))
    return call._replace(output=text)


def _plan(call: ToolCall, text: str) -> ToolCall:
    """The result names the plan's file. A transcript cannot make us read any other kind."""
    path = text.rpartition(" is stored at: ")[2].partition("\n")[0]
    plan = ""
    if path.endswith(".md") and os.path.basename(os.path.dirname(path)) == "plans":
        plan = decode(contents(path, _MAX_PLAN_BYTES))
    feedback = text.partition("User feedback: ")[2].rpartition("\n\nThe plan is stored")[0]
    return with_input(call, plan=plan, approved=text.startswith("Plan approved"), feedback=feedback)


def _command(call: ToolCall, text: str) -> ToolCall:
    """The output stands between `Output:` and a few labelled lines, of which `Exit Code` is left out for 0."""
    if text.startswith(_CUT_OFF):
        return call._replace(output=text, outcome="interrupted")
    if text.startswith(("Command moved to background", "Command is running in background")):
        return call._replace(outcome="background", job=word_after(text, "PID:"))
    lines, trailers = text.split("\n"), {}
    while lines and (label := lines[-1].partition(": ")[0]) in _TRAILERS and label not in trailers:
        if label == "Error" and lines[-1] != "Error: (none)":
            break
        trailers[label] = lines.pop().partition(": ")[2]
    heading, labelled, output = "\n".join(lines).partition("Output: ")
    if not labelled or not trailers:
        return call._replace(output=text)
    if heading and not heading.startswith("Command: "):  # The label was part of the output.
        output = heading + labelled + output
    if output == "(empty)":
        output = ""
    if trailers.get("Signal", "(none)") != "(none)":
        return call._replace(output=output, exit_code=None)
    return call._replace(output=output, exit_code=as_number(trailers.get("Exit Code", 0)))


HOOKS = HookFormat(_EVENTS, _read, _answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
