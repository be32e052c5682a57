"""When each hook last ran, and which calls only repeat another."""

import json
import os
import time
import zlib

from context_harness.base.files import NO_FOLLOW, Lock, read_bytes, write_atomic
from context_harness.base.workspace import Workspace

_FOLDER = ("cache", "hooks")
_FIRED = ".fired"
_DUPLICATE_SECONDS = 120  # A host runs the second hook after the first, which may have waited for a model.
_LOCK_SECONDS = 1


def note_call(workspace: Workspace, assistant: str, event: str) -> None:
    path = os.path.join(workspace.state_folder(*_FOLDER), f"{assistant}.{event}{_FIRED}")
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | NO_FOLLOW, 0o666))
    os.utime(path)


def last_fired(workspace: Workspace) -> dict[str, dict[str, float]]:
    """Return, by assistant and then by event, when a hook last ran."""
    folder = workspace.state(*_FOLDER)
    fired: dict[str, dict[str, float]] = {}
    for name in os.listdir(folder) if os.path.isdir(folder) else []:
        if name.endswith(_FIRED):
            assistant, _, event = name.removesuffix(_FIRED).partition(".")
            fired.setdefault(assistant, {})[event] = os.lstat(os.path.join(folder, name)).st_mtime
    return fired


def is_duplicate(workspace: Workspace, what: str, route: str, unique: bool) -> bool:
    """Count a call, and tell whether another hook has already served its event.

    `what` describes the event and `route` the hook that it came by. The same again by the same route is a new event,
    such as a command run twice, unless `what` holds a unique id.
    """
    folder, now = workspace.state_folder(*_FOLDER), time.time()
    path, key = os.path.join(folder, "recent.json"), f"{zlib.crc32(what.encode('utf-8', 'replace')):08x}"
    with Lock(os.path.join(folder, "recent.lock"), _LOCK_SECONDS):
        recent = _recent(path, now)
        counts = recent.get(key, (now, {}))[1]
        served = max(counts.values(), default=0)
        counts[route] = counts.get(route, 0) + 1
        write_atomic(path, json.dumps(recent | {key: (now, counts)}))
    return served > 0 if unique else counts[route] <= served


def _recent(path: str, now: float) -> dict[str, tuple[float, dict[str, int]]]:
    try:
        entries = json.loads(read_bytes(path)).items()
        return {key: (when, dict(counts)) for key, (when, counts) in entries if abs(now - when) < _DUPLICATE_SECONDS}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
