"""Cursor's saved conversations: `~/.cursor/projects/<slug>/agent-transcripts/`, and the IDE's `state.vscdb`."""

import os
from collections.abc import Iterator

from context_harness.assistants.cursor.hooks import TOOLS
from context_harness.assistants.hooks import FAILED, INTERRUPTED
from context_harness.assistants.tools import ToolCall, action_of, shell_command, with_result
from context_harness.assistants.tools.place import is_absolute, portable
from context_harness.assistants.transcripts import saved
from context_harness.assistants.transcripts.history import History, TranscriptFormat
from context_harness.assistants.transcripts.saved import Transcript, first_rows, is_database
from context_harness.assistants.values import Json, as_object, as_objects, as_string, dig, text_of
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.events import Reply, Thought

_matters = saved.holding(TOOLS, b'"user"')
_RECENT_BUBBLES = 3_000
_USER = 1
# A range, unlike LIKE, uses the index; the table holds gigabytes of other rows.
_COMPOSERS = """
    SELECT substr(key, 14),
        coalesce(
            json_extract(text, '$.workspaceIdentifier.uri.fsPath'),
            json_extract(text, '$.workspaceIdentifier.configPath.fsPath')
        ),
        coalesce(json_extract(text, '$.lastUpdatedAt'), json_extract(text, '$.createdAt'))
    FROM (SELECT key, CAST(value AS TEXT) AS text FROM cursorDiskKV
        WHERE key > 'composerData:' AND key < 'composerData;')
    WHERE CASE WHEN json_valid(text) THEN json_extract(text, '$.subagentInfo') IS NULL AND coalesce(
        nullif(json_array_length(text, '$.fullConversationHeadersOnly'), 0), json_array_length(text, '$.conversation')
    ) END
"""


def _find(workspace: Workspace, since: float) -> Iterator[Transcript]:
    """The JSONL files come first, and so win: their format is the steadier one."""
    for project in saved.under(os.path.join(saved.home(".cursor", "CURSOR_DATA_DIR"), "projects")):
        slug = _key(os.path.basename(project))
        if _is_within(slug, workspace.root):
            folder = os.path.join(project, "agent-transcripts")
            meanings = _meanings(slug, workspace.root)
            for path in saved.newest([*saved.under(folder, 1, ".jsonl"), *saved.under(folder, 2, ".jsonl")], since):
                starts = _named_start(path, slug) or meanings
                if starts and all(saved.belongs(start, workspace) for start in starts):
                    yield Transcript("cursor", saved.stem(path), path, saved.modified(path), folder=starts[0])
    for path in _databases():
        yield from _conversations(path, workspace)


def _identify(path: str, head: list[Json], workspace: Workspace) -> Transcript | None:
    if any("role" in row and "type" not in row and isinstance(row.get("message"), dict) for row in head):
        return Transcript("cursor", saved.stem(path), path, saved.modified(path))
    return None


def _read(transcript: Transcript, history: History) -> None:
    if is_database(transcript.path):
        _read_database(transcript, history)
        return
    results = _command_results(transcript)
    for row in history.rows(transcript.path, _matters):
        content = dig(row, "message", "content")
        text = text_of(content)
        if row.get("role") == "user":
            history.prompt(text)
        elif row.get("role") == "assistant":
            history.add(Reply, text.rstrip().removesuffix("[REDACTED]"))
            for block in as_objects(content):
                call = _with_saved_result(history.call(block.get("name"), block.get("input")), results)
                if action_of(call) == "question" and "answers" not in as_object(call.input):
                    history.add(Reply, _questions(call))
                history.done(call)
        elif row.get("type") == "turn_ended" and row.get("status") == "aborted":
            history.stop(INTERRUPTED)
        elif row.get("type") == "turn_ended" and row.get("status") != "success":
            history.stop(as_string(row.get("error")) or FAILED)


def _with_saved_result(call: ToolCall, results: dict[str, list[ToolCall]]) -> ToolCall:
    """These files hold no results, but the IDE's database may."""
    runs = results.get(_subject(call))
    if not runs:
        return call._replace(unconfirmed=True)
    run = runs.pop(0)
    if action_of(call) == "question":
        return call._replace(input=run.input)
    return call._replace(output=run.output, exit_code=run.exit_code, failed=run.failed)


def _subject(call: ToolCall) -> str:
    """Return what tells a command or a question from others, in both of Cursor's stores."""
    questions = as_objects(as_object(call.input).get("questions"))
    return shell_command(call) or text_of([item.get("prompt", item.get("question")) for item in questions])


def _questions(call: ToolCall) -> str:
    """Return what a dialog asked, for when its answer was not saved."""
    lines = []
    for item in as_objects(as_object(call.input).get("questions")):
        lines.append(as_string(item.get("prompt")))
        lines += [f"- {option.get('label')}" for option in as_objects(item.get("options"))]
    return "\n".join(lines)


def _named_start(path: str, slug: str) -> list[str]:
    """`shop-api` and `shop/api` share a slug, so return the folder as the first call with a path in it spells it."""
    for row in first_rows(path):
        for block in as_objects(dig(row, "message", "content")):
            for value in as_object(block.get("input")).values():
                if start := [folder for folder in _lineage(portable(as_string(value)[:1_000])) if _key(folder) == slug]:
                    return start[:1]
    return []


def _meanings(slug: str, root: str) -> list[str]:
    """Return each folder on this machine that a slug may stand for."""
    found = set(_lineage(portable(root)))
    waiting = list(found)
    while waiting:
        children = map(portable, saved.under(waiting.pop() + "/"))
        fitting = {path for path in children if _key(os.path.basename(path)) and _is_within(slug, path)}
        waiting += fitting - found
        found |= fitting
    return sorted(path for path in found if _key(path) == slug and os.path.isdir(path))


def _lineage(path: str) -> list[str]:
    """Return the folders that lead to an absolute path, and the path itself."""
    if not is_absolute(path):
        return []
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def _is_within(slug: str, folder: str) -> bool:
    return f"{slug}-".startswith(f"{_key(folder)}-")


def _key(path: str) -> str:
    """Releases differ in letter case, and in whether they keep runs of dashes."""
    return "-".join(filter(None, saved.slug(path).lower().split("-")))


def _databases() -> list[str]:
    folders = saved.application_folders("Cursor")
    return saved.newest(os.path.join(folder, "User", "globalStorage", "state.vscdb") for folder in folders)


def _conversations(path: str, workspace: Workspace) -> Iterator[Transcript]:
    with saved.database(path) as select:
        composers = select(_COMPOSERS)
    linked = _linked(path, workspace) if any(not folder for _, folder, _ in composers) else {}
    for identity, folder, updated in composers:
        if start := saved.opened_folder(folder or linked.get(identity), workspace):
            yield Transcript("cursor", identity, path, saved.seconds(updated), folder=start)


def _read_database(transcript: Transcript, history: History) -> None:
    with saved.database(transcript.path) as select:
        history.title = as_string(_value(select, f"composerData:{transcript.conversation}").get("name"))
    for bubble in _bubbles(transcript.path, transcript.conversation):
        history.position, history.timestamp = as_string(bubble.get("bubbleId")), bubble.get("createdAt")
        if bubble.get("type") == _USER:
            history.prompt(as_string(bubble.get("text")), len(as_objects(bubble.get("images"))))
            continue
        history.add(Thought, dig(bubble, "thinking", "text"))
        history.add(Reply, bubble.get("text"))
        if call := _call(bubble, history):
            history.done(call)


def _command_results(transcript: Transcript) -> dict[str, list[ToolCall]]:
    """Return the runs of each command or question, oldest first; none if the database is away or locked."""
    results: dict[str, list[ToolCall]] = {}
    history = History(transcript)
    try:
        for bubble in (bubble for path in _databases() for bubble in _bubbles(path, transcript.conversation)):
            if (call := _call(bubble, history)) and (subject := _subject(call)):
                results.setdefault(subject, []).append(call)
    except HarnessError:
        return {}
    return results


def _linked(path: str, workspace: Workspace) -> dict[str, str]:
    """Return the start folder of each conversation that an older build lists in this project's own storage."""
    linked = {}
    for folder, start in saved.editor_storages(os.path.dirname(os.path.dirname(path)), workspace):
        if os.path.isfile(file := os.path.join(folder, "state.vscdb")):
            with saved.database(file) as select:
                for (value,) in select("SELECT value FROM ItemTable WHERE key = 'composer.composerData'"):
                    for composer in as_objects(as_object(value).get("allComposers")):
                        linked[as_string(composer.get("composerId"))] = start
    return linked


def _bubbles(path: str, conversation: str) -> Iterator[Json]:
    """Return the messages in order; of the old ones in a long conversation, only the user's."""
    with saved.database(path) as select:
        composer = _value(select, f"composerData:{conversation}")
        headers = as_objects(composer.get("fullConversationHeadersOnly"))
        if not headers:  # The oldest builds keep the messages in this row.
            yield from as_objects(composer.get("conversation"))
        first_recent = len(headers) - _RECENT_BUBBLES
        for index, header in enumerate(headers):
            if index >= first_recent or header.get("type") == _USER:
                yield header | _value(select, f"bubbleId:{conversation}:{header.get('bubbleId')}")


def _value(select: saved.Select, key: str) -> Json:
    found = select("SELECT value FROM cursorDiskKV WHERE key = ?", key.encode("utf-8", "replace").decode())
    return next((as_object(value) for (value,) in found), {})


def _call(bubble: Json, history: History) -> ToolCall | None:
    tool = as_object(bubble.get("toolFormerData"))
    if tool.get("status") not in ("completed", "error"):
        return None
    arguments = as_object(tool.get("params")) | as_object(tool.get("rawArgs"))
    call = history.call(tool.get("name"), arguments, tool.get("toolCallId"))
    return with_result(call, tool.get("result"), tool["status"] == "error" or tool.get("userDecision") == "rejected")


TRANSCRIPTS = TranscriptFormat(_find, _identify, _read, _conversations)
