"""`git`: its options and aliases, and what a subcommand would save, switch or print. Git is not given it to run."""

import os
import posixpath
import re

from context_harness.guards.commands.analysis import (
    ENTRIES,
    FILES,
    SOME,
    UNKNOWN,
    Repository,
    UncommittedWork,
    join_path,
)
from context_harness.guards.commands.interpreter import Shell, Status
from context_harness.guards.commands.interpreter.follow import follow_process, run
from context_harness.guards.commands.repository import DIFF, Git, read_options
from context_harness.shell import Options, first_of, parse_options, split_words, without_first

_DISCARDING = "reset checkout restore switch clean rm apply checkout-index read-tree stash worktree submodule"
# Git ignores an alias that has the name of one of its commands, so these need no question.
_COMMON = (
    "add am bisect blame branch cherry-pick clone commit config describe diff fetch grep init log ls-files merge "
    "mv pull push rebase reflog remote rev-list rev-parse revert show status submodule symbolic-ref tag"
)
_MAX_ALIASES = 10
_MAKE_NO_FOLDERS = ("status", "diff", "log", "add", "commit", "fetch")
_HIDE_NO_CHANGE = ("--quiet", "--exit-code", "--cached", "--staged", "--no-ext-diff")  # unlike -w or --diff-filter
# Listing the changes costs a `git status`, so it is done only for a text with one of these.
_USES_OF_CHANGES = ("checkout", "restore", "reset", "clean", "switch", "rm ")


def git(shell: Shell, arguments: list[str], aliases_followed: int = 0) -> Status:
    arguments = [argument.replace(ENTRIES, "*").replace(FILES, "*") for argument in arguments]
    options = parse_options(arguments, "-C -c --git-dir --work-tree --namespace --config-env", interspersed=False)
    command = options.operands
    if not command or options.has("--help", "-h", "--version") or {"--help", "-h"} & set(command):
        return None
    folder = shell.locate(join_path(".", *options.values("-C")))
    top = options.value("--work-tree") or shell.value("GIT_WORK_TREE").replace(UNKNOWN, "")
    if top:
        top = shell.locate(join_path(folder, top))
        if not folder.startswith(top):
            folder = top
    settings = {key.lower(): value for key, _, value in (each.partition("=") for each in options.values("-c"))}
    view = Git(shell, folder, settings, top)

    if command[0] not in f"{_DISCARDING} {_COMMON}".split() and (alias := view.setting(f"alias.{command[0]}")):
        if alias.startswith("!"):
            child = _child(view)
            child.arguments = command
            if command[1:]:
                alias += ' "$@"'
            return follow_process(child, alias[1:])
        if aliases_followed < _MAX_ALIASES:
            return git(shell, [*arguments[: -len(command)], *split_words(alias), *command[1:]], aliases_followed + 1)
    if shell.analysis.config.guards.protected:
        _check_changed_paths(view, command)
    _judge(view, command)
    _follow_inner_commands(view, command)
    _note_effects(view, command)
    return _note_output(view, command)


def patch(shell: Shell, arguments: list[str]) -> Status:
    """`git diff | patch -R` is `git apply -R` by another name."""
    return git(shell, ["git", "apply", *arguments[1:]])


def _child(view: Git) -> Shell:
    child = view.shell.spawn()
    child.cwd = view.root or view.folder
    return child


def _follow_inner_commands(view: Git, command: list[str]) -> None:
    match command:
        case ["rebase", *_]:
            for text in read_options(command).values("-x", "--exec"):
                follow_process(_child(view), text)
        case ["bisect", "run", *words]:
            run(_child(view), words)
        case ["submodule", *_] if "foreach" in command:
            words = parse_options(command[command.index("foreach") :], interspersed=False).operands
            for folder in [module.folder for module in view.submodules()] or [UNKNOWN]:
                child = _child(view)
                child.cwd, child.knows_environment = folder, False
                follow_process(child, " ".join(words))


def _check_changed_paths(view: Git, command: list[str]) -> None:
    """Judge the paths that a subcommand names, or that stand in the patch that it is given."""
    from context_harness.guards.commands.rules import check_change

    name, options, shell = command[0], read_options(command), view.shell
    index_only = options.has("--cached", "--staged", "-S") and not options.has("-W", "--worktree")
    if index_only or options.has("-n", "--dry-run", "--check", "--stat"):
        return
    paths = []
    if name in ("mv", "rm"):
        paths = options.operands
    elif name in ("checkout", "restore", "apply"):
        paths = [path for path in options.operands if os.path.lexists(join_path(view.folder, path))]
    if name == "apply":
        patches = "\n".join([shell.stdin.text, *map(shell.read_file, options.operands)])
        paths = [path for path in paths if not path.endswith((".patch", ".diff"))]
        paths += re.findall(r"(?m)^(?:\+\+\+|---) (?:[ab]/)?([^\t\n]+)", patches)
    for path in paths:
        is_moved_into = name == "mv" and path == paths[-1]
        deep = name in ("mv", "rm") and not is_moved_into
        check_change(shell, join_path(view.folder, path), f"git {name}", recursive=deep)


def _judge(view: Git, command: list[str]) -> None:
    name = command[0]
    discards = name in _DISCARDING.split()
    overwrites = name in ("show", "cat-file") and view.shell.overwritten not in ("", "/dev/null")
    if UNKNOWN in name:
        view.analysis.unchecked("the git subcommand is known only once it runs")
    elif name == "push":
        from context_harness.guards.commands.rules.catastrophes import check_push

        check_push(view, command)
    elif (discards or overwrites) and view.at_hand:
        from context_harness.guards.commands.rules.lost_work import check_discard

        if name == "clean":
            from context_harness.guards.commands.rules.removal import check_clean

            check_clean(view, read_options(command))
        check_discard(view, command)
    elif discards and name != "submodule" and (view.shell.remote or UNKNOWN in view.folder):
        view.analysis.unchecked(f"`git {name}` runs in a repository that cannot be asked from here")


def _note_effects(git: Git, command: list[str]) -> None:
    name, options = command[0], read_options(command)
    operands, analysis = options.operands, git.analysis
    if name in _SAVING and not options.has("--dry-run", "-p", "--patch"):
        git.repository.pending.append(lambda work: _SAVING[name](git, options, work))
        git.repository.stash_applied |= name == "stash" and operands[:1] in (["apply"], ["pop"])
    if name in ("checkout", "switch"):
        _switch(git, name, options)
    elif name == "branch" and options.has("-m", "-M") and len(operands) == 1:
        git.repository.branch = operands[0]
    elif name in ("branch", "tag") and len(operands) == 2:
        git.repository.kept_stashes.add(operands[1])
    elif name == "config" and len(pair := without_first(operands, "set")) == 2:
        analysis.git_settings[pair[0].lower()] = pair[1]
    elif name in ("init", "clone") or command[:2] == ["worktree", "add"]:
        folders = operands if name == "init" else operands[1:]
        root = git.at(first_of(folders, posixpath.basename("".join(operands)).removesuffix(".git"))).folder
        analysis.repositories.setdefault(root, Repository(root))


def _add(git: Git, options: Options, work: UncommittedWork) -> None:
    if options.has("-n", "-N") or not (options.operands or options.has("-A", "--all", "-u", "--update")):
        return
    paths = git.matching(options.operands)
    if not options.has("-u", "--update"):
        work.staged |= work.untracked & paths
        work.added |= work.untracked & paths
        work.untracked -= paths
    work.staged |= work.unstaged & paths
    work.unstaged -= paths


def _commit(git: Git, options: Options, work: UncommittedWork) -> None:
    if options.has("-a", "--all") or options.operands:
        work.forget(git.matching(options.operands) - work.untracked)
    if not options.operands or options.has("-i", "--include"):
        work.taken |= work.staged
        work.staged.clear()
        work.added.clear()


def _stash(git: Git, options: Options, work: UncommittedWork) -> None:
    action, *paths = options.operands or ["push"]
    if options.before_dashes == 0:  # git stash -- PATH
        action, paths = "push", options.operands
    if action in ("pop", "apply") and work.stashes:
        work.unstaged |= work.stashes[-1].unstaged
        work.untracked |= work.stashes[-1].untracked
        if action == "pop":
            work.stashes.pop()
    elif action in ("push", "save"):
        chosen, stash = git.matching(paths if action == "push" else []), UncommittedWork()
        stash.unstaged = chosen & work.staged
        if not options.has("-S", "--staged"):
            stash.unstaged |= chosen & work.unstaged
        if options.has("-u", "--include-untracked", "-a", "--all"):
            stash.untracked = chosen & work.untracked
        work.forget(stash.paths())
        work.stashes.append(stash)


def _unstage(git: Git, options: Options, work: UncommittedWork) -> None:
    """`git reset` and `git restore --staged` leave the changes in the work tree."""
    if not options.has("--soft"):
        operands = options.operands
        if operands and git.is_commit(operands[0]):
            operands = operands[1:]
        paths = work.staged & git.matching(operands)
        work.untracked |= paths & work.added
        work.unstaged |= paths - work.added
        work.staged -= paths
        work.added -= paths


_SAVING = {"add": _add, "commit": _commit, "stash": _stash, "reset": _unstage, "restore": _unstage}


def _switch(git: Git, name: str, options: Options) -> None:
    repository, operands = git.repository, options.operands
    branch = options.value("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
    if not branch and len(operands) == 1 and options.before_dashes in (None, 1):
        if name == "checkout" and os.path.lexists(join_path(git.folder, operands[0])):
            return
        branch = repository.previous_branch if operands[0] == "-" else operands[0]
    if branch:
        repository.previous_branch, repository.branch = repository.branch or "HEAD", branch
        if branch == "HEAD":
            repository.branch = None


def _note_output(git: Git, command: list[str]) -> Status:
    shell, options = git.shell, read_options(command)
    needs_changes = git.at_hand and any(word in shell.analysis.text for word in _USES_OF_CHANGES)
    if command[0] in ("diff", "diff-index") and options.has("--quiet") and needs_changes:
        sees_all = all(option in _HIDE_NO_CHANGE for option, _ in options.given)
        return False if sees_all and _differing(git, options) else None
    if shell.captured and git.at_hand:
        printed = _name(git, command, options) or (needs_changes and _changes(git, command[0], options))
        if printed:
            shell.write(printed)
            return True
    if command[0] in _MAKE_NO_FOLDERS:
        shell.write(UNKNOWN)
    else:
        shell.run_unknown()
    return None


def _name(git: Git, command: list[str], options: Options) -> str:
    """Return what a question about a folder or a branch would print."""
    match [word for word in command if word not in ("-q", "--quiet")]:
        case ["rev-parse", "--show-toplevel"]:
            return git.root + "\n"
        case ["rev-parse", "--show-cdup"]:
            return "../" * git.folder.removeprefix(git.root).count("/") + "\n"
        case ["rev-parse", "--git-dir" | "--absolute-git-dir" | "--git-common-dir"]:
            return git.root + "/.git\n"
        case ["branch", "--show-current"] | ["rev-parse", "--abbrev-ref", "HEAD" | "@"]:
            return git.branch() + "\n"
        case ["symbolic-ref", "--short", "HEAD"]:
            return git.branch() + "\n"
        case ["symbolic-ref" | "rev-parse", *_, "origin/HEAD" | "refs/remotes/origin/HEAD"]:
            head = git.lookup("symbolic-ref", "-q", "refs/remotes/origin/HEAD")
            if head and command[0] == "symbolic-ref" and not options.has("--short"):
                return head + "\n"
            if head and (command[0] == "symbolic-ref" or options.has("--abbrev-ref")):
                return head.removeprefix("refs/remotes/") + "\n"
        case ["diff", *_] if all(option in ("--no-color", "--binary") for option, _ in options.given):
            return "\n".join([DIFF, *_pathspecs(options)])
    return ""


def _changes(git: Git, name: str, options: Options) -> str:
    """Of the files that git would list, return those with uncommitted work."""
    is_short = options.has("-s", "--short", "--porcelain") and options.value("--porcelain") != "v2"
    if name == "status" and is_short and not options.has("-b", "--branch"):
        work = git.work()
        paths = work.paths() & git.matching(options.operands)
        if options.has("-u", "--untracked-files"):
            paths -= work.untracked
        listed = [_status_line(git, path, options.has("--porcelain", "-z")) for path in sorted(paths)]
    elif name == "diff" and options.has("--name-only") and not options.has("--diff-filter"):
        listed = sorted(_differing(git, options))
        if not listed and not _pathspecs(options):  # Operands may be commits, as in `git diff --name-only main`.
            listed = [SOME]
    elif name == "ls-files":
        group = git.work().untracked if options.has("-o", "--others") else git.work().unstaged
        listed = [*sorted(_from_folder(git, path) for path in group & git.matching(options.operands)), SOME]
    else:
        return ""
    return "".join(line + ("\0" if options.has("-z") else "\n") for line in listed)


def _status_line(git: Git, path: str, from_root: bool) -> str:
    work = git.work()
    code = "".join("M" if path in group else " " for group in (work.staged, work.unstaged))
    if path in work.untracked:
        code = "??"
    return f"{code} {path if from_root else _from_folder(git, path)}"


def _differing(git: Git, options: Options) -> set[str]:
    work = git.work()
    paths = work.unstaged
    if options.has("--cached", "--staged"):
        paths = work.staged
    elif "HEAD" in options.operands:
        paths = work.unstaged | work.staged
    return paths & git.matching(_pathspecs(options))


def _pathspecs(options: Options) -> list[str]:
    return [operand for operand in options.operands if operand != "HEAD"]


def _from_folder(git: Git, path: str) -> str:
    return os.path.relpath(f"{git.root}/{path}", git.folder).replace(os.sep, "/")
