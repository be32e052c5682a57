"""All access to git. Each call is a plain process; only snapshots and `doctor` also use GitPython."""

import os
import time
from collections.abc import Mapping

from context_harness.base import background
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.hints import TYPE_CHECKING, NamedTuple
from context_harness.base.workspace import Workspace

if TYPE_CHECKING:
    from git import Repo

DETACHED = "(detached)"
STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
# Without optional locks, we never compete with the user's own git for the index.
_OPTIONS = ("--no-optional-locks", "-c", "core.quotepath=false", "-c", "color.ui=false")
# Set when we run inside a git hook or alias, and they would point git at another tree.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
# A partial clone fetches what it lacks. Git before 2.44 does not know the first of these, and fails by the second.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
# While git rebases or bisects, HEAD is detached and one of these names the branch.
_BRANCH_FILES = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_LEAST_SECONDS = 0.05  # enough to collect the output of a process that has ended

_deadline: float | None = None
_timed_out: list[str] = []


class GitError(HarnessError):
    """Git is missing, failed or took too long."""


class GitTimeout(GitError):
    """Git took too long, and was stopped."""


def share_deadline(until: float | None) -> None:
    """Let each later wait for git take at most half of the time that is left, by the monotonic clock."""
    global _deadline
    _deadline = until
    _timed_out.clear()


def timed_out() -> list[str]:
    """Return the commands that ran out of time, such as "git status"."""
    return list(dict.fromkeys(_timed_out))


class Call:
    """A git process that runs while we do other work."""

    def __init__(self, folder: str, *arguments: str, env: Mapping[str, str] | None = None) -> None:
        from subprocess import PIPE, Popen

        self.name = f"git {_subcommand(arguments)}"
        self.ran_out_of_time = False
        self._streams: tuple[bytes, bytes] | None = None
        command, env = _command(folder, arguments), {**_environment(), **(env or {})}
        try:
            self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env)
        except OSError as error:
            raise GitError(f"git could not be started ({error.strerror}). Install git, or put it on PATH.") from error

    def output(self, seconds: float = 30, stdin: bytes = b"") -> bytes:
        """Wait for what git prints. Asked again, it gives the same answer."""
        from subprocess import TimeoutExpired

        if self._streams is None:
            seconds = self._allowed(seconds)
            try:
                self._streams = self._process.communicate(stdin, seconds)
            except TimeoutExpired:
                self._give_up()
                self._process.wait()
                self._streams = b"", b""
        if self.ran_out_of_time:
            raise GitTimeout(f"{self.name} took more than {round(seconds, 1):g} s.")
        output, complaint = self._streams
        if self._process.returncode:
            raise GitError(f"{self.name} failed: {complaint.decode('utf-8', 'replace').strip()[:400]}")
        return output

    def collected(self) -> bytes:
        """Return what git printed, if it succeeded and someone has already waited for it."""
        return self._streams[0] if self._streams and not self._process.returncode else b""

    def beginning(self, limit: int, seconds: float) -> bytes:
        """Return up to `limit` bytes of what git prints, and stop it there: a diff can be of any size."""
        from threading import Timer

        deadline = Timer(self._allowed(seconds), self._give_up)
        deadline.start()
        with self._process as process:
            output = process.stdout.read(limit) if process.stdout else b""
            is_whole = len(output) < limit
            if is_whole:
                process.wait()
            deadline.cancel()
            process.kill()
        if self.ran_out_of_time:
            raise GitTimeout(f"{self.name} took too long.")
        if is_whole and process.returncode:
            raise GitError(f"{self.name} failed.")
        return output

    def _give_up(self) -> None:
        self.ran_out_of_time = True
        _timed_out.append(self.name)
        self._process.kill()

    def _allowed(self, seconds: float) -> float:
        if _deadline is None:
            return seconds
        if self.name in _timed_out:  # It would be as slow again.
            return _LEAST_SECONDS
        return min(seconds, max((_deadline - time.monotonic()) / 2, _LEAST_SECONDS))


def run(
    folder: str, *arguments: str, seconds: float = 30, stdin: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes:
    """Return what a git command printed, or raise GitError."""
    return Call(folder, *arguments, env=env).output(seconds, stdin)


def start_into(output: int, folder: str, *arguments: str) -> None:
    """Have git print into an open file, and do not wait for it. Raise OSError if git is missing."""
    background.start_brief(_command(folder, arguments), output, _environment())


def split_paths(output: bytes) -> list[str]:
    """Split the output of a `-z` command."""
    return os.fsdecode(output).split("\0")[:-1]


class Status(NamedTuple):
    head: str  # empty before the first commit
    changed: tuple[str, ...]  # staged, unstaged, deleted or in conflict
    untracked: tuple[str, ...]


def start_status(workspace: Workspace) -> Call:
    return Call(workspace.root, *STATUS)


def finish_status(call: Call, seconds: float = 30) -> Status:
    return parse_status(call.output(seconds))


def parse_status(output: bytes) -> Status:
    head, changed, untracked = "", [], []
    for entry in split_paths(output):
        if entry.startswith("# branch.oid ") and not entry.endswith(")"):
            head = entry.split()[2]
        elif entry.startswith("? "):
            untracked.append(entry[2:])
        elif entry.startswith("1 "):
            changed.append(entry.split(" ", 8)[-1])
        elif entry.startswith("u "):  # in conflict
            changed.append(entry.split(" ", 10)[-1])
    return Status(head, tuple(changed), tuple(untracked))


def status(workspace: Workspace, seconds: float = 30) -> Status:
    return finish_status(start_status(workspace), seconds)


def status_if_any(workspace: Workspace, seconds: float = 30) -> Status | None:
    """For those who can do without: None outside a repository, and where git is missing or fails."""
    try:
        return status(workspace, seconds) if workspace.has_git else None
    except GitError:
        return None


class SharedStatus:
    """One `git status` for all that a request needs, started when it is first wanted."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.call: Call | None = None

    def start(self) -> Call | None:
        """Have git work while we do."""
        try:
            if not self.call and self._workspace.has_git:
                self.call = start_status(self._workspace)
        except GitError:
            pass
        return self.call

    def result(self) -> Status | None:
        try:
            return finish_status(call) if (call := self.start()) else None
        except GitError:
            return None


def committed_bytes(workspace: Workspace, paths: list[str]) -> dict[str, bytes]:
    """Return those of these files that the last commit holds, as it holds them."""
    plain = [path for path in paths if "\n" not in path]
    asked = b"".join(b"HEAD:%s\n" % os.fsencode(path) for path in plain)
    try:
        printed = run(workspace.root, "cat-file", "--batch", stdin=asked, seconds=2) if plain else b""
    except GitError:
        return {}
    found, position = {}, 0
    for path in plain:
        end = printed.index(b"\n", position)
        length = printed[position:end].rpartition(b" ")[2]  # or "missing"
        position = end + 1
        if length.isdigit():
            found[path] = printed[position : position + int(length)]
            position += int(length) + 1
    return found


def branch(workspace: Workspace) -> str:
    """Return the branch, DETACHED, or "" without git. Every hook asks, so this reads HEAD and starts no process."""
    if not workspace.has_git:
        return ""
    try:
        head = read_bytes(os.path.join(workspace.git_folder, "HEAD")).decode("utf-8", "replace").strip()
        if head == "ref: refs/heads/.invalid":  # the reftable format keeps HEAD elsewhere
            return run(workspace.root, "branch", "--show-current").decode("utf-8", "replace").strip() or DETACHED
    except (OSError, GitError):
        return ""
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else _interrupted_branch(workspace)


def _interrupted_branch(workspace: Workspace) -> str:
    for name in _BRANCH_FILES:
        try:
            text = read_bytes(os.path.join(workspace.git_folder, name)).decode("utf-8", "replace").strip()
        except OSError:
            continue
        is_commit = len(text) >= 40 and not text.strip("0123456789abcdef")
        if text != "detached HEAD" and not is_commit:
            return text.removeprefix("refs/heads/")
    return DETACHED


def paths_from(workspace: Workspace, *arguments: str) -> set[str]:
    """Return the paths that a quick `-z` command prints; none if it fails."""
    try:
        printed = run(workspace.root, "--literal-pathspecs", *arguments, seconds=2)
    except GitError:
        return set()
    return {path.lstrip("\n") for path in split_paths(printed)} - {""}


def is_tracked(workspace: Workspace, path: str) -> bool:
    """Tell whether git tracks a path, in any letter case: some file systems do not tell them apart."""
    return bool(run(workspace.root, "ls-files", "-z", "--", f":(icase,literal){path}"))


def repository(workspace: Workspace) -> "Repo":
    """Return GitPython's view of the repository. Too slow to import in a hook."""
    try:
        from git import Repo
    except ImportError as error:  # GitPython looks for git as it loads.
        raise GitError("git was not found. Install git, or put it on PATH.") from error
    found = Repo(workspace.root)
    found.git.update_environment(**_OFFLINE)
    return found


def _command(folder: str, arguments: tuple[str, ...]) -> list[str]:
    # A file-system monitor speeds up only these two. When it hangs, it holds up every command that reads the index.
    is_monitored = _subcommand(arguments) in ("status", "diff") and not _timed_out
    monitor = () if is_monitored else ("-c", "core.fsmonitor=")
    return ["git", "-C", folder, *_OPTIONS, *monitor, *arguments]


def _subcommand(arguments: tuple[str, ...]) -> str:
    return next((word for word in arguments if not word.startswith("-") and "=" not in word), arguments[0])


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTS} | _OFFLINE
