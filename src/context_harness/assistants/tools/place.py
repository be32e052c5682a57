"""Where the paths in a tool call lie in the project."""

import os
from io import StringIO

from context_harness.assistants.values import contents
from context_harness.base.text import decode
from context_harness.base.workspace import FOLDER, Workspace, find_workspace
from context_harness.events import Edit, Elsewhere

_MAX_FILE_BYTES = 2_000_000
_ON_WINDOWS = os.name == "nt"


class Place:
    """The project as a host named it. `recorded_root` is its root on the machine or clone where the call was made."""

    def __init__(self, workspace: Workspace, recorded_root: str = "", with_git: bool = False) -> None:
        self.workspace = workspace
        self._prefix = portable(recorded_root).rstrip("/") + "/" if recorded_root else ""
        self._with_git = with_git
        self._known: dict[str, str | None] = {}

    def relative(self, path: str, cwd: str = "") -> str | None:
        """Return a path as the project names it, or None if it is outside the project, ours or git's."""
        path = join(cwd, path)
        if path not in self._known:
            self._known[path] = self._find(path)
        return self._known[path]

    def file(self, path: str, cwd: str = "") -> str | None:
        """Return the same, but only for a file that exists now."""
        relative = self.relative(path, cwd)
        if relative and os.path.isfile(self.workspace.path(relative)):
            return relative
        return None

    def edit(self, edit: Edit, cwd: str = "") -> list[Edit | Elsewhere]:
        """Return an edit as the project names it, or a note that it was made in another repository, or nothing."""
        if relative := self.relative(edit.path, cwd):
            return [edit.replace(path=relative)]
        path = os.path.join(self.workspace.root, os.path.expanduser(join(cwd, edit.path)))
        if not can_be_path(path) or self.workspace.contains(path) or not _is_in_a_project(path):
            return []
        return [Elsewhere(text=self.workspace.way_to(path))]

    def lines(self, relative: str) -> list[str]:
        data = contents(self.workspace.path(relative), _MAX_FILE_BYTES)
        return [line.removesuffix("\n") for line in StringIO(decode(data), newline=None)]

    def _find(self, path: str) -> str | None:
        if len(path) > 4096 or not can_be_path(path) or (is_absolute(path) and not self._is_local(path)):
            return None
        if self._prefix and (path + "/").lower().startswith(self._prefix.lower()):
            path = path[len(self._prefix) :]
        relative = self.workspace.relative(os.path.expanduser(path))
        if not path.isascii() or not self.workspace.root.isascii():
            relative = self._respelled(path, relative)
        if not relative or (not self._with_git and ".git" in relative.split("/")):
            return None
        if relative.startswith(f"{FOLDER}/") and not relative.startswith(f"{FOLDER}/config"):
            return None
        return relative

    def _respelled(self, path: str, relative: str | None) -> str | None:
        """Allow for accents: macOS may give them apart from their letters, and PowerShell may garble them."""
        from unicodedata import normalize

        def plain(text: str) -> str:
            return normalize("NFC", text).encode("ascii", "ignore").decode().replace("?", "").lower()

        if relative is None:
            root, parts = portable(self.workspace.root), path.split("/")
            depth = root.count("/") + 1
            start = "/".join(parts[:depth])
            if plain(start) != plain(root) or os.path.exists(start):
                return None
            relative = self.workspace.relative("/".join(parts[depth:]))
        composed = normalize("NFC", relative or "")  # as git names it
        if composed and os.path.exists(self.workspace.path(composed)):
            return composed
        return relative

    def _is_local(self, path: str) -> bool:
        """A drive letter means nothing on POSIX, unless it is the recorded root's."""
        return path[1:2] != ":" or _ON_WINDOWS or path.lower().startswith(self._prefix[:-1].lower() or "/")


def _is_in_a_project(path: str) -> bool:
    """Assistants keep their plans and memories in hidden folders at home, which people may keep in git."""
    path = portable(os.path.normpath(path))
    is_settings = path.startswith(portable(os.path.expanduser("~/."))) and "/worktrees/" not in path
    if is_settings or "/.git/" in path or not os.path.isdir(os.path.dirname(path)):
        return False
    other = find_workspace(os.path.dirname(path))
    return other.has_git and not other.is_home


def work_named(path: str) -> str:
    """Return the id of the piece of work whose file this is, or nothing."""
    folder, _, name = portable(path).rpartition("/")
    if folder.endswith("context-harness/work") and name.endswith(".md") and name[:-3].replace("-", "").isalnum():
        return name.removesuffix(".md")
    return ""


def can_be_path(text: str) -> bool:
    """Refuse control characters and halves of characters, but not wide spaces or joiners."""
    return text.isprintable() or not any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in text)


def portable(path: str) -> str:
    """Return a path or file URI with `/`, and a drive as `c:/`."""
    if path.startswith("file://") or path[2:5].lower() == "%3a":
        path = path.removeprefix("file://")
        if "%" in path:
            from urllib.parse import unquote

            path = unquote(path)
    path = path.replace("\\", "/").removeprefix("//?/")
    if _ON_WINDOWS and path[:1] == "/" and path[1:2].isalpha() and path[2:3] == "/":  # Git Bash's /c/Work
        return f"{path[1]}:{path[2:]}"
    if path[2:4] == ":/":
        return path.removeprefix("/")
    return path


def is_absolute(path: str) -> bool:
    path = portable(path)
    return path.startswith(("/", "~/")) or path[1:3] == ":/"


def join(folder: str, path: str) -> str:
    path = portable(path)
    if not folder or is_absolute(path):
        return path
    return f"{portable(folder)}/{path}".removesuffix("/")
