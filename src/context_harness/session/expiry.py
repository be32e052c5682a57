"""Shrink old journals. Output and the text of edits go; what people and assistants said stays for ever."""

import json
import time

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.text import json_object
from context_harness.base.workspace import Workspace
from context_harness.session.journal import Journal, format_line

EXPIRY_DAYS = 30
_BOOKMARK = "sessions/expiry.json"
_WORTH_SHRINKING = 20_000  # bytes
_BYTES_AT_A_TIME = 10_000_000  # twice what a day of heavy use writes
_SECONDS_AT_A_TIME = 0.5  # A hook may be waiting.
_KEPT_OUTPUT = 300  # characters at the end, where a runner gives its verdict


def expire(workspace: Workspace) -> None:
    """Shrink the next few idle journals. A bookmark says how far we got, so none is opened twice."""
    done, cutoff = _read_bookmark(workspace), time.time() - EXPIRY_DAYS * 86400
    room, deadline = _BYTES_AT_A_TIME, time.monotonic() + _SECONDS_AT_A_TIME
    journals = {name: file for name, file in state.files(workspace, "sessions").items() if name.endswith(".jsonl")}
    large = [(file.st_mtime, name[:-6], file.st_size) for name, file in journals.items()]
    for updated, name, size in sorted(journal for journal in large if journal[2] > _WORTH_SHRINKING):
        if updated >= cutoff or room <= 0 or time.monotonic() > deadline:
            break
        if (updated, name) <= done:
            continue
        room -= size
        try:
            _shrink(Journal(workspace, name), updated)
            state.write(workspace, _BOOKMARK, json.dumps([updated, name]))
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
