"""Kiro's older layouts: the classic command line's database, and the documents of IDE 0.x."""

import os
from collections.abc import Iterator

from context_harness.assistants.tools.call import Json, as_object, as_objects, as_string, dig, parse_json, text_of
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.database import Database, is_database
from context_harness.assistants.transcripts.history import History
from context_harness.assistants.transcripts.saved import Transcript
from context_harness.base.files import read_bytes
from context_harness.base.workspace import Workspace


def find(workspace: Workspace) -> Iterator[Transcript]:
    for base in saved.application_folders("Kiro"):
        for folder in saved.under(os.path.join(base, "User", "globalStorage", "kiro.kiroagent", "workspace-sessions")):
            for identity, start in _index(folder).items():
                path = os.path.join(folder, f"{identity}.json")
                if saved.belongs(start, workspace) and os.path.isfile(path):
                    yield Transcript("kiro", identity, path, saved.modified(path), folder=start)
    for path in saved.newest(os.path.join(base, "data.sqlite3") for base in saved.application_folders("kiro-cli")):
        yield from _conversations(path, workspace)


def identify(path: str, head: list[Json] | None, workspace: Workspace) -> Transcript | None:
    if head is None:
        return max(_conversations(path, workspace), key=lambda found: found.updated, default=None)
    session = saved.document(path) if path.endswith(".json") else {}
    if not as_objects(session.get("history")):
        return None
    conversation = as_string(session.get("sessionId") or session.get("conversation_id")) or saved.stem(path)
    return Transcript("kiro", conversation, path, saved.modified(path))


def read(transcript: Transcript, history: History) -> bool:
    """Read a conversation if it is in one of these layouts, and tell whether it was."""
    if is_database(transcript.path):
        with Database(transcript.path) as database:
            query = "SELECT value FROM conversations_v2 WHERE key = ? AND conversation_id = ?"
            found = database.select(query, transcript.folder, transcript.conversation)
        session = as_object(found[0][0]) if found else {}
    elif not transcript.path.endswith(".json") or not (session := saved.document(transcript.path)):
        return False
    for index, entry in enumerate(as_objects(session.get("history"))):
        history.position = index
        if dig(entry, "message", "role") == "user":  # IDE 0.x saves only a placeholder for each answer.
            history.prompt(text_of(dig(entry, "message", "content")))
        else:
            _add_exchange(entry, history)
    return True


def _index(folder: str) -> dict[str, str]:
    try:
        sessions = as_objects(parse_json(read_bytes(os.path.join(folder, "sessions.json"), saved.MAX_DOCUMENT_BYTES)))
    except OSError:
        return {}
    return {as_string(entry.get("sessionId")): as_string(entry.get("workspaceDirectory")) for entry in sessions}


def _conversations(path: str, workspace: Workspace) -> list[Transcript]:
    with Database(path) as database:
        found = database.select("SELECT key, conversation_id, updated_at FROM conversations_v2")
    return [
        Transcript("kiro", str(identity), path, saved.seconds(updated), folder=start)
        for start, identity, updated in found
        if saved.belongs(start, workspace)
    ]


def _add_exchange(entry: Json, history: History) -> None:
    """Each side is an object with one key, which names its variant: `Prompt` or `ToolUseResults`, for instance."""
    when = dig(entry, "user", "timestamp")
    for said in as_object(dig(entry, "user", "content")).values():
        for result in as_objects(dig(said, "tool_use_results")):
            history.finish(result.get("tool_use_id"), result.get("content"), result.get("status") == "Error", when)
        history.prompt(as_string(dig(said, "prompt")), when)
    for answer in as_object(entry.get("assistant")).values():
        history.add("reply", as_string(dig(answer, "content")), when)
        for tool in as_objects(dig(answer, "tool_uses")):
            history.begin(history.call(tool.get("name"), tool.get("args"), tool.get("id")))
