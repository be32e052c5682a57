"""Every read, write, lock and deletion of our own files. Names are as in "journals/a.jsonl".

In a repository they lie in git's folder, which no clone can supply and no packaging tool reads. Outside git they lie
in the project, where a download could bring anything, so no link is followed there.
"""

import json
import os
import zlib
from stat import S_ISDIR, S_ISREG

from context_harness.base.errors import HarnessError
from context_harness.base.files import BINARY, NO_FOLLOW, Lock, read_bytes, write_atomic
from context_harness.base.hints import TYPE_CHECKING, Any
from context_harness.base.workspace import FOLDER, Workspace, user_folder

if TYPE_CHECKING:
    from typing import BinaryIO

# It ignores itself too, so that a first run leaves `git status` as it was.
IGNORE_RULES = "# Written by Context Harness. Only the team's settings belong in git.\n*\n!/config.json\n"
_DATABASE_SUFFIXES = ("", "-wal", "-shm", "-journal")
_JUNCTION = 0xA0000003  # Windows' other link to a folder, which `lstat` reports as a folder


class NotOurs(OSError, HarnessError):
    """Something that we did not make stands where one of our files should."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.strerror = message


def read(workspace: Workspace, name: str, limit: int = -1) -> bytes:
    return read_bytes(_checked(workspace, name), limit)


def open_to_read(workspace: Workspace, name: str) -> "BinaryIO":
    return open(_checked(workspace, name), "rb", buffering=65_536)  # The default is slow on a long journal.


def stat(workspace: Workspace, name: str) -> os.stat_result | None:
    """Return the size and times of a file, or None if it is missing or not ours."""
    try:
        return os.lstat(_checked(workspace, name))
    except OSError:
        return None


def files(workspace: Workspace, folder: str) -> dict[str, os.stat_result]:
    """Return the files in a folder, by their own names."""
    found = {}
    for entry in _entries(workspace, folder):
        try:
            if entry.is_file(follow_symlinks=False):
                found[entry.name] = entry.stat(follow_symlinks=False)
        except FileNotFoundError:  # Another process has just removed it.
            pass
    return found


def names(workspace: Workspace, folder: str) -> list[str]:
    return [entry.name for entry in _entries(workspace, folder) if entry.is_file(follow_symlinks=False)]


def write(workspace: Workspace, name: str, content: str | bytes, durable: bool = False) -> None:
    """Replace a file whole or not at all."""
    write_atomic(_prepared(workspace, name), content, 0o600, durable)


def open_to_append(workspace: Workspace, name: str) -> "BinaryIO":
    """Open a file, new or not, that can be read anywhere and is written only at its end."""
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | BINARY | NO_FOLLOW
    return open(os.open(_prepared(workspace, name), flags, 0o600), "a+b")


def touch(workspace: Workspace, name: str, when: float | None = None) -> None:
    """Set the time of a file, new or not, to `when` or to now."""
    open_to_append(workspace, name).close()
    os.utime(workspace.state(name), None if when is None else (when, when))


def lock(workspace: Workspace, name: str, seconds: float) -> Lock:
    return Lock(_prepared(workspace, name), seconds)


def database_path(workspace: Workspace, name: str) -> str:
    """Return a path at which SQLite may keep a database, and its own files beside it."""
    for suffix in _DATABASE_SUFFIXES:
        _checked(workspace, name + suffix)
    return _prepared(workspace, name)


def remove(workspace: Workspace, name: str) -> None:
    """Delete a file if it is there and is ours."""
    try:
        os.unlink(_checked(workspace, name))
    except (FileNotFoundError, NotOurs):
        pass


def save_cache(workspace: Workspace, name: str, value: object) -> None:
    """Keep a JSON value in cache/ if the disk allows: nothing there is worth failing for."""
    try:
        write(workspace, f"cache/{name}", json.dumps(value))
    except OSError:
        pass


def load_cache(workspace: Workspace, name: str) -> Any:
    """Return a JSON value from cache/, or None if it is missing or damaged."""
    try:
        return json.loads(read(workspace, f"cache/{name}"))
    except (OSError, ValueError, RecursionError):
        return None


def list_project(workspace: Workspace) -> None:
    """Note in the user's folder that a project has a record, so that `uninstall --user` can find them all."""
    root = os.fsencode((workspace.sibling("") or workspace).root)
    folder = os.path.join(user_folder(), "projects")
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        write_atomic(os.path.join(folder, f"{zlib.crc32(root):08x}"), root, 0o600)
    except OSError:  # The record itself matters more.
        pass


def require_plain(path: str, is_folder: bool = False) -> None:
    """Raise NotOurs unless a path is free, or holds a real file or folder as wanted."""
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return
    if is_folder:
        is_plain = S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION
    else:
        is_plain = S_ISREG(status.st_mode)
    if not is_plain:
        raise NotOurs(f"{path} is a link or some other thing than we made, so it is not used. Remove it and try again.")


def _entries(workspace: Workspace, folder: str) -> "list[os.DirEntry[str]]":
    try:
        return list(os.scandir(_checked(workspace, folder, is_folder=True)))
    except OSError:
        return []


def _checked(workspace: Workspace, name: str, is_folder: bool = False) -> str:
    """Return the path of a name, which need not exist."""
    parts = name.split("/")
    if any(part in ("", "..") or "\0" in part or os.path.basename(part) != part for part in parts):
        raise NotOurs(f"{name!r} names no file of ours.")
    if not workspace.has_git:
        for depth in range(len(parts)):
            require_plain(os.path.join(workspace.record, *parts[:depth]), is_folder=True)
    path = workspace.state(name)
    require_plain(path, is_folder)
    return path


def _prepared(workspace: Workspace, name: str) -> str:
    """Return the path of a file that may be written, with its folders made."""
    if workspace.is_read_only:
        raise NotOurs(f"{workspace.root} is no project, so nothing is saved there.")
    path = _checked(workspace, name)
    if not os.path.isdir(folder := os.path.dirname(path)):
        os.makedirs(folder, exist_ok=True)
        rules = workspace.path(f"{FOLDER}/.gitignore")
        if workspace.record == workspace.path(FOLDER) and not os.path.lexists(rules):  # for the day of `git init`
            write_atomic(rules, IGNORE_RULES)
        if name.startswith(("journals/", "runs/")):
            list_project(workspace)
    return path
