"""Whether a file's uncommitted changes are all this conversation's own. Without proof, they are not."""

import os
from collections.abc import Set

from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.events import Event
from context_harness.guards.commands.analysis import Analysis
from context_harness.guards.commands.repository import Git
from context_harness.guards.turns import Turns
from context_harness.session.entrance import storable
from context_harness.session.store import session_of

_MAX_BYTES = 2_000_000
_CLOCK_SLACK = 0.05


def not_our_own(git: Git, paths: Set[str], named: Set[str]) -> list[str]:
    """Return the paths, from the repository's root, that may hold someone else's work.

    Those in `named` are new, and the command names them or a folder that is new as a whole.
    """
    analysis = git.shell.analysis
    workspace = analysis.config.workspace
    folder = workspace.relative(git.repository.root)
    if folder is None or not (analysis.assistant or analysis.conversation):
        return sorted(paths)
    try:
        journal = session_of(workspace, analysis.assistant, analysis.conversation)
        events = journal.events(("read", "edit", "command", "stop"), analysis.conversation) if journal else []
    except (OSError, HarnessError):
        return sorted(paths)
    events = [event for event in events if event.assistant and analysis.assistant in ("", event.assistant)]
    turns = Turns(workspace, analysis.conversation)

    def is_own(path: str) -> bool:
        in_project = f"{folder}/{path}".removeprefix("./")
        if _changed_in_own_turn(turns, events, in_project, path in named):
            return True
        return _explained_by_edits(git, [event for event in events if event.path == in_project], path)

    return [path for path in sorted(paths) if not (events and is_own(path))]


def earlier_commands(analysis: Analysis) -> list[str]:
    """Return the conversation's command lines, oldest first, without those that are known to have failed."""
    try:
        journal = session_of(analysis.config.workspace, analysis.assistant, analysis.conversation)
        events = journal.events({"command"}, analysis.conversation) if journal else []
    except (OSError, HarnessError):
        return []
    return [event.text for event in events if not event.exit_code and "already exists" not in event.output]


def _changed_in_own_turn(turns: Turns, events: list[Event], path: str, is_named: bool) -> bool:
    """The file was clean as a turn began, or is of our making, and that turn's tool calls changed it last."""
    try:
        changed = os.lstat(turns.workspace.path(path)).st_mtime
    except OSError:
        return False
    turn = turns.at(changed + _CLOCK_SLACK)
    first = next((event for event in events if event.path == path), None)
    is_made_here = is_named and first and first.data.get("whole") and not first.old
    if not turn or not (turn.found_clean(path) or is_made_here):
        return False
    following = next((event for event in events if event.time >= changed - 0.001 and event.kind != "read"), None)
    if not following or turns.at(following.time) != turn:
        return False
    if following.kind != "command" and following.path != path and not following.data.get("shell"):
        return False
    # The user may save a file during a turn too, so a command or a script that it wrote must have named this one.
    name = os.path.basename(path)
    return is_named or any(
        name in event.text or (name in event.new and event.path != path)
        for event in events
        if turn.started <= event.time + _CLOCK_SLACK and event.kind in ("command", "edit")
    )


def _explained_by_edits(git: Git, touches: list[Event], path: str) -> bool:
    """The conversation's edits account for the whole difference from the last commit."""
    edits = [event for event in touches if event.kind == "edit"]
    if not edits:
        return False
    try:
        current = _text(read_bytes(os.path.join(git.repository.root, path), _MAX_BYTES))
    except OSError:
        return False
    committed = git.lookup("cat-file", "blob", f"HEAD:{path}").replace("\r\n", "\n")
    return _redone(committed + "\n", edits) == current.strip() or _undoes(current, touches, committed)


def _redone(text: str, edits: list[Event]) -> str | None:
    for edit in edits:
        if not edit.old or edit.old not in text:
            return None
        text = text.replace(edit.old, edit.new, -1 if edit.data.get("all") else 1)
    return text.strip()


def _undoes(text: str, touches: list[Event], committed: str) -> bool:
    """Take the edits back, last first: unlike redoing them, this also works for a file written whole."""
    for place, edit in reversed(list(enumerate(touches))):
        if edit.kind != "edit":
            continue
        if edit.data.get("whole") or (place == 0 and not edit.old and not committed):
            if _kept(edit.path, text).strip() != edit.new.strip():
                return False
            if not edit.old:  # Written afresh, it holds nobody else's work, unless that was read first.
                return not any(event.kind == "read" for event in touches[:place])
            text = edit.old
        elif edit.new and edit.new in text:
            text = text.replace(edit.new, edit.old, -1 if edit.data.get("all") else 1)
        else:
            return False
    return text.strip() in (committed, _kept(touches[0].path, committed + "\n").strip())


def _text(data: bytes) -> str:
    return os.fsdecode(data).replace("\r\n", "\n")


def _kept(path: str, text: str) -> str:
    """Return a text as the journal would have kept it."""
    return storable(Event("edit", path=path, new=text)).new
