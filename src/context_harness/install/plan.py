"""Changes to assistants' files, held in memory until they are shown or made, and the receipt that helps undo them."""

import difflib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple

from context_harness.assistants.setup import SETUPS, Setup
from context_harness.base import git, state
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.workspace import FOLDER, Workspace, user_folder
from context_harness.record.files import own_files

MAX_BYTES = 2_000_000
RECEIPT = "install.json"
_COMMITS_SEARCHED = 200

# How something that is installed compares with what is wanted.
State = Literal["current", "missing", "outdated", "unneeded", "changed", "foreign"]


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

    def diff(self) -> Iterator[str]:
        old = "/dev/null" if self.before is None else f"a/{self.path.lstrip('/')}"
        new = "/dev/null" if self.after is None else f"b/{self.path.lstrip('/')}"
        before, after = ((text or "").splitlines(keepends=True) for text in (self.before, self.after))
        for line in difflib.unified_diff(before, after, old, new):
            yield line.rstrip("\r\n")


class Receipt(NamedTuple):
    """What was there before `init`. Without it, `uninstall` could not tell the user's empty list or file from ours.

    It holds no copy of an assistant's settings. It stays on this machine; another clone asks git's history.
    """

    # By path. For a hook file, its keys or None; for a file that we add lines to, whether it existed; for the
    # config, its text "before" and "after".
    files: dict[str, Any]
    folders: list[str]  # those that were there, and empty

    @property
    def text(self) -> str:
        return json.dumps(self._asdict(), indent=2) + "\n"


class InstallPlan:
    """For one project, whose files it names by relative paths."""

    flag = ""  # what `init` and `uninstall` need to work on these files

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.receipt = self._load_receipt()
        self.notes: list[str] = []  # what was left as it is, on purpose
        self.problems: list[str] = []  # what could not be done
        self._files: dict[str, PlannedFile] = {}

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
            text = self._load(real)
            self._files[real] = PlannedFile(real, text, text)
        return self._files[real].after

    def write(self, path: str, text: str | None) -> None:
        """Plan a file's new text, or with None its removal."""
        if text == self.read(path):
            return
        real = self.resolve(path)
        _require_writable(self.workspace.path(real))
        self._files[real] = self._files[real]._replace(after=text)

    def committed_without(self, path: str, is_ours: Callable[[str], bool]) -> str | None:
        """Return the last committed version of a file that held nothing of ours, or None if it began with us."""
        root, real = self.workspace.root, self.resolve(path)
        try:
            log = git.run(root, "log", f"-{_COMMITS_SEARCHED}", "--format=%H", "--", f":(literal){real}")
            for commit in log.decode().split():
                text = git.run(root, "cat-file", "blob", f"{commit}:{real}").decode("utf-8", "surrogateescape")
                if not is_ours(text):
                    return text
        except HarnessError:  # no repository, no commits, or a commit that deleted the file
            pass
        return None

    def save_receipt(self) -> None:
        """Save the receipt before the changes are made, with the empty folders that they will fill."""
        if not self.changes:
            return
        self._note_empty_folders([change.path for change in self.changes])
        self._write_receipt()

    def apply(self) -> None:
        """Make the changes, and remove the folders that they leave empty."""
        for change in self.changes:
            try:
                self._make(change)
            except OSError as error:  # Such as a full disk, or on Windows a file that is open.
                self._files[change.path] = change._replace(after=change.before)
                self.problems.append(f"{change.path} was left alone: {error.strerror}.")

    def _make(self, change: PlannedFile) -> None:
        path = self.workspace.path(change.path)
        if change.after is None:
            os.unlink(path)
            with suppress(OSError):
                self._prune(change.path)
        else:
            _save(path, change.after.encode("utf-8", "surrogateescape"))

    def _note_empty_folders(self, paths: list[str]) -> None:
        above = {folder for path in paths for folder in _folders_of(path)} - set(self.receipt.folders)
        self.receipt.folders.extend(sorted(folder for folder in above if _is_empty(self.workspace.path(folder))))

    def _load_receipt(self) -> Receipt:
        try:
            content = json.loads(self._read_receipt())
            return Receipt(dict(content["files"]), list(content["folders"]))
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            return Receipt({}, [])

    def _read_receipt(self) -> bytes:
        if not state.stat(self.workspace, RECEIPT):  # Until 0.3.0, and before `git init`, it lay in the work tree.
            for path in own_files(self.workspace, self.workspace.path(f"{FOLDER}/{RECEIPT}")):
                return read_bytes(path)
        return state.read(self.workspace, RECEIPT)

    def _write_receipt(self) -> None:
        with suppress(state.NotOurs):  # `uninstall` will ask git's history instead.
            state.write(self.workspace, RECEIPT, self.receipt.text)

    def _load(self, real: str) -> str | None:
        try:
            data = read_bytes(self.workspace.path(real), MAX_BYTES + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise HarnessError(f"it cannot be read ({error.strerror})") from error
        if len(data) > MAX_BYTES:
            raise HarnessError("it is larger than 2 MB")
        if b"\0" in data:
            raise HarnessError("it is not saved as UTF-8")
        return data.decode("utf-8", "surrogateescape")

    def _prune(self, path: str) -> None:
        for folder in _folders_of(path):
            full = os.path.normpath(self.workspace.path(folder))
            if folder in self.receipt.folders or full == self.workspace.root or not _is_empty(full):
                return
            os.rmdir(full)


class UserPlan(InstallPlan):
    """For the user's own settings, which it names by absolute paths. Links there are the user's, and are followed."""

    flag = " --user"

    def __init__(self) -> None:
        self._receipt_path = self.resolve(os.path.join(user_folder(), RECEIPT))
        super().__init__(Workspace(os.path.expanduser("~")))

    def setup(self, assistant: str) -> Setup:
        return SETUPS[assistant].for_user()

    def resolve(self, path: str) -> str:
        return os.path.realpath(path).replace(os.sep, "/")

    def committed_without(self, path: str, is_ours: Callable[[str], bool]) -> str | None:
        return None

    def remove_receipt(self) -> None:
        if os.path.exists(self._receipt_path):
            os.unlink(self._receipt_path)
            self._prune(self._receipt_path)

    def _read_receipt(self) -> bytes:
        return read_bytes(self._receipt_path)

    def _write_receipt(self) -> None:
        self._note_empty_folders([self._receipt_path])
        _save(self._receipt_path, self.receipt.text.encode())


def _is_empty(folder: str) -> bool:
    return os.path.isdir(folder) and not os.listdir(folder)


def _folders_of(path: str) -> list[str]:
    """Return the folders above a path, innermost first."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]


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
