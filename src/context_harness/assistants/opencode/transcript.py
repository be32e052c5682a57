"""OpenCode's saved conversations: `~/.local/share/opencode/opencode.db`, or what `opencode export` prints."""

import os
from collections.abc import Iterable, Iterator
from itertools import takewhile

from context_harness.assistants.opencode.hooks import why_stopped
from context_harness.assistants.opencode.prompts import typed_message
from context_harness.assistants.tools import ToolCall, with_result
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Transcript, is_database
from context_harness.assistants.values import Json, as_object, as_objects, as_string, dig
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
        about, parts = as_object(message.get("info")), as_objects(message.get("parts"))
        history.position, created = as_string(about.get("id")), dig(about, "time", "created")
        history.timestamp = created
        if about.get("role") == "user":
            history.prompt(typed_message(parts, transcript.folder)[0])
        elif about.get("summary") is True:
            history.add(Compact)
        elif dig(about, "metadata", "source") == "shell":
            history.add_event(_job_end(about))
        else:
            for part in parts:
                history.timestamp = dig(part, "time", "end") or dig(part, "state", "time", "end") or created
                _add(part, history)
            history.timestamp = dig(about, "time", "completed") or created
            history.stop(why_stopped(about.get("error")))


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
    """Return the messages in the form of version 1's export, up to any that the person has undone."""
    if not is_database(transcript.path):
        for message in as_objects(saved.document(transcript.path).get("messages")):
            if "info" in message:
                yield message
            else:
                yield _from_version_2(message)
        return
    with saved.database(transcript.path) as select:
        if reverts := select("SELECT revert FROM session_v2 WHERE id = ?", transcript.conversation):
            messages = _version_2_messages(select, transcript.conversation)
        else:
            reverts = select("SELECT revert FROM session WHERE id = ?", transcript.conversation)
            messages = _version_1_messages(select, transcript.conversation)
        undone = [as_object(revert).get("messageID") for (revert,) in reverts]
        yield from takewhile(lambda message: message["info"]["id"] not in undone, messages)


def _version_1_messages(select: saved.Select, conversation: str) -> Iterator[Json]:
    """Each message costs a query, so of the old ones in a long conversation only the user's have their parts."""
    query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    messages = select(query, conversation)
    for index, (identity, data) in enumerate(messages):
        about, parts = as_object(data) | {"id": identity}, []
        if index >= len(messages) - _RECENT_MESSAGES or about.get("role") == "user":
            parts = select("SELECT data FROM part WHERE message_id = ? ORDER BY id", identity)
        yield {"info": about, "parts": [as_object(part) for (part,) in parts]}


def _version_2_messages(select: saved.Select, conversation: str) -> Iterator[Json]:
    query = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for identity, kind, data in select(query, conversation):
        yield _from_version_2(as_object(data) | {"id": identity, "type": kind})


def _from_version_2(message: Json) -> Json:
    """Return a message in version 1's form. One that OpenCode or a plug-in wrote has no parts."""
    kind, parts = message.get("type"), []
    about = {"id": message.get("id"), "role": kind, "time": message.get("time")}
    if kind == "user":
        parts = [{"type": "text", "text": message.get("text")}]
    elif kind == "assistant":
        for part in as_objects(message.get("content")):
            parts.append(part | {"tool": part.get("name"), "callID": part.get("id")})
    elif kind == "synthetic":
        about |= {"metadata": message.get("metadata"), "text": message.get("text")}
    elif kind == "compaction":
        about["summary"] = message.get("status") == "completed"
    elif message.get("outcome") == "interrupted":
        about["error"] = {"type": "aborted"}
    elif message.get("outcome") == "failed":
        about["error"] = message.get("error") or {"type": "failed"}
    return {"info": about, "parts": parts}


def _job_end(notice: Json) -> JobEnd:
    """Version 2 tells the model how a background command ended, in a message that no hook sees."""
    #   <shell id="sh_1" state="completed" command="pytest">, then the output, then </shell>
    output = as_string(notice.get("text")).partition('">\n')[2].removesuffix("\n</shell>")
    call = with_result(ToolCall("shell", {}, assistant="opencode"), {"output": output, "metadata": notice["metadata"]})
    was_stopped = bool(call.outcome) or notice["metadata"].get("state") == "cancelled"
    job = as_string(notice["metadata"].get("shellID"))
    return JobEnd(job=job, output=call.output, exit_code=call.exit_code, interrupted=was_stopped)


def _add(part: Json, history: History) -> None:
    state = as_object(part.get("state"))
    if part.get("type") == "text":
        history.add(Reply, part.get("text"))
    elif part.get("type") == "reasoning":
        history.add(Thought, part.get("text"))
    elif state.get("status") == "completed":
        history.done(with_result(history.call(part.get("tool"), state.get("input"), part.get("callID")), state))


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read, _conversations)
