"""Ask git about a repository, allowing for what earlier parts of the command would have done to it."""
# ruff: noqa: SIM905

import os
from collections.abc import Container
from contextlib import suppress

from context_harness.base import git
from context_harness.guards.commands.analysis import UNKNOWN, Repository, UncommittedWork, join_path
from context_harness.guards.commands.interpreter import Shell
from context_harness.shell import Options, parse_options

_SECONDS = 4  # A hook allows less, if its time is running out.
_MAX_ENTRIES = 10_000  # looked at below one folder
# Files and folders that tools make, and can make again.
_GENERATED = frozenset(
    "node_modules bower_components __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .venv venv .eggs "
    "htmlcov .coverage coverage.xml dist .next .nuxt .svelte-kit .turbo .parcel-cache .cache .gradle .terraform "
    ".dart_tool Pods DerivedData playwright-report test-results .DS_Store Thumbs.db nohup.out".split()
)
_GENERATED_ENDINGS = (".pyc", ".o", ".so", ".class", ".egg-info", ".tsbuildinfo", ".log", ".pid")
DIFF = f"{UNKNOWN}(uncommitted changes)"  # followed by its pathspecs, one a line
_VALUED = {
    "commit": "-m -F -C -c -t --message --file --author --date --fixup --squash --reuse-message --trailer",
    "stash": "-m --message",
    "checkout": "-b -B --orphan --conflict",
    "switch": "-c -C --create --force-create --orphan",
    "restore": "-s --source",
    "clean": "-e --exclude",
    "clone": "-b -o -c --branch --depth --origin",
    "worktree": "-b -B",
    "apply": "-p -C",
    "rebase": "-x -s -X --exec --onto",
    "init": "-b --initial-branch",
}


class Git:
    """One git command's view: its folder, its settings and its repository, if that is at hand."""

    def __init__(self, shell: Shell, folder: str, settings: dict[str, str] | None = None, top: str = "") -> None:
        self.shell = shell
        self.analysis = shell.analysis
        self.folder = folder
        self.settings = settings or {}
        self.root = root = ""
        if not shell.remote and UNKNOWN not in folder:
            self.root = root = top or root_of(folder, shell.analysis.repositories)
        self.repository = shell.analysis.repositories.setdefault(root, Repository(root))
        self.at_hand = bool(root) and os.path.isdir(folder) and os.path.lexists(os.path.join(root, ".git"))

    def ask(self, *arguments: str, may_fail: bool = False) -> str:
        """Return the output of a query of our own. If git fails, that is empty, and the command counts as unchecked."""
        key = (self.folder, *arguments)
        try:
            if key not in self.repository.answers:
                self.analysis.git_calls_left -= 1
                if self.analysis.git_calls_left < 0 or any("\0" in argument for argument in arguments):
                    raise git.GitError("it would take too many questions")
                answer = git.run(self.folder, *arguments, seconds=_SECONDS, env={"LANGUAGE": "en"})
                self.repository.answers[key] = os.fsdecode(answer)
        except git.GitError as error:
            if not may_fail:
                self.analysis.unchecked(f"git could not say what would be lost ({str(error).rstrip('.')})")
        return self.repository.answers.get(key, "")

    def lookup(self, *arguments: str) -> str:
        """Return one answer, or an empty string if there is none."""
        return self.ask(*arguments, may_fail=True).strip() if self.at_hand else ""

    def setting(self, key: str) -> str:
        key = key.lower()
        planned = self.analysis.git_settings | self.settings
        if key in planned:
            return planned[key]
        pairs = (entry.partition("\n") for entry in self.lookup("config", "--list", "-z").split("\0"))
        return {name.lower(): value for name, _, value in pairs}.get(key, "")

    def branch(self) -> str:
        return self.repository.branch or self.lookup("symbolic-ref", "--short", "-q", "HEAD")

    def is_commit(self, name: str) -> bool:
        return name in ("HEAD", "@", "-") or bool(self.lookup("rev-parse", "-q", "--verify", f"{name}^{{tree}}"))

    def at(self, folder: str) -> "Git":
        return Git(self.shell, self.shell.locate(join_path(self.folder, folder)), self.settings)

    def submodules(self) -> list["Git"]:
        """Return those that are checked out, and those within them."""
        file = f"{self.root}/.gitmodules"
        if not os.path.isfile(file):
            return []
        found = []
        for entry in self.lookup("config", "-z", "-f", file, "--get-regexp", r"\.path$").split("\0")[:-1]:
            _, _, path = entry.partition("\n")
            module = self.at(f"{self.root}/{path}")
            if module.folder == module.root and module.root.startswith(f"{self.root}/"):
                found += [module, *module.submodules()]
        return found

    def worktrees(self) -> list["Git"]:
        """Return the repository's other work trees."""
        if not os.path.isdir(f"{self.root}/.git/worktrees") and not os.path.isfile(f"{self.root}/.git"):
            return []
        lines = self.lookup("worktree", "list", "--porcelain").splitlines()
        views = (self.at(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
        return [view for view in views if view.folder == view.root != self.root]

    def work(self) -> UncommittedWork:
        repository = self.repository
        repository.work = repository.work or self.status([])
        while repository.pending:
            repository.pending.pop(0)(repository.work)
        return repository.work

    def matching(self, pathspecs: list[str]) -> set[str]:
        """Return the uncommitted paths that git takes these to mean; all, for none."""
        if any(UNKNOWN in pathspec for pathspec in pathspecs):
            self.analysis.unchecked("the paths given to git are known only once it runs")
        return self.status(pathspecs).paths()

    def status(self, pathspecs: list[str]) -> UncommittedWork:
        work = UncommittedWork()
        listing = self.ask("status", "--porcelain", "-z", "--no-renames", "-uall", "--", *pathspecs)
        for entry in listing.split("\0")[:-1]:
            index, tree, path = entry[0], entry[1], entry[3:]
            is_conflict = "U" in entry[:2] or entry[:2] in ("AA", "DD")
            if is_conflict or tree == "A":
                self.repository.can_stash = False
            if index == "?":
                work.untracked.add(path)
            # Undoing a deletion or a conflict loses nothing, and a submodule keeps its own work.
            elif not is_conflict and not os.path.isdir(f"{self.root}/{path}"):
                if index in "MAT":
                    work.staged.add(path)
                if tree in "MAT":
                    work.unstaged.add(path)
                if index == "A":
                    work.added.add(path)
        return work


def root_of(folder: str, planned: Container[str] = ()) -> str:
    while folder not in planned and not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return folder


def is_generated(name: str) -> bool:
    return name in _GENERATED or name.endswith(_GENERATED_ENDINGS)


def files_below(place: str) -> list[str]:
    """Return a path, and each file and `.git` below it that no tool has generated. The nearest come first."""
    found, folders = [place], [place]
    if os.path.islink(place) or is_generated(os.path.basename(place)):
        return found
    for folder in folders:
        if len(found) + len(folders) > _MAX_ENTRIES:
            break
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in listing:
                if is_generated(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                    folders.append(f"{folder}/{entry.name}")
                else:
                    found.append(f"{folder}/{entry.name}")
    return found


def read_options(command: list[str]) -> Options:
    return parse_options(command, _VALUED.get(command[0], ""))
