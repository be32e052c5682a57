"""OpenCode's saved conversations: `~/.local/share/opencode/opencode.db`, or what `opencode export` prints."""

import os
from collections.abc import Generator, Iterable, Iterator
from itertools import takewhile

from context_harness.assistants.hooks import FAILED, INTERRUPTED
from context_harness.assistants.opencode.hooks import why_stopped
from context_harness.assistants.opencode.prompts import typed_message
from context_harness.assistants.tools import ToolCall, with_result
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Transcript
from context_harness.assistants.values import Json, as_object, as_objects, as_string, dig, text_at
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.events import Compact, JobEnd, Reply, Thought

_RECENT_MESSAGES = 3_000
_TABLES = (("session", "message"), ("session_v2", "session_message"))  # of versions 1 and 2


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    folder = os.path.join(saved.home(".local/share", "XDG_DATA_HOME"), "opencode")  # on every system
    paths = saved.under(folder, suffix=".db")  # Each release channel has its own, such as opencode-stable.db.
    paths = [path for path in paths if os.path.basename(path).startswith("opencode")]
    if named := os.environ.get("OPENCODE_DB"):
        paths.append(os.path.join(folder, named))
    found: list[Transcript] = []
    failure = None
    for path in filter(os.path.isfile, paths):
        try:
            found += _conversations(path, workspace)
        except HarnessError as error:  # It must not hide the other databases.
            failure = error
    # Two databases may hold one conversation, and the copy that comes first is read.
    yield from sorted(found, key=lambda transcript: transcript.updated, reverse=True)
    if failure:
        raise failure


def _identify(path: str, head: list[Json], workspace: Workspace) -> Transcript | None:
    about = as_object(next(iter(head), {}).get("info"))
    if not (conversation := as_string(about.get("id"))).startswith("ses_"):
        return None
    folder = as_string(about.get("directory") or dig(about, "location", "directory"))
    return Transcript("opencode", conversation, path, saved.modified(path), folder=folder)


def _read(transcript: Transcript, history: History) -> None:
    for message in _messages(transcript):
        history.position, history.timestamp = as_string(message.get("id")), dig(message, "time", "created")
        kind = message.get("role", message.get("type"))  # Here and below, version 1's name comes first.
        parts = as_objects(message.get("parts", message.get("content")))
        if kind == "user":
            typed, _ = typed_message(parts or [{"type": "text", "text": message.get("text")}], transcript.folder)
            history.prompt(typed)
        elif message.get("summary") is True or (kind == "compaction" and message.get("status") == "completed"):
            history.add(Compact)
        elif kind == "assistant":
            _add_answer(message, parts, history)
        elif dig(message, "metadata", "source") == "shell":
            history.add_event(_job_end(message))
        elif message.get("outcome") == "interrupted":
            history.stop(INTERRUPTED)
        elif message.get("outcome") == "failed":
            history.stop(why_stopped(message.get("error")) or FAILED)


def _conversations(path: str, workspace: Workspace) -> Iterable[Transcript]:
    found = {}
    with saved.database(path) as select:
        for sessions_table, messages_table in _TABLES:  # Version 2's copy of a conversation replaces version 1's.
            columns = "id, directory, time_created, time_updated"
            sessions = select(f"SELECT {columns} FROM {sessions_table} WHERE parent_id IS NULL")
            ours = {folder for folder in {session[1] for session in sessions} if saved.belongs(folder, workspace)}
            for identity, folder, created, updated in sessions:
                if folder not in ours:
                    continue
                # A session's own time lags behind its messages.
                rows = select(f"SELECT max(time_updated) FROM {messages_table} WHERE session_id = ?", identity)
                changed = max(map(saved.seconds, [updated, *(row[0] for row in rows)]))
                started = saved.seconds(created)
                found[identity] = Transcript("opencode", str(identity), path, changed, "", folder, started)
    return found.values()


def _messages(transcript: Transcript) -> Iterator[Json]:
    """Return the messages, up to any that the person has undone."""
    if not saved.is_database(transcript.path):
        for message in as_objects(saved.document(transcript.path).get("messages")):
            yield message | as_object(message.get("info"))
        return
    conversation = transcript.conversation
    with saved.database(transcript.path) as select:
        if reverts := select("SELECT revert FROM session_v2 WHERE id = ?", conversation):
            rows = select("SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq", conversation)
            messages = (as_object(data) | {"id": identity, "type": kind} for identity, kind, data in rows)
        else:
            reverts = select("SELECT revert FROM session WHERE id = ?", conversation)
            messages = _version_1_messages(select, conversation)
        undone = [as_object(revert).get("messageID") for (revert,) in reverts]
        yield from takewhile(lambda message: message["id"] not in undone, messages)


def _version_1_messages(select: saved.Select, conversation: str) -> Generator[Json, None, None]:
    """Each message costs a query, so of the old ones in a long conversation only the user's have their parts."""
    rows = select("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", conversation)
    for index, (identity, data) in enumerate(rows):
        message, parts = as_object(data), []
        if index >= len(rows) - _RECENT_MESSAGES or message.get("role") == "user":
            parts = select("SELECT data FROM part WHERE message_id = ? ORDER BY id", identity)
        yield message | {"id": identity, "parts": [as_object(part) for (part,) in parts]}


def _job_end(notice: Json) -> JobEnd:
    """Version 2 tells the model how a background command ended, in a message that no hook sees."""
    #   <shell id="sh_1" state="completed" command="pytest">, then the output, then </shell>
    output = as_string(notice.get("text")).partition('">\n')[2].removesuffix("\n</shell>")
    call = with_result(ToolCall("shell", {}, assistant="opencode"), {"output": output, "metadata": notice["metadata"]})
    was_stopped = bool(call.outcome) or notice["metadata"].get("state") == "cancelled"
    job = as_string(notice["metadata"].get("shellID"))
    return JobEnd(job=job, output=call.output, exit_code=call.exit_code, interrupted=was_stopped)


def _add_answer(message: Json, parts: list[Json], history: History) -> None:
    created = history.timestamp
    for part in parts:
        state = as_object(part.get("state"))
        history.timestamp = dig(part, "time", "end") or dig(state, "time", "end") or created
        if part.get("type") == "text":
            history.add(Reply, part.get("text"))
        elif part.get("type") == "reasoning":
            history.add(Thought, part.get("text"))
        elif state.get("status") == "completed":
            call = history.call(text_at(part, "tool", "name"), state.get("input"), text_at(part, "callID", "id"))
            history.done(with_result(call, state))
    if "role" in message:  # Version 2 may try again, and has a message of its own for the end of a turn.
        history.timestamp = dig(message, "time", "completed") or created
        history.stop(why_stopped(message.get("error")))


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read, _conversations)
