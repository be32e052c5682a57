"""What the usual ways of naming a folder, a branch or the changed files would print. Git is not given them to run."""

import os

from context_harness.base.git import GitError
from context_harness.guards.commands.git.effects import read_options
from context_harness.guards.commands.git.repository import Git
from context_harness.guards.commands.inquiry import SOME, UNKNOWN
from context_harness.guards.commands.options import Options
from context_harness.guards.commands.programs import run_unknown
from context_harness.guards.commands.shell.state import Status

DIFF = f"{UNKNOWN}(uncommitted changes)"  # followed by its pathspecs, one a line
_MAKE_NO_FOLDERS = ("status", "diff", "log", "add", "commit", "fetch")
_HIDE_NO_CHANGE = ("--quiet", "--exit-code", "--cached", "--staged", "--no-ext-diff")  # unlike -w or --diff-filter
# Listing the changes costs a `git status`, so it is done only for a text with one of these.
_USES_OF_CHANGES = ("checkout", "restore", "reset", "clean", "switch", "rm ")


def note_output(git: Git, command: list[str]) -> Status:
    shell, options = git.shell, read_options(command)
    needs_changes = git.at_hand and any(word in shell.inquiry.text for word in _USES_OF_CHANGES)
    try:
        if command[0] in ("diff", "diff-index") and options.has("--quiet") and needs_changes:
            sees_all = all(option in _HIDE_NO_CHANGE for option, _ in options.given)
            return False if sees_all and _differing(git, options) else None
        if shell.captured and git.at_hand:
            printed = _name(git, command, options) or (needs_changes and _changes(git, command[0], options))
            if printed:
                shell.write(printed)
                return True
    except GitError:
        pass
    if command[0] in _MAKE_NO_FOLDERS:
        shell.write(UNKNOWN)
    else:
        run_unknown(shell)
    return None


def _name(git: Git, command: list[str], options: Options) -> str:
    root = git.repository.root
    match [word for word in command if word not in ("-q", "--quiet")]:
        case ["rev-parse", "--show-toplevel"]:
            return root + "\n"
        case ["rev-parse", "--show-cdup"]:
            return "../" * git.folder.removeprefix(root).count("/") + "\n"
        case ["rev-parse", "--git-dir" | "--absolute-git-dir" | "--git-common-dir"]:
            return root + "/.git\n"
        case ["branch", "--show-current"] | ["rev-parse", "--abbrev-ref", "HEAD" | "@"]:
            return git.branch() + "\n"
        case ["symbolic-ref", "--short", "HEAD"]:
            return git.branch() + "\n"
        case ["symbolic-ref" | "rev-parse", *_, ref] if ref.removeprefix("refs/remotes/") == "origin/HEAD":
            head = git.lookup("symbolic-ref", "-q", "refs/remotes/origin/HEAD")
            if head and options.has("--short" if command[0] == "symbolic-ref" else "--abbrev-ref"):
                return head.removeprefix("refs/remotes/") + "\n"
            return head + "\n" if head and command[0] == "symbolic-ref" else ""
        case ["diff", *_] if all(option in ("--no-color", "--binary") for option, _ in options.given):
            return "\n".join([DIFF, *_pathspecs(options)])
    return ""


def _changes(git: Git, name: str, options: Options) -> str:
    """Of the files that git would list, return those with uncommitted work."""
    if name == "status" and options.has("-s", "--short", "--porcelain"):
        return _status(git, options)
    if name == "diff" and options.has("--name-only") and not options.has("--diff-filter"):
        paths = _differing(git, options)
        if not paths and _pathspecs(options):  # These may be commits, as in `git diff --name-only main`.
            return ""
    elif name == "ls-files":
        group = git.work().untracked if options.has("-o", "--others") else git.work().unstaged
        paths = {_from_folder(git, path) for path in group & git.matching(options.operands)}
    else:
        return ""
    listed = sorted(paths) + [SOME] * (name == "ls-files" or not paths)
    return "".join(path + ("\0" if options.has("-z") else "\n") for path in listed)


def _status(git: Git, options: Options) -> str:
    if options.has("-b", "--branch", "-z") or options.value("--porcelain") == "v2":
        return ""
    work = git.work()
    paths = work.paths() - (work.untracked if options.has("-u", "--untracked-files") else set())
    lines = []
    for path in sorted(paths & git.matching(options.operands)):
        code = "??" if path in work.untracked else " M"[path in work.staged] + " M"[path in work.unstaged]
        lines.append(f"{code} {path if options.has('--porcelain') else _from_folder(git, path)}\n")
    return "".join(lines)


def _differing(git: Git, options: Options) -> set[str]:
    work = git.work()
    if options.has("--cached", "--staged"):
        paths = work.staged
    else:
        paths = work.unstaged | work.staged if "HEAD" in options.operands else work.unstaged
    return paths & git.matching(_pathspecs(options))


def _pathspecs(options: Options) -> list[str]:
    return [operand for operand in options.operands if operand != "HEAD"]


def _from_folder(git: Git, path: str) -> str:
    return os.path.relpath(f"{git.repository.root}/{path}", git.folder).replace(os.sep, "/")
