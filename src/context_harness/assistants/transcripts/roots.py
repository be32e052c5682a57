"""Where the project's root was when a transcript was written: it may come from another clone or machine."""

import os
from collections import Counter

from context_harness.assistants.tools import arguments_of
from context_harness.assistants.tools.actions import edits_of
from context_harness.assistants.tools.call import ToolCall, as_string
from context_harness.assistants.tools.place import is_absolute, join, portable
from context_harness.assistants.transcripts.saved import belongs
from context_harness.base.workspace import Workspace
from context_harness.events import Event

_MAX_PATHS = 200
_MAX_DEPTH = 40


def recorded_root(folder: str, items: list[Event | ToolCall], workspace: Workspace) -> str:
    """Return the root under which most of the named files exist here, or "" if it is this project's own."""
    if belongs(folder, workspace):
        return ""
    paths = [path for path in _named_paths(items) if is_absolute(path) and path.isprintable()][-_MAX_PATHS:]
    start = portable(folder).rstrip("/")
    if not start and any(os.path.isabs(path) and workspace.contains(path) for path in paths):
        return ""
    votes: Counter[str] = Counter()
    for path in paths:
        parts = path.split("/")[:_MAX_DEPTH]
        for index in range(2, len(parts)):
            root = "/".join(parts[:index])
            around_start = not start or f"{start}/".lower().startswith(f"{root}/".lower())
            if around_start and os.path.isfile(workspace.path("/".join(parts[index:]))):
                votes[root] += 1
    return max(votes, key=lambda root: (votes[root], -len(root)), default=start)


def _named_paths(items: list[Event | ToolCall]) -> list[str]:
    paths = []
    for item in items:
        if isinstance(item, Event):
            paths.append(portable(item.path))
        else:
            names = [as_string(arguments_of(item).get("path")), *(edit.path for edit in edits_of(item))]
            paths += [join(item.cwd, name) for name in names if name]
    return list(dict.fromkeys(paths))
