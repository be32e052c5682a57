"""Work as a file that a teammate can read and import: TOML, with one table for each event."""

import codecs
import hashlib
import json
import os
import re
import time
import tomllib
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.text import count, one_line, without_escapes
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.config.trust import leaves_project
from context_harness.events import PERSONS_WORDS, Event, Kind
from context_harness.redact import redact
from context_harness.session.attempts import attempt_of, with_job_results
from context_harness.session.entrance import admitted
from context_harness.session.store import adopt_session

FORMAT = "context-harness-handoff"
FORMAT_VERSION = 1
MAX_BYTES = 5_000_000
_KEPT_READS = 30
_KINDS: tuple[Kind, ...] = (*PERSONS_WORDS, "plan", "reply", "note", "todo", "read", "edit", "command", "stop")
# All that an event may hold in the file, with its type: Event's own fields, then keys of its data.
_FIELDS = {"kind": str, "assistant": str, "conversation": str, "path": str, "start": int, "end": int}
_FIELDS |= {"exit_code": int, "text": str, "old": str, "new": str}
_DATA: dict[str, type] = {"question": str, "cause": str, "item": str}
_DATA |= dict.fromkeys(("approved", "agent", "whole", "append", "insert", "all", "deleted", "closed"), bool)
#   /home/ana   /Users/ana   C:\Users\Ana Lee   /mnt/c/Users/ana   /var/folders/x1/y2/T
_PERSONAL_FOLDER = re.compile(
    r"(?:\b[A-Za-z]:|(?<![\w.~])(?:/mnt)?/[a-z])[\\/]+(?i:users)[\\/]+(?:[\w .-]{1,40}(?=[\\/])|[\w.-]+)"
    r"|(?<![\w.~])(?:/(?:home|Users)/[\w.-]+|/root\b|(?:/private)?/var/folders/[\w+-]+/[\w+-]+)"
)
_LEFT_OUT = "Secrets, the output of commands and personal folders are left out."
_ASK_AGAIN = "Nothing was imported. Ask for it to be exported again."


def export_work(config: Config, events: Sequence[Event], file: str) -> str:
    """Write the events to a file, and return a sentence on what it holds."""
    records = _records(config, events)
    if not any(record["kind"] != "stop" for record in records):
        raise HarnessError("There is no work to export. `harness-cli history` lists sessions for --session.")
    contents = _contents(records)
    heading = {"format": FORMAT, "version": FORMAT_VERSION, **_position(config.workspace)}
    parts = [
        "# Work from Context Harness. To go on with it, run `harness-cli handoff --import FILE` in your clone.\n"
        f"# It holds {contents}.\n"
        f"# {_LEFT_OUT}\n"
        "# You may edit it: then delete the checksum on the last line.\n" + _table(heading),
        *(f"[[event]]\n{_table(record)}" for record in records),
        f"[end]\n{_table({'checksum': _checksum(records)})}",
    ]
    data = "\n".join(parts).encode()
    if len(data) > MAX_BYTES:
        raise HarnessError("This work is over 5 MB, too large to export. Share `harness-cli handoff` instead.")
    if os.path.exists(file) and FORMAT.encode() not in read_bytes(file, 2_000) and os.path.getsize(file):
        raise HarnessError(f"{file} exists and is not an export, so it was left alone. Give another name.")
    write_atomic(file, data)
    said = f"Wrote {file}: {contents}. {_LEFT_OUT} Read it before you share it."
    status = git.status_if_any(config.workspace)
    edited = {record.get("path") for record in records if record["kind"] == "edit"}
    if status and (uncommitted := edited & {*status.changed, *status.untracked}):
        said += f"\nImporting changes no code, so commit and push the work: {count(len(uncommitted), 'file')} to go."
    return said


def _records(config: Config, events: Sequence[Event]) -> list[dict[str, Any]]:
    reads = [event for event in events if event.kind == "read" and not event.data.get("search")]
    recent_reads = set(map(id, reads[-_KEPT_READS:]))
    numbers: dict[str, str] = {"": ""}  # An assistant's own ids mean nothing on another machine.
    kept = []
    for event in with_job_results(events):
        if event.kind not in _KINDS or (event.kind == "read" and id(event) not in recent_reads):
            continue
        if event.kind == "command":
            check = attempt_of(config, event)
            if not check or not check.runs_code:
                continue
            exit_code = 0 if check.passed else None
            event = event._replace(text=check.command, exit_code=1 if check.went_wrong else exit_code)
        conversation = numbers.setdefault(event.conversation, str(len(numbers)))
        kept.append(event._replace(conversation=conversation, output=""))
    # An older journal may hold what today's rules, or today's .harnessignore, keep out.
    return [_record(config.workspace, event) for event in admitted(config.workspace, kept, "")]


def _record(workspace: Workspace, event: Event) -> dict[str, Any]:
    if _without_machine_paths(workspace, event.old + event.new) != event.old + event.new:
        event = event._replace(old="", new="")  # Changed text would match no file, and so seem to be missing.
    values = {name: getattr(event, name) for name in _FIELDS if getattr(event, name) != Event._field_defaults.get(name)}
    values |= {key: value for key, value in event.data.items() if type(value) is _DATA.get(key)}
    record: dict[str, Any] = {"kind": event.kind, "time": datetime.fromtimestamp(int(event.time), UTC)}
    for name, value in values.items():
        if isinstance(value, str):
            text = without_escapes(value.encode("utf-8", "replace").decode().replace("\r\n", "\n"))
            value = _without_machine_paths(workspace, text)
        record[name] = value
    return record


def _without_machine_paths(workspace: Workspace, text: str) -> str:
    for folder, short in ((workspace.root, "."), (os.path.expanduser("~"), "~")):
        parts = [re.escape(part) for part in re.split(r"[\\/]", folder) if part]
        if parts:
            pattern = r"(?<![\w.~])(?:file://)?/?" + r"[\\/]+".join(parts)
            start = "" if os.name == "nt" else r"(?=/|file:)"
            text = re.sub(start + pattern + r"(?![\w-])", short, text, flags=re.IGNORECASE)
    return _PERSONAL_FOLDER.sub("~", text)


def _position(workspace: Workspace) -> dict[str, str]:
    """Return where the work was done, for the teammate to check out."""
    try:
        commit = git.run(workspace.root, "rev-parse", "--short=12", "HEAD", seconds=5).decode().strip()
    except git.GitError:
        return {}
    return {"branch": redact(git.branch(workspace)), "commit": commit}


def _table(values: dict[str, Any]) -> str:
    return "".join(f"{name} = {_toml(value)}\n" for name, value in values.items())


def _toml(value: object) -> str:
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%SZ")
    if (
        isinstance(value, str)
        and "\n" in value
        and "''" not in value
        and not re.search(r"[\0-\x08\x0b-\x1f\x7f]", value)
    ):
        return f"'''\n{value}'''"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _contents(records: Sequence[dict[str, Any]]) -> str:
    kinds = Counter(record["kind"] for record in records)
    edited = {record.get("path") for record in records if record["kind"] == "edit"}
    amounts = [
        (sum(kinds[kind] for kind in PERSONS_WORDS), "prompt"),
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


def import_work(config: Config, file: str) -> str:
    """Make a file's work the session here, and return what to tell the user."""
    document = _read(file)
    records = document["event"]
    origin = _checksum(records)
    events = []
    for number, record in enumerate(records, 1):
        try:
            events.append(_event(record, origin))
        except ValueError as problem:
            raise HarnessError(f"{file} is damaged: event {number} {problem}. {_ASK_AGAIN}") from None
    journal, is_new = adopt_session(config, events, origin)
    if not is_new:
        return f"This was imported before, as session {journal.id}. Nothing changed."
    branch, commit = (one_line(str(document.get(name, "")), 100) for name in ("branch", "commit"))
    place = f" It was exported on {branch}, at {commit}." if branch and commit else ""
    return f'Imported {_contents(records)}, as session {journal.id}.{place} Type "continue" in any assistant.'


def _read(file: str) -> dict[str, Any]:
    try:
        data = read_bytes(file, MAX_BYTES + 1)
    except OSError as error:
        raise HarnessError(f"{file} could not be read: {error.strerror}. Name an exported file.") from error
    if len(data) > MAX_BYTES:
        raise HarnessError(f"{file} is larger than 5 MB, which no export is. Nothing was imported.")
    try:
        text = codecs.decode(data, json.detect_encoding(data))
    except UnicodeDecodeError:
        raise HarnessError(f"{file} is not UTF-8 text. {_ASK_AGAIN}") from None
    # Read before the rest, which a later release may write in another way.
    heading = re.search(rf'^\s*format = "{FORMAT}"\s+version = (\d{{1,9}})\b', text[:5_000], re.MULTILINE)
    if not heading:
        raise HarnessError(f"{file} was not written by `harness-cli handoff --export`. Nothing was imported.")
    if int(heading[1]) > FORMAT_VERSION:
        raise HarnessError(f"{file} is in format {heading[1]}, newer than this release reads. Upgrade context-harness.")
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
    for name, wanted in (_FIELDS | _DATA).items():
        if name in record and (type(record[name]) is not wanted or (wanted is int and not 0 <= record[name] < 2**31)):
            raise ValueError(f"has a wrong value for `{name}`")
    path = record.get("path", "")
    if leaves_project(path) or "\0" in path or ".git" in re.split(r"[\\/]", path.lower()):
        raise ValueError("names a file outside the project")
    fields = {name: record[name] for name in _FIELDS if name in record}
    data: Any = {name: record[name] for name in _DATA if name in record}
    event = Event(**fields, time=min(when.timestamp(), time.time()), data=data)
    if not event.conversation:
        return event
    return event._replace(conversation=f"imported-{origin}-{one_line(event.conversation, 20)}")
