"""Shrink old journals. Output and the text of edits go; what people and assistants said stays for ever."""

import json
import os
import time
from collections.abc import Iterable

from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.text import json_object
from context_harness.base.workspace import Workspace
from context_harness.session.journal import Journal, format_line

EXPIRY_DAYS = 30
_WORTH_SHRINKING = 20_000  # bytes
_BYTES_AT_A_TIME = 2_000_000  # A hook may be waiting.
_KEPT_OUTPUT = 300  # characters at the end, where a runner gives its verdict


def expire(workspace: Workspace, journals: Iterable[Journal]) -> None:
    """Shrink the next few idle journals. A bookmark says how far we got, so none is opened twice."""
    bookmark = workspace.state("sessions", "expiry.json")
    done, cutoff = _read_bookmark(bookmark), time.time() - EXPIRY_DAYS * 86400
    room = _BYTES_AT_A_TIME
    try:
        files = [(os.lstat(journal.path), journal.id) for journal in journals]
        due = sorted((file.st_mtime, name, file.st_size) for file, name in files if file.st_size > _WORTH_SHRINKING)
        for updated, name, size in due:
            if done < (updated, name) and updated < cutoff and room > 0:
                write_atomic(bookmark, json.dumps([updated, name]))
                room -= size
                _shrink(Journal(workspace, name))
    except (OSError, HarnessError):
        pass  # A full disk or a newer format leaves that journal as it was, and must not stop a new session.


def _read_bookmark(path: str) -> tuple[float, str]:
    try:
        updated, name = json.loads(read_bytes(path, 500))
        return float(updated), str(name)
    except (OSError, ValueError, TypeError):
        return 0, ""


def _shrink(journal: Journal) -> None:
    if os.path.islink(journal.path):
        return
    journal.header()
    with journal.lock():
        before = os.stat(journal.path)
        with open(journal.path, "rb") as file:
            lines = [_shrunk(line) for line in file]
        write_atomic(journal.path, b"".join(lines), 0o600, durable=True)
        os.utime(journal.path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _shrunk(line: bytes) -> bytes:
    record = json_object(line) or {}
    kind, output = record.get("kind"), record.get("output")
    if kind == "thought":
        return b""
    if kind == "edit":
        return format_line({key: value for key, value in record.items() if key not in ("old", "new")})
    if isinstance(output, str) and len(output) > _KEPT_OUTPUT:
        return format_line(record | {"output": "[… expired …]\n" + output[-_KEPT_OUTPUT:]})
    return line
