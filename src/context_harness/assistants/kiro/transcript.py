"""Kiro's saved conversations under `~/.kiro/sessions/`: IDE 1.x and CLI V3 in one layout, CLI V2 in another."""

import os
from collections.abc import Iterator

from context_harness.assistants.kiro import legacy
from context_harness.assistants.tools.call import Json, as_list, as_object, as_objects, as_string, dig, text_of
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History
from context_harness.assistants.transcripts.rows import holding, rows
from context_harness.assistants.transcripts.saved import Transcript
from context_harness.base.workspace import Workspace

_MARKERS = (b'"user"', b'"Prompt"', b'write"', b'"str_replace"', b'"fs_append"', b'"delete_file"')
_CUT_SHORT = {"cancelled": "stopped by the user", "error": "ended with an error"}


def find(workspace: Workspace) -> Iterator[Transcript]:
    # The IDE ignores KIRO_HOME.
    for base in dict.fromkeys([saved.home(".kiro", "KIRO_HOME"), saved.home(".kiro")]):
        sessions = os.path.join(base, "sessions")
        files = saved.under(sessions, 3, "messages.jsonl") + saved.under(os.path.join(sessions, "cli"), 1, ".jsonl")
        for path in saved.newest(files):
            if saved.belongs((transcript := _transcript(path, workspace)).folder, workspace):
                yield transcript
    yield from legacy.find(workspace)


def identify(path: str, head: list[Json] | None, workspace: Workspace) -> Transcript | None:
    if any(map(_is_message, head or [])):
        return _transcript(path, workspace)
    if path.endswith(".json") and not {"workspacePaths", "session_id"}.isdisjoint(saved.document(path)):
        for messages in (os.path.join(os.path.dirname(path), "messages.jsonl"), path + "l"):
            if os.path.isfile(messages):
                return _transcript(messages, workspace)
    return legacy.identify(path, head, workspace)


def read(transcript: Transcript, history: History) -> None:
    if legacy.read(transcript, history):
        return
    for row in rows(transcript.path, history, holding(_MARKERS)):
        if "kind" in row:
            _add_v2(row["kind"], as_object(row.get("data")), history)
        else:
            _add(as_object(row.get("payload")) or row, history, row.get("timestamp"))


def _is_message(row: Json) -> bool:
    if row.get("kind") in ("Prompt", "AssistantMessage"):
        return True
    flat = row.get("role") in ("user", "assistant") and "content" in row and "type" not in row
    return flat or ("type" not in row and dig(row, "payload", "type") in ("user", "assistant", "turn_start"))


def _transcript(path: str, workspace: Workspace) -> Transcript:
    folder = os.path.dirname(path)
    own_folder = os.path.basename(path) == "messages.jsonl"
    about = saved.document(os.path.join(folder, "session.json") if own_folder else os.path.splitext(path)[0] + ".json")
    conversation = as_string(about.get("id") or about.get("session_id"))
    starts = [as_string(start) for start in as_list(about.get("workspacePaths")) or [about.get("cwd")]]
    start = next((start for start in starts if saved.belongs(start, workspace)), starts[0])
    name = os.path.basename(folder) if own_folder else saved.stem(path)
    return Transcript("kiro", conversation or name, path, saved.modified(path), folder=start)


def _add(payload: Json, history: History, when: object) -> None:
    kind, content = payload.get("type", payload.get("role")), payload.get("content")
    if kind == "user":
        history.prompt(text_of(content), when)
    elif kind == "assistant":
        history.add("thought" if payload.get("operationType") == "Reasoning" else "reply", text_of(content), when)
    elif kind == "tool_call":
        history.begin(history.call(payload.get("toolName"), payload.get("args"), payload.get("toolCallId")))
    elif kind == "tool_result":
        history.finish(payload.get("toolCallId"), content, payload.get("success") is False, when)
    elif kind == "turn_end":
        history.add("stop", _CUT_SHORT.get(as_string(payload.get("stopReason")), ""), when)


def _add_v2(kind: object, data: Json, history: History) -> None:
    blocks, when = as_objects(data.get("content")), dig(data, "meta", "timestamp")
    text = text_of([as_string(block.get("data")) for block in blocks if block.get("kind") == "text"])
    if kind == "Prompt":
        history.prompt(text, when)
    elif kind == "AssistantMessage":
        history.add("reply", text, when)
    for block in blocks:
        tool = block.get("data")
        if block.get("kind") == "toolUse":
            history.begin(history.call(dig(tool, "name"), dig(tool, "input"), dig(tool, "toolUseId")))
        elif block.get("kind") == "toolResult":
            history.finish(dig(tool, "toolUseId"), dig(tool, "content"), dig(tool, "status") == "error", when)
