"""Check the record against the working tree: what became of each edit, and what has changed since a check."""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise

from context_harness.base import git
from context_harness.base.hints import Literal, NamedTuple
from context_harness.base.kinds import SOURCE, TEST, kind_of, needs_check
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.events import Event
from context_harness.session import watch
from context_harness.session.checks import line_steps
from context_harness.session.entrance import read_start
from context_harness.session.parts import in_nested_worktree
from context_harness.shell.runners import moves_stash

Fate = Literal["uncommitted", "new", "committed", "reverted", "rewritten", "deleted", "gone", "present"]
_MAX_FILE_BYTES = 2_000_000
_MAX_FILES = 200
_FILE_CLOCK_LAG = 0.008  # seconds: a file's time can be a tick behind the clock that stamps events


class EditedFile(NamedTuple):
    path: str
    edits: list[Event]
    fate: Fate  # "deleted" on purpose, "gone" otherwise; "present" where git cannot say more


def edited_files(workspace: Workspace, events: Sequence[Event], status: git.Status | None) -> list[EditedFile]:
    """Return each file that was edited, the most recent first. Without `status`, git is not asked."""
    edits: dict[str, list[Event]] = {}
    for _, edit in all_edits(workspace, events, status):
        edits[edit.path] = [*edits.pop(edit.path, []), edit]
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
        if path in untracked:
            return "new"
        return "uncommitted" if path in changed else "present"

    return [EditedFile(path, edits[path], fate(path)) for path in paths]


def all_edits(workspace: Workspace, events: Sequence[Event], status: git.Status | None) -> list[tuple[int, Event]]:
    """Return the edits with their positions: those on record, and one for each other file that a command changed."""
    edits = [(position, event) for position, event in enumerate(events) if event.kind == "edit" and event.path]
    observed = [position for position, event in enumerate(events) if "tree" in event.data][-_MAX_FILES:]
    # For each command that may have edited, the hook before it.
    commands = {
        position: before
        for before, position in pairwise(observed)
        if events[position].kind == "command" and watch.may_edit(events[position].text)
    }
    history: dict[str, list[tuple[int, object]]] = {}
    for position in observed:
        for key, checksum in _noted(events[position]).items():
            history.setdefault(key, []).append((position, checksum))
    tracked = set(status.changed) if status else set()
    for path in _suspects(workspace, status) if commands else []:
        exists = os.path.lexists(workspace.path(path))
        if path not in tracked and not (exists and kind_of(path) in (SOURCE, TEST)):
            continue  # a by-product, or a scratch file that is gone again
        key = watch.key_of(path)
        first_times = (time / 1000 for _, time in history.get(key + watch.FIRST_TIME, []) if isinstance(time, int))
        modified = next(first_times, 0) or _modified(workspace, path)
        changed = _changed_by(modified, history.get(key, []), events, commands)
        if changed is not None and not _has_edit(events[commands[changed] + 1 : changed], path):
            command = events[changed]
            edit = Event("edit", command.assistant, command.conversation, command.time, path=path)
            edits.append((changed, edit._replace(data={"shell": True, "deleted": not exists})))
    kept = {path for path in {edit.path for _, edit in edits} if _is_ours(workspace, path)}
    return sorted((pair for pair in edits if pair[1].path in kept), key=lambda pair: pair[0])


def changed_after(workspace: Workspace, events: Sequence[Event], position: int, status: git.Status | None) -> list[str]:
    """Return the files whose bytes have changed since an event, by anyone's hand, but for prose and pictures."""
    checksums = checksums_at(events, position)
    later_edits: dict[str, list[Event]] = {}
    for event in events[position:]:
        if event.kind == "edit":
            later_edits.setdefault(event.path, []).append(event)
    earlier = [event.path for event in events[:position] if event.kind == "edit"][-_MAX_FILES:]
    # If the clock was set back, later events have the earlier times.
    moment = min((event.time for event in events[position:] if event.time), default=0)
    committed = _committed_since(workspace, checksums.get(watch.HEAD), moment, status)
    uncommitted = {*status.changed, *status.untracked} if status else set()

    def has_changed(path: str) -> bool:
        if watch.key_of(path) in checksums:
            return watch.checksum(workspace, path) != checksums[watch.key_of(path)]
        if path not in later_edits:
            return _modified(workspace, path) + (_FILE_CLOCK_LAG if checksums else 0) > moment
        was_and_is_clean = bool(checksums and status) and path not in uncommitted and path not in committed
        return not was_and_is_clean or _stands(later_edits[path], _read_text(workspace, path)) is not False

    suspects = dict.fromkeys([*later_edits, *earlier, *_suspects(workspace, status), *sorted(committed)[:_MAX_FILES]])
    return [path for path in suspects if needs_check(path) and has_changed(path) and _is_ours(workspace, path)]


def checksums_at(events: Sequence[Event], position: int) -> dict[str, object]:
    """Return what hooks had noted of the tree at an event; nothing for an event that no hook saw."""
    if "tree" not in events[position].data:
        return {}
    checksums: dict[str, object] = {}
    for event in events[: position + 1]:
        checksums |= _noted(event)
    return checksums


def _has_edit(events: Sequence[Event], path: str) -> bool:
    return any(event.kind == "edit" and event.path == path for event in events)


def _noted(event: Event) -> dict[str, object]:
    tree = event.data.get("tree")
    return dict(tree) if isinstance(tree, dict) else {}


def _changed_by(
    modified: float, noted: list[tuple[int, object]], events: Sequence[Event], commands: dict[int, int]
) -> int | None:
    """Return the last of these commands during which a file changed, given its time and its noted checksums."""
    changes = [position for (_, before), (position, after) in pairwise(noted) if before != after]
    if by_checksum := [position for position in changes if position in commands]:
        return by_checksum[-1]
    # Until a file is watched, only its time tells. A stash that is popped again renews that, and changes nothing.
    for position, before in commands.items():
        is_unwatched = not noted or position <= noted[0][0]
        if is_unwatched and events[before].time < modified + _FILE_CLOCK_LAG <= events[position].time:
            steps = line_steps(events[position].text)
            return None if any(moves_stash(step.words) for step in steps) else position
    return None


def _suspects(workspace: Workspace, status: git.Status | None) -> list[str]:
    """Return the files that are uncommitted, or lately were. A name that ends in "/" is another repository."""
    uncommitted = [*status.changed[:_MAX_FILES], *status.untracked[:_MAX_FILES]] if status else []
    return [path for path in dict.fromkeys([*uncommitted, *watch.watched_paths(workspace)]) if not path.endswith("/")]


def _is_ours(workspace: Workspace, path: str) -> bool:
    """Tell whether a file is the project's own: not our state, and not in another checkout."""
    return not path.startswith(FOLDER + "/") and not in_nested_worktree(workspace, path)


def _committed_since(workspace: Workspace, head: object, moment: float, status: git.Status | None) -> set[str]:
    """Return the files that a commit, a pull or another branch has brought."""
    if not status or not status.head:
        return set()
    if not isinstance(head, int):
        return _git_paths(workspace, "log", "-z", "-n20", "--name-only", "--format=", f"--since=@{int(moment)} +0000")
    if status.head.startswith(f"{head:012x}"):
        return set()
    return _git_paths(workspace, "diff", "-z", "--name-only", "--no-renames", f"{abs(head):012x}", "HEAD", "--")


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
