"""The conversations in the Cursor IDE's `state.vscdb`."""

import os
from collections.abc import Iterator

from context_harness.assistants.tools import shell_command, with_result
from context_harness.assistants.tools.call import Json, ToolCall, as_object, as_objects, as_string, dig
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.database import Database
from context_harness.assistants.transcripts.history import History
from context_harness.assistants.transcripts.saved import Transcript
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace

_RECENT_BUBBLES = 3_000
_USER = 1
# A range, unlike LIKE, uses the index; the table holds gigabytes of other rows.
_COMPOSERS = """
    SELECT substr(key, 14), json_extract(text, '$.workspaceIdentifier.uri.fsPath'),
        coalesce(json_extract(text, '$.lastUpdatedAt'), json_extract(text, '$.createdAt'))
    FROM (SELECT key, CAST(value AS TEXT) AS text FROM cursorDiskKV
        WHERE key > 'composerData:' AND key < 'composerData;')
    WHERE CASE WHEN json_valid(text) THEN json_extract(text, '$.subagentInfo') IS NULL AND coalesce(
        nullif(json_array_length(text, '$.fullConversationHeadersOnly'), 0), json_array_length(text, '$.conversation')
    ) END
"""


def paths() -> list[str]:
    folders = saved.application_folders("Cursor")
    return saved.newest(os.path.join(folder, "User", "globalStorage", "state.vscdb") for folder in folders)


def conversations(path: str, workspace: Workspace) -> Iterator[Transcript]:
    with Database(path) as database:
        composers = database.select(_COMPOSERS)
    linked = _linked(path, workspace) if any(not folder for _, folder, _ in composers) else {}
    for identity, folder, updated in composers:
        if saved.belongs(start := folder or linked.get(identity), workspace):
            yield Transcript("cursor", identity, path, saved.seconds(updated), folder=str(start))


def read(transcript: Transcript, history: History) -> None:
    for bubble in _bubbles(transcript.path, transcript.conversation):
        history.position, when = as_string(bubble.get("bubbleId")), bubble.get("createdAt")
        if bubble.get("type") == _USER:
            history.prompt(as_string(bubble.get("text")), when)
            continue
        history.add("thought", as_string(dig(bubble, "thinking", "text")), when)
        history.add("reply", as_string(bubble.get("text")), when)
        if call := _call(bubble, history):
            history.done(call, when)


def command_results(transcript: Transcript) -> dict[str, list[ToolCall]]:
    """Return the runs of each command in a conversation, oldest first; none if the database is away or locked."""
    results: dict[str, list[ToolCall]] = {}
    history = History(transcript)
    try:
        for bubble in (bubble for path in paths() for bubble in _bubbles(path, transcript.conversation)):
            if (call := _call(bubble, history)) and (command := shell_command(call)):
                results.setdefault(command, []).append(call)
    except HarnessError:
        return {}
    return results


def _linked(path: str, workspace: Workspace) -> dict[str, str]:
    """Return the start folder of each conversation that an older build lists in this project's own storage."""
    linked = {}
    for folder in saved.under(os.path.join(os.path.dirname(os.path.dirname(path)), "workspaceStorage")):
        start = saved.document(os.path.join(folder, "workspace.json")).get("folder")
        if saved.belongs(start, workspace) and os.path.isfile(file := os.path.join(folder, "state.vscdb")):
            with Database(file) as database:
                for (value,) in database.select("SELECT value FROM ItemTable WHERE key = 'composer.composerData'"):
                    for composer in as_objects(as_object(value).get("allComposers")):
                        linked[as_string(composer.get("composerId"))] = str(start)
    return linked


def _bubbles(path: str, conversation: str) -> Iterator[Json]:
    """Return the messages in order; of the old ones in a long conversation, only the user's."""
    with Database(path) as database:
        composer = _value(database, f"composerData:{conversation}")
        headers = as_objects(composer.get("fullConversationHeadersOnly"))
        if not headers:  # The oldest builds keep the messages in this row.
            yield from as_objects(composer.get("conversation"))
        for index, header in enumerate(headers, -len(headers)):
            if index >= -_RECENT_BUBBLES or header.get("type") == _USER:
                yield header | _value(database, f"bubbleId:{conversation}:{header.get('bubbleId')}")


def _value(database: Database, key: str) -> Json:
    plain = key.encode("utf-8", "replace").decode()
    return next(
        (as_object(row[0]) for row in database.select("SELECT value FROM cursorDiskKV WHERE key = ?", plain)), {}
    )


def _call(bubble: Json, history: History) -> ToolCall | None:
    tool = as_object(bubble.get("toolFormerData"))
    if tool.get("status") not in ("completed", "error"):
        return None
    arguments = as_object(tool.get("params")) | as_object(tool.get("rawArgs"))
    call = history.call(tool.get("name"), arguments, tool.get("toolCallId"))
    return with_result(call, tool.get("result"), tool["status"] == "error" or tool.get("userDecision") == "rejected")
