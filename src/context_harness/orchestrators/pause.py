"""After a timeout, hooks skip the model for a while: nobody should wait for a stuck one at every prompt."""

import time

from context_harness.base.workspace import Workspace

PAUSE_SECONDS = 300
_FILE = "model-timeout.json"


def start_pause(workspace: Workspace, name: str) -> None:
    workspace.save_cache(_FILE, {name: time.time()})


def end_pause(workspace: Workspace, name: str) -> None:
    if pause_notice(workspace, name):
        workspace.save_cache(_FILE, {})


def pause_notice(workspace: Workspace, name: str) -> str:
    """Return why hooks skip this orchestrator just now, or "" if they do not."""
    try:
        passed = time.time() - workspace.load_cache(_FILE)[name]
    except (TypeError, LookupError, OverflowError):
        return ""
    if not 0 <= passed < PAUSE_SECONDS:
        return ""
    return (
        f"It timed out in the last five minutes, so hooks skip it for another {PAUSE_SECONDS - passed:.0f} s. "
        "`harness-cli orchestrate` still tries it."
    )
