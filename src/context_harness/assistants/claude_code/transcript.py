"""Claude Code's saved conversations: `~/.claude/projects/<start folder>/<id>.jsonl`."""

import os
import re
from collections.abc import Iterator

from context_harness.assistants.claude_code.hooks import REFUSED, is_scripted, title_of
from context_harness.assistants.hooks import INTERRUPTED
from context_harness.assistants.prompts import user_event
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Transcript, first_rows
from context_harness.assistants.values import Json, as_object, as_objects, as_string, dig, last_records, text_of
from context_harness.base.git import DETACHED
from context_harness.base.workspace import Workspace
from context_harness.events import Compact, Declined, Fetched, Reply, Thought

_NAME_LENGTH = 200  # A longer folder name is cut, and ends in a hash.
_CHAINED = "chained"  # a mark that says rows name their parents, so that a prompt with none starts afresh
_STOPPED = "Operation stopped by hook"
_LAST_PROMPT = "last prompt"  # the mark before it, until the model answers
# A plan that is approved with a cleared context starts a new conversation, and names the old one's file.
_PLANNED_IN = r"(?s)\AImplement the following plan:.*transcript at: [^\n]*[/\\]([\w-]+)\.jsonl"
_NOT_TYPED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "sourceToolUseID")


def projects_folder() -> str:
    return os.path.join(saved.home(".claude", "CLAUDE_CONFIG_DIR"), "projects")


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    # Different paths share a slug, so the rows decide.
    prefix = saved.slug(workspace.root)[:_NAME_LENGTH].lower()
    folders = saved.under(projects_folder())
    candidates = (folder for folder in folders if os.path.basename(folder).lower().startswith(prefix))
    for path in saved.newest((path for folder in candidates for path in saved.under(folder, suffix=".jsonl")), since):
        first = next(filter(_is_start, first_rows(path)), {})
        if not first.get("isSidechain") and saved.belongs(first.get("cwd"), workspace):
            yield _transcript(path, first)


def _identify(path: str, head: list[Json], workspace: Workspace) -> Transcript | None:
    return next((_transcript(path, row) for row in head if _is_start(row)), None)


def _read(transcript: Transcript, history: History) -> None:
    marks: dict[str, int] = {}  # for each row, the history's length after it
    queue = _Queue(history)
    sidechain, last_time = None, 0.0
    history.title = title_of(transcript.path)
    for row in history.rows(transcript.path, _matters):
        if sidechain is None and _is_message(row):
            sidechain = bool(row.get("isSidechain"))
        if row.get("isSidechain") and not sidechain:
            continue
        parent, count = as_string(row.get("parentUuid")), history.count
        # A fork copies its parent's rows, and releases differ in where they leave the old id.
        origin = as_string(dig(row, "forkedFrom", "sessionId") or row.get("requestSessionId") or row.get("sessionId"))
        if origin and origin != transcript.conversation:
            history.parent = origin
        if row.get("type") == "user":
            _user(row, history, marks)
        elif row.get("type") == "assistant":
            marks.pop(_LAST_PROMPT, None)
            _assistant(row, history)
        elif row.get("subtype") == "compact_boundary":
            history.add(Compact)
        elif dig(row, "attachment", "type") == "queued_command":  # typed while the assistant was working
            queue.hand_over(row["attachment"], text_of(dig(row, "attachment", "prompt")))
        elif dig(row, "attachment", "type") == "file":
            _attached(row, history)
        elif row.get("preventContinuation"):
            _blocked(row, history, marks, last_time)
        elif dig(row, "data", "type") == "agent_progress":  # A subagent's calls are work, but its words are no reply.
            _tool_use(dig(row, "data", "message"), row, history)
        elif row.get("type") == "queue-operation":
            queue.follow(row)
        if uuid := as_string(row.get("uuid")):
            last_time = history.time
            if parent and parent in marks:
                marks[_CHAINED] = 0
            if parent and count == history.count and not _is_message(row):  # It only links two other rows.
                marks[uuid] = marks.get(parent, count)
            else:
                marks[uuid] = history.count


def _is_message(row: Json) -> bool:
    return row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)


def _is_start(row: Json) -> bool:
    return _is_message(row) or (row.get("type") == "system" and bool(row.get("preventContinuation")))


def _attached(row: Json, history: History) -> None:
    file = as_object(dig(row, "attachment", "content", "file"))
    if text := as_string(file.get("content")):
        history.add_event(Fetched(text=text, origin=as_string(file.get("filePath"))))


def _blocked(row: Json, history: History, marks: dict[str, int], since: float) -> None:
    """A hook kept a prompt from the model. The notice quotes it, or follows it, or says nothing of it."""
    text = as_string(row.get("content"))
    if request := user_event(text.partition("\nOriginal prompt: ")[2]):
        history.dropped.append(request.text)
    elif text.startswith(_STOPPED):
        history.rewind(marks.pop(_LAST_PROMPT, history.count))
    elif text.startswith("UserPromptSubmit"):
        history.blocked.append((since, history.time))


def _transcript(path: str, first: Json) -> Transcript:
    last = next(filter(_is_message, last_records(path, size=250_000)), first)
    branch = as_string(last.get("gitBranch"))
    conversation = as_string(last.get("sessionId")) or saved.stem(path)
    folder = as_string(first.get("cwd"))
    if branch == "HEAD":
        branch = DETACHED
    started = saved.seconds(first.get("timestamp"))
    return Transcript("claude-code", conversation, path, saved.modified(path), branch, folder, started)


def _matters(line: bytes) -> bool:
    if b'"tool_use"' in line:
        return any(name in line for name in (b'Edit"', b'Write"', b'"ExitPlanMode"', b'"AskUserQuestion"'))
    if b'"tool_result"' in line:
        return b"the user said:" in line
    return b'"user"' in line or b'"queue' in line or b'"preventContinuation"' in line


def _user(row: Json, history: History, marks: dict[str, int]) -> None:
    content = dig(row, "message", "content")
    has_results = any(block.get("type") == "tool_result" for block in as_objects(content))
    _tool_use(row, row, history)
    text = text_of(content)
    if text.startswith("[Request interrupted by user"):
        history.stop(INTERRUPTED)
    if _is_typed(row) and user_event(text):
        # After a rewind, the file keeps the abandoned rows, and the next prompt hangs from an earlier one.
        parent = as_string(row.get("parentUuid"))
        if parent in marks and not has_results and (parent or _CHAINED in marks):
            history.rewind(marks[parent])
        marks.setdefault(parent, history.count)
    if _is_typed(row) and not has_results:
        marks[_LAST_PROMPT] = history.count
        history.scripted = is_scripted(row.get("entrypoint"))
    elif text.startswith(_STOPPED):  # A fork copies only this note of it.
        history.rewind(marks.pop(_LAST_PROMPT, history.count))
    if planned := re.match(_PLANNED_IN, text):
        history.parent = planned[1]
    _message(row, text, history)
    if not _is_typed(row):
        history.prompt(as_string(row.get("planFeedback")))


def _is_typed(row: Json) -> bool:
    is_programs = dig(row, "origin", "kind") not in (None, "human", "channel") or row.get("promptSource") == "system"
    return not is_programs and row.get("commandMode", "prompt") == "prompt" and not any(map(row.get, _NOT_TYPED))


def _message(row: Json, text: str, history: History) -> None:
    if _is_typed(row):
        blocks = as_objects(dig(row, "message", "content") or row.get("prompt"))
        history.prompt(text, images=sum(block.get("type") == "image" for block in blocks))
    else:
        history.notice(text)


class _Queue:
    """What was typed in mid-turn. Some releases save it only as operations on a queue, and others also as a message."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.waiting: list[str] = []
        self.seen_once: set[str] = set()

    def follow(self, row: Json) -> None:
        operation, text = row.get("operation"), text_of(row.get("content"))
        if operation == "enqueue":
            self.waiting.append(text)
        elif operation == "popAll":  # taken back for editing
            self.waiting.clear()
        elif self.waiting:
            text = self.waiting.pop(self.waiting.index(text) if text in self.waiting else 0)
            if operation == "remove" and not text.startswith(("/", "{")):  # "dequeue" starts an ordinary turn
                self.hand_over(row, text)

    def hand_over(self, row: Json, text: str) -> None:
        if text not in self.seen_once:
            _message(row, text, self.history)
        self.seen_once ^= {text}


def _result(block: Json, details: object, history: History) -> None:
    call_id, text = as_string(block.get("tool_use_id")), text_of(block.get("content"))
    response: str | Json = text
    if isinstance(details, dict):
        response = details | {"content": text}
    call = history.waiting.get(call_id)
    history.finish(call_id, response, bool(block.get("is_error")))
    if block.get("is_error") and text.startswith(REFUSED):
        if call and (subject := as_string(dig(call.input, "file_path") or dig(call.input, "command"))):
            history.add(Declined, f"{call.name} {subject}")
        history.prompt(text.partition("To tell you how to proceed, the user said:")[2])


def _tool_use(message: object, row: Json, history: History) -> None:
    """Add the calls and the results in a message."""
    blocks = as_objects(dig(message, "message", "content"))
    # A row has room for the details of only one result.
    details = None
    if sum(block.get("type") == "tool_result" for block in blocks) == 1:
        details = dig(message, "toolUseResult")
    for block in blocks:
        if block.get("type") == "tool_use":
            history.begin(history.call(block.get("name"), block.get("input"), block.get("id"), row.get("cwd")))
        elif block.get("type") == "tool_result":
            _result(block, details, history)


def _assistant(row: Json, history: History) -> None:
    content = dig(row, "message", "content")
    if row.get("isApiErrorMessage"):
        history.stop(text_of(content))
    elif dig(row, "message", "model") != "<synthetic>":
        for block in as_objects(content):
            history.add(Thought, block.get("thinking"))
        _tool_use(row, row, history)
        history.add(Reply, content)


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read)
