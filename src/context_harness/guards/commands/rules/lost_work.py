"""Ask before uncommitted work is lost, unless there is proof that this conversation made all of it."""

import os
import posixpath
import re
import shlex
from collections.abc import Set

from context_harness.base.git import GitError
from context_harness.base.text import count
from context_harness.base.workspace import FOLDER
from context_harness.guards.commands.analysis import canonical, is_within, join_path
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.repository import DIFF, Git, is_generated, read_options
from context_harness.shell import Options

_NAMED = 5
_LOCK_FILES = (".lock", ".lockb", "-lock.json", "-lock.yaml", "go.sum")
# These are taken for build output or leftovers only where git does not track them.
_OUTPUT_FOLDERS = ("build", "_build", "out", "target", "obj", "coverage", "tmp", "vendor")
_LEFTOVERS = (".bak", ".orig", ".rej", ".tmp", ".swp", "~")


def check_discard(git: Git, command: list[str]) -> None:
    name, options = command[0], read_options(command)
    if name not in ("cat-file", "apply") and options.has("-p", "--patch", "-i", "--interactive", "-n", "--dry-run"):
        return
    if options.has("--pathspec-from-file"):
        options.operands += git.shell.read_file(options.value("--pathspec-from-file")).splitlines()
    if name == "stash":
        _check_stash(git, options)
        return
    if name == "clean":
        _check_ignored(git, options)
    if name in _LOSSES:
        _lose(git, f"git {name}", _LOSSES[name](git, options))
    for other, is_deleted in _other_trees(git, name, options):
        _lose(other, f"git {name}", other.work().paths() if is_deleted else _tracked(other, []))


def check_removal(shell: Shell, place: str, program: str) -> None:
    """Judge the deletion of a file or folder on this machine, by anything but git."""
    shell = shell.fork()
    shell.remote = False
    project = Git(shell, canonical(shell.analysis.config.workspace.root), {})
    _check_journals(project, place, program)
    if "/.git/" in place or shell.analysis.config.guards.commands == "off":
        return
    try:
        around = project.at(place if os.path.isdir(place) else posixpath.dirname(place))
        root, worktrees = around.repository.root, project.worktrees()
        is_ours = is_within(root, project.folder) or root in (tree.folder for tree in worktrees)
        if (
            around.at_hand
            and root != shell.analysis.home
            and (is_ours or (root == place and not shell.is_temporary(root)))
        ):
            _remove_from(around, place, program)
        for tree in worktrees:
            if is_within(tree.folder, place) and tree.folder != root:
                _remove_from(tree, tree.folder, program)
    except GitError as error:
        shell.analysis.unchecked(f"git could not say what would be lost ({str(error).rstrip('.')})")


def _remove_from(git: Git, place: str, program: str) -> None:
    root, work = git.repository.root, git.work()
    target = place.removeprefix(root).lstrip("/")
    at_risk = work.unstaged | work.untracked if target else work.paths()  # What is staged stays in the index.
    lost = {path for path in at_risk if is_within(f"{root}/{path}", place) and _is_work(git, path)}
    is_all_new = lost and lost <= work.untracked and not (target and git.lookup("ls-files", "--", place))
    _lose(git, program, lost, target, named=lost if is_all_new else set())
    for path in sorted(git.repository.nested):
        nested = git.at(f"{root}/{path}")
        if is_within(nested.folder, place) and nested.repository.root == nested.folder and _is_source(git, path):
            _remove_from(nested, nested.folder, program)


def _is_work(git: Git, path: str) -> bool:
    """Tell whether deleting a changed file would lose anything."""
    place = f"{git.repository.root}/{path}"
    if any(is_within(place, copied) for copied in git.shell.analysis.copied):
        return False
    return os.path.isfile(place) and not os.path.islink(place) and os.path.getsize(place) > 0 and _is_source(git, path)


def _is_source(git: Git, path: str) -> bool:
    """Build output is no work, even where git has not been told to ignore it."""
    *folders, name = path.split("/")
    if any(map(is_generated, [*folders, name])) or name.endswith(_LOCK_FILES):
        return False
    is_output = not set(_OUTPUT_FOLDERS).isdisjoint(folders) and "src" not in folders[:1]
    return not (path in git.work().untracked and (is_output or name.endswith(_LEFTOVERS)))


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


def _check_ignored(git: Git, options: Options) -> None:
    """What git ignores can be made again, but for our journals and a worktree that is kept there."""
    if not options.has("-x", "-X") or not options.has("-f", "--force"):
        return
    flags = [option for option, _ in options.given if option in ("-x", "-X", "-d", "-f", "--force")]
    excluded = [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]
    # Git's words are translated, but the path ends each line.
    lines = git.ask("clean", "--dry-run", *flags, *excluded, "--", *options.operands).splitlines()
    spares = f"!{FOLDER}/**" if options.has("-X") else FOLDER  # With -X, a pattern names more to delete.
    for line in lines:
        if ours := re.search(rf"{re.escape(FOLDER)}/(sessions/.*)?$", line):
            _check_journals(git, git.at(ours[0]).folder, "git clean", f"Add `-e '{spares}'` to spare them.")
    if len(options.values("-f", "--force")) > 1:
        for tree in git.worktrees():
            if any(is_within(tree.folder, git.at(line.rpartition(" ")[2]).folder) for line in lines):
                _lose(tree, "git clean", tree.work().paths())


def _check_journals(git: Git, place: str, program: str, way_out: str = "Leave that folder, or ask the user.") -> None:
    workspace = git.shell.analysis.config.workspace
    if is_within(canonical(workspace.state("journals")), place) and os.path.isdir(workspace.state("journals")):
        fact = f"`{program}` would delete the journals in {FOLDER}, the only record of the work so far."
        git.shell.analysis.ask("commands", f"{fact} {way_out}")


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
                f"`git stash {action}` would lose the work just stashed, in {_listed(lost)}. Leave the stash in place.",
            )
        return
    name = "".join(named[:1]) or "0"
    stashes = git.lookup("stash", "list", "--format=%gd").split()
    for stash in stashes[:3] if action == "clear" else {f"stash@{{{name}}}", name}.intersection(stashes):
        if not git.repository.stash_applied and _is_only_copy(git, stash):
            git.shell.analysis.ask(
                "commands",
                f"`git stash {action}` would lose the uncommitted work in {stash}. "
                f"Keep it with `git branch saved-stash '{stash}'` and this will pass.",
            )


def _is_only_copy(git: Git, stash: str) -> bool:
    if git.lookup("for-each-ref", "--points-at", stash, "refs/heads", "refs/tags"):
        return False
    paths = git.ask("diff", "--name-only", "-z", f"{stash}^", stash).split("\0")[:-1]
    differing = git.ask("diff", "--name-only", "-z", stash).split("\0")
    return bool(set(paths) & set(differing)) or git.is_commit(f"{stash}^3")


def _others(git: Git, paths: Set[str], named: Set[str]) -> list[str]:
    if not paths:
        return []
    from context_harness.guards.commands.rules.ownership import not_our_own

    return not_our_own(git, paths, named)


def _lose(git: Git, program: str, paths: set[str], target: str = "", named: Set[str] = frozenset()) -> None:
    """Ask about the paths that are not the conversation's own. They all lie in `target`, if there is one."""
    if lost := _others(git, paths, named):
        _ask(git, program, lost, target)
    if paths:
        git.work().forget(paths)


def _ask(git: Git, program: str, lost: list[str], target: str) -> None:
    root = git.repository.root
    is_project = git.shell.analysis.config.workspace.root == os.path.normpath(root)
    stash = "git stash push" if is_project else f"git -C {shlex.quote(root)} stash push"
    if git.work().untracked.intersection(lost):
        stash += " --include-untracked"
    if target:
        stash += f" -- {shlex.quote(target if git.shell.cwd == root or not is_project else f':/{target}')}"
    where = _listed(lost) if is_project else f"{root}: {_listed(lost)}"
    git.shell.analysis.ask(
        "commands",
        f"`{program}` would lose uncommitted work in {where}. "
        f"Save it first with `{stash}` and this will pass; `git stash pop` brings it back.",
    )


def _listed(paths: list[str]) -> str:
    more = f" and {count(len(paths) - _NAMED, 'more file')}" if len(paths) > _NAMED else ""
    return ", ".join(paths[:_NAMED]) + more
