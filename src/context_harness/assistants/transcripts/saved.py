"""A saved conversation, and how to look through the folders, documents and databases that hold them."""

import os
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

from context_harness.assistants.tools.call import Json, as_object
from context_harness.assistants.tools.place import can_be_path, portable
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.workspace import Workspace, find_workspace

MAX_DOCUMENT_BYTES = 24_000_000
_MAX_FILES = 1_000
_LATEST_SECONDS = 1e11  # the year 5138: a larger number counts milliseconds
_WAIT_SECONDS = 1


class Transcript(NamedTuple):
    assistant: str
    conversation: str
    path: str
    updated: float
    branch: str = ""  # empty where the host records none
    folder: str = ""  # where the assistant was started, if it says
    started: float = 0  # no later than its first prompt; 0 where that is not known


def belongs(folder: object, workspace: Workspace) -> bool:
    """Tell whether an assistant started in this project, and not in a repository or worktree nested inside it."""
    path = portable(folder) if isinstance(folder, str) else ""
    if not can_be_path(path) or not os.path.isabs(path) or not workspace.contains(path) or not os.path.isdir(path):
        return False
    return os.path.normcase(find_workspace(path).root) == os.path.normcase(workspace.root)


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
    storages = under(os.path.join(user_folder, "workspaceStorage"))
    opened = [(storage, document(os.path.join(storage, "workspace.json")).get("folder")) for storage in storages]
    return [(storage, portable(str(start))) for storage, start in opened if belongs(start, workspace)]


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
    """Return the latest of these files, so that years of history cost no more than a month."""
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
    """Return a file that is one JSON object; an empty one if it is missing, cut or too large to hold."""
    try:
        return as_object(read_bytes(path, MAX_DOCUMENT_BYTES))
    except OSError:
        return {}


def seconds(value: object) -> float:
    """Return an ISO time, or seconds or milliseconds since the epoch, as seconds; 0 for anything else."""
    if isinstance(value, int | float):
        since_epoch = value / 1000 if value > _LATEST_SECONDS else value
        return since_epoch if 0 < since_epoch < _LATEST_SECONDS else 0
    if not isinstance(value, str):
        return 0
    from datetime import datetime

    try:
        return max(datetime.fromisoformat(value).timestamp(), 0)
    except (ValueError, OverflowError, OSError):
        return 0


def is_database(path: str) -> bool:
    return read_bytes(path, 16).startswith(b"SQLite format 3")


class Database:
    """A SQLite database, read while its assistant has it open."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __enter__(self) -> "Database":
        import sqlite3

        plain = os.path.abspath(self.path).replace(os.sep, "/").lstrip("/")
        escaped = plain.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
        try:
            self._connection = sqlite3.connect(f"file:/{escaped}?mode=ro", uri=True, timeout=_WAIT_SECONDS)
        except sqlite3.Error as error:
            raise self._unreadable(error) from error
        self._connection.text_factory = lambda data: data.decode("utf-8", "replace")
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def select(self, query: str, *values: object) -> list[Any]:
        """Return the rows. A table that this release of the host does not have is empty."""
        import sqlite3

        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            if str(error).startswith("no such "):
                return []
            raise self._unreadable(error) from error

    def _unreadable(self, error: Exception) -> HarnessError:
        advice = "Try again in a moment, or close" if "locked" in str(error) else "Check that it opens in"
        return HarnessError(f"{self.path} could not be read: {error}. {advice} the assistant that owns it.")
