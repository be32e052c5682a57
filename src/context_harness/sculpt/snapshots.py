"""What each turn of a run did to the files, kept as git objects so that it can be undone.

Contents are stored byte for byte, without git's filters. The user's index, stash and branches are never written.
"""

import os
import stat
import tempfile
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from context_harness.base import git
from context_harness.base.files import write_atomic
from context_harness.base.workspace import FOLDER, Workspace

_LARGEST_BYTES = 20_000_000
_CLOCK_SLACK = 0.25  # seconds between an answer's time stamp and its tools' first write
_LINK, _PROGRAM, _PLAIN = "120000", "100755", "100644"
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Context Harness"), ("EMAIL", "harness@localhost"))
}


class Blob(NamedTuple):
    mode: str
    id: str  # empty for a file too large to keep


class FileChange(NamedTuple):
    turn: int
    path: str
    before: Blob | None
    after: Blob | None
    by_run: bool


class Restored(NamedTuple):
    paths: list[str]
    left: list[str]  # someone else changed them too, or they are too large


class Snapshots:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.files: dict[str, Blob] = {}
        self.stamps: dict[str, tuple[int, int, int, int]] = {}
        self.changes: list[FileChange] = []
        self._scan()

    def record(self, turn: int, edited: Collection[str] = (), commands_since: float | None = None) -> None:
        """Note what has changed. It is the run's doing if an edit named it, or it changed while a command ran."""
        before = dict(self.files)
        for path in self._scan():
            by_command = commands_since is not None and self._changed_at(path) >= commands_since - _CLOCK_SLACK
            if before.get(path) != self.files.get(path):
                change = FileChange(turn, path, before.get(path), self.files.get(path), path in edited or by_command)
                self.changes.append(change)

    def restore(self, turn: int, ref: str) -> Restored:
        """Undo what the run changed after a turn, having first committed it under `ref`."""
        self.record(turn + 1)
        undone = [change for change in self.changes if change.turn > turn]
        self.changes = [change for change in self.changes if change.turn <= turn]
        targets: dict[str, Blob | None] = {}
        left = set()
        for change in undone:
            if change.by_run:
                targets.setdefault(change.path, change.before)
            too_large = any(blob and not blob.id for blob in (change.before, change.after))
            if change.path in targets and (too_large or not change.by_run):
                left.add(change.path)
        targets = {path: blob for path, blob in targets.items() if path not in left and blob != self.files.get(path)}
        if not targets:
            return Restored([], sorted(left))
        self._keep_abandoned(targets, ref)
        for path in sorted(targets, key=lambda path: targets[path] is not None):  # Removals make way for the rest.
            if not self._put(path, targets[path]):
                left.add(path)
        self._scan()
        return Restored(sorted(set(targets) - left), sorted(left))

    def _scan(self) -> list[str]:
        """Bring `files` up to date, and return the paths that may have changed."""
        listed = git.split_paths(self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        found = {}
        for path in {*listed, *self.files}:
            with suppress(OSError):
                status = os.lstat(self.workspace.path(path))
                is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
                if is_file and not path.startswith(f"{FOLDER}/"):
                    found[path] = (status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        changed = [path for path in {*found, *self.stamps} if found.get(path) != self.stamps.get(path)]
        self.stamps = found
        self.files = {path: blob for path, blob in self.files.items() if path in found}
        self._store([path for path in changed if path in found])
        return changed

    def _store(self, paths: list[str]) -> None:
        regular = {}
        for path in paths:
            mode, size, *_ = self.stamps[path]
            if stat.S_ISLNK(mode):
                target = os.fsencode(os.readlink(self.workspace.path(path)))
                self.files[path] = Blob(_LINK, self._git("hash-object", "-w", "--stdin", stdin=target).decode().strip())
            elif size > _LARGEST_BYTES or not os.access(self.workspace.path(path), os.R_OK):
                self.files[path] = Blob(_PLAIN, "")
            else:
                regular[path] = _PROGRAM if mode & stat.S_IXUSR else _PLAIN
        if regular:
            quoted = b"".join(b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path)) for path in regular)
            ids = self._git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=quoted).decode().split()
            self.files |= {path: Blob(mode, blob) for (path, mode), blob in zip(regular.items(), ids, strict=True)}

    def _changed_at(self, path: str) -> float:
        """Return when a file changed or, for one that is gone, its nearest folder."""
        place = self.workspace.path(path)
        while not os.path.lexists(place):
            place = os.path.dirname(place)
        status = os.lstat(place)
        return max(status.st_mtime, status.st_ctime)

    def _keep_abandoned(self, targets: dict[str, Blob | None], ref: str) -> None:
        """Make two commits of these files alone, as restored and as abandoned, so that `git show` is the work."""
        restored, abandoned = self._tree(targets), self._tree({path: self.files.get(path) for path in targets})
        with git.repository(self.workspace) as repository:
            from git import GitCommandError

            commit = partial(repository.git.commit_tree, no_gpg_sign=True, env=_AUTHOR)
            try:
                parent = commit(restored, m="Before the abandoned work")
                repository.git.update_ref(ref, commit(abandoned, p=parent, m="Work abandoned by a rollback"))
            except GitCommandError as error:
                raise git.GitError(f"No file was restored, as {ref} could not be made.{error.stderr}") from error

    def _tree(self, files: dict[str, Blob | None]) -> str:
        entries = b"".join(os.fsencode(f"{blob.mode} {blob.id}\t{path}\0") for path, blob in files.items() if blob)
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            self._git("update-index", "-z", "--index-info", stdin=entries, env=env)
            return self._git("write-tree", env=env).decode().strip()

    def _put(self, path: str, blob: Blob | None) -> bool:
        place = self.workspace.path(path)
        if not self.workspace.contains(os.path.dirname(place)):
            return False
        try:
            if os.path.lexists(place) and (not blob or blob.mode == _LINK):
                os.unlink(place)
            if not blob:
                return True
            content = self._git("cat-file", "blob", blob.id)
            os.makedirs(os.path.dirname(place), exist_ok=True)
            if blob.mode == _LINK:
                os.symlink(os.fsdecode(content), place)
            else:
                write_atomic(place, content)
                plain = stat.S_IMODE(os.stat(place).st_mode) & ~0o111
                os.chmod(place, plain | (plain & 0o444) >> 2 if blob.mode == _PROGRAM else plain)
        except OSError:
            return False
        return True

    def _git(self, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
        return git.run(self.workspace.root, *arguments, seconds=300, stdin=stdin, env=env)
