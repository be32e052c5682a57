"""Tidy up now and then. Of a journal that has lain idle for a month, output and the text of edits go.

What was said stays for ever.
"""

import json
import os
import time
from contextlib import suppress

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.text import json_object
from context_harness.base.workspace import user_folder
from context_harness.config import Config
from context_harness.events import Command, Edit, Outcome, Thought
from context_harness.record import MIGRATED
from context_harness.record.forgotten import PASSWORDS
from context_harness.record.intake import PASSWORD_SECONDS
from context_harness.record.journal import JOURNALS, Journal, line_of, parsed

_IDLE_DAYS = 30
_NOTE_DAYS = 120  # for the notes of where each conversation began
_BOOKMARK = "expiry.json"  # the last journal that was shrunk, so that none is opened twice
_WORTH_SHRINKING = 20_000  # bytes
_BYTES_AT_A_TIME = 10_000_000  # twice what a day of heavy use writes
_KEPT_OUTPUT = 300  # characters at the end, where a runner gives its verdict


def expire(config: Config) -> None:
    workspace, now = config.workspace, time.time()
    state.remove(workspace, f"cache/{MIGRATED}")  # An old install may have written in another work tree since.
    if state.stat(workspace, PASSWORDS) and now - os.path.getmtime(workspace.state(PASSWORDS)) > PASSWORD_SECONDS:
        state.remove(workspace, PASSWORDS)
    if state.names(workspace, JOURNALS):
        state.list_project(workspace)  # It may have been moved.
    with suppress(OSError):
        for note in list(os.scandir(os.path.join(user_folder(), "conversations"))):
            if now - note.stat().st_mtime > _NOTE_DAYS * 86400:
                os.unlink(note)
    _shrink_idle_journals(config)


def _shrink_idle_journals(config: Config) -> None:
    workspace = config.workspace
    done, cutoff = _read_bookmark(config), time.time() - _IDLE_DAYS * 86400
    room = _BYTES_AT_A_TIME
    files = state.files(workspace, JOURNALS)
    for written, name in sorted((file.st_mtime, name) for name, file in files.items() if name.endswith(".jsonl")):
        if (written, name) <= done or files[name].st_size <= _WORTH_SHRINKING:
            continue
        if written >= cutoff or room <= 0:
            break
        room -= files[name].st_size
        try:
            state.write(workspace, _BOOKMARK, json.dumps([written, name]))
            _shrink(Journal(config, name.removesuffix(".jsonl")))
        except (OSError, HarnessError):
            continue  # A full disk or a newer format leaves that journal as it was.


def _read_bookmark(config: Config) -> tuple[float, str]:
    try:
        written, name = json.loads(state.read(config.workspace, _BOOKMARK, 500))
        return float(written), str(name)
    except (OSError, ValueError, TypeError):
        return 0, ""


def _shrink(journal: Journal) -> None:
    journal.header()
    size = journal.size()
    shrunk = list(map(_shrunk, journal.lines()))
    with journal.lock():
        if journal.size() == size:  # Or its conversation has just come back to it.
            journal.replace(shrunk)


def _shrunk(line: bytes) -> bytes:
    event = next(parsed([line]), None)
    if event is None or (json_object(line) or {}).keys() - {"kind", *event.defaults}:  # A later release wrote it.
        return line
    if isinstance(event, Thought):
        return b""
    if isinstance(event, Edit):
        event = event.replace(old="", new="")
    is_from_outside = isinstance(event, Command) and event.purpose == "fetch"
    if isinstance(event, Outcome) and len(event.output) > _KEPT_OUTPUT and not is_from_outside:
        event = event.replace(output="[… expired …]\n" + event.output[-_KEPT_OUTPUT:])
    return line_of(event.replace(checksums=None))
