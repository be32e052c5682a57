"""Whether a file's uncommitted changes are all this conversation's own. Without proof, they are not."""

import os
from collections.abc import Set

from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.events import Command, Edit, Event, Read, Stop, Visit
from context_harness.guards.commands.analysis import Analysis
from context_harness.guards.commands.repository import Git
from context_harness.guards.turns import Turns
from context_harness.record import Record
from context_harness.record.intake import storable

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
    events = [event for event in _own_events(analysis) if event.worktree == workspace.name]
    turns = Turns(workspace, analysis.conversation)

    def is_own(path: str) -> bool:
        in_project = f"{folder}/{path}".removeprefix("./")
        if _changed_in_own_turn(turns, events, in_project, path in named):
            return True
        return _explained_by_edits(git, _visits_to(in_project, events), path)

    return [path for path in sorted(paths) if not (events and is_own(path))]


def earlier_commands(analysis: Analysis) -> list[str]:
    """Return the conversation's command lines, oldest first, without those that are known to have failed."""
    events = [event for event in _own_events(analysis) if isinstance(event, Command)]
    return [event.text for event in events if not event.exit_code and "already exists" not in event.output]


def _own_events(analysis: Analysis) -> list[Event]:
    try:
        record = Record(analysis.config)
        journal = record.journal_of(analysis.assistant, analysis.conversation)
        journal = journal or record.journal_of_any(analysis.conversation)
        recorded = journal.of_kind(Read, Edit, Command, Stop) if journal else []
    except (OSError, HarnessError):
        return []
    return [event for event in recorded if event.conversation == analysis.conversation]


def _changed_in_own_turn(turns: Turns, events: list[Event], path: str, is_named: bool) -> bool:
    """The file was clean as a turn began, or is of our making, and that turn's tool calls changed it last."""
    try:
        changed = os.lstat(turns.workspace.path(path)).st_mtime
    except OSError:
        return False
    turn = turns.at(changed + _CLOCK_SLACK)
    first = next(iter(_visits_to(path, events)), None)
    is_made_here = is_named and isinstance(first, Edit) and first.whole and not first.old
    if not turn or not (turn.found_clean(path) or is_made_here):
        return False
    following = next((event for event in events if event.time >= changed - 0.001 and not isinstance(event, Read)), None)
    if not following or turns.at(following.time) != turn:
        return False
    if not isinstance(following, Command) and not (
        isinstance(following, Edit) and (following.path == path or following.shell)
    ):
        return False
    # The user may save a file during a turn too, so a command or a script that it wrote must have named this one.
    name = os.path.basename(path)
    return is_named or any(
        name in event.text or (isinstance(event, Edit) and name in event.new and event.path != path)
        for event in events
        if turn.started <= event.time + _CLOCK_SLACK and isinstance(event, Command | Edit)
    )


def _visits_to(path: str, events: list[Event]) -> list[Visit]:
    return [event for event in events if isinstance(event, Visit) and event.path == path]


def _explained_by_edits(git: Git, touches: list[Visit], path: str) -> bool:
    """The conversation's edits account for the whole difference from the last commit."""
    edits = [event for event in touches if isinstance(event, Edit)]
    if not edits:
        return False
    try:
        current = _text(read_bytes(os.path.join(git.repository.root, path), _MAX_BYTES))
    except OSError:
        return False
    committed = git.lookup("cat-file", "blob", f"HEAD:{path}").replace("\r\n", "\n")
    return _redone(committed + "\n", edits) == current.strip() or _undoes(current, touches, committed)


def _redone(text: str, edits: list[Edit]) -> str | None:
    for edit in edits:
        if not edit.old or edit.old not in text:
            return None
        text = text.replace(edit.old, edit.new, -1 if edit.all else 1)
    return text.strip()


def _undoes(text: str, touches: list[Visit], committed: str) -> bool:
    """Take the edits back, last first: unlike redoing them, this also works for a file written whole."""
    for place, edit in reversed(list(enumerate(touches))):
        if not isinstance(edit, Edit):
            continue
        if edit.whole or (place == 0 and not edit.old and not committed):
            if _kept(edit.path, text).strip() != edit.new.strip():
                return False
            if not edit.old:  # Written afresh, it holds nobody else's work, unless that was read first.
                return not any(isinstance(event, Read) for event in touches[:place])
            text = edit.old
        elif edit.new and edit.new in text:
            text = text.replace(edit.new, edit.old, -1 if edit.all else 1)
        else:
            return False
    return text.strip() in (committed, _kept(touches[0].path, committed + "\n").strip())


def _text(data: bytes) -> str:
    return os.fsdecode(data).replace("\r\n", "\n")


def _kept(path: str, text: str) -> str:
    """Return a text as the journal would have kept it."""
    return storable(Edit(path=path, new=text)).new
