"""Codex's saved conversations: `~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl`, and `archived_sessions/`.

A recent release notes each command and patch as a finished item, also those inside a code-mode script. An older one
has only the call and its output. A rewind or a fork starts a new file, which names the one with the earlier turns.
"""

import os
import re
from collections.abc import Iterator

from context_harness.assistants.codex.hooks import APPROVAL, IMPORTED_TURN, TOOLS, home_of, is_scripted, title_of
from context_harness.assistants.hooks import INTERRUPTED
from context_harness.assistants.prompts import user_words
from context_harness.assistants.tools import with_result
from context_harness.assistants.tools.place import join, portable
from context_harness.assistants.tools.visits import file_edits
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Transcript, first_rows
from context_harness.assistants.values import (
    Json,
    as_list,
    as_number,
    as_object,
    as_objects,
    as_string,
    dig,
    text_of,
    texts_of,
)
from context_harness.base.workspace import Workspace
from context_harness.events import Compact, Plan, Reply, Thought

_WORDS = (b'"user"', b'"user_message"', b'"Plan"', b'"thread_goal_updated"')
_matters = saved.holding(TOOLS, *_WORDS, b'"task_started"', b"thread_rolled_back", b'"FileChange"', b"apply_patch")
_SUFFIXES = (".jsonl", ".jsonl.zst")
_MAX_FORKS = 100


def sessions_folder() -> str:
    return os.path.join(saved.home(".codex", "CODEX_HOME"), "sessions")


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    recent = saved.newest(_files(os.path.dirname(sessions_folder())), since)
    for path in sorted(recent, key=os.path.basename, reverse=True):  # Of a thread's files, the first found counts.
        head = list(first_rows(path, 1))
        if head and saved.belongs(dig(head[0], "payload", "cwd"), workspace):
            transcript = _identify(path, head, workspace)
            if transcript and not dig(head[0], "payload", "source", "subagent"):
                yield transcript


def _identify(path: str, head: list[Json], workspace: Workspace) -> Transcript | None:
    first = next((row for row in head if row.get("type") in ("session_meta", "response_item")), None)
    if not first:
        return None
    meta = as_object(first.get("payload")) if first["type"] == "session_meta" else {}
    conversation, branch = as_string(meta.get("id")) or saved.stem(path), as_string(dig(meta, "git", "branch"))
    folder, started = as_string(meta.get("cwd")), saved.seconds(first.get("timestamp"))
    return Transcript("codex", conversation, path, saved.modified(path), branch, folder, started)


def _read(transcript: Transcript, history: History) -> None:
    rollout = _Rollout(history)
    for path, end in _parts(transcript):
        rollout.read(path, end)
    history.title = title_of(transcript.path, transcript.conversation)
    imports = saved.document(os.path.join(home_of(transcript.path), "external_agent_session_imports.json"))
    for copy in as_objects(imports.get("records")):
        if copy.get("imported_thread_id") == transcript.conversation:
            history.parent = saved.stem(portable(as_string(copy.get("source_path"))))


def _files(home: str) -> list[str]:
    live = saved.under(os.path.join(home, "sessions"), 4)
    archived = saved.under(os.path.join(home, "archived_sessions"))
    return [path for path in live + archived if path.endswith(_SUFFIXES)]


def _parts(transcript: Transcript) -> list[tuple[str, int | None]]:
    """Return the files to read in turn, each with the ordinal at which to stop, if any.

    They are what a fork took from its ancestors, then all of the thread's own: those show what was rewound.
    """
    name = os.path.basename(transcript.path)
    if not _base_of(transcript.path) and f"{transcript.conversation}_" not in name:
        return [(transcript.path, None)]
    paths = _files(home_of(transcript.path)) + saved.under(os.path.dirname(transcript.path))
    # A file is known by the last id in its name: rollout-<time>-<thread id>[_<its own id>].jsonl
    files = {os.path.basename(path).partition(".")[0]: path for path in paths if path.endswith(_SUFFIXES)}
    earlier = sorted(stem for stem in files if f"-{transcript.conversation}" in stem and stem < name.partition(".")[0])
    parts: list[tuple[str, int | None]] = [(files[stem], None) for stem in earlier]
    parts.append((transcript.path, None))
    for _ in range(_MAX_FORKS):
        base = _base_of(parts[0][0])
        last_id = as_string(base.get("thread_id"))
        path = next((files[stem] for stem in files if last_id and stem.endswith(last_id)), "")
        if not path or path in dict(parts):
            break
        parts.insert(0, (path, as_number(base.get("end_ordinal_exclusive")) or 0))
    return parts


def _base_of(path: str) -> Json:
    return as_object(dig(next(first_rows(path, 1), {}), "payload", "history_base"))


class _Rollout:
    def __init__(self, history: History) -> None:
        self.history = history
        self.ordinal = 0  # of the current row; it counts on from a file's base
        self.turns: list[tuple[int, int]] = []  # each prompt's ordinal, and the history's length before it
        self.running: dict[str, str] = {}  # the call behind each process that outlived its wait, and behind its polls
        self.is_imported = False  # this turn is a copy of another assistant's
        self.silent_since = 0.0  # when this turn began, while it has no message
        self.goal = ""

    def read(self, path: str, end: int | None) -> None:
        for number, row in enumerate(self.history.rows(path, _matters)):
            kind, payload = row.get("type"), as_object(row.get("payload"))
            self.ordinal = as_number(row.get("ordinal")) or 0
            if end is not None and self.ordinal >= end:
                break
            if kind == "session_meta" and number == 0:
                self._begin_file(payload)
            elif payload.get("type") == "task_started":
                self._begin_turn(payload)
            elif self.is_imported:
                self.is_imported = payload.get("type") != "task_complete"
            elif kind == "response_item":
                self.response(payload)
            elif kind == "event_msg":
                self.event(payload)
            elif kind == "compacted":
                self.history.add(Compact)

    def _begin_file(self, about: Json) -> None:
        self.history.parent = as_string(about.get("forked_from_id")) or self.history.parent
        self.history.scripted = is_scripted(about)
        kept = as_number(dig(about, "history_base", "end_ordinal_exclusive")) or 0
        self._take_back(sum(ordinal >= kept for ordinal, _ in self.turns))

    def _begin_turn(self, turn: Json) -> None:
        self.is_imported = as_string(turn.get("turn_id")).startswith(IMPORTED_TURN)
        self.silent_since = self.history.time
        self.history.scripted = is_scripted(turn, default=self.history.scripted)

    def _take_back(self, turns: int) -> None:
        if turns > 0 and self.turns:
            self.history.rewind(self.turns[-turns:][0][1])
            del self.turns[-turns:]

    def response(self, item: Json) -> None:
        kind, history = item.get("type"), self.history
        if item.get("role") not in ("developer", "user"):
            self.silent_since = 0
        if kind == "message" and item.get("role") == "user":
            origins = as_list(dig(item, "internal_chat_message_metadata_passthrough", "content_item_kinds"))
            if not origins or any(str(origin).startswith(("user.", "unknown")) for origin in origins):
                self._prompt(item.get("content"))
            else:
                history.notice(text_of(item.get("content")))
        elif kind == "message" and item.get("role") == "assistant":
            self._reply(item.get("content"))
        elif kind == "reasoning":
            history.add(Thought, item.get("summary"))
        elif item.get("name") == "write_stdin":
            process = str(as_object(item.get("arguments")).get("session_id"))
            self.running[as_string(item.get("call_id"))] = self.running.get(process, "")
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            arguments = item.get("arguments", item.get("input", item.get("action")))
            history.begin(history.call(item.get("name", "local_shell"), arguments, item.get("call_id")))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(as_string(item.get("call_id")), text_of(item.get("output")))

    def event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "item_completed":
            self._item(as_object(event.get("item")))
        elif kind in ("user_message", "agent_message"):
            self._item({"type": kind, "content": event.get("message")})
        elif kind == "patch_apply_end" and event.get("success"):
            self.history.finish(event.get("call_id"), as_string(event.get("stdout")))
        elif kind == "turn_aborted":
            self.history.stop(INTERRUPTED)
        elif kind in ("error", "task_complete"):
            error = as_string(event.get("message") or dig(event, "error", "message"))
            self.history.stop(error)
            if self.silent_since and not error:  # All that a blocked prompt leaves is a turn with nothing in it.
                self.history.blocked.append((self.silent_since, self.history.time))
        elif kind == "thread_rolled_back":
            self._take_back(as_number(event.get("num_turns")) or 0)
        elif kind == "thread_goal_updated" and (goal := as_string(dig(event, "goal", "objective"))) != self.goal:
            self.goal = goal
            self._prompt(goal)

    def _prompt(self, content: object) -> None:
        count = self.history.count
        parts = [text for text in texts_of(content) if not text.startswith(("<image ", "<image>", "</image>"))]
        if len(parts) > 1:
            parts = list(filter(user_words, parts))
        text = "\n".join(parts)
        if text.strip() == APPROVAL and self.history.approve_plan():
            return
        images = sum("image" in str(part.get("type")) for part in as_objects(content))
        if self.history.prompt(text, images):
            self.turns.append((self.ordinal, count))

    def _reply(self, content: object) -> None:
        """A plan stands in the message too, but has an item of its own."""
        self.history.add(Reply, re.sub(r"(?s)<proposed_plan>.*</proposed_plan>", "", text_of(content)))

    def _output(self, call_id: str, text: str) -> None:
        call_id = self.running.pop(call_id, call_id)
        if not (earlier := self.history.waiting.pop(call_id, None)):
            return
        call = with_result(earlier._replace(outcome="", job=""), text)
        call = call._replace(output=earlier.output[-100_000:] + call.output)
        header = text.partition("\nOutput:")[0]
        if call.exit_code is None and (process := re.search(r"(?m)^Process running with session ID (\d+)", header)):
            self.running[process[1]] = call_id
            self.history.begin(call._replace(outcome="background", job=process[1], time=self.history.time))
        else:
            self.history.done(call)

    def _item(self, item: Json) -> None:
        kind, history = item.get("type"), self.history
        self.silent_since = 0
        if kind in ("UserMessage", "user_message"):
            self._prompt(item.get("content"))
        elif kind in ("AgentMessage", "agent_message"):
            self._reply(item.get("content"))
        elif kind == "Plan":
            history.add(Plan, item.get("text"))
        elif kind == "McpToolCall":
            call = history.call(f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments"), item.get("id"))
            history.done(with_result(call, item.get("result"), item.get("status") == "failed"))
        elif kind in ("CommandExecution", "FileChange"):
            history.waiting.pop(as_string(item.get("id")), None)
            if kind == "FileChange":
                self._changes(item)
            elif item.get("status") != "declined":
                call = history.call("Bash", {"command": item.get("command")}, item.get("id"), item.get("cwd"))
                output, code = as_string(item.get("aggregated_output")), as_number(item.get("exit_code"))
                history.done(call._replace(output=output, exit_code=code))

    def _changes(self, item: Json) -> None:
        if item.get("status") in ("failed", "declined"):
            return
        folder = self.history.transcript.folder
        for path, change in as_object(item.get("changes")).items():
            text = as_string(dig(change, "unified_diff") or dig(change, "content"))
            edits = file_edits(as_string(dig(change, "type")), path, text, as_string(dig(change, "move_path")))
            for edit in edits:
                self.history.add_event(edit.replace(path=join(folder, edit.path), host_id=as_string(item.get("id"))))


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read)
