"""After a timeout, hooks skip the model for a while: nobody should wait for a stuck one at every prompt."""

import json
import os
import time

from context_harness.errors import HarnessError
from context_harness.files import read_bytes, write_atomic
from context_harness.workspace import Workspace

PAUSE_SECONDS = 300
_FILE = "model-timeout.json"


def start_pause(workspace: Workspace, name: str) -> None:
    try:
        write_atomic(os.path.join(workspace.state_folder("cache"), _FILE), json.dumps({name: time.time()}))
    except (OSError, HarnessError):
        pass


def end_pause(workspace: Workspace, name: str) -> None:
    try:
        if pause_notice(workspace, name):
            os.unlink(os.path.join(workspace.state_folder("cache"), _FILE))
    except (OSError, HarnessError):
        pass


def pause_notice(workspace: Workspace, name: str) -> str:
    """Return why hooks skip this orchestrator just now, or "" if they do not."""
    try:
        passed = time.time() - json.loads(read_bytes(workspace.state("cache", _FILE), 1000))[name]
    except (OSError, ValueError, TypeError, LookupError, OverflowError, RecursionError):
        return ""
    if not 0 <= passed < PAUSE_SECONDS:
        return ""
    return (
        f"It timed out in the last five minutes, so hooks skip it for another {PAUSE_SECONDS - passed:.0f} s. "
        "`harness-cli orchestrate` still tries it."
    )
