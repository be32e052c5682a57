"""Copilot's saved conversations: `~/.copilot/session-state/<id>/events.jsonl`, and VS Code's in the same format."""

import os
import re
from collections.abc import Iterator

from context_harness.assistants.copilot.hooks import TOOLS
from context_harness.assistants.hooks import INTERRUPTED
from context_harness.assistants.tools import ToolCall
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Transcript, first_rows
from context_harness.assistants.values import Json, as_number, as_object, as_objects, as_string, contents, dig
from context_harness.base.text import decode
from context_harness.base.workspace import Workspace
from context_harness.events import Compact, JobEnd, Reply, Thought

_matters = saved.holding(TOOLS, b'"user.message"', b'"runSubagent"')


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    entries = saved.under(os.path.join(saved.home(".copilot", "COPILOT_HOME"), "session-state"))
    for path in saved.newest((e if e.endswith(".jsonl") else os.path.join(e, "events.jsonl") for e in entries), since):
        transcript = _identify(path, list(first_rows(path, 1)), workspace)
        if transcript and saved.belongs(transcript.folder, workspace):
            yield transcript
    for editor in (*saved.application_folders("Code"), *saved.application_folders("Code - Insiders")):
        for storage, start in saved.editor_storages(os.path.join(editor, "User"), workspace):
            for path in saved.newest(saved.under(os.path.join(storage, "GitHub.copilot-chat", "transcripts")), since):
                yield Transcript("copilot", saved.stem(path), path, saved.modified(path), folder=start)


def _identify(path: str, head: list[Json], workspace: Workspace) -> Transcript | None:
    first = next((row for row in head if row.get("type") in ("session.start", "user.message")), None)
    if not first:
        return None
    conversation = as_string(dig(first, "data", "sessionId")) or os.path.basename(os.path.dirname(path))
    branch, folder = (as_string(dig(first, "data", "context", key)) for key in ("branch", "cwd"))
    return Transcript("copilot", conversation, path, saved.modified(path), branch, folder)


def _read(transcript: Transcript, history: History) -> None:
    history.title = _title(transcript.path)
    for row in _noting_rewinds(history.rows(transcript.path, _matters), history):
        kind, data = row.get("type"), as_object(row.get("data"))
        from_subagent = row.get("agentId") or data.get("parentToolCallId")
        # VS Code marks nothing: a subagent's messages stand between the start and the end of its call.
        subagents = [call for call in history.waiting.values() if call.name == "runSubagent"]
        if kind == "user.message" and data.get("source") in (None, "user") and not from_subagent:
            _prompt(data, subagents, history)
        elif kind == "assistant.message" and subagents:
            history.waiting[subagents[-1].id] = subagents[-1]._replace(output=as_string(data.get("content")))
        elif kind == "session.task_complete":  # autopilot's closing report
            history.add(Reply, data.get("summary"))
        elif kind == "assistant.message" and not from_subagent:
            history.add(Thought, data.get("reasoningText"))
            history.add(Reply, data.get("content"))
        elif kind == "tool.execution_start":
            name = data.get("toolName")
            if data.get("mcpServerName"):
                name = f"mcp__{data['mcpServerName']}__{data.get('mcpToolName')}"
            history.begin(history.call(name, data.get("arguments"), data.get("toolCallId")))
        elif kind == "tool.execution_complete":
            report = next((call.output for call in subagents if call.id == data.get("toolCallId")), None)
            history.finish(data.get("toolCallId"), data.get("result") or report, data.get("success") is False)
        elif kind == "session.compaction_complete":
            history.add(Compact)
        elif kind in ("session.error", "abort") and not from_subagent:
            history.stop(as_string(data.get("message")) or INTERRUPTED)
        elif dig(data, "kind", "type") == "shell_completed":
            job, exit_code = as_string(data["kind"].get("shellId")), as_number(data["kind"].get("exitCode"))
            history.add_event(JobEnd(exit_code=exit_code, job=job))


def _noting_rewinds(rows: Iterator[Json], history: History) -> Iterator[Json]:
    """`/rewind` cuts turns off the file. A prompt that was recorded in a gap between two turns was one of them."""
    last_turn, has_hooks = 0.0, False
    for row in rows:
        if as_string(row.get("type")).startswith(("session.start", "user.", "assistant.", "tool.")):
            last_turn = history.time
        elif row.get("type") == "hook.start" and dig(row, "data", "hookType") == "userPromptSubmitted":
            history.blocked.append((last_turn, history.time))
            has_hooks = True
        yield row
    if has_hooks:
        history.blocked.append((last_turn, history.transcript.updated))


def _prompt(data: Json, subagents: list[ToolCall], history: History) -> None:
    text = as_string(data.get("content"))
    if any(as_object(call.input).get("prompt") == text for call in subagents):
        return
    for call in subagents:  # The person has spoken, so these were cut off.
        del history.waiting[call.id]
    images = sum(as_string(file.get("mimeType")).startswith("image/") for file in as_objects(data.get("attachments")))
    history.prompt(text, images)


def _title(path: str) -> str:
    about = decode(contents(os.path.join(os.path.dirname(path), "workspace.yaml"), 10_000))
    if name := re.search(r"(?m)^name: ([^|>].*)", about):  # `|` and `>` open a name of several lines.
        return name[1].strip().strip("'\"")
    return ""


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read)
