"""Kiro's tools, in the IDE and both command-line engines."""

from context_harness.assistants.tools.call import Action, ToolCall, as_list, as_number, as_string, streams_of
from context_harness.base.hints import Any

TOOLS: dict[str, Action] = {
    "execute_bash": "shell",
    "execute_pwsh": "shell",
    "execute_cmd": "shell",
    "shell": "shell",
    "fs_read": "read",
    "read": "read",
    "read_file": "read",
    "read_files": "read",
    "grep_search": "search",
    "fs_write": "edit",
    "write": "edit",
    "str_replace": "edit",
    "fs_append": "append",
    "delete_file": "delete",
}
ARGUMENTS = {
    "targetFile": "path",
    "old_str": "old",
    "oldStr": "old",
    "new_str": "new",
    "newStr": "new",
    "replace_all": "all",
    "replaceAll": "all",
    "text": "content",
    "file_text": "content",
    "insertLine": "insert_line",
    "start_line": "start",
    "end_line": "end",
    "operations": "reads",
    "working_dir": "cwd",
    "run_in_background": "background",
}


def with_result(call: ToolCall, response: Any) -> ToolCall:
    """The IDE gives prose. The command line gives texts and objects, under labels that differ between releases."""
    if isinstance(response, dict) and ("result" in response or "items" in response):
        call = call._replace(failed=call.failed or response.get("success") is False)
        response = response.get("result", response.get("items"))
    texts, code = [], call.exit_code
    for part in as_list(response) or [response]:
        if isinstance(part, dict):
            part = next((part[label] for label in ("data", "Json", "Text", "text") if label in part), part)
        if isinstance(part, dict):
            code = as_number(str(part.get("exit_status")).rpartition(" ")[2])
        texts.append(streams_of(part) if isinstance(part, dict) else as_string(part))
    text = "\n".join(texts)
    output, _, last = text.rstrip().rpartition("\n")
    if TOOLS.get(call.name) == "shell" and last.startswith("Exit Code: "):
        text, code = output.removeprefix("Output:\n").rstrip("\n"), as_number(last[11:])
    if not call.input and (path := _written_path(text)):
        call = call._replace(input={"path": path})
    return call._replace(output=text, exit_code=code)


def _written_path(text: str) -> str:
    """Some IDE builds send no input, and name the file only in the result."""
    for before, after in (
        ("Created the ", " file."),
        ("Replaced text in ", ""),
        ("Appended the text to the ", " file."),
    ):
        if text.startswith(before):
            return text.partition("\n")[0].removeprefix(before).removesuffix(after)
    return ""
