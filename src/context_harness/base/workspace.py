"""Where the project is, and where our files go in it. Paths are strings: pathlib costs a hook 6 ms."""

import os

FOLDER = ".context-harness"
REFS = "refs/context-harness/"


class Workspace:
    """A git work tree or, without git, a plain folder."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self.has_git = _is_work_tree(self.root)

    @property
    def is_home(self) -> bool:
        """Whether this is the home folder or the root of the disk, neither of which is a project."""
        return self.root in (os.path.realpath(os.path.expanduser("~")), os.path.dirname(self.root))

    def path(self, relative: str) -> str:
        """Return the absolute path of a project file."""
        return os.path.join(self.root, relative)

    def state(self, *parts: str) -> str:
        """Return the path of one of our own files, to show it. `state.py` reads and writes them."""
        return os.path.join(self.root, FOLDER, *parts)

    def contains(self, path: str) -> bool:
        """Tell whether a path, with its links followed, stays in the project."""
        return self.relative(path) is not None

    def relative(self, path: str, cwd: str = "") -> str | None:
        """Return a path as the project names it, with `/` and links followed, or None if it lies outside."""
        if "\0" in path:
            return None
        real = os.path.realpath(os.path.join(cwd or self.root, path))
        parts = real.rstrip(os.sep).split(os.sep)
        depth = len(self.root.rstrip(os.sep).split(os.sep))
        # macOS and Windows take a name in any letter case, and macOS with its accents composed or not.
        if not _is_same_file(os.sep.join(parts[:depth]) or os.sep, self.root):
            return None
        relative = "/".join(parts[depth:]) or "."
        if relative.isascii():
            return relative
        from unicodedata import normalize

        composed = normalize("NFC", relative)  # as git lists it
        return composed if _is_same_file(self.path(composed), self.path(relative)) else relative


def find_workspace(start: str | None = None) -> Workspace:
    """Return the work tree around `start`; without one, the nearest folder that we have used, or `start` itself."""
    folders = [os.path.realpath(start or os.getcwd())]
    while not _is_work_tree(folders[-1]):
        parent = os.path.dirname(folders[-1])
        if parent == folders[-1]:
            # A stray run in the home folder must not swallow every project under it.
            home = os.path.realpath(os.path.expanduser("~"))
            used = (f for f in folders[:-1] if f != home and os.path.isdir(os.path.join(f, FOLDER)))
            return Workspace(next(used, folders[0]))
        folders.append(parent)
    return Workspace(folders[-1])


def user_folder() -> str:
    """Return where we keep what a cloned repository must not be able to write."""
    base = os.environ.get("XDG_STATE_HOME") or os.path.join(os.path.expanduser("~"), ".local", "state")
    return os.path.join(base, "context-harness")


def _is_same_file(one: str, other: str) -> bool:
    try:
        return os.path.normcase(one) == os.path.normcase(other) or os.path.samefile(one, other)
    except (OSError, ValueError):
        return False


def _is_work_tree(folder: str) -> bool:
    marker = os.path.join(folder, ".git")
    return os.path.isfile(marker) or os.path.isfile(os.path.join(marker, "HEAD"))
