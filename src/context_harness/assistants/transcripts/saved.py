"""A saved conversation, and what the hosts share in looking for theirs."""

import os
import sys
from collections.abc import Iterable
from typing import NamedTuple

from context_harness.assistants.tools.call import Json, as_object
from context_harness.assistants.tools.place import portable
from context_harness.base.files import read_bytes
from context_harness.base.workspace import Workspace, find_workspace

MAX_DOCUMENT_BYTES = 24_000_000
_MAX_FILES = 1_000


class Transcript(NamedTuple):
    assistant: str
    conversation: str
    path: str
    updated: float
    branch: str = ""  # empty where the host records none
    folder: str = ""  # where the assistant was started, if it says


def belongs(folder: object, workspace: Workspace) -> bool:
    """Tell whether an assistant started in this project, and not in a repository or worktree nested inside it."""
    path = portable(folder) if isinstance(folder, str) else ""
    if not path.isprintable() or not os.path.isabs(path) or not workspace.contains(path) or not os.path.isdir(path):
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


def under(folder: str, depth: int = 1, suffix: str = "") -> list[str]:
    """Return the paths exactly `depth` levels below a folder. One that cannot be listed is empty."""
    try:
        paths = [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:
        return []
    if depth > 1:
        return [found for path in paths for found in under(path, depth - 1, suffix)]
    return [path for path in paths if path.endswith(suffix)]


def newest(paths: Iterable[str]) -> list[str]:
    """Return the latest of these files, so that years of history cost no more than a month."""
    return sorted(filter(os.path.isfile, paths), key=modified, reverse=True)[:_MAX_FILES]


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
        return 0 if not 0 < value < 1e14 else value / 1000 if value > 1e11 else value
    if not isinstance(value, str):
        return 0
    from datetime import datetime

    try:
        return max(datetime.fromisoformat(value).timestamp(), 0)
    except (ValueError, OverflowError, OSError):
        return 0
