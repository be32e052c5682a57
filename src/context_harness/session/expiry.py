"""Shrink old journals. Output and the text of edits go; what people and assistants said stays for ever."""

import json
import time

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.text import json_object
from context_harness.base.workspace import Workspace
from context_harness.session.journal import Journal, format_line

EXPIRY_DAYS = 30
_LAST_RUN = "cache/expired"
_BOOKMARK = "sessions/expiry.json"
_WORTH_SHRINKING = 20_000  # bytes
_BYTES_AT_A_TIME = 10_000_000  # twice what a day of heavy use writes
_KEPT_OUTPUT = 300  # characters at the end, where a runner gives its verdict


def expire_hourly(workspace: Workspace) -> None:
    """For the hook that no prompt waits for, and that every assistant runs."""
    last = state.stat(workspace, _LAST_RUN)
    if not last or abs(time.time() - last.st_mtime) > 3600:
        state.touch(workspace, _LAST_RUN)
        expire(workspace, largest=None)


def expire(workspace: Workspace, largest: int | None = _BYTES_AT_A_TIME) -> None:
    """Shrink the next few idle journals, until one is over `largest`. A bookmark sees that none is opened twice."""
    done, cutoff = _read_bookmark(workspace), time.time() - EXPIRY_DAYS * 86400
    room = _BYTES_AT_A_TIME
    journals = {name: file for name, file in state.files(workspace, "sessions").items() if name.endswith(".jsonl")}
    large = [(file.st_mtime, name[:-6], file.st_size) for name, file in journals.items()]
    for updated, name, size in sorted(journal for journal in large if journal[2] > _WORTH_SHRINKING):
        if (updated, name) <= done:
            continue
        if updated >= cutoff or room <= 0 or size > (largest or size):
            break
        room -= size
        try:
            state.write(workspace, _BOOKMARK, json.dumps([updated, name]))
            _shrink(Journal(workspace, name), updated)
        except (OSError, HarnessError):
            continue  # A full disk or a newer format leaves that journal as it was.


def _read_bookmark(workspace: Workspace) -> tuple[float, str]:

    try:
        updated, name = json.loads(state.read(workspace, _BOOKMARK, 500))
        return float(updated), str(name)
    except (OSError, ValueError, TypeError):
        return 0, ""


def _shrink(journal: Journal, updated: float) -> None:
    journal.header()
    with state.open_to_read(journal.workspace, journal.name) as file:
        shrunk = b"".join(map(_shrunk, file))
    with journal.lock():
        if journal.updated() == updated:  # Or its conversation has just come back to it.
            state.write(journal.workspace, journal.name, shrunk, durable=True)
            state.touch(journal.workspace, journal.name, updated)


def _shrunk(line: bytes) -> bytes:
    record = json_object(line) or {}
    kind, output = record.get("kind"), record.get("output")
    if kind == "thought":
        return b""
    if isinstance(data := record.get("data"), dict) and data.pop("tree", None):
        line = format_line(record)
    if kind == "edit":
        return format_line({key: value for key, value in record.items() if key not in ("old", "new")})
    if isinstance(output, str) and len(output) > _KEPT_OUTPUT:
        return format_line(record | {"output": "[… expired …]\n" + output[-_KEPT_OUTPUT:]})
    return line
