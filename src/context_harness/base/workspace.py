"""Where the project is, and where our files go in it. Paths are strings: pathlib costs a hook 6 ms."""

import os
from functools import cached_property

from context_harness.base.files import read_bytes
from context_harness.base.text import id_from

FOLDER = ".context-harness"  # in the work tree: the settings and the views
RECORD = "context-harness"  # in git's folder
REFS = "refs/context-harness/"
PARENTS = "parents"  # in the user's folder: the records of plain folders that hold repositories
_SIGNS_OF_A_RECORD = ("journals", "sessions", "install.json")
_MOST_SEARCHED = 500  # folders, on each level
_OF_ONE_TREE = ("cache", "runs", "install.json")  # These go when git removes their work tree.
_MOVED_TO_GIT = {"sessions", "journals", "work", "conversations", "expiry.json", *_OF_ONE_TREE}
_MOVED_TO_GIT |= {"forgotten.hashes", "passwords.hashes"}


class Workspace:
    """A git work tree or, without git, a plain folder."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self.has_git = _is_work_tree(self.root)
        self.git_folder = ""  # with this work tree's HEAD and index
        self.common_folder = ""  # git's, for all work trees of the repository
        self.is_read_only = False  # a hook sets this where it must leave no trace
        if self.has_git:
            self.git_folder = _followed(self.root, ".git", "gitdir:") or self.path(".git")
            self.common_folder = _followed(self.git_folder, "commondir") or self.git_folder

    @cached_property
    def record(self) -> str:
        """The folder that all work trees share."""
        if self.has_git:
            return os.path.join(self.common_folder, RECORD)
        if self.is_parent:
            return self._record_of_a_parent
        return self.path(FOLDER)

    @cached_property
    def own(self) -> str:
        """The folder with this work tree's caches."""
        if self.has_git:
            return os.path.join(self.git_folder, RECORD)
        return self.record

    @cached_property
    def is_parent(self) -> bool:
        """Whether this is a plain folder of repositories. Its record is in the user's folder, never in it."""
        if self.has_git or self.is_home:
            return False
        if os.path.isdir(self._record_of_a_parent):
            return True
        has_its_own = any(os.path.exists(self.path(f"{FOLDER}/{name}")) for name in _SIGNS_OF_A_RECORD)
        return not has_its_own and bool(self.repositories)

    @cached_property
    def repositories(self) -> list[str]:
        """The roots of the work trees that lie one or two folders down."""
        children = _subfolders(self.root)
        grandchildren = [path for child in children if not _is_work_tree(child) for path in _subfolders(child)]
        return list(filter(_is_work_tree, [*children, *grandchildren[:_MOST_SEARCHED]]))

    @property
    def _record_of_a_parent(self) -> str:
        return os.path.join(user_folder(), PARENTS, self._key)

    @property
    def _key(self) -> str:
        root = os.fsencode(self.root)
        return id_from(root)

    @property
    def name(self) -> str:
        """Git's name for a linked work tree; empty for the main one."""
        if self.git_folder == self.common_folder:
            return ""
        return os.path.basename(self.git_folder)

    def sibling(self, name: str) -> "Workspace | None":
        """Return the repository's work tree of that name, unless it has been removed."""
        if name == self.name:
            return self
        marker = self.common_folder
        if name:
            marker = _followed(os.path.join(self.common_folder, "worktrees", name), "gitdir")
        other = Workspace(os.path.dirname(marker))
        return other if marker and other.common_folder == self.common_folder else None

    @cached_property
    def other_trees(self) -> "list[Workspace]":
        """The repository's other work trees."""
        linked = os.path.join(self.common_folder, "worktrees")
        names = sorted(os.listdir(linked)) if self.has_git and os.path.isdir(linked) else []
        return [tree for name in ["", *names] if name != self.name and (tree := self.sibling(name))]

    @property
    def is_home(self) -> bool:
        """Whether this is the home folder or the root of the disk, neither of which is a project."""
        return self.root in (os.path.realpath(os.path.expanduser("~")), os.path.dirname(self.root))

    def path(self, relative: str) -> str:
        """Return the absolute path of a project file."""
        return os.path.join(self.root, relative)

    def state(self, name: str) -> str:
        """Return the path of one of our own files, such as "journals/a.jsonl". `state.py` reads and writes them."""
        parts = name.split("/")
        return os.path.join(self.own if parts[0] in _OF_ONE_TREE else self.record, *parts)

    def old_names(self) -> set[str]:
        """Return what lies in FOLDER and belongs there no more: it is an earlier release's, or from before git."""
        try:
            names = set(os.listdir(self.path(FOLDER)))
        except OSError:
            return set()
        if self.has_git:
            return names & _MOVED_TO_GIT
        return names & {"sessions"}

    def rules_file(self, user: bool = False) -> str:
        """Return the path of this project's rules, or the user's. Outside git, a download could supply the record."""
        if user:
            return os.path.join(user_folder(), "rules.md")
        if self.has_git:
            return self.state("rules.md")
        return os.path.join(user_folder(), "folders", self._key, "rules.md")

    def rules_files(self) -> list[str]:
        """Return those of the two that exist."""
        return [path for path in (self.rules_file(), self.rules_file(user=True)) if os.path.exists(path)]

    def contains(self, path: str) -> bool:
        """Tell whether a path, with its links followed, stays in the project."""
        return self.relative(path) is not None

    def way_to(self, path: str) -> str:
        """Return a path from the root, with `/`, even if it leads out of the project."""
        path = os.path.realpath(path)
        if os.path.splitdrive(path)[0] == os.path.splitdrive(self.root)[0]:
            path = os.path.relpath(path, self.root)
        return path.replace(os.sep, "/")

    def relative(self, path: str, cwd: str = "") -> str | None:
        """Return a path as the project names it, with `/` and links followed, or None if it lies outside."""
        if "\0" in path:
            return None
        try:
            real = os.path.realpath(os.path.join(cwd or self.root, path))
        except UnicodeError:  # JSON allows half a character, which no file's name can hold.
            return None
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
    """Return the work tree around `start`; without one, the nearest folder that we have used, or `start` itself.

    The search stops below the home folder: a dotfile repository there must not join every project under it.
    """
    home = os.path.realpath(os.path.expanduser("~"))
    folders = [os.path.realpath(start or os.getcwd())]
    while not _is_work_tree(folders[-1]):
        parent = os.path.dirname(folders[-1])
        if parent in (folders[-1], home):
            used = (folder for folder in folders if os.path.isdir(os.path.join(folder, FOLDER)))
            return Workspace(next(used, folders[0]))
        folders.append(parent)
    return Workspace(folders[-1])


def user_folder() -> str:
    """Return where we keep what a cloned repository must not be able to write."""
    base = os.environ.get("XDG_STATE_HOME") or os.path.join(os.path.expanduser("~"), ".local", "state")
    return os.path.join(base, "context-harness")


def _subfolders(folder: str) -> list[str]:
    try:
        found = [entry.path for entry in os.scandir(folder) if entry.is_dir() and not entry.name.startswith(".")]
    except OSError:
        return []
    return found[:_MOST_SEARCHED]


def _is_same_file(one: str, other: str) -> bool:
    try:
        return os.path.normcase(one) == os.path.normcase(other) or os.path.samefile(one, other)
    except (OSError, ValueError):
        return False


def _is_work_tree(folder: str) -> bool:
    marker = os.path.join(folder, ".git")
    return os.path.isfile(marker) or os.path.isfile(os.path.join(marker, "HEAD"))


def _followed(folder: str, name: str, label: str = "") -> str:
    """Return the path that one of git's pointer files holds, or "". Asking git would cost every hook a process."""
    pointer = os.path.join(folder, name)
    try:
        target = os.fsdecode(read_bytes(pointer, 4096)).removeprefix(label).strip()
    except OSError:
        return ""
    path = os.path.realpath(os.path.join(folder, target)) if target and "\0" not in target else ""
    return path if os.path.exists(path) else ""
