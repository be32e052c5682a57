"""Work as a file that a teammate can read and import: TOML, with one table for each event."""

import hashlib
import json
import os
import re
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any

import tomli_w

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.text import count, decode, name_some, one_line
from context_harness.base.workspace import Workspace
from context_harness.collect.files import ignore_filter
from context_harness.config.trust import leaves_project
from context_harness.events import KINDS, Command, Edit, Event, Note, Picked, Read
from context_harness.record import Record, cause_of
from context_harness.record.intake import admitted
from context_harness.record.journal import typed
from context_harness.record.private import IsPrivate, without_private_text
from context_harness.record.watch import uncommitted_in
from context_harness.redact import redact
from context_harness.work import read_work
from context_harness.work.branches import Branches
from context_harness.work.edits import edited_files
from context_harness.work.evidence import Run, with_job_results

FORMAT = "context-harness-handoff"
FORMAT_VERSION = 1
MAX_BYTES = 5_000_000
_KEPT_READS = 30
_WORDS = ("prompt", "task", "answer")
_KINDS = (*_WORDS, "plan", "reply", "note", "todo", "read", "edit", "command", "stop")
# All that an event may hold in the file, with its type. `agent` is a reply's `subagent`.
_FIELDS: dict[str, type] = {"kind": str, "assistant": str, "conversation": str, "path": str, "start": int, "end": int}
_FIELDS |= {"exit_code": int, "text": str, "old": str, "new": str, "question": str, "cause": str, "item": str}
_FIELDS |= dict.fromkeys(("approved", "agent", "whole", "append", "insert", "all", "deleted", "closed"), bool)
_FIELDS["inferred"] = bool  # an edit's `is_inferred`; 0.2.0 skips it
_HEADING = rf"""(?m)^\s*format\s*=\s*["']{FORMAT}["']"""
_LEFT_OUT = "Secrets, the output of commands, ignored files and the paths of this machine are left out."
_ASK_AGAIN = "Nothing was imported. Ask for it to be exported again."


def export_work(record: Record, events: Sequence[Event], file: str) -> str:
    """Write the events to a file, and return a sentence on what it holds."""
    records = _tables(record, events)
    if not any(table["kind"] != "stop" for table in records):
        raise HarnessError("There is no work to export. `harness-cli history` lists sessions for --session.")
    contents = _contents(records)
    heading = {"format": FORMAT, "version": FORMAT_VERSION, **_position(record.workspace, events)}
    parts = [
        "# Work from Context Harness. To go on with it, run `harness-cli handoff --import FILE` in your clone.\n"
        f"# It holds {contents}.\n"
        f"# {_LEFT_OUT}\n"
        "# You may edit it: then delete the checksum on the last line.\n" + _table(heading),
        *(f"[[event]]\n{_table(table)}" for table in records),
        f"[end]\n{_table({'checksum': _checksum(records)})}",
    ]
    data = "\n".join(parts).encode()
    if len(data) > MAX_BYTES:
        raise HarnessError("This work is over 5 MB, too large to export. Share `harness-cli handoff` instead.")
    if os.path.exists(file) and os.path.getsize(file) and not re.search(_HEADING, decode(read_bytes(file, 2_000))):
        raise HarnessError(f"{file} exists and is not an export, so it was left alone. Give another name.")
    write_atomic(file, data)
    said = f"Wrote {file}: {contents}. {_LEFT_OUT} Read it before you share it."
    edited = {table.get("path") for table in records if table["kind"] == "edit"}
    if uncommitted := edited & uncommitted_in(git.status_if_any(record.workspace)):
        said += f"\nImporting changes no code, so commit and push the work: {count(len(uncommitted), 'file')} to go."
    return said


def _tables(record: Record, events: Sequence[Event]) -> list[dict[str, Any]]:
    reads = [event for event in events if isinstance(event, Read) and not event.search]
    is_ignored = _ignored_by_either(record.workspace)
    numbers: dict[str, str] = {"": ""}  # An assistant's own ids mean nothing on another machine.
    kept = []
    for event in with_job_results(record.config, events):
        if event.kind not in _KINDS or (isinstance(event, Read) and event not in reads[-_KEPT_READS:]):
            continue
        if isinstance(event, Command):
            if not event.core or event.purpose == "set-up":
                continue
            run = Run(event)
            exit_code = int(run.went_wrong) if run.passed or run.went_wrong else None
            event = event.replace(text=run.command, exit_code=exit_code, output="")
        conversation = numbers.setdefault(event.conversation, str(len(numbers)))
        event = without_private_text(record.workspace, event, is_ignored)
        kept.append(event.replace(conversation=conversation, late=True))
    folders = _machine_folders(record.workspace)
    # An older journal may hold a secret that only today's rules find.
    return [_values(event, folders) for event in admitted(record.config, kept)]


def _ignored_by_either(workspace: Workspace) -> IsPrivate:
    is_private = ignore_filter(workspace)

    @cache
    def is_ignored(path: str) -> bool:
        if is_private(path) or not workspace.has_git:
            return is_private(path)
        folder, name = os.path.split(workspace.path(path))  # From there, a submodule answers for its own files.
        if not os.path.isdir(folder):
            folder, name = workspace.root, path
        try:
            git.run(folder, "check-ignore", "--quiet", "--", f"./{name}")
        except git.GitError as error:
            return not str(error).endswith("failed: ")  # It fails in silence for a file that is not ignored.
        return True

    return is_ignored


def _machine_folders(workspace: Workspace) -> dict[str, str]:
    """Return a pattern for each folder that tells of this machine, the longest first, with what stands for it."""
    folders = {tree.root: "." for tree in [workspace, *workspace.other_trees]}
    folders |= dict.fromkeys([os.path.expanduser("~"), os.path.realpath(os.path.expanduser("~"))], "~")
    if tempfile.gettempdir() != "/tmp":  # On macOS and Windows it is the user's own.
        folders.setdefault(tempfile.gettempdir(), "$TMPDIR")
    start, case = ("/?", "(?i)") if os.name == "nt" else ("/", "")
    patterns = {}
    for folder in sorted(folders, key=len, reverse=True):
        if path := r"[\\/]+".join(re.escape(part) for part in re.split(r"[\\/]", folder) if part):
            patterns[rf"{case}(?<![\w.~])(?:file://)?{start}{path}(?![\w-]|\.\w)"] = folders[folder]
    return patterns


def _values(event: Event, folders: dict[str, str]) -> dict[str, Any]:
    fields = event.fields()
    if fields.pop("subagent", False):
        fields["agent"] = True
    if isinstance(event, Edit) and event.is_inferred:
        fields["inferred"] = True
    if any(re.search(folder, fields.get(name, "")) for folder in folders for name in ("old", "new")):
        fields |= {"old": None, "new": None}  # Changed text would match no file, and so seem to be missing.
    table: dict[str, Any] = {"kind": event.kind, "time": datetime.fromtimestamp(int(event.time), UTC)}
    for name in _FIELDS:
        value = fields.get(name)
        if isinstance(value, str):
            value = value.encode("utf-8", "replace").decode()
            for folder, short in folders.items():
                value = re.sub(folder, short, value)
        if value is not None:
            table[name] = value
    return table


def _position(workspace: Workspace, events: Sequence[Event]) -> dict[str, str]:
    """Return where the work was done, for the teammate to check out."""
    branches = Branches(workspace)
    last = next((event for event in reversed(events) if event.branch and not isinstance(event, Picked | Note)), Event())
    places = [(branches.current, "HEAD")]
    if not branches.includes(last.branch, events[0].time):
        places.insert(0, (last.branch, f"refs/heads/{last.branch}"))
    for branch, ref in places:
        with suppress(git.GitError):
            commit = git.run(workspace.root, "rev-parse", "--verify", "--short=12", ref, seconds=5)
            return {"branch": redact(branch), "commit": commit.decode().strip()}
    return {}


def _table(values: dict[str, Any]) -> str:
    has_carriage_return = any("\r" in str(value) for value in values.values())  # A string of many lines would lose it.
    return tomli_w.dumps(values, multiline_strings=not has_carriage_return)


def _contents(records: Sequence[dict[str, Any]]) -> str:
    kinds = Counter(record["kind"] for record in records)
    edited = {record.get("path") for record in records if record["kind"] == "edit"}
    amounts = [
        (sum(kinds[kind] for kind in _WORDS), "prompt"),
        (kinds["reply"], "response"),
        (kinds["plan"], "plan"),
        (kinds["note"], "note"),
        (kinds["command"], "run"),
    ]
    parts = [count(number, noun) for number, noun in amounts if number]
    if edited:
        parts.append(f"the changed lines of {count(len(edited), 'file')}")
    return ", ".join(parts) or "no words or edits"


def _checksum(records: object) -> str:
    """It covers the values, not the bytes, so line ends and a BOM do not count."""
    return hashlib.sha256(json.dumps(records, sort_keys=True, default=str).encode()).hexdigest()[:16]


def import_work(record: Record, file: str, note: str = "") -> str:
    """Add a file's work to the record, as a teammate's, and return what to tell the user."""
    document = _read(file)
    records = document["event"]
    origin = _checksum(records)
    branch, commit = (one_line(str(document.get(name, "")), 250) for name in ("branch", "commit"))
    events = []
    for number, table in enumerate(records, 1):
        try:
            events.append(_event(table, origin).replace(source="teammate", branch=branch))
        except ValueError as problem:
            raise HarnessError(f"{file} is damaged: event {number} {problem}. {_ASK_AGAIN}") from None
    # The file counts as a conversation too, since notes have none.
    conversations = {("", origin)} | {(event.assistant, event.conversation) for event in events if event.conversation}
    notes = [Note(text=note.strip())] if note.strip() else []
    earlier = (record.journal_of(*conversation) for conversation in sorted(conversations))
    if journal := next((journal for journal in earlier if journal and journal.size()), None):
        journal.add(*notes)
        said = f"This was imported before, as session {journal.id}. "
        said += "The note was added." if notes else "Nothing changed."
    else:
        journal = record.start()
        for conversation in conversations:
            record.bind(journal, *conversation)
        journal.add(*events, *notes, Picked())
        place = f" It was exported on {branch}, at {commit}." if branch and commit else ""
        said = f"Imported {_contents(records)}, as session {journal.id}.{place} "
        said += f'Type "continue {journal.id}" in any assistant.'
    if journal.failure:
        raise HarnessError(f"Nothing was imported: {cause_of(journal.failure)}.")
    files = edited_files(record.workspace, read_work(journal), status=None)
    if missing := [file.path for file in files if file.fate == "missing"]:
        said += f"\nEdits that this work tree lacks: {name_some(missing, 10)}."
    return said


def _read(file: str) -> dict[str, Any]:
    try:
        data = read_bytes(file, MAX_BYTES + 1)
    except OSError as error:
        raise HarnessError(f"{file} could not be read: {error.strerror}. Name an exported file.") from error
    if len(data) > MAX_BYTES:
        raise HarnessError(f"{file} is larger than 5 MB, which no export is. Nothing was imported.")
    text = decode(data)
    # Read before the rest, which a later release may write in another way.
    version = re.search(r"(?m)^\s*version\s*=\s*(\d{1,9})\b", text[:5_000])
    if not version or not re.search(_HEADING, text[:5_000]):
        raise HarnessError(f"{file} was not written by `harness-cli handoff --export`. Nothing was imported.")
    if int(version[1]) > FORMAT_VERSION:
        raise HarnessError(f"{file} is in format {version[1]}, newer than this release reads. Upgrade context-harness.")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"{file} is damaged: {one_line(str(error), 200)}. {_ASK_AGAIN}") from None
    records, end = document.get("event"), document.get("end")
    if not records or not isinstance(records, list) or not isinstance(end, dict):
        raise HarnessError(f"{file} is damaged: it is cut short. {_ASK_AGAIN}")
    if "checksum" in end and end["checksum"] != _checksum(records):
        raise HarnessError(
            f"{file} is damaged, or was edited: its checksum does not match. Nothing was imported. "
            "If the edit was meant, delete the checksum on the last line."
        )
    return document


def _event(record: object, origin: str) -> Event:
    """Return the event in a table. Raise ValueError with what is wrong with it."""
    if not isinstance(record, dict) or record.get("kind") not in _KINDS:
        raise ValueError("is of no known kind")
    when = record.get("time")
    if not isinstance(when, datetime) or not when.tzinfo or when.timestamp() <= 0:
        raise ValueError("has no valid time")
    for name, wanted in _FIELDS.items():
        if name in record and (type(record[name]) is not wanted or (wanted is int and not 0 <= record[name] < 2**31)):
            raise ValueError(f"has a wrong value for `{name}`")
    path = record.get("path", "")
    if leaves_project(path) or "\0" in path or ".git" in re.split(r"[\\/]", path.lower()):
        raise ValueError("names a file outside the project")
    fields = {name: record[name] for name in _FIELDS if name in record}
    fields |= {"subagent": record.get("agent", False), "time": min(when.timestamp(), time.time())}
    if record.get("inferred"):
        fields |= {"shell": True, "unconfirmed": True}
    event = typed(KINDS[record["kind"]], fields)
    if not event.conversation:
        return event
    return event.replace(conversation=f"imported-{origin}-{one_line(event.conversation, 20)}")
