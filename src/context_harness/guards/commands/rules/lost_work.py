"""Ask before work that git does not have is lost, unless it has a copy or is proved to be this conversation's own."""

import glob
import os
import posixpath
import shlex
from collections.abc import Set

from context_harness.base.git import GitError
from context_harness.base.text import count
from context_harness.base.workspace import FOLDER
from context_harness.guards.commands.analysis import canonical, is_within, join_path
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.repository import DIFF, Git, files_below, is_data_file, is_generated, read_options
from context_harness.guards.commands.rules.expendable import copy_advice, has_copy, is_named_for_tests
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
        _check_clean(git, options)
    if name in _LOSSES:
        doomed = git.repository.root if name == "clean" else ""
        _lose(git, f"git {name}", _LOSSES[name](git, options), doomed)
    for other, is_deleted in _other_trees(git, name, options):
        if is_deleted:
            _lose(other, f"git {name}", other.work().paths(), other.folder)
        else:
            _lose(other, f"git {name}", _tracked(other, []))


def check_removal(shell: Shell, place: str, program: str) -> None:
    """Judge the deletion of a file or folder on this machine, by anything but git."""
    shell = shell.fork()
    shell.remote = False
    project = Git(shell, canonical(shell.analysis.config.workspace.root), {})
    if "/.git/" in place:
        return
    if shell.is_temporary(place):  # There, only the project's own worktrees count.
        trees = [tree for tree in project.worktrees() if is_within(place, tree.folder) or is_within(tree.folder, place)]
        for tree in trees:
            _remove_from(tree, place, program)
        return
    files = files_below(place)
    around = project.at(posixpath.dirname(place))
    _check_record(shell, files, program)
    if around.at_hand and around.repository.root != shell.analysis.home and not os.path.lexists(f"{place}/.git"):
        _remove_from(around, place, program)
    _check_repositories(around, place, files, program)
    if data := _data_among(around, place, files):
        shell.analysis.ask("data", f"{_data_fact(around, program, data)} {copy_advice(place)}")


def _check_record(shell: Shell, files: list[str], program: str) -> None:
    """Outside git, the record of the conversations lies in our own folder."""
    workspace = shell.analysis.config.workspace
    journals = [file for file in files if file.endswith(".jsonl") and is_within(file, canonical(workspace.state()))]
    if journals and not workspace.has_git:
        fact = f"`{program}` would delete the journals in {FOLDER}, the only record of the work so far."
        shell.analysis.ask("commands", f"{fact} Leave that folder, or ask the user.")


def _check_repositories(around: Git, place: str, files: list[str], program: str) -> None:
    """Judge the repositories, worktrees and submodules in a place that is deleted."""
    markers = [file for file in files if file.endswith("/.git")]
    clones = [marker for marker in markers if os.path.isdir(marker)]
    for marker in markers:
        git = around.at(posixpath.dirname(marker))
        if marker in clones and _is_output(around, git.folder):
            continue
        # A stash would be deleted with its repository.
        git.repository.can_stash &= not clones
        _remove_from(git, place, program)
        if marker in clones and _has_own_history(git) and not has_copy(git.shell, f"{marker}/logs/HEAD", place):
            fact = f"`{program}` would lose stashes or commits of {git.folder} that no remote has."
            git.shell.analysis.ask("commands", f"{fact} {copy_advice(place)}")


def _has_own_history(git: Git) -> bool:
    if (git.repository.work and git.repository.work.stashes) or git.lookup("stash", "list"):
        return True
    # Away from the project, a repository that was never given a remote may be only an experiment.
    matters = git.shell.analysis.config.workspace.contains(git.folder) or git.lookup("remote")
    if not matters or is_named_for_tests(posixpath.basename(git.folder)):
        return False
    return bool(git.lookup("rev-list", "-1", "--branches", "--not", "--remotes", "--tags"))


def _remove_from(git: Git, place: str, program: str) -> None:
    root = git.repository.root
    try:
        work = git.work()
    except GitError as error:
        git.shell.analysis.unchecked(f"git could not say what would be lost ({str(error).rstrip('.')})")
        return
    is_whole = is_within(root, place)
    at_risk = work.paths() if is_whole else work.unstaged | work.untracked  # What is staged stays in the index.
    lost = {path for path in at_risk if is_within(f"{root}/{path}", place) and _is_work(git, path)}
    is_all_new = lost and lost <= work.untracked and (is_whole or not git.lookup("ls-files", "--", place))
    _lose(git, program, lost, place, named=lost if is_all_new else set())


def _is_work(git: Git, path: str) -> bool:
    """Tell whether deleting a changed file would lose anything. Build output is no work, even if it is not ignored."""
    *folders, name = path.split("/")
    if any(map(is_generated, [*folders, name])) or name.endswith(_LOCK_FILES):
        return False
    file = f"{git.repository.root}/{path}"
    if path in git.work().untracked and (_is_output(git, file) or name.endswith(_LEFTOVERS)):
        return False
    return _has_content(file)


def _has_content(file: str) -> bool:
    return os.path.isfile(file) and not os.path.islink(file) and os.path.getsize(file) > 0


def _own_path(git: Git, path: str) -> str:
    """Return a path without the folders above its repository, the workspace or the home folder."""
    analysis = git.shell.analysis
    tops = (git.repository.root, canonical(analysis.config.workspace.root), analysis.home)
    return min((path.removeprefix(f"{top}/") for top in tops), key=len)


def _is_output(git: Git, path: str) -> bool:
    folders = _own_path(git, path).split("/")[:-1]
    return any(map(is_generated, folders)) or (not set(_OUTPUT_FOLDERS).isdisjoint(folders) and folders[0] != "src")


def _data_among(git: Git, place: str, files: list[str]) -> list[str]:
    """Return the databases and files of secrets that git ignores, or that lie in no repository."""
    found = []
    for file in files:
        folder, name = posixpath.split(file)
        if not is_data_file(name) or not _has_content(file):
            continue
        path, holder = _own_path(git, file), git.at(folder)
        if _is_output(git, file) or is_named_for_tests(path) or "cache" in path.lower() or f"/{FOLDER}/" in file:
            continue
        is_known_to_git = holder.lookup("ls-files", "--cached", "--others", "--exclude-standard", "--", name)
        if not is_known_to_git and not has_copy(git.shell, file, place):
            found.append(file)
    return found


def _data_fact(git: Git, program: str, files: list[str]) -> str:
    names = [file.removeprefix(f"{git.shell.analysis.start}/") for file in files]
    return f"`{program}` would delete data or secrets that git cannot bring back: {_listed(names)}."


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


def _check_clean(git: Git, options: Options) -> None:
    """Judge what `git clean` takes besides untracked files: ignored data and, if forced twice, repositories."""
    flags = [option for option, _ in options.given if option in ("-x", "-X", "-d", "-f", "--force")]
    if not _is_forced_clean(git, options):
        return
    if any(".gitignore" in stash.paths() for stash in git.work().stashes) and "-X" not in flags:
        flags.append("-x")  # The rules that spare a file today may have gone into the stash.
    excluded = [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]
    lines = git.ask("clean", "--dry-run", *flags, *excluded, "--", *options.operands).splitlines()
    paths = [line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove ")]
    places = [posixpath.normpath(join_path(git.folder, path)) for path in paths]
    data, spared = [], []
    for place in places:
        files = files_below(place)
        _check_repositories(git, place, files, "git clean")
        if found := _data_among(git, git.repository.root, files):
            data += found
            pattern = glob.escape(place.removeprefix(git.repository.root))
            if "-X" in flags:  # Here a pattern names more to delete, unless it is negated.
                spared += ["-e", f"!{pattern}", "-e", f"!{pattern}/**"]
            else:
                spared += ["-e", pattern]
    if data:
        advice = f"Spare them by adding `{shlex.join(spared)}` and this will pass."
        git.shell.analysis.ask("data", f"{_data_fact(git, 'git clean', data)} {advice}")


def _is_forced_clean(git: Git, options: Options) -> bool:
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
    if not _is_forced_clean(git, options) or options.has("-X") or not git.work().untracked:
        return set()
    excluded = [f"--exclude={pattern}" for pattern in options.values("-e", "--exclude")]
    folders_stay = [] if options.has("-d") or options.operands else ["--directory"]
    query = ("ls-files", "-z", "--full-name", "--others", "--exclude-standard", *excluded, *folders_stay)
    work, listed = git.work(), set(git.ask(*query, "--", *options.operands).split("\0"))
    return {path for path in work.untracked & listed if not path.endswith("/")}  # Those are repositories.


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
    on_branches = git.lookup("for-each-ref", "--format=%(objectname:short)", "refs/heads", "refs/tags").split()
    at_risk = {}
    for line in git.lookup("stash", "list", "--format=%gd %h").splitlines():
        stash, commit = line.split()
        is_kept = commit in on_branches or not git.repository.kept_stashes.isdisjoint((stash, commit))
        if not is_kept and (action == "clear" or stash in (name, f"stash@{{{name}}}")):
            at_risk[stash] = commit
    if not git.repository.stash_applied and any(_is_only_copy(git, stash) for stash in at_risk):
        saving = " && ".join(f"{_git_for(git)} branch saved-{commit} {commit}" for commit in at_risk.values())
        fact = f"`git stash {action}` would lose the uncommitted work in {_listed(list(at_risk))}."
        git.shell.analysis.ask("commands", f"{fact} Keep it with `{saving}` and this will pass.")


def _is_only_copy(git: Git, stash: str) -> bool:
    paths = git.ask("diff", "--name-only", "-z", f"{stash}^", stash).split("\0")[:-1]
    differing = git.ask("diff", "--name-only", "-z", stash).split("\0")
    return bool(set(paths) & set(differing)) or git.is_commit(f"{stash}^3")


def _others(git: Git, paths: Set[str], named: Set[str]) -> list[str]:
    if not paths:
        return []
    from context_harness.guards.commands.rules.ownership import not_our_own

    return not_our_own(git, paths, named)


def _lose(git: Git, program: str, paths: set[str], doomed: str = "", named: Set[str] = frozenset()) -> None:
    """Ask about the paths that are not the conversation's own, and have no copy outside the folder `doomed`."""
    root = git.repository.root
    others = _others(git, paths, named)
    if not all(has_copy(git.shell, f"{root}/{path}", doomed) for path in others):
        where = _listed(others)
        if root != canonical(git.shell.analysis.config.workspace.root):
            where = f"{root}: {where}"
        advice = _saving_advice(git, others, doomed)
        git.shell.analysis.ask("commands", f"`{program}` would lose uncommitted work in {where}. {advice}")
    if paths:
        git.work().forget(paths)


def _saving_advice(git: Git, lost: list[str], doomed: str) -> str:
    root, common = git.repository.root, posixpath.commonpath(lost)
    if not git.repository.can_stash or not git.lookup("rev-parse", "-q", "--verify", "HEAD"):
        if doomed and is_within(root, doomed):
            return copy_advice(doomed)
        return copy_advice(posixpath.normpath(f"{root}/{common}"))
    stash = f"{_git_for(git)} stash push"
    if git.work().untracked.intersection(lost):
        stash += " --include-untracked"
    if common:
        stash += f" -- {shlex.quote(common)}"
    return f"Save it first with `{stash}` and this will pass; `git stash pop` brings it back."


def _git_for(git: Git) -> str:
    """Return how to call git so that advice works both before the command and within it."""
    if git.shell.analysis.start == git.shell.cwd == git.repository.root:
        return "git"
    return f"git -C {shlex.quote(git.repository.root)}"


def _listed(paths: list[str]) -> str:
    more = f" and {count(len(paths) - _NAMED, 'more file')}" if len(paths) > _NAMED else ""
    return ", ".join(paths[:_NAMED]) + more
