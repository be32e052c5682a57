"""A saved conversation, and how to look through the folders, files and databases that hold them."""

import os
import re
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import closing, contextmanager
from io import BufferedReader
from itertools import islice

from context_harness.assistants.tools import Toolset
from context_harness.assistants.tools.place import can_be_path, join, portable
from context_harness.assistants.values import Json, as_object, as_objects, as_string, contents, loose_object, text_at
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.hints import TYPE_CHECKING, Any, NamedTuple
from context_harness.base.workspace import Workspace, find_workspace

if TYPE_CHECKING:
    from typing import BinaryIO

_MAX_FILES = 1_000
_LATEST_SECONDS = 1e11  # the year 5138: a larger number counts milliseconds
_WAIT_SECONDS = 1
_MAX_LINE_BYTES = 64_000_000  # A longer one is a runaway log, and parsing takes many times its size.
_RECENT_LINES = 12_000
_BLOCK_BYTES = 1 << 20
_FIRST_OLD_LINES, _LAST_OLD_LINES = 2_000, 10_000
_LINES_TO_A_RESULT = 30
_EDITS_OF_A_FILE = 10
_FILE_NAME = rb'(?:path":|changes":\{|Update File:) ?"?([^"\\]{1,300}(?:\\\\[^"\\]{1,100})*+)'
_NEARBY_BYTES = 20_000  # A host may note a call several times, and the first is the one to read.
_REPLY = rb'"(?:assistant", ?"content": ?(?:"|\[\{"type": ?"(?:output_)?text")|assistant\.message"|gemini")'
_REPLY_MARK_BYTES = 1_000
_CHECK = rb'"(?:command|cmd)\\?": ?[^\n]{0,120}?(?:test|check|spec|lint|build|tox|make)'


Select = Callable[..., list[Any]]  # takes a query and its values, and returns the rows


class Transcript(NamedTuple):
    assistant: str
    conversation: str
    path: str
    updated: float
    branch: str = ""  # empty where the host records none
    folder: str = ""  # where the assistant was started, if it says
    started: float = 0  # no later than its first prompt; 0 where that is not known


def belongs(folder: object, workspace: Workspace) -> bool:
    """Tell whether an assistant started in this project, and not in a repository or worktree nested inside it.

    The folder may since have been renamed or removed.
    """
    path = portable(as_string(folder))
    if not can_be_path(path) or not os.path.isabs(path) or not workspace.contains(path):
        return False
    return os.path.normcase(find_workspace(path).root) == os.path.normcase(workspace.root)


def opened_folder(opened: object, workspace: Workspace) -> str:
    """Return the project's folder in what an editor opened, a folder or a `.code-workspace` file; else nothing."""
    return next((folder for folder in roots_of(opened) if belongs(folder, workspace)), "")


def roots_of(opened: object) -> list[str]:
    path = portable(as_string(opened))
    if not can_be_path(path) or not os.path.isfile(path):
        return [path]
    listed = [text_at(root, "path", "uri") for root in as_objects(loose_object(contents(path)).get("folders"))]
    return [os.path.normpath(join(os.path.dirname(path), root)) for root in listed if root]


def home(name: str, variable: str = "") -> str:
    """Return a host's folder: the one that its environment variable names, or else `~/name`."""
    return os.path.expanduser(os.environ.get(variable) or os.path.join("~", name))


def application_folders(name: str) -> list[str]:
    """Return where a desktop or command-line application may keep its data on this system."""
    if sys.platform == "win32":
        bases = [home("AppData/Roaming", "APPDATA"), home("AppData/Local", "LOCALAPPDATA")]
    elif sys.platform == "darwin":
        bases = [home("Library/Application Support")]
    else:
        bases = [home(".config", "XDG_CONFIG_HOME"), home(".local/share", "XDG_DATA_HOME")]
    return [folder for base in bases if os.path.isdir(folder := os.path.join(base, name))]


def editor_storages(user_folder: str, workspace: Workspace) -> list[tuple[str, str]]:
    """Return each folder where VS Code or a fork of it keeps this project's data, with the folder that was opened."""
    storages = []
    for storage in under(os.path.join(user_folder, "workspaceStorage")):
        about = document(os.path.join(storage, "workspace.json"))
        if start := opened_folder(about.get("folder") or about.get("workspace"), workspace):
            storages.append((storage, start))
    return storages


def under(folder: str, depth: int = 1, suffix: str = "") -> list[str]:
    """Return the paths exactly `depth` levels below a folder. One that cannot be listed is empty."""
    try:
        paths = [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:
        return []
    if depth > 1:
        return [found for path in paths for found in under(path, depth - 1, suffix)]
    return [path for path in paths if path.endswith(suffix)]


def newest(paths: Iterable[str], since: float = 0) -> list[str]:
    """Return the latest of these files, newest first. The cap keeps years of history from slowing a hook."""
    recent = [path for path in paths if modified(path) >= since and os.path.isfile(path)]
    return sorted(recent, key=modified, reverse=True)[:_MAX_FILES]


def modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def slug(path: str) -> str:
    """Return a path as hosts name a project's folder: all but ASCII letters and digits become `-`."""
    return "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in path)


def document(path: str) -> Json:
    """Return a file that is one JSON object; an empty one if it is missing or cut."""
    return as_object(contents(path))


def latest(transcripts: Iterable[Transcript]) -> Transcript | None:
    return max(transcripts, key=lambda transcript: transcript.updated, default=None)


def seconds(value: object) -> float:
    """Return an ISO time, or seconds or milliseconds since the epoch, as seconds; 0 for anything else."""
    if isinstance(value, int | float):
        if value > _LATEST_SECONDS:
            value /= 1000
        return value if 0 < value < _LATEST_SECONDS else 0
    if not isinstance(value, str):
        return 0
    from datetime import datetime

    try:
        return max(datetime.fromisoformat(value).timestamp(), 0)
    except (ValueError, OverflowError, OSError):
        return 0


def is_database(path: str) -> bool:
    return read_bytes(path, 16).startswith(b"SQLite format 3")


@contextmanager
def database(path: str) -> Iterator[Select]:
    """Read a SQLite database while its assistant has it open."""
    import sqlite3

    def select(query: str, *values: object) -> list[Any]:
        try:
            return connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            if str(error).startswith("no such "):  # a table that this release of the host does not have
                return []
            raise

    plain = os.path.abspath(path).replace(os.sep, "/").lstrip("/")
    escaped = plain.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    try:
        with closing(sqlite3.connect(f"file:/{escaped}?mode=ro", uri=True, timeout=_WAIT_SECONDS)) as connection:
            connection.text_factory = lambda data: data.decode("utf-8", "replace")
            yield select
    except sqlite3.Error as error:
        advice = "Try again in a moment, or close" if "locked" in str(error) else "Check that it opens in"
        raise HarnessError(f"{path} could not be read: {error}. {advice} the assistant that owns it.") from error


# JSON Lines files, which may be huge, cut, or still growing


def holding(tools: Toolset, *markers: bytes) -> Callable[[bytes], bool]:
    """Return a `matters` that picks the lines with a marker, or with a tool whose calls are kept from long ago."""
    kept = ("edit", "append", "delete", "patch", "todo", "question", "plan")
    markers += tuple(f'"{name}"'.encode() for name, action in tools.actions.items() if action in kept)
    return lambda line: any(map(line.__contains__, markers))


def lines_worth_parsing(path: str, matters: Callable[[bytes], bool], waiting: Sized) -> Iterator[tuple[int, bytes]]:
    """Return the last 12,000 lines with their offsets, and few from before them, which keeps a huge transcript cheap.

    Those are the lines that `matters` picks and the last check, each with those that follow while calls are `waiting`.
    """
    if path.endswith(".zst"):  # It can only be read from its start.
        yield from _all_lines(path)
        return
    with open(path, "rb", buffering=1 << 16) as file:
        recent, done = _start_of_recent(file), 0
        for start in _old_lines(file, recent, matters):
            if start >= done:
                for offset, line in islice(_lines(file, start), _LINES_TO_A_RESULT):
                    yield offset, line
                    done = offset + len(line)
                    if not waiting:
                        break
        yield from _lines(file, max(recent, done))


def _old_lines(file: "BinaryIO", end: int, matters: Callable[[bytes], bool]) -> list[int]:
    """Return where the lines to parse start. A few edits of a file are enough to know that it was edited."""
    if not end:
        return []
    check, names = _last_check(file), re.compile(_FILE_NAME).findall
    is_reply = re.compile(_REPLY).search
    first, last, repeats = [0], deque[int](maxlen=_LAST_OLD_LINES), Counter[int]()
    reply = 0  # the last line with an assistant's words, which the next prompt may be answering
    for offset, line in _lines(file, 0):
        if offset >= end:
            break
        if is_reply(line, 0, _REPLY_MARK_BYTES):
            reply = offset
        if not (offset <= check < offset + len(line) + _NEARBY_BYTES):
            if not matters(line):
                continue
            if files := names(line):
                repeats[key := hash(tuple(files))] += 1
                if repeats[key] > _EDITS_OF_A_FILE:
                    continue
        kept = first if len(first) < _FIRST_OLD_LINES else last
        if b'"user' in line:
            kept.append(reply)
        kept.append(offset)
    return sorted({*first, *last, reply})


def first_rows(path: str, limit: int = 100) -> Iterator[Json]:
    """Return the records that a file starts with; none if it has gone or is closed to us."""
    try:
        yield from filter(None, (as_object(line) for _, line in islice(_all_lines(path), limit)))
    except OSError:
        return


def head_of(path: str, limit: int = 100) -> list[Json]:
    """Return the first records of a JSON Lines file, or the whole of a file that is one document."""
    may_be_document = not any(first_rows(path, 1)) and b"{" in contents(path, 100)
    if may_be_document and (whole := document(path)):
        return [whole]
    return list(first_rows(path, limit))


def _all_lines(path: str) -> Iterator[tuple[int, bytes]]:
    if not path.endswith(".zst"):
        with open(path, "rb") as file:
            yield from _lines(file, 0)
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(path) as unpacked:
            yield from _lines(BufferedReader(unpacked), 0)
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(0, "its compressed data is damaged or cut") from error


def _lines(file: "BinaryIO", offset: int) -> Iterator[tuple[int, bytes]]:
    file.seek(offset)
    while line := file.readline(_MAX_LINE_BYTES):
        if len(line) < _MAX_LINE_BYTES:
            yield offset, line
        offset += len(line)


def _blocks_backwards(file: "BinaryIO") -> Iterator[tuple[int, bytes]]:
    for start in reversed(range(0, file.seek(0, os.SEEK_END), _BLOCK_BYTES)):
        file.seek(start)
        yield start, file.read(_BLOCK_BYTES)


def _start_of_recent(file: "BinaryIO") -> int:
    lines = 0
    for start, block in _blocks_backwards(file):
        if (lines := lines + block.count(b"\n")) > _RECENT_LINES:
            return start + block.find(b"\n") + 1 if start else 0
    return 0


def _last_check(file: "BinaryIO") -> int:
    """Return where the last command that looks like a check stands, or -1."""
    for start, block in _blocks_backwards(file):
        if found := [match.start() for match in re.finditer(_CHECK, block)]:
            return start + found[-1]
    return -1
