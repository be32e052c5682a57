"""A guard's warning that must wait for a moment at which the host takes text: the end of the next tool call."""

import os
import zlib

from context_harness.base.files import read_bytes, write_atomic
from context_harness.hooks.run import Run

_FOLDER = ("cache", "warnings")
_KEPT = 100  # A conversation that has ended never takes its warning.


def keep_warning(run: Run, warning: str) -> None:
    folder = run.config.workspace.state_folder(*_FOLDER)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.stat(follow_symlinks=False).st_mtime)[:-_KEPT]:
        os.unlink(entry.path)
    write_atomic(_path(run), warning)


def take_warning(run: Run) -> str:
    path = _path(run)
    try:
        if not os.path.isfile(path) or not run.config.workspace.contains(path):
            return ""
        warning = read_bytes(path, 4_000)
        os.unlink(path)
    except OSError:  # Another hook was quicker.
        return ""
    return warning.decode("utf-8", "replace")


def _path(run: Run) -> str:
    key = zlib.crc32(run.firing.conversation.encode())
    return run.config.workspace.state(*_FOLDER, f"{run.firing.assistant}-{key:08x}")
