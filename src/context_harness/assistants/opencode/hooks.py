"""OpenCode's hooks and tools. Our plug-in, templates/install/opencode-plugin.js, sends these payloads."""

import re

from context_harness.assistants import hooks
from context_harness.assistants.hooks import HookCall, HookFormat, HookReply, Output, Payload, Phase
from context_harness.assistants.tools import ToolCall, Toolset, tool_actions, with_input
from context_harness.assistants.values import (
    Json,
    as_list,
    as_number,
    as_object,
    as_objects,
    as_string,
    dig,
    text_at,
    text_of,
)
from context_harness.base.hints import Any

_EVENTS: dict[str, Phase] = {
    "session.created": "start",
    "chat.message": "prompt",
    "tool.execute.before": "before_tool",
    "tool.execute.after": "after_tool",
    "session.compacted": "compacting",  # It takes no text, so the next prompt brings it.
    "session.idle": "stop",
}
_TOOLS = tool_actions(
    shell=["bash", "shell"],
    read=["read"],
    search=["grep"],
    edit=["edit", "multiedit", "write"],
    patch=["apply_patch", "patch"],
    todo=["todowrite"],
    agent=["task", "subagent"],
    question=["question"],
    fetch=["webfetch", "websearch"],
    skill=["skill"],
)
_ARGUMENTS = {"patchText": "patch"}


def why_stopped(error: Any) -> str:
    if not error:
        return ""
    if dig(error, "name") == "MessageAbortedError" or dig(error, "type") == "aborted":
        return hooks.INTERRUPTED
    return as_string(dig(error, "data", "message") or dig(error, "message")) or hooks.FAILED


def _read(hook: HookCall, payload: Payload) -> HookCall:
    hook = hooks.with_common_fields(hook, payload)
    if hook.phase == "prompt":
        from context_harness.assistants.opencode.prompts import typed_message
        from context_harness.events import Skill

        parts = as_objects(payload.get("parts"))
        text, command = typed_message(parts, text_at(payload, "cwd"))
        if command:
            hook = hook._replace(events=(Skill(text=command),))
        attachments = tuple(as_string(dig(part, "source", "path")) for part in parts)
        return hook._replace(text=text.encode("utf-8", "replace").decode(), attachments=attachments)
    if hook.phase == "stop":
        return hook._replace(text=text_at(payload, "reply"), cut_short=why_stopped(payload.get("error")))
    hook = hook._replace(takes_context=hook.phase == "after_tool")
    return hooks.with_tool(hook, payload, payload.get("tool_response"))


def _answer(hook: HookCall, reply: HookReply) -> Output:
    return hooks.as_json(reply._asdict())


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """Read `metadata`, and the text: `output` in version 1, `content` in version 2."""
    text = as_string(dig(response, "output")) or text_of(dig(response, "content"))
    call = call._replace(output=text)
    metadata = as_object(dig(response, "metadata"))
    action = _TOOLS.get(call.name)
    if action == "shell":
        return _command(call, metadata)
    if action == "read":
        return _listing(call)
    if action == "search":
        #   /shop/cart.py:      and below it      Line 12: a match
        return call._replace(output=re.sub(r"(?m)^  Line (?=\d)|^(\S.*):$", r"\1", text))
    if action == "question":
        return with_input(call, answers={str(n): answer for n, answer in enumerate(as_list(metadata.get("answers")))})
    if action == "agent":
        return _report(call, metadata)
    return call


def _command(call: ToolCall, metadata: Json) -> ToolCall:
    output, _, notes = call.output.partition("<shell_metadata>")
    if metadata.get("status") == "running":
        return call._replace(outcome="background", job=as_string(metadata.get("shellID")))
    if "User aborted" in notes or "timeout" in notes or metadata.get("timeout") or metadata.get("signal"):
        return call._replace(output=output, outcome="interrupted")
    exit_code = as_number(metadata.get("exit"))
    output = output.removeprefix("(no output)").removesuffix(f"\nExited with code {exit_code}")
    return call._replace(output=output, exit_code=exit_code)


def _listing(call: ToolCall) -> ToolCall:
    start, end = call.output[:1_000], call.output[-200:]
    if "<type>directory</type>" in start or start.startswith("Read directory"):
        return call._replace(failed=True)
    numbers = [int(number) for number in re.findall(r"(?m)^(\d{1,9}): ", call.output)]
    reaches_the_end = "(End of file" in end or (start.startswith("Read file") and "[Output truncated" not in end)
    if not numbers or (numbers[0] == 1 and reaches_the_end):
        return call
    return call._replace(lines=(numbers[0], numbers[-1]))


def _report(call: ToolCall, metadata: Json) -> ToolCall:
    """Return a subagent's report without the tags around it. One that works in the background has none yet."""
    if metadata.get("status") == "running":
        return call._replace(output="")
    if tagged := re.search(r"(?s)<(task_result|subagent)\b[^>]*>(.*)</\1>", call.output):
        return call._replace(output=tagged[2].strip())
    return call


HOOKS = HookFormat(_EVENTS, _read, _answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
