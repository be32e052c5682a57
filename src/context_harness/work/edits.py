"""Check the record against the working tree: what became of each edit, and what has changed since a check."""

import os
from collections.abc import Iterable, Sequence

from context_harness.assistants.hook_log import key_of
from context_harness.base import git
from context_harness.base.hints import NamedTuple
from context_harness.base.text import decode
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.events import Edit, Event
from context_harness.record import watch
from context_harness.record.watch import text_of_file
from context_harness.work import Work

# What became of an edited file: its `state` in `status --json`, and the same in words.
FATES: dict[str, str] = {
    "uncommitted": "uncommitted",
    "new": "new, uncommitted",
    "committed": "since committed",
    "reverted": "since reverted",
    "rewritten": "changed since: the edit is no longer there",
    "stashed": "since put in git's stash",
    "attempted": "attempted, with no sign that it was made",  # and the host saved no result
    "deleted": "deleted",  # on purpose
    "gone": "no longer exists",
    "present": "",  # where git cannot say more
    "missing": "an imported edit is missing from this work tree",
}
FILE_CLOCK_LAG = 0.008  # seconds: a file's time can be a tick behind the clock that stamps events
_MAX_FILES = 200
_MOST_COMPARED = 20  # of one work's files, with the last commit


class EditedFile(NamedTuple):
    path: str
    edits: list[Edit]
    fate: str  # one of FATES


def edited_files(workspace: Workspace, work: Work, status: git.Status | None) -> list[EditedFile]:
    """Return each file that was edited, the most recent first. Without `status`, git is not asked."""
    edits = _by_path(work)
    paths = [path for path in work.edited[:_MAX_FILES] if workspace.contains(path) and is_ours(workspace, path)]
    changed, untracked = (set(status.changed), set(status.untracked)) if status else (set(), set())
    clean = [path for path in paths if path not in changed and path not in untracked]
    tracked = git.paths_from(workspace, "ls-files", "-z", "--", *clean) if status and clean else set()

    def fate(path: str) -> str:
        last = edits[path][-1]
        if not os.path.lexists(workspace.path(path)):
            if last.deleted or path in changed:
                return "deleted"
            return "missing" if last.source == "teammate" else "gone"
        text = text_of_file(workspace, path)
        stands = still_shows(edits[path], text)
        if last.source == "teammate" and (stands is False or not _holds_all_of(last, text)):
            return "missing"
        if path in tracked:
            return "committed" if _was_committed(workspace, edits[path], stands, text) else "reverted"
        if stands is False:
            return "rewritten"
        if path in untracked:
            return "new"
        return "uncommitted" if path in changed else "present"

    fates = {path: fate(path) for path in paths}
    if status and (undone := {path for path in paths if fates[path] in ("reverted", "gone")}):
        stashed = git.paths_from(workspace, "stash", "show", "-z", "--name-only", "--include-untracked")
        fates |= dict.fromkeys(undone & stashed, "stashed")
    for path in paths:
        was_only_tried = all(edit.unconfirmed and not edit.is_inferred for edit in edits[path])
        if was_only_tried and fates[path] in ("reverted", "rewritten", "gone"):
            fates[path] = "attempted"
    return [EditedFile(path, edits[path], fates[path]) for path in paths]


def uncommitted_by_work(
    workspace: Workspace, works: Iterable[Work], rivals: Sequence[Work], status: git.SharedStatus, branch: str
) -> dict[str, list[str]]:
    """Return, by each work's id, the files in which its edits are uncommitted in this tree.

    An edit whose text is not on record counts only where it was made, and only if none of the `rivals` came after it.
    """
    edits = {work.id: _by_path(work) for work in works}
    dirty = watch.uncommitted_in(status.result() if any(edits.values()) else None)
    paths = {name: [path for path in reversed(own) if path in dirty] for name, own in edits.items()}
    compared = list(dict.fromkeys(path for own in paths.values() for path in own[:_MOST_COMPARED]))
    committed = git.committed_bytes(workspace, compared)

    def is_uncommitted(own: list[Edit]) -> bool:
        last = own[-1]
        stands = still_shows([last], text_of_file(workspace, last.path)) if last.path in compared else None
        if stands:  # If the last commit shows it too, someone else has changed the file since.
            return last.path not in committed or not still_shows([last], decode(committed[last.path]))
        if stands is False and not still_shows(own, text_of_file(workspace, last.path)):
            return False
        is_last = not any(e.path == last.path and e.time > last.time for rival in rivals for e in rival.of(Edit))
        return is_last and (last.worktree, last.branch or branch) == (workspace.name, branch)

    return {name: [path for path in own if is_uncommitted(edits[name][path])] for name, own in paths.items()}


def changed_after(workspace: Workspace, events: Sequence[Event], position: int, status: git.Status | None) -> list[str]:
    """Return the files whose bytes have changed since a check, by anyone's hand, but for prose and pictures."""
    from context_harness.base.kinds import needs_check

    checksums = events[position].checksums or {}
    has_all = 0 < len(checksums) < watch.MOST_AT_A_CHECK  # of the files that were uncommitted then
    later_edits: dict[str, list[Edit]] = {}
    for event in events[position:]:
        if isinstance(event, Edit):
            later_edits.setdefault(event.path, []).append(event)
    earlier = [event.path for event in events[:position] if isinstance(event, Edit)][-_MAX_FILES:]
    # If the clock was set back, later events have the earlier times.
    moment = min((event.time for event in events[position:] if event.time), default=0)
    committed = _committed_since(workspace, checksums.get(watch.HEAD), moment, status)
    uncommitted = watch.uncommitted_in(status)

    def has_changed(path: str) -> bool:
        for key in (key_of(path), key_of(path) + watch.UNWATCHED):
            if key in checksums:
                return watch.checksum(workspace, path) != checksums[key]
        was_and_is_clean = bool(has_all and status) and path not in uncommitted and path not in committed
        if path not in later_edits:
            return not was_and_is_clean and modified(workspace, path) + (FILE_CLOCK_LAG if checksums else 0) > moment
        return not was_and_is_clean or still_shows(later_edits[path], text_of_file(workspace, path)) is not False

    listed = suspects(workspace, status, watch.MOST_AT_A_CHECK)
    paths = dict.fromkeys([*later_edits, *earlier, *listed, *sorted(committed)[:_MAX_FILES]])
    return [path for path in paths if needs_check(path) and has_changed(path) and is_ours(workspace, path)]


def suspects(workspace: Workspace, status: git.Status | None, most: int = _MAX_FILES) -> list[str]:
    """Return the files that are uncommitted, or lately were. A name that ends in "/" is another repository."""
    uncommitted = [*status.changed[:most], *status.untracked[:most]] if status else []
    return [path for path in dict.fromkeys([*uncommitted, *watch.watched_paths(workspace)]) if not path.endswith("/")]


def is_ours(workspace: Workspace, path: str) -> bool:
    """Tell whether a file is this work tree's own. Assistants keep other checkouts inside the project."""
    others = (tree.root + os.sep for tree in workspace.other_trees if tree.root.startswith(workspace.root + os.sep))
    return not path.startswith(FOLDER + "/") and not os.path.normpath(workspace.path(path)).startswith(tuple(others))


def modified(workspace: Workspace, path: str) -> float:
    """A file that is gone changed when its folder did."""
    for place in (workspace.path(path), os.path.dirname(workspace.path(path))):
        try:
            return os.lstat(place).st_mtime
        except (OSError, ValueError):
            continue
    return 0


def still_shows(edits: Sequence[Edit], text: str) -> bool | None:
    """Tell whether any recent edit still shows in a file's text; None if there is no way to know."""
    if "\0" in text or len(text) >= watch.TEXT_BYTES:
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


def _by_path(work: Work) -> dict[str, list[Edit]]:
    """Return each file's edits, the most recently edited file last."""
    edits: dict[str, list[Edit]] = {}
    for edit in work.of(Edit):
        edits[edit.path] = edits.pop(edit.path, [])
        edits[edit.path].append(edit)
    return edits


def _holds_all_of(edit: Edit, text: str) -> bool:
    if edit.deleted:
        return False
    added = set(edit.new.splitlines()) - set(edit.old.splitlines())
    return "[… cut …]" in edit.new or all(line.strip() in text for line in added if "[REDACTED" not in line)


def _committed_since(workspace: Workspace, head: object, moment: float, status: git.Status | None) -> set[str]:
    """Return the files that a commit, a pull or another branch has brought."""
    if not status or not status.head:
        return set()
    if not head or not isinstance(head, int):
        since = f"--since=@{int(moment)} +0000"
        return git.paths_from(workspace, "log", "-z", "-n20", "--name-only", "--format=", since)
    if status.head.startswith(f"{head:012x}"):
        return set()
    return git.paths_from(workspace, "diff", "-z", "--name-only", "--no-renames", f"{abs(head):012x}", "HEAD", "--")


def _is_undone(edit: Edit, squeezed: str) -> bool:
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


def _was_committed(workspace: Workspace, edits: Sequence[Edit], stands: bool | None, text: str) -> bool:
    """Decide for a file that equals HEAD's. A commit may hold the edit in a form that we no longer recognise."""
    if stands is not None and (stands or _squeeze(edits[0].old) in _squeeze(text)):
        return stands
    since = f"--since=@{int(edits[0].time)} +0000"
    return bool(git.paths_from(workspace, "log", "-z", "-n1", "--format=%h", since, "--", edits[0].path))
