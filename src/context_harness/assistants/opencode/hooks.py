"""OpenCode's hooks and tools. Our plug-in, templates/install/opencode-plugin.js, sends these payloads."""

import re

from context_harness.assistants import hooks
from context_harness.assistants.hooks import HookCall, HookFormat, Output, Payload, Phase, Reply, text_at
from context_harness.assistants.tools.call import (
    Action,
    ToolCall,
    Toolset,
    as_list,
    as_number,
    as_object,
    as_objects,
    as_string,
    dig,
    text_of,
    with_input,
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
_TOOLS: dict[str, Action] = {
    "bash": "shell",
    "read": "read",
    "grep": "search",
    "edit": "edit",
    "multiedit": "edit",
    "write": "edit",
    "apply_patch": "patch",
    "todowrite": "todo",
    "task": "agent",
    "question": "question",
    "webfetch": "fetch",
    "websearch": "fetch",
    "skill": "skill",
}
_ARGUMENTS = {
    "filePath": "path",
    "oldString": "old",
    "newString": "new",
    "replaceAll": "all",
    "offset": "start",
    "limit": "count",
    "workdir": "cwd",
    "patchText": "patch",
}


def typed_text(parts: Any) -> str:
    """Return a user message without the parts that OpenCode or a plug-in added."""
    text = text_of([part for part in as_objects(parts) if part.get("type") == "text" and not part.get("synthetic")])
    quoted = re.fullmatch(r'(?s)"((?:[^"\\]|\\.)*+)"', text)  # `opencode run` quotes an argument with a space in it.
    return quoted[1].replace('\\"', '"') if quoted else text


def why_stopped(error: Any) -> str:
    if not error:
        return ""
    if dig(error, "name") == "MessageAbortedError":
        return hooks.INTERRUPTED
    return as_string(dig(error, "data", "message")) or hooks.FAILED


def _read(hook: HookCall, payload: Payload) -> HookCall:
    parts = as_objects(payload.get("parts"))
    hook = hooks.with_common_fields(hook, {**payload, "prompt": typed_text(parts)})
    if hook.phase == "prompt":
        return hook._replace(attachments=tuple(as_string(dig(part, "source", "path")) for part in parts))
    if hook.phase == "stop":
        return hook._replace(text=text_at(payload, "reply"), cut_short=why_stopped(payload.get("error")))
    return hooks.with_tool(
        hook._replace(takes_context=hook.phase == "after_tool"), payload, payload.get("tool_response")
    )


def _answer(hook: HookCall, reply: Reply) -> Output:
    return hooks.as_json(reply._asdict())


def _with_result(call: ToolCall, response: Any) -> ToolCall:
    """Read `output` and `metadata`."""
    text, metadata = as_string(dig(response, "output")), as_object(dig(response, "metadata"))
    action = _TOOLS.get(call.name)
    if action == "shell":
        output, _, notes = text.partition("<shell_metadata>")
        if "User aborted" in notes or "timeout" in notes:
            return call._replace(output=output, outcome="interrupted")
        return call._replace(output=output.removeprefix("(no output)"), exit_code=as_number(metadata.get("exit")))
    if action == "read":
        numbers = [int(number) for number in re.findall(r"(?m)^(\d{1,9}): ", text)]
        is_whole = numbers[:1] == [1] and "(End of file" in text[-200:]
        lines = (numbers[0], numbers[-1]) if numbers and not is_whole else None
        return call._replace(output=text, lines=lines, failed=call.failed or "<type>directory</type>" in text[:1_000])
    if action == "search":
        #   /shop/cart.py:      and below it      Line 12: a match
        return call._replace(output=re.sub(r"(?m)^  Line (?=\d)|^(\S.*):$", r"\1", text))
    if action == "question":
        return with_input(call, answers={str(n): answer for n, answer in enumerate(as_list(metadata.get("answers")))})
    if action == "agent":
        text = text.rpartition("<task_result>")[2].partition("</task_result>")[0].strip()
    return call._replace(output=text)


HOOKS = HookFormat(_EVENTS, _read, _answer)
TOOLS = Toolset(_TOOLS, _ARGUMENTS, _with_result)
