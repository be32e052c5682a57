"""List and search past work. The SQLite file behind this is a cache: it is brought up to date at each use."""

import json
import os
import sqlite3
import time
import unicodedata
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from context_harness import __version__
from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.text import one_line, shorten_middle, without_escapes
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import PERSONS_WORDS, REQUESTS, Event
from context_harness.history import PastWork, Record, find_records, read_record
from context_harness.session.conversations import title_of
from context_harness.session.journal import Journal
from context_harness.session.subject import asks_to_go_on, has_subject

MAX_QUERY_CHARACTERS = 1_000
_CACHE = "cache/history-1.sqlite"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, stamp TEXT, conversations TEXT);
CREATE TABLE IF NOT EXISTS works (key TEXT, id TEXT, updated REAL, summary TEXT, reasons TEXT, folded BLOB, said BLOB);
CREATE INDEX IF NOT EXISTS works_by_key ON works (key);
CREATE INDEX IF NOT EXISTS works_by_id ON works (id);
"""
_SEARCHED = (*PERSONS_WORDS, "plan", "reply", "note")
_LINE_CHARACTERS = 200
_LISTED = 5


class Match(NamedTuple):
    who: str
    text: str


class Entry(NamedTuple):
    """One piece of work, as a list shows it. The fields are the keys of `history --json`."""

    id: str
    started: float
    updated: float
    assistants: list[str]
    branch: str
    worktree: str  # empty for the one that was asked from
    goal: str
    files: list[str]
    ending: str
    source: str  # "journal", "import", or "transcript" for a conversation that only its assistant recorded
    matches: Sequence[Match] = ()  # the line with the words, or the requests that led to the file's edits


class Listing(NamedTuple):
    entries: list[Entry]
    total: int  # before the limit
    warnings: list[str]


def search_history(workspace: Workspace, words: str = "", path: str = "", limit: int | None = None) -> Listing:
    """Return the work that has all the words and edited the path: first where they stand together, newest first."""
    if len(words) > MAX_QUERY_CHARACTERS:
        raise HarnessError(f"A search is at most {MAX_QUERY_CHARACTERS:,} characters. Give a few words.")
    warnings: list[str] = []
    records = find_records(workspace, warnings)
    with closing(_current_cache(workspace, records, warnings)) as cache:
        terms = _fold(words).replace('"', " ").split()
        rows = _matching_rows(cache, terms, path)
        entries = [_entry(cache, workspace, row, terms, path) for row in rows[:limit]]
    return Listing(entries, len(rows), warnings)


def path_in_project(workspace: Workspace, path: str, cwd: str = "") -> str:
    """Return a typed path as the project names it. One that is not there is deleted, or is the end of a path."""
    if not path:
        return ""
    path = path.replace("\\", "/")
    relative = workspace.relative(path, cwd)
    if relative is None:
        raise HarnessError(f"{one_line(path, 200)} is outside this project. Name one of its files or folders.")
    is_exact = os.path.isabs(path) or path.startswith(("./", "../")) or os.path.exists(workspace.path(relative))
    return f"/{relative}" if is_exact else path.strip("/")


def describe(entry: Entry) -> list[str]:
    """Return an entry's lines, for a person or a model."""
    when = _local_time(entry.updated)
    who = ", ".join(map(title_of, entry.assistants)) or title_of("")
    place = f"{entry.branch} in {one_line(entry.worktree, _LINE_CHARACTERS)}" if entry.worktree else entry.branch
    imported = "(imported)" if entry.source == "import" else ""
    lines = ["  ".join(filter(None, (one_line(entry.id, _LINE_CHARACTERS), when, who, place, imported)))]
    lines.append(f"  Goal: {entry.goal or 'not recorded'}")
    if entry.files:
        more = len(entry.files) - _LISTED
        names = ", ".join(one_line(file, _LINE_CHARACTERS) for file in entry.files[:_LISTED])
        lines.append(f"  Edited: {names} and {more} more" if more > 0 else f"  Edited: {names}")
    if entry.ending:
        lines.append(f"  Ended: {entry.ending}")
    return lines + [f"  > {match.who}: {match.text}" for match in entry.matches[-_LISTED:]]


def _current_cache(workspace: Workspace, records: list[Record], warnings: list[str]) -> sqlite3.Connection:
    """Return the cache, up to date. With nothing to keep, or a file that cannot be used, work in memory."""
    try:
        if records:
            return _updated(sqlite3.connect(state.database_path(workspace, _CACHE)), records, warnings)
    except (OSError, sqlite3.Error):
        pass
    with suppress(OSError):
        state.remove(workspace, _CACHE)
    return _updated(sqlite3.connect(":memory:"), records, warnings)


def _updated(cache: sqlite3.Connection, records: list[Record], warnings: list[str]) -> sqlite3.Connection:
    try:
        cache.execute("PRAGMA secure_delete = ON")  # What the user deletes must not live on here.
        cache.executescript(_SCHEMA)
        _refresh(cache, records, warnings)
    except sqlite3.Error:
        cache.close()
        raise
    return cache


def _refresh(cache: sqlite3.Connection, records: list[Record], warnings: list[str]) -> None:
    stamps = dict(cache.execute("SELECT key, stamp FROM records"))
    rules = {tree: _file_stamp(tree.path(".harnessignore")) for tree in {record.workspace for record in records}}
    with cache:
        for record in records:
            changed = _file_stamp(record.file.path) if isinstance(record.file, Journal) else record.file.updated
            stamp = f"{__version__} {changed} {rules[record.workspace]}"
            if stamps.pop(record.key, None) == stamp:
                continue
            _forget(cache, record.key)
            try:
                _add(cache, record, stamp)
            except (HarnessError, OSError) as error:
                warnings.append(f"{record.id} was skipped. {error}")
        for key in stamps:
            _forget(cache, key)


def _file_stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_size}"


def _forget(cache: sqlite3.Connection, key: str) -> None:
    cache.execute("DELETE FROM records WHERE key = ?", (key,))
    cache.execute("DELETE FROM works WHERE key = ?", (key,))


def _add(cache: sqlite3.Connection, record: Record, stamp: str) -> None:
    holders: dict[str, str] = {}
    for past in read_record(record):
        if isinstance(record.file, Journal):
            holders |= {conversation.id: past.id for conversation in past.work.followed if conversation.id}
        entry = summarise(past)
        lines = _lines_said(past.work.events)
        folded = "\n".join(_fold(line.text) for line in lines).encode("utf-8", "replace")
        said = "\n".join(f"{line.who}\t{line.text}" for line in lines).encode("utf-8", "replace")
        row = (record.key, past.id, entry.updated, json.dumps(entry), json.dumps(_reasons(past)), folded, said)
        cache.execute("INSERT INTO works VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    cache.execute("INSERT INTO records VALUES (?, ?, ?)", (record.key, stamp, json.dumps(holders)))


def summarise(past: PastWork) -> Entry:
    events = past.work.events
    own = [event for event in events if event.assistant] or events  # Notes from the terminal stand in every work.
    times = [event.time for event in own]
    return Entry(
        id=past.id,
        started=min(times),
        updated=max(times),
        assistants=list(dict.fromkeys(event.assistant for event in events if event.assistant)),
        branch=one_line(past.branch, _LINE_CHARACTERS),
        worktree=past.record.workspace.root,
        goal=one_line(past.work.goal, _LINE_CHARACTERS),
        files=list(dict.fromkeys(event.path for event in events if event.kind == "edit" and event.path)),
        ending=_ending(past),
        source=_source(past),
    )


def _source(past: PastWork) -> str:
    if not isinstance(past.record.file, Journal):
        return "transcript"
    return "import" if any(event.data.get("adopted") for event in past.work.events) else "journal"


def _ending(past: PastWork) -> str:
    """Say how the last turn ended, and how the last check did."""
    from context_harness.session.attempts import recent_attempts  # A warm search does not pay for these.
    from context_harness.session.evidence import outcome

    events = past.work.events
    checks = [attempt for attempt in recent_attempts(Config(past.record.workspace), events) if attempt.is_check]
    if not checks:
        return past.work.ending
    is_stale = any(event.kind == "edit" for event in events[checks[-1].position :])
    return f"{past.work.ending}; last check: {outcome(checks[-1])}{', with edits since' if is_stale else ''}"


def _lines_said(events: Sequence[Event]) -> list[Match]:
    lines = []
    for event in events:
        if event.kind in _SEARCHED:
            texts = (" ".join(line.split()) for line in without_escapes(event.text).splitlines())
            lines += [Match(speaker(event), text) for text in texts if text]
    return lines


def speaker(event: Event) -> str:
    if event.kind in PERSONS_WORDS:
        return "Teammate" if event.data.get("adopted") else "You"
    return "Note" if event.kind == "note" else title_of(event.assistant)


def _reasons(past: PastWork) -> dict[str, list[Match]]:
    """Return, for each edited file, the requests that its edits followed, with when and in which assistant."""
    reasons: dict[str, list[Match]] = {}
    who = subject = request = proposal = ""
    for event in past.work.events:
        if event.kind in ("reply", "plan"):
            proposal = " ".join(event.text.split())[-_LINE_CHARACTERS:]
        elif event.kind in REQUESTS and ("?" in proposal or not asks_to_go_on(event.text)):
            who, request = speaker(event), _both_ends(event.text)
            if has_subject(event.text):
                subject = request
            elif proposal or subject:  # A bare "yes" says nothing by itself.
                request += f" [in answer to: {proposal}]" if proposal else f" [after: {subject}]"
            proposal = ""
        elif event.kind == "edit":
            known = reasons.setdefault(event.path, [])
            reason = Match(f"{who} to {title_of(event.assistant)}, {_local_time(event.time)}", request)
            if request and (not known or known[-1].text != request):
                known.append(reason)
    return reasons


def _both_ends(text: str) -> str:
    return one_line(shorten_middle(text, _LINE_CHARACTERS), 2 * _LINE_CHARACTERS)


def _local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _fold(text: str) -> str:
    """Return text as it is compared: letter case and the way an accent was typed do not count."""
    return unicodedata.normalize("NFKC", text).casefold()


class _Row(NamedTuple):
    summary: int  # the row to show
    hit: int  # the row that matched: the same, or the assistant's own record of one of its conversations


def _matching_rows(cache: sqlite3.Connection, terms: list[str], path: str) -> list[_Row]:
    needles = [term.encode("utf-8", "replace") for term in terms]
    has_words = " AND ".join(["instr(folded, ?)"] * len(needles)) or "1"
    hits = cache.execute(
        f"SELECT rowid, id, reasons FROM works WHERE {has_words} ORDER BY instr(folded, ?) > 0 DESC, updated DESC",
        [*needles, b" ".join(needles)],
    )
    # A conversation that a journal holds is listed once, under that journal. Its first turns may be only in its file.
    holders: dict[str, str] = {}
    for (conversations,) in cache.execute("SELECT conversations FROM records WHERE conversations != '{}'"):
        holders |= json.loads(conversations)
    row_of = dict(cache.execute("SELECT id, rowid FROM works"))
    rows: dict[str, _Row] = {}
    for rowid, name, reasons in hits:
        if not path or any(_is_at(file, path) for file in json.loads(reasons)):
            shown = holders.get(name, name)
            rows.setdefault(shown, _Row(row_of[shown], rowid))
    return list(rows.values())


def _is_at(file: str, path: str) -> bool:
    """Tell whether a file is the path or lies under it. Without a leading `/`, the path may start at any folder."""
    file, path = f"/{_fold(file)}/", _fold(path)
    if path.startswith("/"):
        return path == "/." or file.startswith(f"{path}/")
    return f"/{path}/" in file


def _entry(cache: sqlite3.Connection, workspace: Workspace, row: _Row, terms: list[str], path: str) -> Entry:
    (summary,) = cache.execute("SELECT summary FROM works WHERE rowid = ?", (row.summary,)).fetchone()
    entry = Entry(*json.loads(summary))
    matches = []
    if terms:
        folded, said = cache.execute("SELECT folded, said FROM works WHERE rowid = ?", (row.hit,)).fetchone()
        matches.append(_best_line(folded.decode().split("\n"), said.decode().split("\n"), terms))
    if path:
        (reasons,) = cache.execute("SELECT reasons FROM works WHERE rowid = ?", (row.hit,)).fetchone()
        by_file = json.loads(reasons)
        matches += [Match(*reason) for file in by_file if _is_at(file, path) for reason in by_file[file]]
    worktree = "" if entry.worktree == workspace.root else entry.worktree
    return entry._replace(worktree=worktree, matches=list(dict.fromkeys(matches)))


def _best_line(folded: list[str], said: list[str], terms: list[str]) -> Match:
    """Return the line with the most of the words, the person's if there is one, cut to the part around them."""
    longest = max(terms, key=len)
    phrase = " ".join(terms)
    numbers = [number for number, line in enumerate(folded) if longest in line] or [0]

    def merit(number: int) -> tuple[int, bool]:
        return sum(term in folded[number] for term in (*terms, phrase)), said[number].startswith("You\t")

    best = max(numbers, key=merit)
    who, _, text = said[best].partition("\t")
    start = folded[best].find(longest) - _LINE_CHARACTERS // 4
    if len(text) > _LINE_CHARACTERS and start > 0:
        text = f"[…] {text[start:]}"
    return Match(who, text if len(text) <= _LINE_CHARACTERS else f"{text[:_LINE_CHARACTERS]} […]")
