"""Ask before uncommitted work is lost, unless it has a copy or is proved to be this conversation's own."""

import os
import posixpath
import shlex
from collections.abc import Set

from context_harness.base.text import count
from context_harness.guards.commands.analysis import canonical, is_within, join_path
from context_harness.guards.commands.repository import DIFF, Git, read_options
from context_harness.shell import Options

_NAMED = 5


def check_discard(git: Git, command: list[str]) -> None:
    name, options = command[0], read_options(command)
    if name not in ("cat-file", "apply") and options.has("-p", "--patch", "-i", "--interactive", "-n", "--dry-run"):
        return
    if options.has("--pathspec-from-file"):
        options.operands += git.shell.read_file(options.value("--pathspec-from-file")).splitlines()
    if name == "stash":
        _check_stash(git, options)
        return
    if name in _LOSSES:
        doomed = git.repository.root if name == "clean" else ""
        check_loss(git, f"git {name}", _LOSSES[name](git, options), doomed)
    for other, is_deleted in _other_trees(git, name, options):
        if is_deleted:
            check_loss(other, f"git {name}", other.work().paths(), other.folder)
        else:
            check_loss(other, f"git {name}", _tracked(other, []))


def _other_trees(git: Git, name: str, options: Options) -> list[tuple[Git, bool]]:
    """Return the worktrees and submodules that a command resets or, as the second value tells, deletes."""
    verb, *paths = options.operands or [""]
    is_forced = options.has("-f", "--force")
    if name == "worktree" and verb == "remove" and is_forced and paths:
        named = git.at(paths[-1]).folder
        trees = [git, *git.worktrees()]  # Git also takes the last parts of a worktree's path.
        return [(tree, True) for tree in trees if tree.folder == named or tree.folder.endswith(f"/{paths[-1]}")][:1]
    if name == "submodule" and verb in ("update", "deinit") and is_forced:
        return [(module, verb == "deinit") for module in _submodules_in(git, paths)]
    if name == "rm" and is_forced and not options.has("--cached"):
        return [(module, True) for module in _submodules_in(git, options.operands)]
    resets_all = options.has("--hard") or (name in ("checkout", "switch") and is_forced)
    if name in ("reset", "checkout", "switch", "restore") and _recurses(git, options):
        if resets_all:
            return [(module, False) for module in git.submodules()]
        if name in ("checkout", "restore") and options.operands:
            return [(module, False) for module in _submodules_in(git, options.operands)]
    return []


def _recurses(git: Git, options: Options) -> bool:
    has_submodules = os.path.isfile(f"{git.repository.root}/.gitmodules")
    if not has_submodules or options.has("--no-recurse-submodules"):
        return False
    return options.has("--recurse-submodules") or git.setting("submodule.recurse") == "true"


def _submodules_in(git: Git, paths: list[str]) -> list[Git]:
    folders = [git.at(path).folder for path in paths] or [git.repository.root]
    return [module for module in git.submodules() if any(is_within(module.folder, folder) for folder in folders)]


def is_forced_clean(git: Git, options: Options) -> bool:
    return options.has("-f", "--force") or git.setting("clean.requireForce") == "false"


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
        is_path = len(operands) > 1 or not forced or os.path.lexists(join_path(git.folder, operands[0]))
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
    if not is_forced_clean(git, options) or options.has("-X") or not git.work().untracked:
        return set()
    excluded = [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]
    folders_stay = [] if options.has("-d") or options.operands else ["--directory"]
    query = ("ls-files", "-z", "--full-name", "--others", "--exclude-standard", *excluded, *folders_stay)
    work, cleaned = git.work(), set(git.ask(*query, "--", *options.operands).split("\0"))
    return {path for path in work.untracked & cleaned if not path.endswith("/")}  # Those are repositories.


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
        if path and git.shell.locate(join_path(folder, path)) == target:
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
        if lost := _others(git, {path for stash in dropped for path in stash.paths()} - work.paths(), set()):
            git.shell.analysis.ask(
                "commands",
                f"`git stash {action}` would lose the work just stashed, in {listed(lost)}. Leave the stash in place.",
            )
        return
    name = "".join(named[:1]) or "0"
    on_branches = git.lookup("for-each-ref", "--format=%(objectname:short)", "refs/heads", "refs/tags").split()
    at_risk = {}
    for line in git.lookup("stash", "list", "--format=%gd %h").splitlines():
        stash, commit = line.split()
        is_kept = commit in on_branches or not git.repository.kept_stashes.isdisjoint((stash, commit))
        if not is_kept and (action == "clear" or stash in (name, f"stash@{{{name}}}")):
            at_risk[stash] = commit
    if not git.repository.stash_applied and any(_is_only_copy(git, stash) for stash in at_risk):
        saving = " && ".join(f"{_git_for(git)} branch saved-{commit} {commit}" for commit in at_risk.values())
        fact = f"`git stash {action}` would lose the uncommitted work in {listed(list(at_risk))}."
        git.shell.analysis.ask("commands", f"{fact} Keep it with `{saving}` and this will pass.")


def _is_only_copy(git: Git, stash: str) -> bool:
    paths = git.ask("diff", "--name-only", "-z", f"{stash}^", stash).split("\0")[:-1]
    differing = git.ask("diff", "--name-only", "-z", stash).split("\0")
    return bool(set(paths) & set(differing)) or git.is_commit(f"{stash}^3")


def _others(git: Git, paths: Set[str], named: Set[str]) -> list[str]:
    if not paths:
        return []
    from context_harness.guards.commands.rules.ownership import not_our_own

    return not_our_own(git.shell.analysis, git.repository.root, paths, named)


def check_loss(git: Git, program: str, paths: set[str], doomed: str = "", named: Set[str] = frozenset()) -> None:
    """Ask about the paths that are not the conversation's own, and have no copy outside the folder `doomed`."""
    if others := _others(git, paths, named):
        _ask_unless_copied(git, program, others, doomed)
    if paths:
        git.work().forget(paths)


def _ask_unless_copied(git: Git, program: str, lost: list[str], doomed: str) -> None:
    from context_harness.guards.commands.rules.expendable import copy_advice, has_copy

    root, common = git.repository.root, posixpath.commonpath(lost)
    if all(has_copy(git.shell, f"{root}/{path}", doomed) for path in lost):
        return
    if git.repository.can_stash and git.lookup("rev-parse", "-q", "--verify", "HEAD"):
        stash = f"{_git_for(git)} stash push"
        if git.work().untracked.intersection(lost):
            stash += " --include-untracked"
        if common:
            stash += f" -- {shlex.quote(common)}"
        advice = f"Save it first with `{stash}` and this will pass; `git stash pop` brings it back."
    elif doomed and is_within(root, doomed):
        advice = copy_advice(doomed)
    else:
        advice = copy_advice(posixpath.normpath(f"{root}/{common}"))
    where = listed(lost)
    if root != canonical(git.shell.analysis.config.workspace.root):
        where = f"{root}: {where}"
    git.shell.analysis.ask("commands", f"`{program}` would lose uncommitted work in {where}. {advice}")


def _git_for(git: Git) -> str:
    """Return how to call git so that advice works both before the command and within it."""
    if git.shell.analysis.start == git.shell.cwd == git.repository.root:
        return "git"
    return f"git -C {shlex.quote(git.repository.root)}"


def listed(paths: list[str]) -> str:
    more = f" and {count(len(paths) - _NAMED, 'more file')}" if len(paths) > _NAMED else ""
    return ", ".join(paths[:_NAMED]) + more
