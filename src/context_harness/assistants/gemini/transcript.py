"""Gemini CLI's saved conversations: `~/.gemini/tmp/<project>/chats/session-*.jsonl`, or one `.json` document."""

import os
import sys
from collections.abc import Iterable, Iterator

from context_harness.assistants.hooks import INTERRUPTED
from context_harness.assistants.prompts import user_event, user_words
from context_harness.assistants.tools import with_result
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Transcript
from context_harness.assistants.values import Json, as_object, as_objects, as_string, contents, dig, text_of, texts_of
from context_harness.base.workspace import Workspace
from context_harness.events import Compact, Prompt, Reply, Skill, Thought

_OPEN_MESSAGES = 8
_BLOCKED = ("Agent execution blocked", "Agent execution stopped")  # by a hook; the prompt is not saved
_MARKERS = (b'"replace"', b'"write_file"', b'"write_todos"', b'"$rewindTo"', b'"ask_user"', b'_plan_mode"')


def projects_folder() -> str:
    return os.path.join(saved.home("", "GEMINI_CLI_HOME"), ".gemini", "tmp")


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    listed = saved.document(os.path.join(os.path.dirname(projects_folder()), "projects.json")).get("projects")
    starts = {str(name): start for start, name in as_object(listed).items()}
    for project in saved.under(projects_folder()):
        start = _project_root(project) or starts.get(os.path.basename(project), "")
        if start and not saved.belongs(start, workspace):
            continue
        for path in saved.newest(saved.under(os.path.join(project, "chats")), since):
            head = saved.head_of(path, 1)
            transcript = _identify(path, head, workspace)
            if transcript and head[0].get("kind") != "subagent" and (folder := start or transcript.folder):
                yield transcript._replace(folder=folder)
            elif transcript and not start:
                break  # The folder is another project's.


def _identify(path: str, head: list[Json], workspace: Workspace) -> Transcript | None:
    from hashlib import sha256

    header = next(iter(head), {})
    if "projectHash" not in header or not (conversation := as_string(header.get("sessionId"))):
        return None
    folder = workspace.root
    if header["projectHash"] != sha256(os.fsencode(folder)).hexdigest():
        folder = _project_root(os.path.dirname(os.path.dirname(path)))
    started = saved.seconds(header.get("startTime"))
    return Transcript("gemini", conversation, path, saved.modified(path), "", folder, started)


def _read(transcript: Transcript, history: History) -> None:
    messages = _Messages(history)
    rows: Iterable[Json] = history.rows(transcript.path, _matters)
    if transcript.path.endswith(".json"):  # Older releases saved one document.
        rows = saved.head_of(transcript.path, limit=sys.maxsize)
    for row in rows:
        if "$rewindTo" in row:
            messages.rewind(as_string(row["$rewindTo"]))
        history.title = as_string(row.get("summary") or dig(row, "$set", "summary")) or history.title
        listed = as_objects(row.get("messages") or dig(row, "$set", "messages"))
        messages.skip_summary(listed)
        for message in listed or [row]:
            messages.update(message)
    messages.settle(0)


def _project_root(project: str) -> str:
    return os.fsdecode(contents(os.path.join(project, ".project_root"), 4096)).strip()


def _matters(line: bytes) -> bool:
    if b'"user"' in line:
        return b'"functionResponse"' not in line
    return any(map(line.__contains__, _MARKERS))


class _Messages:
    """A message is written again each time it changes, so the last few stay open."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.open: dict[str, Json] = {}
        self.marks: dict[str, int] = {}  # the history's length before each settled message
        self.last_time = 0.0  # of the last message from the person or the model

    def update(self, message: Json) -> None:
        if (identity := as_string(message.get("id"))) and identity not in self.marks:
            self.open[identity] = message
            self.settle(_OPEN_MESSAGES)

    def skip_summary(self, listed: list[Json]) -> None:
        """Compression writes the history anew: a summary, a canned reply, then the last messages under new ids."""
        for index, message in enumerate(listed[:2]):
            if "<state_snapshot>" in text_of(message.get("content")) and as_string(message.get("id")) not in self.marks:
                self.settle(0)
                skipped = listed if self.history.count else listed[: index + 2]
                self.marks |= {as_string(old.get("id")): self.history.count for old in skipped}
                self.history.timestamp = message.get("timestamp")
                self.history.add(Compact)

    def settle(self, keep: int) -> None:
        while len(self.open) > keep:
            self.history.position = identity = next(iter(self.open))
            self.marks[identity] = self.history.count
            message = self.open.pop(identity)
            self.history.timestamp = message.get("timestamp")
            when = self.history.time
            _add(message, self.history)
            if message.get("type") in ("user", "gemini"):
                self.last_time = when
            elif text_of(message.get("content")).startswith(_BLOCKED):
                self.history.blocked.append((self.last_time, when))

    def rewind(self, identity: str) -> None:
        self.settle(0)
        if identity in self.marks:
            self.history.rewind(self.marks[identity])


def _add(message: Json, history: History) -> None:
    kind = message.get("type")
    if kind == "user":
        _prompt(message, history)
    elif kind == "error":
        history.stop(text_of(message.get("content")))
    elif kind == "info" and message.get("content") == "Request cancelled.":
        history.stop(INTERRUPTED)
    elif kind == "gemini":
        history.add(Thought, [idea.get("description") for idea in as_objects(message.get("thoughts"))])
        history.add(Reply, message.get("content"))
        for tool in as_objects(message.get("toolCalls")):
            if tool.get("status") in ("success", "error"):
                history.timestamp = tool.get("timestamp", message.get("timestamp"))
                _add_call(tool, history)


def _prompt(message: Json, history: History) -> None:
    """`displayContent` is what was typed; `content` has a command's template, attached files and hook text too."""
    content = message.get("content")
    sent = _words(content)
    typed = _words(message.get("displayContent")) or sent
    images = sum(as_string(dig(part, "inlineData", "mimeType")).startswith("image/") for part in as_objects(content))
    is_persons = history.prompt(typed, images)
    is_expanded = typed.startswith("/") and not sent.startswith("/")
    if is_persons and is_expanded and isinstance(template := user_event(sent), Prompt):
        history.dropped.append(template.text)  # The prompt hook took it for the person's words.
        history.add(Skill, typed.split()[0].removeprefix("/"))


def _words(content: object) -> str:
    return "\n".join(filter(user_words, texts_of(content))).partition("--- Content from referenced files ---")[0]


def _add_call(tool: Json, history: History) -> None:
    response = dig(next(iter(as_objects(tool.get("result"))), {}), "functionResponse", "response")
    error = dig(response, "error")
    result = {"llmContent": dig(response, "output") or error, "returnDisplay": tool.get("resultDisplay")}
    call = history.call(tool.get("name"), tool.get("args"), tool.get("id"))
    history.done(with_result(call, result, failed=bool(error) or tool["status"] == "error"))


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read)
