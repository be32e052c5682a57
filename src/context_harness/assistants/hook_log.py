"""When each hook last ran, and which calls only repeat another."""

import json
import time
import zlib

from context_harness.base import state
from context_harness.base.workspace import Workspace

_FOLDER = "cache/hooks"
_FIRED = ".fired"
_RECENT = f"{_FOLDER}/recent.json"
_DUPLICATE_SECONDS = 120  # An assistant runs the second hook after the first, which may have waited for a model.
_LOCK_SECONDS = 1


def note_call(workspace: Workspace, assistant: str, event: str) -> None:
    state.touch(workspace, f"{_FOLDER}/{assistant}.{event}{_FIRED}")


def last_fired(workspace: Workspace) -> dict[str, dict[str, float]]:
    """Return, by assistant and then by event, when a hook last ran."""
    fired: dict[str, dict[str, float]] = {}
    for name, status in state.files(workspace, _FOLDER).items():
        if name.endswith(_FIRED):
            assistant, _, event = name.removesuffix(_FIRED).partition(".")
            fired.setdefault(assistant, {})[event] = status.st_mtime
    return fired


def is_duplicate(workspace: Workspace, what: str, route: str, unique: bool) -> bool:
    """Count a call, and tell whether another hook has already served its event.

    `what` describes the event and `route` the hook that it came by. The same again by the same route is a new event,
    such as a command run twice, unless `what` holds a unique id.
    """
    now, key = time.time(), f"{zlib.crc32(what.encode('utf-8', 'replace')):08x}"
    with state.lock(workspace, f"{_FOLDER}/recent.lock", _LOCK_SECONDS):
        recent = _recent(workspace, now)
        counts = recent.get(key, (now, {}))[1]
        served = max(counts.values(), default=0)
        counts[route] = counts.get(route, 0) + 1
        state.write(workspace, _RECENT, json.dumps(recent | {key: (now, counts)}))
    return served > 0 if unique else counts[route] <= served


def _recent(workspace: Workspace, now: float) -> dict[str, tuple[float, dict[str, int]]]:
    try:
        entries = json.loads(state.read(workspace, _RECENT)).items()
        return {key: (when, dict(counts)) for key, (when, counts) in entries if abs(now - when) < _DUPLICATE_SECONDS}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
