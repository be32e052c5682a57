"""Copilot CLI's tools."""

from context_harness.assistants.tools.call import Action, ToolCall, as_number, text_of
from context_harness.base.hints import Any

TOOLS: dict[str, Action] = {
    "bash": "shell",
    "Bash": "shell",
    "powershell": "shell",
    "view": "read",
    "grep": "search",
    "rg": "search",
    "edit": "edit",
    "create": "edit",
    "apply_patch": "patch",
    "update_todo": "todo",
    "task": "agent",
}
ARGUMENTS = {
    "old_str": "old",
    "new_str": "new",
    "file_text": "content",
    "view_range": "range",
    "input": "patch",
    "detach": "background",
}


def with_result(call: ToolCall, response: Any) -> ToolCall:
    """A command that fails is a "success" here: its exit code is on the last line."""
    details = response if isinstance(response, dict) else {"content": response}
    text = text_of(details.get("textResultForLlm") or details.get("text_result_for_llm") or details.get("content"))
    failed = call.failed or details.get("resultType", details.get("result_type", "success")) != "success"
    output, _, last = text.rstrip().rpartition("\n")
    #   <shellId: 1 completed with exit code 1>
    if TOOLS.get(call.name) == "shell" and last.startswith("<") and " with exit code " in last:
        return call._replace(output=output, exit_code=as_number(last.rpartition(" ")[2].rstrip(">")), failed=failed)
    return call._replace(output=text, failed=failed)
