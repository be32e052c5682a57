"""Ask git about a repository, allowing for what earlier parts of the command would have done to it."""

import os
from collections.abc import Callable

from context_harness.base import git
from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.shell.state import Shell

_SECONDS = 1.5
_MAX_CALLS = 30


class Work:
    """The paths, from the root, that hold uncommitted work."""

    def __init__(self) -> None:
        self.staged: set[str] = set()
        self.unstaged: set[str] = set()
        self.untracked: set[str] = set()
        self.added: set[str] = set()  # staged, and not in the last commit
        self.stashes: list[Work] = []  # made by the command itself

    def forget(self, paths: set[str]) -> None:
        for group in (self.staged, self.unstaged, self.untracked, self.added):
            group -= paths

    def paths(self) -> set[str]:
        return self.staged | self.unstaged | self.untracked


class Repository:
    def __init__(self, root: str) -> None:
        self.root = root
        self.branch: str | None = None  # once the command has switched
        self.previous_branch = UNKNOWN
        self.stash_applied = False
        self.pending: list[Callable[[Work], None]] = []  # Worked out only if something is later discarded.
        self.work: Work | None = None
        self.answers: dict[tuple[str, ...], str] = {}


class Git:
    """One git command's view: its folder, its settings and its repository, if that is at hand."""

    def __init__(self, shell: Shell, folder: str, settings: dict[str, str], top: str = "") -> None:
        self.shell = shell
        self.folder = folder
        self.settings = settings
        root = "" if shell.remote or UNKNOWN in folder else top or _root_of(folder, shell.inquiry.repositories)
        self.repository = shell.inquiry.repositories.setdefault(root, Repository(root))
        self.at_hand = bool(root) and os.path.isdir(folder) and os.path.lexists(os.path.join(root, ".git"))

    def ask(self, *arguments: str) -> str:
        """Return the output of a query of our own. Raises GitError."""
        key = (self.folder, *arguments)
        if key not in self.repository.answers:
            self.shell.inquiry.git_calls += 1
            if self.shell.inquiry.git_calls > _MAX_CALLS or any("\0" in argument for argument in arguments):
                raise git.GitError("it would take too many questions")
            self.repository.answers[key] = os.fsdecode(git.run(self.folder, *arguments, seconds=_SECONDS))
        return self.repository.answers[key]

    def lookup(self, *arguments: str) -> str:
        """Return one answer, or an empty string if there is none."""
        try:
            return self.ask(*arguments).strip() if self.at_hand else ""
        except git.GitError:
            return ""

    def setting(self, key: str) -> str:
        key = key.lower()
        planned = self.shell.inquiry.git_settings | self.settings
        if key in planned:
            return planned[key]
        pairs = (entry.partition("\n") for entry in self.lookup("config", "--list", "-z").split("\0"))
        return {name.lower(): value for name, _, value in pairs}.get(key, "")

    def branch(self) -> str:
        return self.repository.branch or self.lookup("symbolic-ref", "--short", "-q", "HEAD")

    def is_commit(self, name: str) -> bool:
        return name in ("HEAD", "@", "-") or bool(self.lookup("rev-parse", "-q", "--verify", f"{name}^{{tree}}"))

    def work(self) -> Work:
        repository = self.repository
        repository.work = repository.work or self._status([])
        while repository.pending:
            repository.pending.pop(0)(repository.work)
        return repository.work

    def matching(self, pathspecs: list[str]) -> set[str]:
        """Return the uncommitted paths that git takes these to mean; all, for none."""
        if any(UNKNOWN in pathspec for pathspec in pathspecs):
            self.shell.inquiry.unchecked("the paths given to git are known only once it runs")
        return self._status(pathspecs).paths()

    def _status(self, pathspecs: list[str]) -> Work:
        work = Work()
        listing = self.ask("status", "--porcelain", "-z", "--no-renames", "-uall", "--", *pathspecs)
        for entry in listing.split("\0")[:-1]:
            index, tree, path = entry[0], entry[1], entry[3:]
            if index == "?":
                work.untracked.add(path)
            # Undoing a deletion or a conflict loses nothing, and a submodule keeps its own work.
            elif "U" not in entry[:2] and entry[:2] != "AA" and not os.path.isdir(f"{self.repository.root}/{path}"):
                for group, holds in (
                    (work.staged, index in "MAT"),
                    (work.unstaged, tree in "MAT"),
                    (work.added, index == "A"),
                ):
                    if holds:
                        group.add(path)
        return work


def _root_of(folder: str, planned: dict[str, Repository]) -> str:
    while folder not in planned and not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return ""
    return folder
