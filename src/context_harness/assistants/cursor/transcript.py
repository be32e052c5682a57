"""Cursor's saved conversations: `~/.cursor/projects/<slug>/agent-transcripts/`, and the IDE's database."""

import os
from collections.abc import Iterator

from context_harness.assistants.cursor import database
from context_harness.assistants.tools import shell_command
from context_harness.assistants.tools.call import Json, ToolCall, as_objects, as_string, dig, text_of
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.database import is_database
from context_harness.assistants.transcripts.history import History
from context_harness.assistants.transcripts.prompts import between
from context_harness.assistants.transcripts.rows import holding, rows
from context_harness.assistants.transcripts.saved import Transcript
from context_harness.base.workspace import Workspace

_MARKERS = (b'"user"', b'Replace"', b'Write"', b'"ApplyPatch"', b'"Delete"')
_MAX_DEPTH = 12


def find(workspace: Workspace) -> Iterator[Transcript]:
    """The JSONL files come first, and so win: their format is the steadier one."""
    for project in saved.under(os.path.join(saved.home(".cursor"), "projects")):
        if start := _start_folder(os.path.basename(project), workspace):
            folder = os.path.join(project, "agent-transcripts")
            for path in saved.newest([*saved.under(folder, 1, ".jsonl"), *saved.under(folder, 2, ".jsonl")]):
                yield Transcript("cursor", saved.stem(path), path, saved.modified(path), folder=start)
    for path in database.paths():
        yield from database.conversations(path, workspace)


def identify(path: str, head: list[Json] | None, workspace: Workspace) -> Transcript | None:
    if head is None:
        return max(database.conversations(path, workspace), key=lambda found: found.updated, default=None)
    if any("role" in row and "type" not in row and isinstance(row.get("message"), dict) for row in head):
        return Transcript("cursor", saved.stem(path), path, saved.modified(path))
    return None


def read(transcript: Transcript, history: History) -> None:
    if is_database(transcript.path):
        database.read(transcript, history)
        return
    results = database.command_results(transcript)
    for row in rows(transcript.path, history, holding(_MARKERS)):
        content = dig(row, "message", "content")
        text = text_of(content)
        if row.get("role") == "user":
            query = between(text, "user_query")
            history.prompt(text if query is None else query)
        elif row.get("role") == "assistant":
            history.add("reply", text.rstrip().removesuffix("[REDACTED]"))
            for block in as_objects(content):
                history.done(_with_saved_result(history.call(block.get("name"), block.get("input")), results))
        elif row.get("type") == "turn_ended" and row.get("status") != "success":
            history.add("stop", as_string(row.get("error")) or "ended early")


def _with_saved_result(call: ToolCall, results: dict[str, list[ToolCall]]) -> ToolCall:
    """These files hold no results, but the IDE's database may."""
    runs = results.get(shell_command(call))
    if not runs:
        return call
    run = runs.pop(0)
    return call._replace(output=run.output, exit_code=run.exit_code, failed=run.failed)


def _start_folder(name: str, workspace: Workspace) -> str:
    """Return the folder of this project that a slug stands for, unless it could as well be another project's."""
    wanted = _key(name)
    if not f"{wanted}-".startswith(_key(workspace.root) + "-"):
        return ""
    if wanted == _key(workspace.root):
        return workspace.root
    meanings, folders = [], [os.path.dirname(workspace.root)]
    for _ in range(_MAX_DEPTH):
        folders = [
            path for parent in folders for path in saved.under(parent) if f"{wanted}-".startswith(_key(path) + "-")
        ]
        meanings += [path for path in folders if _key(path) == wanted and os.path.isdir(path)]
    return meanings[0] if meanings and all(saved.belongs(path, workspace) for path in meanings) else ""


def _key(path: str) -> str:
    """Releases differ in letter case, and in whether they keep runs of dashes."""
    return "-".join(filter(None, saved.slug(path).lower().split("-")))
