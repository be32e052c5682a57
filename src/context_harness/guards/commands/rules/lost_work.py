"""Ask before uncommitted work is lost, unless it has a copy or is proved to be this conversation's own."""

import os
import posixpath
import shlex
from collections.abc import Set

from context_harness.base.text import name_some
from context_harness.guards.commands.analysis import Analysis, is_within, join_path
from context_harness.guards.commands.repository import DIFF, Git, read_options
from context_harness.shell import Options, first_of


def check_discard(git: Git, command: list[str]) -> None:
    name, options = command[0], read_options(command)
    is_harmless = name not in ("cat-file", "apply") and options.has("-p", "--patch", "-i", "--interactive", "-n")
    if is_harmless or options.has("--dry-run"):
        return
    if options.has("--pathspec-from-file"):
        options.operands += git.shell.read_file(options.value("--pathspec-from-file")).splitlines()
    if name == "stash":
        _check_stash(git, options)
        return
    doomed = git.root if name == "clean" else ""
    check_loss(git, f"git {name}", _lost_by(git, name, options), doomed)
    _check_other_trees(git, name, options)


def _check_other_trees(git: Git, name: str, options: Options) -> None:
    """Judge the worktrees and submodules that a command deletes or resets."""
    verb, *paths = options.operands or [""]
    is_forced = options.has("-f", "--force")
    deleted, reset = [], []
    if name == "worktree" and verb == "remove" and is_forced and paths:
        named = git.at(paths[-1]).folder
        trees = [git, *git.worktrees()]  # Git also takes the last parts of a worktree's path.
        deleted = [tree for tree in trees if tree.folder == named or tree.folder.endswith(f"/{paths[-1]}")][:1]
    elif name == "submodule" and verb == "deinit" and is_forced:
        deleted = _submodules_in(git, paths)
    elif name == "rm" and is_forced and not options.has("--cached"):
        deleted = _submodules_in(git, options.operands)
    elif name == "submodule" and verb == "update" and is_forced:
        reset = _submodules_in(git, paths)
    elif name in ("reset", "checkout", "switch", "restore") and _recurses(git, options):
        if options.has("--hard") or is_forced:
            reset = git.submodules()
        elif name in ("checkout", "restore") and options.operands:
            reset = _submodules_in(git, options.operands)
    for tree in deleted:
        check_loss(tree, f"git {name}", tree.work().paths(), tree.folder)
    for tree in reset:
        check_loss(tree, f"git {name}", _tracked(tree, []))


def _recurses(git: Git, options: Options) -> bool:
    if not os.path.isfile(f"{git.root}/.gitmodules") or options.has("--no-recurse-submodules"):
        return False
    return options.has("--recurse-submodules") or git.setting("submodule.recurse") == "true"


def _submodules_in(git: Git, paths: list[str]) -> list[Git]:
    folders = [git.at(path).folder for path in paths] or [git.root]
    return [module for module in git.submodules() if any(is_within(module.folder, folder) for folder in folders)]


def exclusions(options: Options) -> list[str]:
    return [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]


def is_forced_clean(git: Git, options: Options) -> bool:
    return options.has("-f", "--force") or git.setting("clean.requireForce") == "false"


def _lost_by(git: Git, name: str, options: Options) -> set[str]:
    """Return the paths whose uncommitted work a subcommand would discard."""
    forced, operands = options.has("-f", "--force"), options.operands
    match name:
        case "checkout":
            return _checkout(git, options)
        case "clean":
            return _clean(git, options)
        case "apply" if options.has("-R", "--reverse") and not options.has("--check", "--cached", "--stat"):
            patch = git.shell.stdin.text  # `git diff | git apply -R`, with no copy of the patch kept
            if patch.startswith(DIFF) and patch not in git.analysis.files.values():
                return _tracked(git, patch.split("\n")[1:])
        case "show" | "cat-file":
            return _show(git, options)
        case "reset" if options.has("--hard"):
            return _tracked(git, [])
        case "reset" if options.has("--merge") and not git.is_commit("MERGE_HEAD"):
            return git.work().staged - git.work().unstaged
        case "switch" if forced or options.has("--discard-changes"):
            return _tracked(git, [])
        case "read-tree" if options.has("--reset") and options.has("-u"):
            return _tracked(git, [])
        case "restore" if operands and (options.has("-W", "--worktree") or not options.has("-S", "--staged")):
            return _tracked(git, operands, staged_too=options.has("-S", "--staged"))
        case "rm" if forced and operands and not options.has("--cached"):
            return _tracked(git, operands)
        case "checkout-index" if forced and not options.has("--prefix") and (operands or options.has("-a", "--all")):
            return _tracked(git, operands or ["."], staged_too=False)
    return set()


def _tracked(git: Git, pathspecs: list[str], staged_too: bool = True) -> set[str]:
    changed = set(git.work().unstaged)
    if staged_too:
        changed |= git.work().staged
    return changed and changed & git.matching(pathspecs)


def _checkout(git: Git, options: Options) -> set[str]:
    forced = options.has("-f", "--force")
    commits, paths = [], options.operands
    if options.has("-b", "-B", "--orphan", "--detach"):
        paths = []
    if not (paths or forced) or not _tracked(git, []):
        return set()
    if options.before_dashes is not None:
        commits, paths = paths[: options.before_dashes], paths[options.before_dashes :]
    elif paths:
        may_be_path = len(paths) > 1 or not forced or os.path.lexists(join_path(git.folder, paths[0]))
        if git.is_commit(paths[0]) or not may_be_path:
            commits, paths = paths[:1], paths[1:]
    if not (paths or forced):
        return set()
    # From the index, staged changes come back as they are; from a commit, they go too.
    if paths and commits:
        return _tracked(git, paths) - git.work().added
    return _tracked(git, paths, staged_too=not paths)


def _clean(git: Git, options: Options) -> set[str]:
    if not is_forced_clean(git, options) or options.has("-X") or not git.work().untracked:
        return set()
    query = ["ls-files", "-z", "--full-name", "--others", "--exclude-standard", *exclusions(options)]
    if not options.has("-d") and not options.operands:  # Untracked folders stay.
        query.append("--directory")
    work, cleaned = git.work(), set(git.ask(*query, "--", *options.operands).split("\0"))
    return {path for path in work.untracked & cleaned if not path.endswith("/")}  # Those are repositories.


def _show(git: Git, options: Options) -> set[str]:
    """`git show HEAD:a.py > a.py` is a restore by other means."""
    target, root = git.shell.locate(git.shell.overwritten), git.root
    for operand in options.operands:
        path = operand.partition(":")[2]
        folder = git.folder if path.startswith(("./", "../")) else root
        if path and git.shell.locate(join_path(folder, path)) == target:
            return git.work().unstaged & {target.removeprefix(f"{root}/")}
    return set()


def _check_stash(git: Git, options: Options) -> None:
    action, *named = options.operands or ["push"]
    if action not in ("drop", "clear"):
        return
    work = git.work()
    if work.stashes:
        dropped = work.stashes if action == "clear" else work.stashes[-1:]
        work.stashes = work.stashes[: -len(dropped)]
        stashed = {path for stash in dropped for path in stash.paths()}
        if lost := of_others(git.analysis, git.root, stashed - work.paths()):
            fact = f"`git stash {action}` would lose the work just stashed, in {name_some(lost, 5)}."
            git.analysis.ask("commands", f"{fact} Leave the stash in place.")
        return
    name = first_of(named) or "0"
    on_branches = git.lookup("for-each-ref", "--format=%(objectname:short)", "refs/heads", "refs/tags").split()
    at_risk = {}
    for line in git.lookup("stash", "list", "--format=%gd %h").splitlines():
        stash, commit = line.split()
        is_kept = commit in on_branches or not git.repository.kept_stashes.isdisjoint((stash, commit))
        if not is_kept and (action == "clear" or stash in (name, f"stash@{{{name}}}")):
            at_risk[stash] = commit
    if not git.repository.stash_applied and any(_is_only_copy(git, stash) for stash in at_risk):
        saving = " && ".join(f"{_git_for(git)} branch saved-{commit} {commit}" for commit in at_risk.values())
        fact = f"`git stash {action}` would lose the uncommitted work in {name_some(list(at_risk), 5)}."
        git.analysis.ask("commands", f"{fact} Keep it with `{saving}` and this will pass.")


def _is_only_copy(git: Git, stash: str) -> bool:
    paths = git.ask("diff", "--name-only", "-z", f"{stash}^", stash).split("\0")[:-1]
    differing = git.ask("diff", "--name-only", "-z", stash).split("\0")
    return bool(set(paths) & set(differing)) or git.is_commit(f"{stash}^3")


def of_others(analysis: Analysis, root: str, paths: Set[str], named: Set[str] = frozenset()) -> list[str]:
    if not paths:  # Then the record need not be loaded.
        return []
    from context_harness.guards.commands.rules.ownership import not_our_own

    return not_our_own(analysis, root, paths, named)


def check_loss(git: Git, program: str, paths: set[str], doomed: str = "", named: Set[str] = frozenset()) -> None:
    """Ask about the paths that are not the conversation's own, and have no copy outside the folder `doomed`."""
    if others := of_others(git.analysis, git.root, paths, named):
        _ask_unless_copied(git, program, others, doomed)
    if paths:
        git.work().forget(paths)


def _ask_unless_copied(git: Git, program: str, lost: list[str], doomed: str) -> None:
    from context_harness.guards.commands.rules.expendable import copy_advice, has_copy

    root, common = git.root, posixpath.commonpath(lost)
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
    where = name_some(lost, 5)
    if root != git.analysis.root:
        where = f"{root}: {where}"
    git.analysis.ask("commands", f"`{program}` would lose uncommitted work in {where}. {advice}")


def _git_for(git: Git) -> str:
    """Return how to call git so that advice works both before the command and within it."""
    if git.analysis.start == git.shell.cwd == git.root:
        return "git"
    return f"git -C {shlex.quote(git.root)}"
