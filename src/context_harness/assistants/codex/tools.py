"""Codex's tools."""

from context_harness.assistants.tools.call import Action, ToolCall, as_number, as_object, as_string, dig, text_of
from context_harness.base.hints import Any

TOOLS: dict[str, Action] = {
    "Bash": "shell",
    "exec_command": "shell",
    "shell": "shell",
    "shell_command": "shell",
    "local_shell": "shell",
    "apply_patch": "patch",
    "update_plan": "todo",
}
ARGUMENTS = {"cmd": "command", "workdir": "cwd", "working_directory": "cwd", "input": "patch", "plan": "todos"}
_HEADERS = ("Chunk ID:", "Wall time:", "Exit code:")
_EXIT_LINES = ("Process exited with code ", "Exit code: ")
_REFUSALS = ("apply_patch verification failed", "unsupported call", "aborted by user", "exec command rejected")


def with_result(call: ToolCall, response: Any) -> ToolCall:
    """A hook gets a command's bare output, with no exit code. The model gets it under a header, or once as JSON."""
    text, code = text_of(response), call.exit_code
    if call.name != "Bash" and text.startswith("{") and "output" in (wrapped := as_object(text)):
        text, code = as_string(wrapped["output"]), as_number(dig(wrapped, "metadata", "exit_code"))
    while call.name != "Bash" and text.startswith(_HEADERS) and "\nOutput:" in text[:400]:
        header, _, text = text.partition("\nOutput:")
        text = text.removeprefix("\n")
        for line in header.split("\n"):
            code = as_number(line.rpartition(" ")[2]) if line.startswith(_EXIT_LINES) else code
    refused = code is None and (text.startswith(_REFUSALS) or " blocked by PreToolUse hook" in text[:80])
    unapplied = call.name == "apply_patch" and bool(code or (code is None and text and "Success" not in text[:200]))
    return call._replace(output=text, exit_code=code, failed=call.failed or refused or unapplied)
