"""Our own recent failures, kept for `doctor` because a hook has nowhere to show them."""

import time

from context_harness.base import state
from context_harness.base.hints import NamedTuple
from context_harness.base.text import shorten_middle, without_escapes
from context_harness.base.workspace import Workspace
from context_harness.redact import redact

_FILE = "faults.json"
_KEPT = 20


class Fault(NamedTuple):
    time: float
    where: str  # such as "hook claude-code Stop" or "orchestrator ollama"
    message: str


def record_fault(workspace: Workspace, where: str, message: str) -> None:
    """Remember a fault if the disk allows: failing to do so must not become another."""
    where, message = redact(without_escapes(where)), redact(without_escapes(message))
    faults = [*recent_faults(workspace), Fault(time.time(), where, shorten_middle(message, 2000))]
    state.save_cache(workspace, _FILE, faults[-_KEPT:])


def recent_faults(workspace: Workspace) -> list[Fault]:
    """Return the latest faults, oldest first."""
    try:
        rows = state.load_cache(workspace, _FILE)
        return [Fault(float(when), str(where), str(message)) for when, where, message in rows]
    except (ValueError, TypeError):
        return []
