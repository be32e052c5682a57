"""The record's one cache: a SQLite file that makes past work searchable. It can be deleted at any time."""

import json
import os
import re
import sqlite3
import sys
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from context_harness import __version__
from context_harness.base import background, state
from context_harness.base.errors import HarnessError
from context_harness.base.text import one_line, without_colours
from context_harness.base.workspace import Workspace
from context_harness.collect.files import IGNORE_FILE, optional_text
from context_harness.config import load_config
from context_harness.events import PERSONS_WORDS, Command, Event, Note, Plan, Reply, Request
from context_harness.index.words import LINE_BREAK, term_lines
from context_harness.record import Record, markdown
from context_harness.record.forgotten import FORGOTTEN, load_forgotten
from context_harness.record.journal import JOURNALS
from context_harness.work import Work

if TYPE_CHECKING:
    from context_harness.assistants.transcripts import Transcript

SavedHere = list[tuple["Transcript", Workspace]]  # each with the work tree that it took place in
CACHE = "history.sqlite"
TURN_BITS = 20  # A turn's rowid is its source's number, then these bits for its place in that source.
# A source is a journal or a saved conversation. `work` is the id that it is listed under, if it has details.
# A turn's columns hold search terms, a line for each of its `lines`.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS sources (number INTEGER PRIMARY KEY, key TEXT UNIQUE, origin TEXT, stamp TEXT, work TEXT,
    updated REAL, is_robots INTEGER, conversations TEXT);
CREATE TABLE IF NOT EXISTS details (number INTEGER PRIMARY KEY, entry TEXT, reasons TEXT);
CREATE TABLE IF NOT EXISTS errors (number INTEGER, signature TEXT, passed TEXT, edited TEXT);
CREATE INDEX IF NOT EXISTS errors_by_source ON errors (number);
CREATE VIRTUAL TABLE IF NOT EXISTS turns USING fts5(asked, said, ran, heading UNINDEXED, lines UNINDEXED,
    tokenize=ascii);
"""
_VERSION = zlib.crc32(f"{__version__} {_SCHEMA}".encode()) >> 1
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # not a lock, nor a disk that refuses
_LOCK_SECONDS, _HURRIED_LOCK_SECONDS = 2, 0.05
_HURRIED_BYTES = 200_000  # of journals: what a waiting prompt may index
_COMMAND_CHARACTERS = 1_000
_Answer = TypeVar("_Answer")


class _Source(NamedTuple):
    origin: str  # changes when text may have been removed
    stamp: str  # changes when text may have been added
    name: str  # the id of the journal or conversation
    saved: "tuple[Transcript, Workspace] | None" = None


def ask(record: Record, question: Callable[[sqlite3.Connection], _Answer], problems: list[str]) -> _Answer:
    """Bring the cache up to date and put a question to it. Where it cannot be written, a copy in memory answers."""
    workspace = record.workspace
    saved = saved_conversations(workspace, problems)
    # Where nothing can be written, an earlier release's work is only in memory.
    journals = {work_id: _Source("", "", work_id) for work_id in record.ids()} | _journals(record)

    def answer(cache: sqlite3.Connection) -> _Answer:
        _refresh(cache, record, journals, saved, problems)
        cache.execute("BEGIN")  # Another process must not change it between two reads.
        return question(cache)

    if journals or saved or state.stat(workspace, CACHE):
        for _ in range(2):  # Damage can show at any read. The second try has a new file.
            try:
                with closing(_open(workspace, _LOCK_SECONDS)) as cache:
                    return answer(cache)
            except (OSError, sqlite3.Error) as error:
                if not _removed_if_damaged(workspace, error):
                    break
    with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(":memory:")) as copy:
        if state.stat(workspace, CACHE):
            with closing(_open(workspace, _HURRIED_LOCK_SECONDS)) as cache:
                cache.execute("BEGIN").execute("SELECT 1 FROM sources")  # `backup` would wait for a lock for ever.
                cache.backup(copy)
            return answer(copy)
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.executescript(_SCHEMA)
        return answer(empty)


def ask_in_a_hurry(record: Record, question: Callable[[sqlite3.Connection], list[str]], without: str) -> list[str]:
    """Ask while a prompt waits. Only a little is indexed first, and a process of its own does the rest."""
    workspace = record.workspace
    journals = _journals(record)
    journals.pop(without, None)
    if not journals and not state.stat(workspace, CACHE):
        return []
    try:
        with closing(_open(workspace, _HURRIED_LOCK_SECONDS)) as cache:
            with suppress(sqlite3.OperationalError):  # A cache that cannot be written still knows much.
                if not _caught_up(cache, record, journals):
                    background.start_module(__name__, workspace.root)
            cache.execute("BEGIN")
            return question(cache)
    except (OSError, sqlite3.Error) as error:
        _removed_if_damaged(workspace, error)
        return []


def saved_conversations(workspace: Workspace, problems: list[str]) -> SavedHere:
    from context_harness.assistants.transcripts import find_transcripts  # `/harness` does not pay for it.

    trees = [workspace, *workspace.other_trees]
    forgotten = load_forgotten(workspace).conversations
    found = [(transcript, tree) for tree in trees for transcript in find_transcripts(tree, None, problems)]
    return [(transcript, tree) for transcript, tree in found if transcript.conversation not in forgotten]


def signature(text: str) -> str:
    """Return an error without what differs from one run to the next: line numbers, addresses, times and counters."""
    plain = re.sub(r"0x[0-9a-f]+|\d+\.\d+m?s\b|(?<=[a-z_:])\d+|(?<=line )\d+", "", text.casefold())
    return " ".join(re.findall(r"\w\w+|\d", plain))


def _open(workspace: Workspace, seconds: float) -> sqlite3.Connection:
    cache = sqlite3.connect(state.database_path(workspace, CACHE), timeout=seconds)
    try:
        cache.execute("PRAGMA secure_delete = ON")  # What the user deletes must not live on here.
        cache.execute("PRAGMA synchronous = OFF")
        (version,) = cache.execute("PRAGMA user_version").fetchone()
        if not version:
            os.chmod(workspace.state(CACHE), 0o600)
            cache.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {_VERSION}; COMMIT;")
        elif version != _VERSION:
            raise sqlite3.DatabaseError("It is another release's.")
    except (OSError, sqlite3.Error):
        cache.close()
        raise
    return cache


def _removed_if_damaged(workspace: Workspace, error: Exception) -> bool:
    if isinstance(error, OSError) or getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF not in _DAMAGE:
        return False
    with suppress(OSError):
        state.remove(workspace, CACHE)
        state.remove(workspace, f"{CACHE}-journal")
    return True


def _rules(workspace: Workspace) -> int:
    """Return a number that changes with what is private or forgotten."""
    forgotten = state.stat(workspace, FORGOTTEN)
    return zlib.crc32(optional_text(workspace, IGNORE_FILE).encode(), forgotten.st_size if forgotten else 0)


def _journals(record: Record) -> dict[str, _Source]:
    rules, found = _rules(record.workspace), {}
    for name, file in state.files(record.workspace, JOURNALS).items():
        if name.endswith(".jsonl"):
            work_id = name.removesuffix(".jsonl")
            found[work_id] = _Source(f"{rules} {file.st_ino}", f"{file.st_mtime_ns} {file.st_size}", work_id)
    return found


def _caught_up(cache: sqlite3.Connection, record: Record, journals: dict[str, _Source]) -> bool:
    """Index the latest journals that are new or have grown, and tell whether that was all there was to do."""
    known = {key: (origin, stamp) for key, origin, stamp in cache.execute("SELECT key, origin, stamp FROM sources")}
    changed = [source for key, source in journals.items() if known.get(key) != (source.origin, source.stamp)]
    room, is_done = _HURRIED_BYTES, True
    for source in sorted(changed, key=lambda source: source.stamp, reverse=True):
        size = int(source.stamp.split()[1])
        if size > room or known.get(source.name, source)[0] != source.origin:
            is_done = False
            continue
        room -= max(size, _HURRIED_BYTES // 20)
        _index(cache, record, source.name, source, [])
    return is_done


def _refresh(
    cache: sqlite3.Connection,
    record: Record,
    journals: dict[str, _Source],
    saved: SavedHere,
    problems: list[str],
) -> None:
    known = {key: (origin, stamp) for key, origin, stamp in cache.execute("SELECT key, origin, stamp FROM sources")}

    def update(sources: dict[str, _Source]) -> None:
        for key, source in sources.items():
            if known.get(key) != (source.origin, source.stamp):
                _index(cache, record, key, source, problems)

    update(journals)
    recorded = cache.execute("SELECT work, conversations FROM sources WHERE key = work")
    holders = {conversation: work for work, conversations in recorded for conversation in conversations.split("\n")}
    rules = {tree: _rules(tree) for tree in {tree for _, tree in saved}}
    transcripts = {}
    for transcript, tree in saved:
        # Once a journal holds a conversation, only its earlier turns are of use, and those stay as they are.
        stamp = holders.get(transcript.conversation) or str(transcript.updated)
        source = _Source(str(rules[tree]), stamp, transcript.conversation, (transcript, tree))
        transcripts[f"{transcript.assistant} {transcript.conversation}"] = source
    update(transcripts)

    current = journals | transcripts
    if any(key not in current or current[key].origin != origin for key, (origin, _) in known.items()):
        with cache:
            for key in known.keys() - current.keys():
                _remove(cache, key)
            cache.execute("INSERT INTO turns (turns) VALUES ('optimize')")  # Until then, it keeps deleted terms.


def _remove(cache: sqlite3.Connection, key: str) -> None:
    for (number,) in cache.execute("SELECT number FROM sources WHERE key = ?", (key,)).fetchall():
        first, last = number << TURN_BITS, ((number + 1) << TURN_BITS) - 1
        cache.execute("DELETE FROM turns WHERE rowid BETWEEN ? AND ?", (first, last))
        for table in ("sources", "details", "errors"):
            cache.execute(f"DELETE FROM {table} WHERE number = ?", (number,))


def _index(cache: sqlite3.Connection, record: Record, key: str, source: _Source, problems: list[str]) -> None:
    from context_harness.work import past  # A warm cache does not pay for this.

    holder = None
    try:
        if source.saved:
            work = past.unrecorded_work(record, *source.saved)
            holder = record.journal_of(source.saved[0].assistant, source.name)
        elif (journal := record.journal(key)).id == key:
            work = past.recorded_work(journal)
        else:  # It has joined other work.
            work = Work(journal, [])
    except (HarnessError, OSError) as error:
        problems.append(f"{source.name} was skipped. {error}")
        with cache:
            _remove(cache, key)
        return
    entry = past.summarise(work)
    listed_as = holder.id if holder and holder.size() else source.name
    row = (key, source.origin, source.stamp, listed_as, entry.updated, work.is_robots, "\n".join(entry.conversations))
    turns = [] if work.is_empty else [_columns(turn, past.speaker) for turn in _turns(work)]
    errors = [
        (signature(met.error), one_line(met.check, _COMMAND_CHARACTERS), json.dumps(met.edited))
        for met in past.errors_met(work)
    ]
    details = (json.dumps(entry), json.dumps(past.reasons(work)))
    with cache:
        cache.execute("BEGIN IMMEDIATE")
        _remove(cache, key)
        number = cache.execute("INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        if turns:
            cache.execute("INSERT INTO details VALUES (?, ?, ?)", (number, *details))
        cache.executemany("INSERT INTO errors VALUES (?, ?, ?, ?)", [(number, *error) for error in errors])
        rows = [((number << TURN_BITS) + place, *turn) for place, turn in enumerate(turns)]
        cache.executemany("INSERT INTO turns (rowid, asked, said, ran, heading, lines) VALUES (?, ?, ?, ?, ?, ?)", rows)


def _turns(work: Work) -> list[list[Event]]:
    turns: list[list[Event]] = []
    for event in work.events:
        if isinstance(event, Request) or not turns:
            turns.append([])
        turns[-1].append(event)
    return turns


def _columns(turn: list[Event], speaker: Callable[[Event], str]) -> tuple[str, ...]:
    """Return the terms of what the person said, what the assistant said and what it ran; the heading; the lines."""
    commands = [event for event in turn if isinstance(event, Command)]
    asked = [(speaker(event), event.text) for event in turn if isinstance(event, PERSONS_WORDS)]
    said = [(speaker(event), event.text) for event in turn if isinstance(event, Reply | Plan | Note)]
    ran = [("Ran", command.text[:_COMMAND_CHARACTERS]) for command in commands]
    failed = [command for command in commands if command.error or command.failed or command.exit_code]
    ran += [("Output", command.output) for command in failed]
    columns, lines = [], []
    for texts in (asked, said, ran):
        own = [(who, line.strip()) for who, text in texts for line in without_colours(text).split("\n")]
        own = [line for line in dict.fromkeys(own) if line[1]]
        columns.append(term_lines("".join(f"{text}\n" for _, text in own)))
        lines += own
    heading = markdown.section(turn[0]).strip().partition("\n")[0]
    return *columns, heading, json.dumps(lines, ensure_ascii=False).encode("utf-8", "replace").decode()


class Line(NamedTuple):
    part: str  # "asked", "said" or "ran"
    who: str
    text: str
    terms: str  # with a space at each end


def read_turn(cache: sqlite3.Connection, rowid: int) -> tuple[str, list[Line]]:
    """Return a turn's heading in the work's file, and its lines."""
    query = "SELECT asked, said, ran, heading, lines FROM turns WHERE rowid = ?"
    *columns, heading, lines = cache.execute(query, (rowid,)).fetchone()
    parts = zip(("asked", "said", "ran"), columns, strict=True)
    terms = [(part, f" {line} ") for part, column in parts for line in column.split(LINE_BREAK)[:-1]]
    return heading, [
        Line(part, who, text, own) for (part, own), (who, text) in zip(terms, json.loads(lines), strict=True)
    ]


def _finish(root: str) -> None:
    record = Record(load_config(root))
    with state.lock(record.workspace, "history.lock", 0):
        ask(record, lambda cache: None, [])


if __name__ == "__main__":
    _finish(sys.argv[1])
