"""Ask before a deletion takes uncommitted work, a repository's own history, a database or a file of secrets."""

import os
import posixpath
import re
import shlex

from context_harness.base.text import name_some
from context_harness.base.workspace import FOLDER
from context_harness.guards.commands.analysis import (
    canonical,
    has_content,
    is_data_file,
    is_irreplaceable,
    is_within,
    join_path,
)
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.repository import Git, files_below, is_generated
from context_harness.guards.commands.rules.expendable import (
    copy_advice,
    has_copy,
    is_named_for_tests,
    is_same_or_backup,
)
from context_harness.guards.commands.rules.lost_work import check_loss, exclusions, is_forced_clean, of_others
from context_harness.shell import Options

_LOCK_FILES = (".lock", ".lockb", "-lock.json", "-lock.yaml", "go.sum")
# These are taken for build output or leftovers only where git does not track them.
_OUTPUT_FOLDERS = ("build", "_build", "out", "target", "obj", "coverage", "tmp", "vendor")
_LEFTOVERS = (".bak", ".orig", ".rej", ".tmp", ".swp", "~")


def check_clean(git: Git, options: Options) -> None:
    """Judge what `git clean` takes besides untracked files: ignored data and, if forced twice, repositories."""
    flags = [option for option, _ in options.given if option in ("-x", "-X", "-d", "-f", "--force")]
    if not is_forced_clean(git, options) or options.has("-n", "--dry-run", "-i", "--interactive"):
        return
    if any(".gitignore" in stash.paths() for stash in git.work().stashes) and "-X" not in flags:
        flags.append("-x")  # The rules that spare a file today may have gone into the stash.
    lines = git.ask("clean", "--dry-run", *flags, *exclusions(options), "--", *options.operands).splitlines()
    paths = [line.removeprefix("Would remove ") for line in lines if line.startswith("Would remove ")]
    places = [posixpath.normpath(join_path(git.folder, path)) for path in paths]
    data, spared = [], []
    for place in places:
        files = files_below(place)
        _check_repositories(git, place, files, "git clean")
        if found := _data_among(git, git.root, files):
            data += found
            pattern = re.sub(r"[*?[]", r"[\g<0>]", place.removeprefix(git.root))
            if "-X" in flags:  # Here a pattern names more to delete, unless it is negated.
                spared += ["-e", f"!{pattern}", "-e", f"!{pattern}/**"]
            else:
                spared += ["-e", pattern]
    if data:
        advice = f"Spare them by adding `{shlex.join(spared)}` and this will pass."
        _ask_about_data(git, "`git clean` would delete", data, advice)


def check_removal(shell: Shell, place: str, program: str) -> None:
    """Judge the deletion of a file or folder on this machine, by anything but git."""
    project = Git(shell, shell.analysis.root)
    if "/.git/" in place:
        return
    if shell.is_temporary(place):  # There, only the project's own worktrees count.
        for tree in project.worktrees():
            if is_within(place, tree.folder) or is_within(tree.folder, place):
                _remove_from(tree, place, program)
        return
    files = files_below(place)
    around = project.at(posixpath.dirname(place))
    _check_record(shell, files, program)
    if around.at_hand and around.root != shell.analysis.home and not os.path.lexists(f"{place}/.git"):
        _remove_from(around, place, program)
    _check_repositories(around, place, files, program)
    if data := _data_among(around, place, files):
        _ask_about_data(around, f"`{program}` would delete", data, copy_advice(place))


def check_replacement(shell: Shell, file: str, program: str, source: str) -> None:
    """Judge writing data or secrets anew, or copying over any file."""
    git = Git(shell, posixpath.dirname(file))
    inputs = shell.analysis.made_from.get(source, ())
    is_edit = shell.locate(file) in map(shell.locate, inputs)  # sed s/a/b/ .env > new && mv new .env
    if is_edit or shell.is_temporary(file) or is_same_or_backup(shell, source, file):
        return
    if not is_irreplaceable(file):
        if git.at_hand:
            _remove_from(git, file, program)
        return
    is_committed = _is_known_to_git(git, file) and file.removeprefix(f"{git.root}/") not in git.work().paths()
    if not is_committed and _at_risk(git, file, [file]):
        _ask_about_data(git, f"`{program}` would overwrite", [file], copy_advice(file))


def _check_record(shell: Shell, files: list[str], program: str) -> None:
    """Outside git, the record of the conversations lies in our own folder."""
    workspace = shell.analysis.config.workspace
    journals = [file for file in files if file.endswith(".jsonl") and is_within(file, canonical(workspace.record))]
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
            git.analysis.ask("commands", f"{fact} {copy_advice(place)}")


def _has_own_history(git: Git) -> bool:
    if (git.repository.work and git.repository.work.stashes) or git.lookup("stash", "list"):
        return True
    # Away from the project, a repository that was never given a remote may be only an experiment.
    matters = git.analysis.config.workspace.contains(git.folder) or git.lookup("remote")
    if not matters or is_named_for_tests(posixpath.basename(git.folder)):
        return False
    return bool(git.lookup("rev-list", "-1", "--branches", "--not", "--remotes", "--tags"))


def _remove_from(git: Git, place: str, program: str) -> None:
    root, work = git.root, git.work()
    is_whole = is_within(root, place)
    at_risk = work.paths() if is_whole else work.unstaged | work.untracked  # What is staged stays in the index.
    lost = {path for path in at_risk if is_within(f"{root}/{path}", place) and _is_work(git, path)}
    is_all_new = lost and lost <= work.untracked and (is_whole or not git.lookup("ls-files", "--", place))
    check_loss(git, program, lost, place, named=lost if is_all_new else set())


def _is_work(git: Git, path: str) -> bool:
    """Tell whether deleting a changed file would lose anything. Build output is no work, even if it is not ignored."""
    *folders, name = path.split("/")
    if any(map(is_generated, [*folders, name])) or name.endswith(_LOCK_FILES):
        return False
    file = f"{git.root}/{path}"
    if path in git.work().untracked and (_is_output(git, file) or name.endswith(_LEFTOVERS)):
        return False
    return has_content(file) and not os.path.islink(file)


def _own_path(git: Git, path: str) -> str:
    """Return a path without the folders above its repository, the workspace or the home folder."""
    analysis = git.analysis
    tops = (git.root, analysis.root, analysis.home)
    return min((path.removeprefix(f"{top}/") for top in tops), key=len)


def _is_output(git: Git, path: str) -> bool:
    folders = _own_path(git, path).split("/")[:-1]
    return any(map(is_generated, folders)) or (not set(_OUTPUT_FOLDERS).isdisjoint(folders) and folders[0] != "src")


def _data_among(git: Git, place: str, files: list[str]) -> list[str]:
    """Return the databases and files of secrets that would be lost, and that git ignores or cannot see."""
    data = [file for file in files if (file == place or is_data_file(file)) and is_irreplaceable(file)]
    return _at_risk(git, place, [file for file in data if not _is_known_to_git(git, file)])


def _is_known_to_git(git: Git, file: str) -> bool:
    folder, name = posixpath.split(file)
    return bool(git.at(folder).lookup("ls-files", "--cached", "--others", "--exclude-standard", "--", name))


def _at_risk(git: Git, place: str, files: list[str]) -> list[str]:
    """Leave out the files that are throw-away, have a copy outside `place`, or are the conversation's own."""
    found = []
    for file in files:
        path = _own_path(git, file)
        if _is_output(git, file) or is_named_for_tests(path) or "cache" in path.lower() or f"/{FOLDER}/" in file:
            continue
        if not os.path.islink(file) and not has_copy(git.shell, file, place):
            found.append(file)
    root = git.analysis.root
    inside = {file.removeprefix(f"{root}/") for file in found if is_within(file, root)}
    own = inside - set(of_others(git.analysis, root, inside, inside))
    return [file for file in found if file.removeprefix(f"{root}/") not in own]


def _ask_about_data(git: Git, action: str, files: list[str], advice: str) -> None:
    names = [file.removeprefix(f"{git.analysis.start}/") for file in files]
    git.analysis.ask("data", f"{action} data or secrets that git cannot bring back: {name_some(names, 5)}. {advice}")
