"""OpenCode's saved conversations: `~/.local/share/opencode/opencode.db`, or what `opencode export` prints."""

import os
from collections.abc import Iterator

from context_harness.assistants.opencode.hooks import typed_text, why_stopped
from context_harness.assistants.tools.call import Json, as_object, as_objects, as_string, dig, with_result
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Database, Transcript, is_database
from context_harness.base.workspace import Workspace
from context_harness.events import Compact, Reply, Thought

_RECENT_MESSAGES = 3_000
_SESSIONS = "SELECT id, directory, time_created, time_updated FROM session WHERE parent_id IS NULL"


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    folder = os.path.join(saved.home(".local/share", "XDG_DATA_HOME"), "opencode")  # on every system
    path = os.path.join(folder, os.environ.get("OPENCODE_DB") or "opencode.db")
    if os.path.isfile(path):
        yield from _conversations(path, workspace)


def _identify(path: str, head: list[Json] | None, workspace: Workspace) -> Transcript | None:
    if head is None:
        return max(_conversations(path, workspace), key=lambda found: found.updated, default=None)
    about = as_object(saved.document(path).get("info"))
    if not (conversation := as_string(about.get("id"))).startswith("ses_"):
        return None
    return Transcript("opencode", conversation, path, saved.modified(path), folder=as_string(about.get("directory")))


def _read(transcript: Transcript, history: History) -> None:
    for message in _messages(transcript):
        about, parts = as_object(message.get("info")), as_objects(message.get("parts"))
        history.position, when = as_string(about.get("id")), dig(about, "time", "created")
        if about.get("role") == "user":
            history.prompt(typed_text(parts), when)
        elif about.get("summary") is True:
            history.add(Compact, "", when)
        else:
            for part in parts:
                _add(part, history, when)
            history.stop(why_stopped(about.get("error")), dig(about, "time", "completed"))


def _conversations(path: str, workspace: Workspace) -> Iterator[Transcript]:
    with Database(path) as database:
        sessions = database.select(_SESSIONS)
        ours = {folder for folder in {session[1] for session in sessions} if saved.belongs(folder, workspace)}
        for identity, folder, created, updated in sessions:
            if folder in ours:  # A session's own time lags behind its messages.
                latest = database.select("SELECT max(time_updated) FROM message WHERE session_id = ?", identity)
                changed = max(map(saved.seconds, [updated, *(row[0] for row in latest)]))
                yield Transcript("opencode", str(identity), path, changed, "", folder, saved.seconds(created))


def _messages(transcript: Transcript) -> Iterator[Json]:
    """Return the messages as an export has them; of the old ones in a long conversation, only the user's."""
    if not is_database(transcript.path):
        yield from as_objects(saved.document(transcript.path).get("messages"))
        return
    with Database(transcript.path) as database:
        reverts = database.select("SELECT revert FROM session WHERE id = ?", transcript.conversation)
        undone_from = as_object(reverts[0][0]).get("messageID") if reverts else None
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        messages = database.select(query, transcript.conversation)
        for index, (identity, data) in enumerate(messages):
            if identity == undone_from:
                break
            about = as_object(data) | {"id": identity}
            if index >= len(messages) - _RECENT_MESSAGES or about.get("role") == "user":
                parts = database.select("SELECT data FROM part WHERE message_id = ? ORDER BY id", identity)
                yield {"info": about, "parts": [as_object(part) for (part,) in parts]}


def _add(part: Json, history: History, when: object) -> None:
    kind, state = part.get("type"), as_object(part.get("state"))
    if kind in ("text", "reasoning"):
        history.add(Reply if kind == "text" else Thought, as_string(part.get("text")), dig(part, "time", "end") or when)
    elif state.get("status") == "completed":
        call = history.call(part.get("tool"), state.get("input"), part.get("callID"))
        history.done(with_result(call, state), dig(state, "time", "end") or when)


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read)
