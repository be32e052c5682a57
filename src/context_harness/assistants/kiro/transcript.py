"""Kiro's saved conversations.

`~/.kiro/sessions/` holds those of IDE 1.x and CLI V3 in one layout, and those of CLI V2 in another. The older layouts
are the classic command line's database and the documents of IDE 0.x.
"""

import os
from collections.abc import Iterator

from context_harness.assistants.hooks import FAILED, INTERRUPTED
from context_harness.assistants.kiro.hooks import TOOLS
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Transcript, is_database
from context_harness.assistants.values import (
    Json,
    as_list,
    as_object,
    as_objects,
    as_string,
    contents,
    dig,
    parse_json,
    text_of,
)
from context_harness.base.workspace import Workspace
from context_harness.events import Reply, Thought

_matters = saved.holding(TOOLS, b'"user"', b'"Prompt"', b'"tombstone"')
_REWIND = "checkpoint_revert"  # the kind of a `tombstone` that takes back its message and all after it
_CUT_SHORT = {"cancelled": INTERRUPTED, "error": FAILED}


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    # The IDE ignores KIRO_HOME.
    for base in dict.fromkeys([saved.home(".kiro", "KIRO_HOME"), saved.home(".kiro")]):
        sessions = os.path.join(base, "sessions")
        files = saved.under(sessions, 3, "messages.jsonl") + saved.under(os.path.join(sessions, "cli"), 1, ".jsonl")
        for path in saved.newest(files, since):
            if saved.belongs((transcript := _transcript(path, workspace)).folder, workspace):
                yield transcript
    yield from _find_older(workspace)


def _identify(path: str, head: list[Json], workspace: Workspace) -> Transcript | None:
    if any(map(_is_message, head)):
        return _transcript(path, workspace)
    if not head or not path.endswith(".json"):
        return None
    session = head[0]
    if "workspacePaths" in session or "session_id" in session:  # It only describes the messages beside it.
        for messages in (os.path.join(os.path.dirname(path), "messages.jsonl"), path + "l"):
            if os.path.isfile(messages):
                return _transcript(messages, workspace)
    if not as_objects(session.get("history")):
        return None
    conversation = as_string(session.get("sessionId") or session.get("conversation_id")) or saved.stem(path)
    return Transcript("kiro", conversation, path, saved.modified(path))


def _read(transcript: Transcript, history: History) -> None:
    if _read_older(transcript, history):
        return
    history.title = as_string(_about(transcript.path).get("title"))
    marks: dict[str, int] = {}  # the history's length before each row
    for row in history.rows(transcript.path, _matters):
        payload = as_object(row.get("payload")) or row
        marks.setdefault(as_string(row.get("id")), history.count)
        if "kind" in row:
            _add_v2(row["kind"], as_object(row.get("data")), history)
        elif payload.get("kind") == _REWIND and (first := as_string(payload.get("effectiveFromMessageId"))):
            history.rewind(marks.get(first, history.count))
        else:
            _add(payload, history)


def _is_message(row: Json) -> bool:
    if row.get("kind") in ("Prompt", "AssistantMessage"):
        return True
    flat = row.get("role") in ("user", "assistant") and "content" in row and "type" not in row
    return flat or ("type" not in row and dig(row, "payload", "type") in ("user", "assistant", "turn_start"))


def _about(path: str) -> Json:
    if os.path.basename(path) == "messages.jsonl":
        return saved.document(os.path.join(os.path.dirname(path), "session.json"))
    return saved.document(os.path.splitext(path)[0] + ".json")


def _transcript(path: str, workspace: Workspace) -> Transcript:
    about, name = _about(path), saved.stem(path)
    if os.path.basename(path) == "messages.jsonl":
        name = os.path.basename(os.path.dirname(path))
    conversation = as_string(about.get("id") or about.get("session_id")) or name
    starts = [as_string(start) for start in as_list(about.get("workspacePaths")) or [about.get("cwd")]]
    start = next((start for start in starts if saved.belongs(start, workspace)), starts[0])
    return Transcript("kiro", conversation, path, saved.modified(path), folder=start)


def _add(payload: Json, history: History) -> None:
    kind, content = payload.get("type", payload.get("role")), payload.get("content")
    if kind == "user":
        history.prompt(text_of(content))
    elif kind == "assistant" and payload.get("operationType") == "Reasoning":
        history.add(Thought, content)
    elif kind == "assistant":
        history.add(Reply, content)
    elif kind == "tool_call":
        history.begin(history.call(payload.get("toolName"), payload.get("args"), payload.get("toolCallId")))
    elif kind == "tool_result":
        history.finish(payload.get("toolCallId"), content, payload.get("success") is False)
    elif payload.get("key") == "displayError":
        history.stop(as_string(dig(payload, "value", "message")))
    elif kind == "turn_end":
        history.stop(_CUT_SHORT.get(as_string(payload.get("stopReason")), ""))


def _add_v2(kind: object, data: Json, history: History) -> None:
    blocks, history.timestamp = as_objects(data.get("content")), dig(data, "meta", "timestamp")
    text = text_of([as_string(block.get("data")) for block in blocks if block.get("kind") == "text"])
    if kind == "Prompt":
        history.prompt(text)
    elif kind == "AssistantMessage":
        history.add(Reply, text)
    for block in blocks:
        tool = block.get("data")
        if block.get("kind") == "toolUse":
            history.begin(history.call(dig(tool, "name"), dig(tool, "input"), dig(tool, "toolUseId")))
        elif block.get("kind") == "toolResult":
            history.finish(dig(tool, "toolUseId"), dig(tool, "content"), dig(tool, "status") == "error")


def _find_older(workspace: Workspace) -> Iterator[Transcript]:
    for base in saved.application_folders("Kiro"):
        for folder in saved.under(os.path.join(base, "User", "globalStorage", "kiro.kiroagent", "workspace-sessions")):
            for identity, start in _index(folder).items():
                path = os.path.join(folder, f"{identity}.json")
                if saved.belongs(start, workspace) and os.path.isfile(path):
                    yield Transcript("kiro", identity, path, saved.modified(path), folder=start)
    for path in saved.newest(os.path.join(base, "data.sqlite3") for base in saved.application_folders("kiro-cli")):
        yield from _conversations(path, workspace)


def _read_older(transcript: Transcript, history: History) -> bool:
    """Read a conversation if it is in one of the older layouts, and tell whether it was."""
    if is_database(transcript.path):
        with saved.database(transcript.path) as select:
            query = "SELECT value FROM conversations_v2 WHERE key = ? AND conversation_id = ?"
            found = select(query, transcript.folder, transcript.conversation)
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
    sessions = as_objects(parse_json(contents(os.path.join(folder, "sessions.json"))))
    return {as_string(entry.get("sessionId")): as_string(entry.get("workspaceDirectory")) for entry in sessions}


def _conversations(path: str, workspace: Workspace) -> list[Transcript]:
    with saved.database(path) as select:
        found = select("SELECT key, conversation_id, updated_at FROM conversations_v2")
    return [
        Transcript("kiro", str(identity), path, saved.seconds(updated), folder=start)
        for start, identity, updated in found
        if saved.belongs(start, workspace)
    ]


def _add_exchange(entry: Json, history: History) -> None:
    """Each side is an object with one key, which names its variant: `Prompt` or `ToolUseResults`, for instance."""
    history.timestamp = dig(entry, "user", "timestamp")
    for said in as_object(dig(entry, "user", "content")).values():
        for result in as_objects(dig(said, "tool_use_results")):
            history.finish(result.get("tool_use_id"), result.get("content"), result.get("status") == "Error")
        history.prompt(as_string(dig(said, "prompt")))
    for answer in as_object(entry.get("assistant")).values():
        history.add(Reply, dig(answer, "content"))
        for tool in as_objects(dig(answer, "tool_uses")):
            history.begin(history.call(tool.get("name"), tool.get("args"), tool.get("id")))


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read, _conversations)
