"""Where the paths in a tool call lie in the project."""

import os

from context_harness.base.files import read_bytes
from context_harness.base.workspace import FOLDER, Workspace

_MAX_FILE_BYTES = 2_000_000


class Place:
    """The project as a host named it. `recorded_root` is its root on the machine or clone where the call was made."""

    def __init__(self, workspace: Workspace, recorded_root: str = "") -> None:
        self.workspace = workspace
        self._prefix = portable(recorded_root).rstrip("/") + "/" if recorded_root else ""
        self._known: dict[str, str | None] = {}

    def relative(self, path: str, cwd: str = "") -> str | None:
        """Return a path as the project names it, or None if it is outside the project or one of our own files."""
        path = join(cwd, path)
        if path not in self._known:
            self._known[path] = self._find(path)
        return self._known[path]

    def file(self, path: str, cwd: str = "") -> str | None:
        """Return the same, but only for a file that exists now."""
        relative = self.relative(path, cwd)
        return relative if relative and os.path.isfile(self.workspace.path(relative)) else None

    def lines(self, relative: str) -> list[str]:
        try:
            data = read_bytes(self.workspace.path(relative), _MAX_FILE_BYTES)
        except OSError:
            return []
        return [line.decode("utf-8", "replace") for line in data.splitlines()]

    def _find(self, path: str) -> str | None:
        if len(path) > 4096 or not path.isprintable() or (is_absolute(path) and not self._is_local(path)):
            return None
        if self._prefix and (path + "/").lower().startswith(self._prefix.lower()):
            path = path[len(self._prefix) :]
        relative = self.workspace.relative(os.path.expanduser(path))
        ours = relative and relative.startswith(f"{FOLDER}/") and not relative.startswith(f"{FOLDER}/config")
        return None if ours else relative

    def _is_local(self, path: str) -> bool:
        """A drive letter means nothing on POSIX, unless it is the recorded root's."""
        return path[1:2] != ":" or os.name == "nt" or path.lower().startswith(self._prefix[:-1].lower() or "/")


def portable(path: str) -> str:
    """Return a path or file URI with `/`, and a drive as `c:/`."""
    if path.startswith("file://"):
        path = path[7:]
        if "%" in path:
            from urllib.parse import unquote

            path = unquote(path)
    path = path.replace("\\", "/")
    return path[1:] if path[:1] == "/" and path[2:4] == ":/" else path


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~/")) or path[1:3] == ":/"


def join(folder: str, path: str) -> str:
    path = portable(path)
    return path if not folder or is_absolute(path) else f"{portable(folder)}/{path}".removesuffix("/")
