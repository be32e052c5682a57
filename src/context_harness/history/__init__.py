"""List and search past work. What makes it searchable is in `work/cache.py`."""

import json
import os
import sqlite3
import time
import unicodedata
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from context_harness.assistants import title_of
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.text import name_some, one_line
from context_harness.base.workspace import Workspace
from context_harness.index.words import terms
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.work.cache import TURN_BITS, Line, ask, read_turn
from context_harness.work.entry import LINE_BYTES, Entry, Match

MAX_QUERY_CHARACTERS = 1_000
# The person's words count most, and commands least. Without its LIMIT, SQLite would merge the two queries and fail.
_BEST_TURNS = f"""
SELECT turn, max(score) AS best
FROM (SELECT rowid AS turn, -bm25(turns, 3.0, 1.0, 0.5) AS score FROM turns WHERE turns MATCH ? LIMIT -1)
GROUP BY turn >> {TURN_BITS} ORDER BY best DESC
"""
_LISTED = 5


class Listing(NamedTuple):
    entries: list[Entry]
    total: int  # before the limit
    warnings: list[str]


class _Hit(NamedTuple):
    source: int
    turn: int = 0  # the rowid of the one that matches best
    missing: tuple[str, ...] = ()


def search_history(record: Record, words: str = "", path: str = "", limit: int | None = None) -> Listing:
    """Return the work that edited the path and has the words: the best match first, or without words the newest."""
    if len(words) > MAX_QUERY_CHARACTERS:
        raise HarnessError(f"A search is at most {MAX_QUERY_CHARACTERS:,} characters. Give a few words.")
    warnings: list[str] = []
    words = unicodedata.normalize("NFC", words.encode("utf-8", "replace").decode()).replace('"', " ").strip()

    def search(cache: sqlite3.Connection) -> Listing:
        listed = "SELECT number, key, work FROM sources JOIN details USING (number) ORDER BY updated DESC"
        sources = cache.execute(listed).fetchall()
        work_of = {number: work for number, _, work in sources}
        hits = [_Hit(number) for number in work_of]
        if words:
            hits = _ranked(cache, words, work_of) or _spelled_out(cache, words)
        if path:
            edited = {work_of[number] for number in work_of if _reasons(cache, number, path) is not None}
            hits = [hit for hit in hits if work_of[hit.source] in edited]
        best: dict[str, _Hit] = {}
        for hit in hits:
            best.setdefault(work_of[hit.source], hit)
        # The turns of a conversation from before our hooks are listed under its journal, which comes last here.
        parts: dict[str, list[int]] = {}
        for number, _, work in sorted(sources, key=lambda source: source[1] == source[2]):
            parts.setdefault(work, []).append(number)
        shown = list(best)[:limit]
        entries = [_entry(cache, record, parts[work], best[work], words, path) for work in shown]
        return Listing(entries, len(best), list(dict.fromkeys(warnings)))

    return ask(record, search, warnings)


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
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.updated))
    who = ", ".join(map(title_of, entry.assistants)) or title_of("")
    facts = [one_line(entry.id, LINE_BYTES), when, who, entry.branch]
    if entry.worktree:
        facts[-1] += f" in {one_line(entry.worktree, LINE_BYTES)}"
    if entry.source == "import":
        facts.append("(imported)")
    lines = ["  ".join(filter(None, facts)), f"  Goal: {entry.goal or 'not recorded'}"]
    if entry.files:
        lines.append(f"  Edited: {name_some(entry.files, _LISTED)}")
    if entry.ending:
        lines.append(f"  Ended: {entry.ending}")
    quoted = dict.fromkeys([*entry.exchange, *entry.matches[-_LISTED:]])
    lines += [f"  > {match.who}: {match.text}" for match in quoted]
    if entry.location:
        lines.append(f"  At: {entry.location}")
    if entry.missing:
        lines.append(f"  Without: {' '.join(entry.missing)}")
    return lines


def _ranked(cache: sqlite3.Connection, words: str, work_of: dict[int, str]) -> list[_Hit]:
    """Return each work's best turn: first where the words stand as typed, then where all occur, each by BM25."""
    wanted = {word: found for word in words.split() if (found := terms(word))}
    if not wanted:
        return []

    def works_with(query: str) -> set[str]:
        rows = cache.execute(f"SELECT DISTINCT rowid >> {TURN_BITS} FROM turns WHERE turns MATCH ?", (query,))
        return {work_of[number] for (number,) in rows}

    having = {word: works_with(_as_query(word_terms, word)) for word, word_terms in wanted.items()}
    sequence = terms(words)
    as_typed = works_with(_as_query(sequence))
    # Words that stand side by side in the search count again where they do so in a turn.
    pairs = [list(pair) for pair in pairwise(sequence)]
    alternatives = dict.fromkeys(map(_as_query, [*([term] for term in sequence), *pairs]))
    hits: dict[str, _Hit] = {}
    scores: dict[str, float] = {}
    for rowid, score in cache.execute(_BEST_TURNS, (" OR ".join(alternatives),)):
        if (work := work_of[rowid >> TURN_BITS]) not in hits:
            missing = tuple(word for word in wanted if work not in having[word])
            hits[work] = _Hit(rowid >> TURN_BITS, rowid, missing)
            scores[work] = score * (1 - len(missing) / len(wanted))
    # Of a sentence, not every word is meant, and any long conversation has them all.
    are_key_words = wanted.keys() == set(words.split())

    def order(work: str) -> tuple[bool, bool, float]:
        return work not in as_typed, are_key_words and bool(hits[work].missing), -scores[work]

    newest_first = [work for work in dict.fromkeys(work_of.values()) if scores.get(work)]
    return [hits[work] for work in sorted(newest_first, key=order)]


def _as_query(word_terms: list[str], word: str = "") -> str:
    """Only English is stemmed, so in other scripts a term stands for any word that starts with it.

    Of an identifier's terms, the last is the whole. Either will do: `SafeRegex` finds `pathSafeRegex` by its
    parts, and `ipv6` finds `IPv6` as a whole.
    """
    if len(word_terms) > 1 and word_terms[-1] == "".join(filter(str.isalnum, word)).lower():
        whole = _as_query(word_terms[-1:])
        return f"{_as_query(word_terms[:-1])} OR {whole}" if len(word_terms) > 2 else whole
    phrase = '"' + " ".join(word_terms) + '"'
    return phrase if phrase.isascii() else f"{phrase}*"


def _spelled_out(cache: sqlite3.Connection, words: str) -> list[_Hit]:
    """Find what is no term of its own, such as a sign or the middle of a word, by reading everything."""
    needles = [json.dumps(word, ensure_ascii=False)[1:-1] for word in dict.fromkeys(words.split())]
    condition = " AND ".join(["instr(lower(lines), lower(?))"] * len(needles))
    rows = cache.execute(f"SELECT rowid FROM turns WHERE {condition} ORDER BY rowid DESC", needles).fetchall()
    hits = []
    for (rowid,) in rows:
        text = " ".join(line.text for line in read_turn(cache, rowid)[1]).lower()  # without who spoke
        if all(word in text for word in words.lower().split()):
            hits.append(_Hit(rowid >> TURN_BITS, rowid))
    return hits


def _reasons(cache: sqlite3.Connection, source: int, path: str) -> list[Match] | None:
    """Return the requests behind a source's edits of a path, or None if it made none."""
    (stored,) = cache.execute("SELECT reasons FROM details WHERE number = ?", (source,)).fetchone()
    files = [reasons for file, reasons in json.loads(stored).items() if _is_at(file, path)]
    return [Match(*reason) for reasons in files for reason in reasons] if files else None


def _is_at(file: str, path: str) -> bool:
    """Tell whether a file is the path or lies under it. Without a leading `/`, the path may start at any folder."""
    file, path = (unicodedata.normalize("NFC", name).casefold() for name in (f"/{file}/", path))
    if path.startswith("/"):
        return path == "/." or file.startswith(f"{path}/")
    return f"/{path}/" in file


def _entry(cache: sqlite3.Connection, record: Record, parts: list[int], hit: _Hit, words: str, path: str) -> Entry:
    (stored,) = cache.execute("SELECT entry FROM details WHERE number = ?", (parts[-1],)).fetchone()
    entry = placed(Entry(*json.loads(stored)), record.workspace)
    matches = []
    heading, lines = read_turn(cache, hit.turn) if hit.turn else ("", [])
    if lines:
        line = _best_line(lines, words)
        matches.append(Match(line.who, _around(line.text, words)))
        entry = entry._replace(exchange=_exchange(lines, line, words), missing=hit.missing)
        if hit.source == parts[-1] and entry.source != "transcript":
            entry = entry._replace(location=_location(record.journal(entry.id), heading, line.text))
    if path:
        matches += [reason for source in parts for reason in _reasons(cache, source, path) or []]
    return entry._replace(matches=list(dict.fromkeys(matches)))


def placed(entry: Entry, workspace: Workspace) -> Entry:
    """Return an entry with the path of its work tree, if that is another one and still stands."""
    tree = workspace.sibling(entry.worktree) if entry.source != "import" else None
    return entry._replace(worktree=tree.root if tree and tree is not workspace else "")


def _best_line(lines: list[Line], words: str) -> Line:
    """Return the first line with the most of the words. The person's come first in a turn."""
    wanted = [f" {term} " for term in (*terms(words), " ".join(terms(words)))]
    typed = words.lower().split()

    def merit(line: Line) -> tuple[int, int]:
        return sum(term in line.terms for term in wanted), sum(word in line.text.lower() for word in typed)

    return max(lines, key=merit)


def _exchange(lines: list[Line], line: Line, words: str) -> list[Match]:
    """Return a line after the request that led to it or, if it is the person's, before the reply's best line."""
    replies = [each for each in lines if each.part == "said"]
    pair = [line]
    if line.part != "asked" and lines[0].part == "asked":
        pair.insert(0, lines[0])
    elif line.part == "asked" and replies:
        pair.append(_best_line(replies, words))
    return [Match(each.who, _around(each.text, words)) for each in pair]


def _around(text: str, words: str) -> str:
    """Return the part of a long line that has the longest of the words."""
    places = (text.lower().find(word) for word in sorted(words.lower().split(), key=len, reverse=True))
    start = next((place for place in places if place >= 0), 0) - LINE_BYTES // 4
    if len(text) > LINE_BYTES and start > 0:
        text = f"[…] {text[start:]}"
    return one_line(text, LINE_BYTES)


def _location(journal: Journal, heading: str, text: str) -> str:
    """Return where a line stands in the work's file, or its turn does if the file leaves that line out."""
    with suppress(OSError):
        path = journal.markdown_path(os.getcwd())
        written = read_bytes(path)
        turn = max(written.find(heading.encode()), 0)
        place = max(written.find(text[:LINE_BYTES].encode(), turn), turn)
        number = written.count(b"\n", 0, place) + 1
        return f"{path}:{number}"
    return ""
