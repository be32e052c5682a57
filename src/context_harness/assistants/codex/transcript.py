"""Codex's saved conversations: `~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl`.

A recent release notes each command and patch as a finished item, also those inside a code-mode script. An older one
has only the call and its output.
"""

import os
import re
from collections.abc import Iterator

from context_harness.assistants.hooks import INTERRUPTED
from context_harness.assistants.prompts import user_words
from context_harness.assistants.tools.call import (
    Json,
    as_list,
    as_number,
    as_object,
    as_string,
    dig,
    text_of,
    texts_of,
    with_result,
)
from context_harness.assistants.tools.edits import file_edits
from context_harness.assistants.tools.place import join
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.rows import first_rows, holding, rows
from context_harness.assistants.transcripts.saved import Transcript
from context_harness.base.workspace import Workspace
from context_harness.events import Compact, Plan, Reply, Thought

_MARKERS = (b'"user"', b'"user_message"', b'"FileChange"', b"apply_patch", b"update_plan", b"thread_rolled_back")
_DECISIONS = (b"request_user_input", b'"Plan"')
_APPROVAL = "Implement the plan."  # what Codex sends when the person accepts a plan


def sessions_folder() -> str:
    return os.path.join(saved.home(".codex", "CODEX_HOME"), "sessions")


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    for path in saved.newest(saved.under(sessions_folder(), 4, ".jsonl"), since):
        head = list(first_rows(path, 1))
        if head and saved.belongs(dig(head[0], "payload", "cwd"), workspace):
            transcript = _identify(path, head, workspace)
            if transcript and not dig(head[0], "payload", "source", "subagent"):
                yield transcript


def _identify(path: str, head: list[Json] | None, workspace: Workspace) -> Transcript | None:
    first = next((row for row in head or [] if row.get("type") in ("session_meta", "response_item")), None)
    if not first:
        return None
    meta = as_object(first.get("payload")) if first["type"] == "session_meta" else {}
    conversation, branch = as_string(meta.get("id")) or saved.stem(path), as_string(dig(meta, "git", "branch"))
    folder, started = as_string(meta.get("cwd")), saved.seconds(first.get("timestamp"))
    return Transcript("codex", conversation, path, saved.modified(path), branch, folder, started)


def _read(transcript: Transcript, history: History) -> None:
    rollout = _Rollout(history)
    for row in rows(transcript.path, history, holding(_MARKERS + _DECISIONS)):
        payload, when = as_object(row.get("payload")), row.get("timestamp")
        if row.get("type") == "response_item":
            rollout.response(payload, when)
        elif row.get("type") == "event_msg":
            rollout.event(payload, when)
        elif row.get("type") == "compacted":
            history.add(Compact, "", when)


class _Rollout:
    def __init__(self, history: History) -> None:
        self.history = history
        self.turns: list[int] = []  # the history's length before each prompt
        self.plan = ""  # the last one proposed, until the next prompt
        self.running: dict[str, str] = {}  # the call behind each process that outlived its wait, and behind its polls

    def response(self, item: Json, when: object) -> None:
        kind, history = item.get("type"), self.history
        if kind == "message" and item.get("role") == "user":
            origins = as_list(dig(item, "internal_chat_message_metadata_passthrough", "content_item_kinds"))
            if not origins or any(str(origin).startswith(("user.", "unknown")) for origin in origins):
                self._prompt(item.get("content"), when)
        elif kind == "message" and item.get("role") == "assistant":
            history.add(Reply, text_of(item.get("content")), when)
        elif kind == "reasoning":
            history.add(Thought, text_of(item.get("summary")), when)
        elif item.get("name") == "write_stdin":
            process = str(as_object(item.get("arguments")).get("session_id"))
            self.running[as_string(item.get("call_id"))] = self.running.get(process, "")
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            arguments = item.get("arguments", item.get("input", item.get("action")))
            history.begin(history.call(item.get("name", "local_shell"), arguments, item.get("call_id")))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(as_string(item.get("call_id")), text_of(item.get("output")), when)

    def event(self, event: Json, when: object) -> None:
        kind = event.get("type")
        if kind == "item_completed":
            self._item(as_object(event.get("item")), when)
        elif kind in ("user_message", "agent_message"):
            self._item({"type": kind, "content": event.get("message")}, when)
        elif kind == "turn_aborted":
            self.history.stop(INTERRUPTED, when)
        elif kind in ("error", "task_complete"):
            self.history.stop(as_string(event.get("message") or dig(event, "error", "message")), when)
        elif kind == "thread_rolled_back" and (count := as_number(event.get("num_turns")) or 0) > 0 and self.turns:
            self.history.rewind(self.turns[-count:][0])
            del self.turns[-count:]

    def _prompt(self, content: object, when: object) -> None:
        count = self.history.count
        parts = [text for text in texts_of(content) if not text.startswith(("<image ", "<image>", "</image>"))]
        text = parts[0] if len(parts) == 1 else "\n".join(filter(user_words, parts))
        if self.plan and text.strip() == _APPROVAL:
            self.history.add_call_events([Plan(text=self.plan, approved=True)], "", when)
        if self.history.prompt(text, when):
            self.turns.append(count)
            self.plan = ""

    def _output(self, call_id: str, text: str, when: object) -> None:
        call_id = self.running.pop(call_id, call_id)
        if not (earlier := self.history.waiting.pop(call_id, None)):
            return
        call = with_result(earlier._replace(outcome="", job=""), text)
        call = call._replace(output=earlier.output[-100_000:] + call.output)
        header = text.partition("\nOutput:")[0]
        if call.exit_code is None and (process := re.search(r"(?m)^Process running with session ID (\d+)", header)):
            self.running[process[1]] = call_id
            self.history.begin(call._replace(outcome="background", job=process[1], time=saved.seconds(when)))
        else:
            self.history.done(call, when)

    def _item(self, item: Json, when: object) -> None:
        kind, history = item.get("type"), self.history
        if kind in ("UserMessage", "user_message"):
            self._prompt(item.get("content"), when)
        elif kind in ("AgentMessage", "agent_message"):
            history.add(Reply, text_of(item.get("content")), when)
        elif kind == "Plan":
            self.plan = as_string(item.get("text")).strip()
        elif kind in ("CommandExecution", "FileChange"):
            history.waiting.pop(as_string(item.get("id")), None)
            if kind == "FileChange":
                self._changes(item, when)
            elif item.get("status") != "declined":
                call = history.call("Bash", {"command": item.get("command")}, item.get("id"), item.get("cwd"))
                output, code = as_string(item.get("aggregated_output")), as_number(item.get("exit_code"))
                history.done(call._replace(output=output, exit_code=code), when)

    def _changes(self, item: Json, when: object) -> None:
        if item.get("status") in ("failed", "declined"):
            return
        folder = self.history.transcript.folder
        for path, change in as_object(item.get("changes")).items():
            text = as_string(dig(change, "unified_diff") or dig(change, "content"))
            edits = file_edits(as_string(dig(change, "type")), path, text, as_string(dig(change, "move_path")))
            self.history.add_call_events([e.replace(path=join(folder, e.path)) for e in edits], item.get("id"), when)


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read)
