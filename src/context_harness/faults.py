"""Our own recent failures, kept for `doctor` because a hook has nowhere to show them."""

import time

from context_harness.base.hints import NamedTuple
from context_harness.base.text import shorten_middle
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
    faults = [*recent_faults(workspace), Fault(time.time(), redact(where), shorten_middle(redact(message), 2000))]
    workspace.save_cache(_FILE, faults[-_KEPT:])


def recent_faults(workspace: Workspace) -> list[Fault]:
    """Return the latest faults, oldest first."""
    try:
        return [Fault(float(when), str(where), str(message)) for when, where, message in workspace.load_cache(_FILE)]
    except (ValueError, TypeError):
        return []
