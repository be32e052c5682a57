"""All access to git: plain processes where a hook waits, GitPython for history and refs."""

import os
from collections.abc import Mapping

from context_harness.base import background
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.hints import TYPE_CHECKING, NamedTuple
from context_harness.base.workspace import Workspace

if TYPE_CHECKING:
    from git import Repo

DETACHED = "(detached)"
# Without optional locks, we never compete with the user's own git for the index.
_OPTIONS = ("--no-optional-locks", "-c", "core.quotepath=false", "-c", "color.ui=false")
# Set when we run inside a git hook or alias, and they would point git at another tree.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


class GitError(HarnessError):
    """Git is missing, failed or took too long."""


class Call:
    """A git process that runs while we do other work."""

    def __init__(self, folder: str, *arguments: str, env: Mapping[str, str] | None = None) -> None:
        from subprocess import PIPE, Popen

        self.name = f"git {arguments[0]}"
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
            try:
                self._streams = self._process.communicate(stdin, seconds)
            except TimeoutExpired:
                self._process.kill()
                self._process.wait()
                self._streams = b"", b""
                raise GitError(f"{self.name} took more than {seconds:g} s.") from None
        output, complaint = self._streams
        if self._process.returncode:
            raise GitError(f"{self.name} failed: {complaint.decode('utf-8', 'replace').strip()[:400]}")
        return output

    def beginning(self, limit: int, seconds: float) -> bytes:
        """Return what git prints within both limits, and stop it there: a diff can be of any size."""
        from threading import Timer

        deadline = Timer(seconds, self._process.kill)
        deadline.start()
        with self._process as process:
            output = process.stdout.read(limit) if process.stdout else b""
            deadline.cancel()
            process.kill()
        return output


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
    arguments = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
    return Call(workspace.root, "status", *arguments)


def finish_status(call: Call) -> Status:
    head, changed, untracked = "", [], []
    for entry in split_paths(call.output()):
        if entry.startswith("# branch.oid ") and not entry.endswith(")"):
            head = entry.split()[2]
        elif entry.startswith("? "):
            untracked.append(entry[2:])
        elif entry.startswith(("1 ", "u ")):
            changed.append(entry.split(" ", 8 if entry[0] == "1" else 10)[-1])
    return Status(head, tuple(changed), tuple(untracked))


def status(workspace: Workspace) -> Status:
    return finish_status(start_status(workspace))


def status_if_any(workspace: Workspace) -> Status | None:
    """For those who can do without: None outside a repository, and where git is missing or fails."""
    try:
        return status(workspace) if workspace.has_git else None
    except GitError:
        return None


def branch(workspace: Workspace) -> str:
    """Return the branch, DETACHED, or "" without git. Every hook asks, so this reads HEAD and starts no process."""
    if not workspace.has_git:
        return ""
    try:
        folder = workspace.path(".git")
        if os.path.isfile(folder):  # a worktree or submodule
            folder = workspace.path(os.fsdecode(read_bytes(folder)).removeprefix("gitdir:").strip())
        head = read_bytes(os.path.join(folder, "HEAD")).decode("utf-8", "replace").strip()
        if head == "ref: refs/heads/.invalid":  # the reftable format keeps HEAD elsewhere
            return run(workspace.root, "branch", "--show-current").decode("utf-8", "replace").strip() or DETACHED
    except (OSError, GitError):
        return ""
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else DETACHED


def is_tracked(workspace: Workspace, path: str) -> bool:
    """Tell whether git tracks a path, in any letter case: some file systems do not tell them apart."""
    return bool(run(workspace.root, "ls-files", "-z", "--", f":(icase,literal){path}"))


def repository(workspace: Workspace) -> "Repo":
    """Return GitPython's view of the repository. Too slow to import in a hook."""
    try:
        from git import Repo
    except ImportError as error:  # GitPython looks for git as it loads.
        raise GitError("git was not found. Install git, or put it on PATH.") from error
    return Repo(workspace.root)


def _command(folder: str, arguments: tuple[str, ...]) -> list[str]:
    return ["git", "-C", folder, *_OPTIONS, *arguments]


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
