"""The saved logs: one for each command and folder. Bundles read those that end in `.log`, the failed ones."""

import os
import re
import time
from contextlib import suppress
from typing import Literal
from zlib import crc32

from context_harness.base.files import write_atomic
from context_harness.base.workspace import Workspace

Ending = Literal["failed.log", "passed.txt", "stopped.txt"]
_KEPT_LOGS = 20
_KEPT_BYTES = 50_000_000
_KEPT_SECONDS = 7 * 24 * 3600


def save_log(workspace: Workspace, line: str, folder: str, text: str, ending: Ending) -> str:
    """Save a redacted log in place of that command's earlier one, and return its path."""
    runs = workspace.state_folder("runs")
    label = "-".join(re.findall("[a-z0-9]+", line[:40].lower())[:3]) or "command"
    stem = os.path.join(runs, f"{label}-{crc32(f'{folder} {line}'.encode('utf-8', 'replace')):08x}")
    write_atomic(f"{stem}.{ending}", text, 0o600)
    if ending != "stopped.txt":  # An interrupted run does not show that an earlier failure is gone.
        for other in {"failed.log", "passed.txt", "stopped.txt"} - {ending}:
            with suppress(FileNotFoundError):
                os.unlink(f"{stem}.{other}")
    _expire(runs)
    return f"{stem}.{ending}"


def _expire(runs: str) -> None:
    with suppress(OSError):  # Another run may be doing the same.
        logs = [(entry.stat(follow_symlinks=False), entry.path) for entry in os.scandir(runs) if entry.is_file()]
        total = 0
        for number, (status, path) in enumerate(sorted(logs, key=lambda log: -log[0].st_mtime), 1):
            total += status.st_size
            if number > _KEPT_LOGS or total > _KEPT_BYTES or time.time() - status.st_mtime > _KEPT_SECONDS:
                os.unlink(path)
