"""Which changes the record proves to be this conversation's own. Any other may be someone else's."""

from collections.abc import Set

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.events import Command, Edit, Event, Read, Request, Visit
from context_harness.guards.commands.analysis import Analysis
from context_harness.record import Record


def not_our_own(analysis: Analysis, root: str, paths: Set[str], new: Set[str]) -> list[str]:
    """Return the paths, from the folder `root`, that may hold someone else's work.

    Those in `new` are in no commit, and the command names them or a folder that is new as a whole.
    """
    workspace = analysis.config.workspace
    events = [event for event in _own_events(analysis) if event.worktree == workspace.name]
    folder = workspace.relative(root)
    if folder is None or not events:
        return sorted(paths)
    from context_harness.work.authors import Authors, are_explained_by_edits

    record = Record(analysis.config)
    authors = Authors(record, analysis.conversation, events[0].time - 1)
    names = {path: f"{folder}/{path}".removeprefix("./") for path in paths}
    visits: dict[str, list[Visit]] = {}
    for event in events:
        if isinstance(event, Visit):
            visits.setdefault(event.path, []).append(event)
    committed = git.committed_bytes(Workspace(root), [path for path in paths if names[path] in visits])

    def is_own(path: str) -> bool:
        own = visits.get(names[path], [])
        if are_explained_by_edits(record, own, committed.get(path, b"")):
            return True
        return authors.wrote_all_of(names[path], own, path in new)

    try:
        return [path for path in sorted(paths) if not is_own(path)]
    except (OSError, HarnessError):  # Another conversation's journal cannot be read.
        return sorted(paths)


def earlier_commands(analysis: Analysis) -> list[str]:
    """Return the conversation's command lines, oldest first, without those that are known to have failed."""
    events = [event for event in _own_events(analysis) if isinstance(event, Command)]
    return [event.text for event in events if not event.exit_code and "already exists" not in event.output]


def _own_events(analysis: Analysis) -> list[Event]:
    if not (analysis.assistant or analysis.conversation):
        return []
    try:
        record = Record(analysis.config)
        journal = record.journal_of(analysis.assistant, analysis.conversation)
        journal = journal or record.journal_of_any(analysis.conversation)
        recorded = journal.of_kind(Request, Read, Edit, Command) if journal else []
    except (OSError, HarnessError):
        return []
    return [event for event in recorded if event.conversation == analysis.conversation]
