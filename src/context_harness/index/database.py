"""The index's tables, and every statement that reads or writes them."""

import json
import math
import sqlite3
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from itertools import starmap
from typing import Any, NamedTuple

from context_harness.base.errors import HarnessError
from context_harness.base.kinds import SOURCE, kind_of
from context_harness.collect.files import MAX_FILES
from context_harness.index.documents import Chunk, Document
from context_harness.index.outline import Definition
from context_harness.index.words import LINE_BREAK, key, terms

_KINDS = 8  # A file's id, modulo this, is its kind: a search can tell tests from source with no join.
LATEST_COMMITS = 1000
_SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, name TEXT, stamp TEXT, size INTEGER, skipped TEXT);
CREATE INDEX files_by_name ON files (name);
CREATE INDEX files_skipped ON files (skipped, path) WHERE skipped != '';
CREATE TABLE layouts (id INTEGER PRIMARY KEY, length INTEGER, definitions TEXT, chunks TEXT, names TEXT);
CREATE VIRTUAL TABLE body USING fts5 (terms, tokenize = ascii);
CREATE VIRTUAL TABLE paths USING fts5 (terms, tokenize = ascii);
CREATE VIRTUAL TABLE names USING fts5 (terms, tokenize = ascii);
CREATE VIRTUAL TABLE symbols USING fts5 (terms, tokenize = ascii, detail = none, columnsize = 0);
CREATE VIRTUAL TABLE subjects USING fts5 (terms, tokenize = ascii);
CREATE TABLE commits (id INTEGER PRIMARY KEY, hash TEXT UNIQUE, subject TEXT, paths TEXT, sources INTEGER);
INSERT INTO body (body, rank) VALUES ('hashsize', 16000000);
"""


class File(NamedTuple):
    id: int
    path: str
    size: int
    skipped: str

    @property
    def kind(self) -> int:
        return kind_of_id(self.id)


class Commit(NamedTuple):
    id: int
    hash: str
    subject: str
    paths: list[str]
    share: float  # how much it says of each path: less, the more source files it touched
    age: int  # how many commits came after it, up to LATEST_COMMITS


class Content(NamedTuple):
    lines: list[str]  # the terms of each line, with a space before and after each
    definitions: list[Definition]
    chunks: list[Chunk]


class Index:
    def __init__(self, path: str) -> None:
        self.connection = sqlite3.connect(path, timeout=0.5, isolation_level=None)
        self.execute = self.connection.execute
        self._found: dict[tuple[str, str, int], dict[int, float]] = {}

    def close(self) -> None:
        self.connection.close()

    def fact(self, name: str) -> Any:
        row = self.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def set_fact(self, name: str, value: object) -> None:
        self.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def stamps(self, paths: Collection[str] | None = None) -> dict[str, str]:
        if paths is None:
            return dict(self.execute("SELECT path, stamp FROM files"))
        return dict(self._among("SELECT path, stamp FROM files WHERE path", paths))

    def add(self, document: Document, stamp: str, size: int) -> None:
        path = document.path
        newest = self.execute("SELECT max(id) FROM files").fetchone()[0] or 0
        number = (newest // _KINDS + 1) * _KINDS + kind_of(path)
        self.execute(
            "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", (number, path, stem_of(path), stamp, size, document.skipped)
        )
        if not document.skipped:
            self.execute("INSERT INTO layouts VALUES (?, ?, ?, ?, ?)", (number, *document.layout))
            texts = {"body": document.body, "paths": " ".join(path_terms(path))}
            for table, text in (texts | {"names": document.names, "symbols": document.symbols}).items():
                if text or table == "body":
                    self.execute(f"INSERT INTO {table} (rowid, terms) VALUES (?, ?)", (number, text))

    def remove(self, paths: Collection[str]) -> None:
        numbers = sorted(self._among("SELECT id FROM files WHERE path", paths))
        for table in ("files", "layouts", "body", "paths", "names", "symbols"):
            self.connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", numbers)

    def paths(self) -> list[str]:
        """Return every file that is not ignored, searchable or not."""
        return [path for (path,) in self.execute("SELECT path FROM files")]

    def files(self, column: str, values: Collection[int | str]) -> list[File]:
        """Return the files with these values of `id`, `path` or `name`."""
        return [File(*row) for row in self._among(f"SELECT id, path, size, skipped FROM files WHERE {column}", values)]

    def any_files(self, limit: int) -> list[File]:
        query = f"SELECT id, path, size, skipped FROM files WHERE skipped = '' ORDER BY id % {_KINDS}, path LIMIT ?"
        return [File(*row) for row in self.execute(query, (limit,))]

    def skipped(self) -> dict[str, list[str]]:
        """Return the files that are not searched, by the reason."""
        rows = self.execute("SELECT skipped, json_group_array(path) FROM files WHERE skipped != '' GROUP BY 1")
        return {reason: sorted(json.loads(paths)) for reason, paths in rows}

    def count_searchable(self) -> int:
        """Both counts come from small indexes, so neither reads a table."""
        statement = "SELECT (SELECT count(*) FROM files) - count(*) FROM files WHERE skipped != ''"
        return int(self.execute(statement).fetchone()[0])

    def content(self, number: int) -> Content:
        (body,) = self.execute("SELECT terms FROM body WHERE rowid = ?", (number,)).fetchone()
        definitions = list(starmap(Definition, json.loads(self.layout(number, "definitions"))))
        chunks = list(starmap(Chunk, json.loads(self.layout(number, "chunks"))))
        return Content(f" {body} ".split(LINE_BREAK), definitions, chunks)

    def layout(self, number: int, column: str) -> str:
        """Return a file's `definitions` or `chunks` as JSON, or the terms of its definitions' `names`, one a line."""
        return str(self.execute(f"SELECT {column} FROM layouts WHERE id = ?", (number,)).fetchone()[0])

    def lengths(self, paths: Collection[str]) -> dict[str, int]:
        """Return the last line that is not blank, for each of these files that has one."""
        return dict(self._among("SELECT path, length FROM files JOIN layouts USING (id) WHERE length AND path", paths))

    def search(self, table: str, phrases: Iterable[str], kind: int | None = None) -> dict[int, float]:
        """Return the BM25 score of each row that holds any of the phrases, or only of the files of one `kind`."""
        query = " OR ".join(map(_quoted, sorted(phrases)))
        weight = 0.5 if table == "body" else 1  # Code repeats its words, so a count should saturate more slowly.
        statement = f"SELECT rowid, -bm25({table}, {weight}) FROM {table} WHERE {table} MATCH ?"
        if kind is not None:
            statement += f" AND rowid % {_KINDS} = {kind}"
        asked = (statement, query, self.connection.total_changes)
        if asked not in self._found:  # For a one-line task, most signals ask the same.
            self._found[asked] = dict(self.execute(statement, (query,))) if query else {}
        return self._found[asked]

    def holders(self, table: str, phrase: str, limit: int = MAX_FILES) -> list[int]:
        """Return the rows that hold a phrase, or none if more than `limit` do."""
        rows = f"SELECT rowid FROM {table} WHERE {table} MATCH ? LIMIT ?"
        cursor = self.execute(f"SELECT json_group_array(rowid) FROM ({rows})", (_quoted(phrase), limit + 1))
        numbers: list[int] = json.loads(cursor.fetchone()[0])
        return numbers if len(numbers) <= limit else []

    def files_with(self, name: str) -> list[str]:
        """Return the files that hold an identifier or a package's name, in any style of writing it, source first."""
        statement = f"SELECT path FROM body JOIN files ON id = body.rowid WHERE body MATCH ? ORDER BY id % {_KINDS}, 1"
        return [path for (path,) in self.execute(statement, (_quoted(" ".join(terms(name))),))]

    def frequency(self, term: str, table: str = "body") -> int:
        """Return how many files, or subjects, hold a term."""
        return int(self.execute(f"SELECT count(*) FROM {table} WHERE {table} MATCH ?", (_quoted(term),)).fetchone()[0])

    def commit_numbers(self) -> dict[str, int]:
        return dict(self.execute("SELECT hash, id FROM commits"))

    def add_commit(self, name: str, subject: str, subject_terms: str, paths: list[str]) -> None:
        row = (name, subject, "\n".join(paths), sum(kind_of(path) == SOURCE for path in paths))
        number = self.execute("INSERT INTO commits VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        if paths:
            self.execute("INSERT INTO subjects (rowid, terms) VALUES (?, ?)", (number, subject_terms))

    def remove_commits(self, numbers: Collection[int]) -> None:
        for table in ("commits", "subjects"):
            self.connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", zip(sorted(numbers)))

    def commits(self, numbers: Collection[int]) -> list[Commit]:
        rows = self._among("SELECT id, hash, subject, paths, sources FROM commits WHERE id", numbers)
        found = []
        for number, name, subject, paths, sources in rows:
            age = self._ages.get(number, LATEST_COMMITS)
            found.append(Commit(number, name, subject, paths.splitlines(), 1 / math.sqrt(sources or 1), age))
        return found

    @cached_property
    def latest_commits(self) -> list[Commit]:
        """The newest first. They are read once, so update the index before asking."""
        return sorted(self.commits(self._ages), key=lambda commit: commit.age)

    @cached_property
    def _ages(self) -> dict[int, int]:
        return {number: age for age, number in enumerate(self.fact("latest_commits") or [])}

    def _among(self, select: str, values: Collection[int | str]) -> sqlite3.Cursor:
        return self.execute(f"{select} IN (SELECT value FROM json_each(?))", (json.dumps(list(values)),))


def new_index(path: str) -> Index:
    index = Index(path)
    index.execute("PRAGMA synchronous = OFF")  # It is a cache: a power cut costs only a rebuild.
    try:
        index.connection.executescript(f"PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; BEGIN; {_SCHEMA} COMMIT;")
    except sqlite3.OperationalError as error:
        if "fts5" in str(error):
            raise HarnessError("This Python's SQLite has no FTS5. Use a Python from python.org or uv.") from error
        raise
    return index


def kind_of_id(number: int) -> int:
    return number % _KINDS


def usual_name(path: str) -> str:
    """Return the name that people call a file by: UserList for UserList.tsx, cart for cart/index.js."""
    folder, _, name = path.rpartition("/")
    stem = name.lstrip(".").partition(".")[0]
    return folder.rpartition("/")[2] if folder and stem in ("index", "__init__", "mod") else stem


@cache
def stem_of(path: str) -> str:
    return key(usual_name(path))


def path_terms(path: str) -> list[str]:
    folder, _, name = path.replace("-", "_").rpartition("/")
    return terms(f"{folder} {name.rpartition('.')[0] or name}")


def _quoted(phrase: str) -> str:
    return '"' + phrase.replace('"', " ").replace("\0", " ") + '"'
