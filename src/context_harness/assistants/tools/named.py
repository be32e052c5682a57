"""The files that a tool call names, and when each was last written: a call can hide an earlier save by the person."""

import os
import re
import time

from context_harness.assistants.hook_log import key_of
from context_harness.base.workspace import Workspace

FILE_CLOCK_LAG = 0.02  # seconds: a file's time can be a tick behind the clock
_MOST_WORDS = 100


def paths_in(workspace: Workspace, command: str, cwd: str) -> list[str]:
    """Return the project files that a command's words may mean, whether or not they exist."""
    words = list(dict.fromkeys(re.findall(r"[\w./@+-]+", command[:20_000])))
    words = [word for word in words if "." in word or "/" in word or os.path.isfile(os.path.join(cwd, word))]
    folders = [cwd, *(os.path.join(cwd, folder) for folder in re.findall(r"\bcd ([\w./-]+)", command)[:2])]
    paths = (workspace.relative(word, folder) for word in words[:_MOST_WORDS] for folder in folders)
    return [path for path in paths if path]


def times_of(workspace: Workspace, paths: list[str]) -> dict[str, int]:
    """Return, by each file's key, when it was written in milliseconds or, if it is missing, minus the present time."""
    times = {}
    for path in paths:
        if os.path.lexists(workspace.path(path)):
            times[key_of(path)] = int(written(workspace, path) * 1000)
        else:
            times[key_of(path)] = -int((time.time() - FILE_CLOCK_LAG) * 1000)
    return times


def written(workspace: Workspace, path: str) -> float:
    """Return when a file last changed, even if it was moved here with its old time, or else its folder."""
    for place in (workspace.path(path), os.path.dirname(workspace.path(path))):
        try:
            status = os.lstat(place)
        except (OSError, ValueError):
            continue
        return max(status.st_mtime, status.st_ctime)
    return 0
