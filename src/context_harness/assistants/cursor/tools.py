"""Cursor's tools, under the names in its hooks and JSONL transcripts and then those in its database."""

from context_harness.assistants.tools.call import Action, ToolCall, as_number, as_object, streams_of, text_of
from context_harness.base.hints import Any

TOOLS: dict[str, Action] = {
    "Shell": "shell",
    "Read": "read",
    "ReadFile": "read",
    "Grep": "search",
    "StrReplace": "edit",
    "MultiStrReplace": "edit",
    "Write": "edit",
    "Delete": "delete",
    "ApplyPatch": "patch",
    "TodoWrite": "todo",
    "run_terminal_cmd": "shell",
    "run_terminal_command_v2": "shell",
    "read_file": "read",
    "read_file_v2": "read",
    "search_replace": "edit",
    "edit_file": "edit",
    "edit_file_v2": "edit",
    "write": "edit",
    "delete_file": "delete",
    "todo_write": "todo",
}
ARGUMENTS = {
    "file_path": "path",
    "filePath": "path",
    "target_file": "path",
    "targetFile": "path",
    "relativeWorkspacePath": "path",
    "old_string": "old",
    "new_string": "new",
    "replace_all": "all",
    "contents": "content",
    "offset": "start",
    "limit": "count",
    "start_line_one_indexed": "start",
    "end_line_one_indexed_inclusive": "end",
    "working_directory": "cwd",
    "is_background": "background",
}


def with_result(call: ToolCall, response: Any) -> ToolCall:
    """A result is JSON in a string, or plain text."""
    details = as_object(response)
    text = text_of(details.get("output") or details.get("content")) or streams_of(details)
    code = as_number(details.get("exitCodeV2", details.get("exitCode", call.exit_code)))
    failed = call.failed or bool(details.get("rejected") or details.get("error"))
    return call._replace(output=text if details else text_of(response), exit_code=code, failed=failed)
