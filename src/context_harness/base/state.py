"""Every read, write, lock and deletion in our folder. Names are relative to it, as in "sessions/a.jsonl".

A clone can bring anything to any of these paths. So a file is ours only if it is a regular file, is reached through
no link, and is not tracked by git. Nothing else is believed, changed or removed.
"""

import json
import os
from stat import S_ISDIR, S_ISREG

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import BINARY, NO_FOLLOW, Lock, read_bytes, write_atomic
from context_harness.base.hints import TYPE_CHECKING, Any
from context_harness.base.workspace import FOLDER, Workspace

if TYPE_CHECKING:
    from typing import BinaryIO

# It ignores itself too, so that a first run leaves `git status` as it was.
_IGNORE_RULES = "# Written by Context Harness. Only the team's settings belong in git.\n*\n!/config.json\n"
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
    return open(_checked(workspace, name), "rb")


def stat(workspace: Workspace, name: str) -> os.stat_result | None:
    """Return the size and times of a file, or None if it is missing or not ours."""
    try:
        return os.lstat(_checked(workspace, name))
    except OSError:
        return None


def files(workspace: Workspace, folder: str) -> dict[str, os.stat_result]:
    """Return our files in a folder, by their own names."""
    found = {}
    for entry in _own_files(workspace, folder):
        try:
            found[entry.name] = entry.stat(follow_symlinks=False)
        except FileNotFoundError:  # Another process has just removed it.
            pass
    return found


def names(workspace: Workspace, folder: str) -> list[str]:
    return [entry.name for entry in _own_files(workspace, folder)]


def tracked(workspace: Workspace) -> frozenset[str]:
    """Return the names that git tracks in our folder, in lower case. "" is the folder itself, as a submodule."""
    return git.tracked_under(workspace, FOLDER)


def write(workspace: Workspace, name: str, content: str | bytes, mode: int = 0o600, durable: bool = False) -> None:
    """Replace a file whole or not at all."""
    write_atomic(_prepared(workspace, name), content, mode, durable)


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


def remove_tree(workspace: Workspace, name: str) -> None:
    """Delete a file, or our files in a folder and then each folder that this leaves empty."""
    remove(workspace, name)
    for entry in _entries(workspace, name):
        remove_tree(workspace, f"{name}/{entry.name}")
    try:
        os.rmdir(_checked(workspace, name, is_folder=True))
    except OSError:  # It is gone, is not ours, or holds something that is not.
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


def _own_files(workspace: Workspace, folder: str) -> "list[os.DirEntry[str]]":
    shipped = tracked(workspace)
    plain = [entry for entry in _entries(workspace, folder) if entry.is_file(follow_symlinks=False)]
    return [e for e in plain if e.name != ".gitignore" and f"{folder}/{e.name}".casefold() not in shipped]


def _entries(workspace: Workspace, folder: str) -> "list[os.DirEntry[str]]":
    try:
        return list(os.scandir(_checked(workspace, folder, is_folder=True)))
    except OSError:
        return []


def _checked(workspace: Workspace, name: str, is_folder: bool = False) -> str:
    """Return the path of a name, which need not exist. Raise NotOurs for it or for any folder above it."""
    parts = name.split("/")
    if any(part in ("", "..") or "\0" in part or os.path.basename(part) != part for part in parts):
        raise NotOurs(f"{name!r} names no file in {FOLDER}/.")
    shipped = tracked(workspace)
    for depth in range(len(parts) + 1):
        shown = "/".join([FOLDER, *parts[:depth]])
        wants_folder = is_folder or depth < len(parts)
        if problem := _wrong_type(f"{workspace.root}/{shown}", wants_folder):
            raise NotOurs(f"{shown} is {problem}, so it is not used. Remove it and try again.")
        if "/".join(parts[:depth]).casefold() in shipped:
            raise NotOurs(f"git tracks {shown}, so it is not used. Run `git rm {shown}` and try again.")
    return workspace.state(*parts)


def _wrong_type(path: str, wants_folder: bool) -> str:
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return ""
    if S_ISDIR(status.st_mode) and getattr(status, "st_reparse_tag", 0) != _JUNCTION:
        return "" if wants_folder else "a folder"
    if S_ISREG(status.st_mode):
        return "a file" if wants_folder else ""
    return "a link or a special file"


def _prepared(workspace: Workspace, name: str) -> str:
    """Return the path of a file that may be written: its folders exist, and git ignores it."""
    path = _checked(workspace, name)
    if not os.path.isdir(folder := os.path.dirname(path)):
        os.makedirs(folder, exist_ok=True)
    top, _, below = name.partition("/")
    if _ensure_ignored(workspace, ".gitignore", top):
        return path
    # The rules came with the clone, and let this through. Those of a deeper folder override them.
    if below and _ensure_ignored(workspace, f"{top}/.gitignore", below.partition("/")[0]):
        return path
    if not workspace.has_git:
        return path
    raise NotOurs(f"git would pick up {FOLDER}/{name}, so it is not written. Run `git rm {FOLDER}/.gitignore`.")


def _ensure_ignored(workspace: Workspace, rules_name: str, name: str) -> bool:
    """Have an ignore file cover a name beside it. Return False if it does not, and is not ours to change."""
    path = workspace.state(rules_name)
    if _wrong_type(path, wants_folder=False):
        return False
    try:
        rules = read_bytes(path)
    except FileNotFoundError:
        rules = b""
    if rules == _IGNORE_RULES.encode() or _ignores(rules.decode("utf-8-sig", "replace"), name):
        return True
    if rules_name.casefold() in tracked(workspace):
        return False
    write_atomic(path, rules + f"\n/{name}\n".encode() if rules else _IGNORE_RULES)
    return True


def _ignores(rules: str, name: str) -> bool:
    """Tell whether ignore rules surely cover a name. An exception with a wildcard might be for any name."""
    ignored = False
    for rule in rules.replace("\r\n", "\n").split("\n"):
        if rule in ("*", "/*", name, f"/{name}"):
            ignored = True
        elif rule.startswith("!") and (name in rule.lower() or any(sign in rule for sign in "*?[\\")):
            ignored = False
    return ignored
