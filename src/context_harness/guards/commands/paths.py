"""One spelling for the paths of every system: forward slashes, and a Windows drive as `C:/`."""

import os
import posixpath
import sys
from collections.abc import Mapping

_MAX_PATH = 4096


def has_drive(path: str) -> bool:
    return path[1:3] in (":", ":/", ":\\") and path[0].isalpha()


def is_absolute(path: str) -> bool:
    return path.startswith("/") or has_drive(path)


def canonical(path: str) -> str:
    path = path.replace("\0", "")
    if sys.platform == "win32" and path[:1] == "/" and path[1:2].isalpha() and path[2:3] in ("", "/"):
        path = f"{path[1]}:{path[2:]}"  # Git Bash's /c/Users
    if has_drive(path):
        return path[0].upper() + ":" + (path[2:].replace("\\", "/") or "/")
    if sys.platform == "win32":
        return path.replace("\\", "/")
    return "/" + path.lstrip("/") if path.startswith("//") else path


def real(path: str, planned_links: Mapping[str, str] | None = None) -> str:
    """Follow an absolute path's links: those on disk, and those that the command would have made."""
    for link, target in (planned_links or {}).items():
        if is_within(posixpath.normpath(path), link):
            path = target + posixpath.normpath(path)[len(link) :]
    if has_drive(path) != (sys.platform == "win32") or len(path) > _MAX_PATH:  # not a path of this system
        return path[:2] + posixpath.normpath(path[2:] or "/") if has_drive(path) else posixpath.normpath(path)
    return canonical(os.path.realpath(path))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def entries(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
