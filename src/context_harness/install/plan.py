"""Changes to assistants' files, held in memory until they are shown or made, and the receipt that helps undo them."""

import difflib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from context_harness.assistants.setup import SETUPS, Setup
from context_harness.base import git, state
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.workspace import FOLDER, Workspace, user_folder
from context_harness.record.files import own_files

MAX_BYTES = 2_000_000
RECEIPT = "install.json"
_COMMITS_SEARCHED = 200


class PlannedFile(NamedTuple):
    path: str  # with links followed
    before: str | None  # None: there is no such file
    after: str | None

    @property
    def action(self) -> str:
        if self.before is None:
            return "Created"
        if self.after is None:
            return "Removed"
        return "Updated"

    def diff(self) -> list[str]:
        old = "/dev/null" if self.before is None else f"a/{self.path.lstrip('/')}"
        new = "/dev/null" if self.after is None else f"b/{self.path.lstrip('/')}"
        before, after = ((text or "").splitlines(keepends=True) for text in (self.before, self.after))
        return [line.rstrip("\r\n") for line in difflib.unified_diff(before, after, old, new)]


class InstallPlan:
    """For one project, whose files it names by relative paths.

    The receipt says what was there before `init`, so that `uninstall` can tell the user's empty list or file from ours.
    It holds no copy of an assistant's settings. It stays on this machine; another clone asks git's history.
    """

    is_for_user = False
    flag = ""  # what `init` and `uninstall` need to work on these files

    def __init__(self, workspace: Workspace, dry_run: bool = False) -> None:
        self.workspace = workspace
        self.dry_run = dry_run
        self.notes: list[str] = []  # what was left as it is, on purpose
        self.problems: list[str] = []  # what could not be done
        self.deleted: list[str] = []  # our own files and folders, and git's refs
        # By path: a hook file's keys, whether a file that we add lines to existed, or the config "before" and "after".
        self.receipt: dict[str, Any] = {}
        self._empty_folders: list[str] = []
        self._files: dict[str, PlannedFile] = {}
        with suppress(OSError, ValueError, TypeError, LookupError, RecursionError):
            found = [file for place in self.receipt_places for file in own_files(workspace, place)]
            saved = json.loads(read_bytes(found[0]))
            self.receipt, self._empty_folders = dict(saved["files"]), list(saved["folders"])

    @property
    def receipt_places(self) -> list[str]:
        """Until 0.3.0, and before `git init`, it lay in the work tree."""
        return [self.workspace.state(RECEIPT), os.path.join(self.workspace.root, FOLDER, RECEIPT)]

    @property
    def changes(self) -> list[PlannedFile]:
        return [change for change in self._files.values() if change.before != change.after]

    @contextmanager
    def reporting(self, path: str) -> Iterator[None]:
        """Let one file's trouble stop the work on that file only."""
        try:
            yield
        except HarnessError as error:
            self.problems.append(f"{path} was left alone: {error}.")

    def setup(self, assistant: str) -> Setup:
        return SETUPS[assistant]

    def resolve(self, path: str) -> str:
        """Return where a path leads. Writing there, and not to the path itself, keeps a link a link."""
        real = self.workspace.relative(path)
        if real is None or ".git" in real.lower().split("/"):
            raise HarnessError("it is reached through a link that leaves the project's files")
        if path.startswith(f"{FOLDER}/") and real != path:
            raise HarnessError("it is reached through a link")
        return real

    def read(self, path: str) -> str | None:
        """Return a file as planned so far. Bytes that are not UTF-8 survive the way back."""
        real = self.resolve(path)
        if real not in self._files:
            text = _load(self.workspace.path(real))
            self._files[real] = PlannedFile(real, text, text)
        return self._files[real].after

    def write(self, path: str, text: str | None) -> None:
        """Plan a file's new text, or with None its removal."""
        if text != self.read(path):
            real = self.resolve(path)
            _require_writable(self.workspace.path(real))
            self._files[real] = self._files[real]._replace(after=text)

    def committed_without(self, path: str, mark: str) -> str | None:
        """Return the last committed version of a file that lacks a mark of ours, or None if it began with us."""
        if self.is_for_user:
            return None
        root, real = self.workspace.root, self.resolve(path)
        with suppress(git.GitError):  # no repository, no commits, or a commit that deleted the file
            log = git.run(root, "log", f"-{_COMMITS_SEARCHED}", "--format=%H", "--", f":(literal){real}")
            for commit in log.decode().split():
                text = git.run(root, "cat-file", "blob", f"{commit}:{real}").decode("utf-8", "surrogateescape")
                if mark not in text:
                    return text
        return None

    def save_receipt(self) -> None:
        """Save the receipt before the changes are made, with the empty folders that they will fill."""
        if self.dry_run or not self.changes:
            return
        paths = [change.path for change in self.changes]
        if self.is_for_user:
            paths += self.receipt_places
        above = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
        empty = {folder for folder in above if _is_empty(self.workspace.path(folder))}
        text = json.dumps({"files": self.receipt, "folders": sorted(empty.union(self._empty_folders))}, indent=2) + "\n"
        if self.is_for_user:
            _save(self.receipt_places[0], text.encode())
        else:
            with suppress(state.NotOurs):  # `uninstall` will ask git's history instead.
                state.write(self.workspace, RECEIPT, text)

    def apply(self) -> None:
        if self.dry_run:
            return
        for change in self.changes:
            try:
                if change.after is None:
                    self.unlink(change.path)
                else:
                    _save(self.workspace.path(change.path), change.after.encode("utf-8", "surrogateescape"))
            except OSError as error:  # Such as a full disk, or on Windows a file that is open.
                del self._files[change.path]
                self.problems.append(f"{change.path} was left alone: {error.strerror}.")

    def unlink(self, path: str) -> None:
        """Delete a file now, and the folders that were made for it."""
        os.unlink(self.workspace.path(path))
        with suppress(OSError):  # The first folder that is not empty ends it.
            for folder in map(str, PurePosixPath(path).parents):
                full = os.path.normpath(self.workspace.path(folder))
                if folder in self._empty_folders or full == self.workspace.root:
                    return
                os.rmdir(full)


class UserPlan(InstallPlan):
    """For the user's own settings, which it names by absolute paths. Links there are the user's, and are followed."""

    is_for_user = True
    flag = " --user"

    def __init__(self, dry_run: bool = False) -> None:
        super().__init__(Workspace(os.path.expanduser("~")), dry_run)

    @property
    def receipt_places(self) -> list[str]:
        return [self.resolve(os.path.join(user_folder(), RECEIPT))]

    def setup(self, assistant: str) -> Setup:
        return SETUPS[assistant].for_user()

    def resolve(self, path: str) -> str:
        return os.path.realpath(path).replace(os.sep, "/")


def _is_empty(folder: str) -> bool:
    return os.path.isdir(folder) and os.access(folder, os.R_OK) and not os.listdir(folder)


def _load(path: str) -> str | None:
    try:
        data = read_bytes(path, MAX_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise HarnessError(f"it cannot be read ({error.strerror})") from error
    if len(data) > MAX_BYTES:
        raise HarnessError("it is larger than 2 MB")
    if b"\0" in data:
        raise HarnessError("it is not saved as UTF-8")
    return data.decode("utf-8", "surrogateescape")


def _require_writable(path: str) -> None:
    folder = os.path.dirname(path)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    for place, name in ((path, "it"), (folder, f"the folder {folder}")):
        # `access` allows root anything, so the mode is checked too.
        if os.path.exists(place) and not (os.access(place, os.W_OK) and os.stat(place).st_mode & 0o222):
            raise HarnessError(f"{name} is read-only")


def _save(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if not os.path.exists(path) or os.stat(path).st_nlink == 1:
        write_atomic(path, data)
        return
    # Replacing the file would part it from its hard links.
    original = read_bytes(path)
    try:
        _overwrite(path, data)
    except BaseException:  # The old text needs no more room than it had, even on a full disk.
        _overwrite(path, original)
        raise


def _overwrite(path: str, data: bytes) -> None:
    with open(path, "r+b") as file:
        file.write(data)
        file.truncate()
