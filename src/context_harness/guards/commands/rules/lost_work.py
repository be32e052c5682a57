"""Ask before uncommitted work is lost, unless there is proof that this conversation made all of it."""

import os
import posixpath
import shlex

from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.text import count
from context_harness.base.workspace import Workspace
from context_harness.events import Event
from context_harness.guards.commands.repository import DIFF, Git, read_options
from context_harness.guards.turns import turn_at
from context_harness.session.journal import storable
from context_harness.session.store import latest_session
from context_harness.shell import Options

_NAMED = 5
_MAX_BYTES = 2_000_000
_CLOCK_SLACK = 0.05


def check_discard(git: Git, command: list[str]) -> None:
    name, options = command[0], read_options(command)
    if name not in ("cat-file", "apply") and options.has("-p", "--patch", "-i", "--interactive", "-n", "--dry-run"):
        return
    if options.has("--pathspec-from-file"):
        options.operands += git.shell.read_file(options.value("--pathspec-from-file")).splitlines()
    if name == "worktree":
        if options.operands[:1] != ["remove"] or not options.has("-f", "--force"):
            return
        git = Git(git.shell, git.shell.locate(posixpath.join(git.folder, options.operands[-1])), git.settings)
        lost = git.work().paths() if git.at_hand and git.folder == git.repository.root else set()
    elif name == "stash":
        _check_stash(git, options)
        return
    else:
        lost = _LOSSES[name](git, options)
    if lost and not git.shell.analysis.question:
        _ask(git, name, _others(git, lost))
    if lost:
        git.work().forget(lost)


def _tracked(git: Git, pathspecs: list[str], staged_too: bool = True) -> set[str]:
    work = git.work()
    changed = work.unstaged | work.staged if staged_too else work.unstaged
    return changed & git.matching(pathspecs) if changed else set()


def _reset(git: Git, options: Options) -> set[str]:
    if options.has("--hard"):
        return _tracked(git, [])
    if options.has("--merge") and not git.is_commit("MERGE_HEAD"):
        return git.work().staged - git.work().unstaged
    return set()


def _checkout(git: Git, options: Options) -> set[str]:
    operands, sources = options.operands, options.before_dashes
    forced = options.has("-f", "--force")
    if options.has("-b", "-B", "--orphan", "--detach") or not operands:
        return _tracked(git, []) if forced else set()
    if not _tracked(git, []):
        return set()
    if sources is None:
        is_path = len(operands) > 1 or not forced or os.path.lexists(posixpath.join(git.folder, operands[0]))
        sources = 1 if git.is_commit(operands[0]) or not is_path else 0
    if not operands[sources:]:
        return _tracked(git, []) if forced else set()
    # From the index, staged changes come back as they are; from a commit, they go too.
    return _tracked(git, operands[sources:], bool(sources)) - (git.work().added if sources else set())


def _restore(git: Git, options: Options) -> set[str]:
    staged = options.has("-S", "--staged")
    if not options.operands or (staged and not options.has("-W", "--worktree")):
        return set()
    return _tracked(git, options.operands, staged)


def _clean(git: Git, options: Options) -> set[str]:
    forces = len(options.values("-f", "--force"))
    is_forced = forces > 0 or git.setting("clean.requireForce") == "false"
    if not is_forced or options.has("-X") or not git.work().untracked:
        return set()
    excluded = [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]
    folders_stay = [] if options.has("-d") or options.operands else ["--directory"]
    query = ("ls-files", "-z", "--full-name", "--others", "--exclude-standard", *excluded, *folders_stay)
    work, listed = git.work(), set(git.ask(*query, "--", *options.operands).split("\0"))
    # A path that ends in a slash is a repository of its own, which takes a second -f.
    return {path for path in work.untracked & listed if forces > 1 or not path.endswith("/")}


def _switch(git: Git, options: Options) -> set[str]:
    return _tracked(git, []) if options.has("-f", "--force", "--discard-changes") else set()


def _read_tree(git: Git, options: Options) -> set[str]:
    return _tracked(git, []) if options.has("--reset") and options.has("-u") else set()


def _remove(git: Git, options: Options) -> set[str]:
    forced = options.has("-f", "--force") and not options.has("--cached")
    return _tracked(git, options.operands) if forced and options.operands else set()


def _checkout_index(git: Git, options: Options) -> set[str]:
    paths = ["."] if options.has("-a", "--all") else options.operands
    forced = options.has("-f", "--force") and not options.has("--prefix")
    return _tracked(git, paths, staged_too=False) if forced and paths else set()


def _apply(git: Git, options: Options) -> set[str]:
    """`git diff | git apply -R`, with no copy of the patch kept."""
    reverses = options.has("-R", "--reverse") and not options.has("--check", "--cached", "--stat", "--dry-run")
    patch = git.shell.stdin.text
    unsaved = patch.startswith(DIFF) and patch not in git.shell.analysis.files.values()
    return _tracked(git, patch.split("\n")[1:]) if reverses and unsaved else set()


def _show(git: Git, options: Options) -> set[str]:
    """`git show HEAD:a.py > a.py` is a restore by other means."""
    target, root = git.shell.locate(git.shell.overwritten), git.repository.root
    for operand in options.operands:
        path = operand.partition(":")[2]
        folder = git.folder if path.startswith(("./", "../")) else root
        if path and git.shell.locate(posixpath.join(folder, path)) == target:
            return git.work().unstaged & {target.removeprefix(f"{root}/")}
    return set()


_LOSSES = {
    "show": _show,
    "cat-file": _show,
    "apply": _apply,
    "reset": _reset,
    "checkout": _checkout,
    "restore": _restore,
    "clean": _clean,
    "switch": _switch,
    "read-tree": _read_tree,
    "rm": _remove,
    "checkout-index": _checkout_index,
}


def _check_stash(git: Git, options: Options) -> None:
    action, *named = options.operands or ["push"]
    if action not in ("drop", "clear"):
        return
    work = git.work()
    if work.stashes:
        dropped = [work.stashes.pop() for _ in range(len(work.stashes) if action == "clear" else 1)]
        if lost := _others(git, {path for stash in dropped for path in stash.paths()} - work.paths()):
            git.shell.analysis.question = (
                f"`git stash {action}` would lose the work just stashed, in {_listed(lost)}. Leave the stash in place."
            )
        return
    name = "".join(named[:1]) or "0"
    stashes = git.lookup("stash", "list", "--format=%gd").split()
    for stash in stashes[:3] if action == "clear" else {f"stash@{{{name}}}", name}.intersection(stashes):
        if not git.repository.stash_applied and _is_only_copy(git, stash):
            git.shell.analysis.question = (
                f"`git stash {action}` would lose the uncommitted work in {stash}. "
                f"Keep it with `git branch saved-stash '{stash}'` and this will pass."
            )


def _is_only_copy(git: Git, stash: str) -> bool:
    if git.lookup("for-each-ref", "--points-at", stash, "refs/heads", "refs/tags"):
        return False
    paths = git.ask("diff", "--name-only", "-z", f"{stash}^", stash).split("\0")[:-1]
    differing = git.ask("diff", "--name-only", "-z", stash).split("\0")
    return bool(set(paths) & set(differing)) or git.is_commit(f"{stash}^3")


def _others(git: Git, paths: set[str]) -> list[str]:
    return _not_our_own(git, sorted(paths))


def _ask(git: Git, name: str, lost: list[str]) -> None:
    if not lost:
        return
    root = git.repository.root
    is_project = git.shell.analysis.config.workspace.root == os.path.normpath(root)
    stash = "git stash push" if is_project else f"git -C {shlex.quote(root)} stash push"
    if git.work().untracked.intersection(lost):
        stash += " --include-untracked"
    git.shell.analysis.question = (
        f"`git {name}` would lose uncommitted work in {_listed(lost)}. "
        f"Save it first with `{stash}` and this will pass; `git stash pop` brings it back."
    )


def _listed(paths: list[str]) -> str:
    more = f" and {count(len(paths) - _NAMED, 'more file')}" if len(paths) > _NAMED else ""
    return ", ".join(paths[:_NAMED]) + more


def _not_our_own(git: Git, paths: list[str]) -> list[str]:
    analysis = git.shell.analysis
    workspace = analysis.config.workspace
    if os.path.normpath(git.repository.root) != workspace.root or not (analysis.assistant or analysis.conversation):
        return paths
    try:
        journal = latest_session(workspace)
        events = journal.events(("read", "edit", "command", "stop"), analysis.conversation) if journal else []
    except (OSError, HarnessError):
        return paths
    events = [event for event in events if event.assistant and analysis.assistant in ("", event.assistant)]
    if not events:
        return paths
    return [
        path
        for path in paths
        if not _changed_in_own_turn(workspace, events, path) and not _explained_by_edits(git, events, path)
    ]


def _changed_in_own_turn(workspace: Workspace, events: list[Event], path: str) -> bool:
    """The file was clean as a turn began, and last changed by one of that turn's tool calls."""
    try:
        changed = os.lstat(workspace.path(path)).st_mtime
    except OSError:
        return False
    turn = turn_at(workspace, events[0].conversation, changed + _CLOCK_SLACK)
    if not turn or not turn.found_clean(path):
        return False
    following = next((event for event in events if event.time >= changed - 0.001 and event.kind != "read"), None)
    if not following or turn_at(workspace, following.conversation, following.time) != turn:
        return False
    if following.kind != "command" and following.path != path and not following.data.get("shell"):
        return False
    # The user may save a file during a turn too, so a command or a script that it wrote must have named this one.
    name = os.path.basename(path)
    return any(
        name in event.text or (name in event.new and event.path != path)
        for event in events
        if turn.started <= event.time + _CLOCK_SLACK and event.kind in ("command", "edit")
    )


def _explained_by_edits(git: Git, events: list[Event], path: str) -> bool:
    """The conversation's edits account for the whole difference from the last commit."""
    touches = [event for event in events if event.path == path]
    edits = [event for event in touches if event.kind == "edit"]
    if not edits:
        return False
    try:
        current = _text(read_bytes(os.path.join(git.repository.root, path), _MAX_BYTES))
    except OSError:
        return False
    committed = git.lookup("cat-file", "blob", f"HEAD:{path}").replace("\r\n", "\n")
    return _redone(committed + "\n", edits) == current.strip() or _undoes(current, touches, committed)


def _redone(text: str, edits: list[Event]) -> str | None:
    for edit in edits:
        if not edit.old or edit.old not in text:
            return None
        text = text.replace(edit.old, edit.new, -1 if edit.data.get("all") else 1)
    return text.strip()


def _undoes(text: str, touches: list[Event], committed: str) -> bool:
    """Take the edits back, last first: unlike redoing them, this also works for a file written whole."""
    for place, edit in reversed(list(enumerate(touches))):
        if edit.kind != "edit":
            continue
        if edit.data.get("whole") or (place == 0 and not edit.old and not committed):
            if _kept(edit.path, text).strip() != edit.new.strip():
                return False
            if not edit.old:  # Written afresh, it holds nobody else's work, unless that was read first.
                return not any(event.kind == "read" for event in touches[:place])
            text = edit.old
        elif edit.new and edit.new in text:
            text = text.replace(edit.new, edit.old, -1 if edit.data.get("all") else 1)
        else:
            return False
    return text.strip() in (committed, _kept(touches[0].path, committed + "\n").strip())


def _text(data: bytes) -> str:
    return os.fsdecode(data).replace("\r\n", "\n")


def _kept(path: str, text: str) -> str:
    """Return a text as the journal would have kept it."""
    return storable(Event("edit", path=path, new=text)).new
