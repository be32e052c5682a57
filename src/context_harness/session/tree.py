"""Check the record against the working tree: what became of each edit, and what has changed since a check."""

import os
from collections.abc import Iterable, Sequence

from context_harness.base import git
from context_harness.base.files import read_bytes
from context_harness.base.hints import Literal, NamedTuple
from context_harness.base.kinds import needs_check
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.events import Event
from context_harness.session.attempts import Attempt

Fate = Literal["uncommitted", "new", "committed", "reverted", "rewritten", "deleted", "gone", "present"]
_MAX_FILE_BYTES = 2_000_000
_MAX_FILES = 200


class EditedFile(NamedTuple):
    path: str
    edits: list[Event]
    fate: Fate  # "deleted" on purpose, "gone" otherwise; "present" where git cannot say more


def edited_files(workspace: Workspace, events: Iterable[Event], status: git.Status | None) -> list[EditedFile]:
    """Return each file that was edited, the most recent first. Without `status`, git is not asked."""
    edits: dict[str, list[Event]] = {}
    for event in events:
        if event.kind == "edit" and event.path and not event.path.startswith(FOLDER + "/"):
            edits[event.path] = edits.pop(event.path, [])
            edits[event.path].append(event)
    paths = [path for path in list(reversed(edits))[:_MAX_FILES] if workspace.contains(path)]
    changed, untracked = (set(status.changed), set(status.untracked)) if status else (set(), set())
    clean = [path for path in paths if path not in changed and path not in untracked]
    tracked = _git_paths(workspace, "ls-files", "-z", "--", *_literal(clean)) if status and clean else set()

    def fate(path: str) -> Fate:
        if not os.path.lexists(workspace.path(path)):
            return "deleted" if edits[path][-1].data.get("deleted") or path in changed else "gone"
        stands = _stands(edits[path], _read_text(workspace, path))
        if path in tracked:
            return "committed" if _was_committed(workspace, edits[path], stands) else "reverted"
        if stands is False:
            return "rewritten"
        return "new" if path in untracked else "uncommitted" if path in changed else "present"

    return [EditedFile(path, edits[path], fate(path)) for path in paths]


def changed_since(
    workspace: Workspace, check: Attempt, events: Sequence[Event], status: git.Status | None
) -> list[str]:
    """Return the files that changed after a check, by anyone's hand. Prose cannot overturn a check."""
    edited = [event.path for event in events[check.position :] if event.kind == "edit"]
    suspects = [event.path for event in events[: check.position] if event.kind == "edit"][-_MAX_FILES:]
    if status:
        suspects += [*status.changed, *status.untracked[:_MAX_FILES]]
    if status and status.head:
        since = f"--since=@{int(check.event.time)} +0000"
        suspects += sorted(_git_paths(workspace, "log", "-z", "-n20", "--name-only", "--format=", since))
    touched = [path for path in dict.fromkeys(suspects) if _modified(workspace, path) > check.event.time + 0.001]
    return [p for p in dict.fromkeys(edited + touched) if needs_check(p) and not p.startswith(FOLDER + "/")]


def read_start(workspace: Workspace, path: str) -> bytes:
    """Return a project file for matching, never for quoting; nothing if it cannot be read."""
    try:
        return read_bytes(workspace.path(path), _MAX_FILE_BYTES) if workspace.contains(path) else b""
    except OSError:
        return b""


def _read_text(workspace: Workspace, path: str) -> str:
    """Only ASCII lines are compared, so every prompt's hook is spared the import of a decoder."""
    return read_start(workspace, path).decode("utf-8", "replace")


def _stands(edits: Sequence[Event], text: str) -> bool | None:
    """Tell whether any recent edit still shows in the file; None if there is no way to know."""
    if "\0" in text or len(text) >= _MAX_FILE_BYTES:
        return None
    squeezed = _squeeze(text)
    verdicts = []
    for edit in edits[-10:]:
        old, new = _telling_lines(edit.old), _telling_lines(edit.new)
        if added := new - old:
            verdicts.append(2 * sum(line in squeezed for line in added) > len(added) and not _is_undone(edit, squeezed))
        elif removed := old - new:
            verdicts.append(not all(line in squeezed for line in removed))
    return any(verdicts) if verdicts else None


def _is_undone(edit: Event, squeezed: str) -> bool:
    """The new text may well occur elsewhere, or within the old: `total` within `total - 1`."""
    old, new = _squeeze(edit.old), _squeeze(edit.new)
    return bool(old) and old in squeezed and (new not in squeezed or new in old)


def _telling_lines(text: str) -> set[str]:
    lines = text.splitlines()
    if "[… cut …]" in lines:  # Its neighbours are cut too.
        lines = lines[: max(lines.index("[… cut …]") - 1, 0)]
    return {_squeeze(line) for line in lines if line.strip() and "[REDACTED" not in line and line.isascii()}


def _squeeze(text: str) -> str:
    """Drop what a formatter changes."""
    return "".join(text.replace("'", '"').split())


def _was_committed(workspace: Workspace, edits: Sequence[Event], stands: bool | None) -> bool:
    """Decide for a file that equals HEAD's. A commit may hold the edit in a form that we no longer recognise."""
    if stands is not None and (stands or _squeeze(edits[0].old) in _squeeze(_read_text(workspace, edits[0].path))):
        return stands
    since = f"--since=@{int(edits[0].time)} +0000"
    return bool(_git_paths(workspace, "log", "-z", "-n1", "--format=%h", since, "--", *_literal([edits[0].path])))


def _modified(workspace: Workspace, path: str) -> float:
    """A file that is gone changed when its folder did."""
    for place in (workspace.path(path), os.path.dirname(workspace.path(path))):
        try:
            return os.lstat(place).st_mtime
        except (OSError, ValueError):
            continue
    return 0


def _literal(paths: Iterable[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]


def _git_paths(workspace: Workspace, *arguments: str) -> set[str]:
    try:
        return {path.lstrip("\n") for path in git.split_paths(git.run(workspace.root, *arguments, seconds=2))} - {""}
    except git.GitError:
        return set()
