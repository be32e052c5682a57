"""What becomes of a guard's verdict: the user's mode, the journal, and a warning that must wait for its moment."""

import os
import zlib

from context_harness.events import Event
from context_harness.files import read_bytes, write_atomic
from context_harness.guards.verdict import Verdict
from context_harness.hooks.run import Run
from context_harness.text import shorten_middle

_FOLDER = ("cache", "hooks")
_COMMAND_BYTES = 20_000


def apply_mode(verdict: Verdict | None, mode: str) -> Verdict | None:
    if verdict and mode == "warn" and verdict.action != "unchecked":
        return verdict._replace(action="warn")
    return verdict


def verdict_event(verdict: Verdict, command: str = "") -> Event:
    data: dict[str, str] = {"guard": verdict.guard, "action": verdict.action}
    if command:
        from context_harness.redact import redact

        data["command"] = shorten_middle(redact(shorten_middle(command, _COMMAND_BYTES)), 1_000)
    return Event("verdict", text=verdict.reason, data=data)


def keep_warning(run: Run, warning: str) -> None:
    """Hold a warning until after the tool, for a host that takes no text before one."""
    run.config.workspace.state_folder(*_FOLDER)
    write_atomic(_warning_path(run), warning)


def take_warning(run: Run) -> str:
    try:
        warning = read_bytes(_warning_path(run), 4_000) if run.config.workspace.contains(_warning_path(run)) else b""
        if warning:
            os.unlink(_warning_path(run))
    except OSError:
        return ""
    return warning.decode("utf-8", "replace")


def _warning_path(run: Run) -> str:
    key = zlib.crc32(run.firing.conversation.encode())
    return run.config.workspace.state(*_FOLDER, f"{run.firing.assistant}-{key:08x}.warning")
