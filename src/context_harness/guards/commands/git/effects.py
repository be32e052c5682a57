"""What git commands would save or switch, for the parts of the command that follow them."""

import os
import posixpath

from context_harness.guards.commands.git.repository import Git, Repository, Work
from context_harness.guards.commands.options import Options, parse_options

_VALUED = {
    "commit": "-m -F -C -c -t --message --file --author --date --fixup --squash --reuse-message --trailer",
    "stash": "-m --message",
    "checkout": "-b -B --orphan --conflict",
    "switch": "-c -C --create --force-create --orphan",
    "restore": "-s --source",
    "clean": "-e --exclude",
    "clone": "-b -o -c --branch --depth --origin",
    "worktree": "-b -B",
    "apply": "-p -C",
    "rebase": "-x -s -X --exec --onto",
    "init": "-b --initial-branch",
}


def read_options(command: list[str]) -> Options:
    return parse_options(command, _VALUED.get(command[0], ""))


def note_effects(git: Git, command: list[str]) -> None:
    name, options = command[0], read_options(command)
    operands, inquiry = options.operands, git.shell.inquiry
    if name in _SAVING and not options.has("--dry-run", "-p", "--patch"):
        git.repository.pending.append(lambda work: _SAVING[name](git, options, work))
        git.repository.stash_applied |= name == "stash" and operands[:1] in (["apply"], ["pop"])
    if name in ("checkout", "switch"):
        _switch(git, name, options)
    elif name == "branch" and options.has("-m", "-M") and len(operands) == 1:
        git.repository.branch = operands[0]
    elif name == "config" and len(pair := operands[operands[:1] == ["set"] :]) == 2:
        inquiry.git_settings[pair[0].lower()] = pair[1]
    elif name in ("init", "clone") or command[:2] == ["worktree", "add"]:
        named = operands[name != "init" :][:1] or [posixpath.basename("".join(operands)).removesuffix(".git")]
        root = git.shell.locate(posixpath.join(git.folder, named[0]))
        inquiry.repositories.setdefault(root, Repository(root))


def _add(git: Git, options: Options, work: Work) -> None:
    if options.has("-n", "-N") or not (options.operands or options.has("-A", "--all", "-u", "--update")):
        return
    paths = git.matching(options.operands)
    new = set() if options.has("-u", "--update") else work.untracked & paths
    work.staged |= new | (work.unstaged & paths)
    work.added |= new
    work.untracked -= new
    work.unstaged -= paths


def _commit(git: Git, options: Options, work: Work) -> None:
    if options.has("-a", "--all") or options.operands:
        work.forget(git.matching(options.operands) - work.untracked)
    if not options.operands or options.has("-i", "--include"):
        work.staged.clear()
        work.added.clear()


def _stash(git: Git, options: Options, work: Work) -> None:
    action, *paths = ["push", *options.operands] if options.before_dashes == 0 else options.operands or ["push"]
    if action in ("pop", "apply") and work.stashes:
        stash = work.stashes.pop() if action == "pop" else work.stashes[-1]
        work.unstaged |= stash.unstaged
        work.untracked |= stash.untracked
    elif action in ("push", "save"):
        chosen, stash = git.matching(paths if action == "push" else []), Work()
        stash.unstaged = chosen & (work.staged if options.has("-S", "--staged") else work.staged | work.unstaged)
        stash.untracked = chosen & work.untracked if options.has("-u", "--include-untracked", "-a", "--all") else set()
        work.forget(stash.paths())
        work.stashes.append(stash)


def _unstage(git: Git, options: Options, work: Work) -> None:
    """`git reset` and `git restore --staged` leave the changes in the work tree."""
    if not options.has("--soft"):
        operands = options.operands
        paths = work.staged & git.matching(operands[1:] if operands and git.is_commit(operands[0]) else operands)
        work.untracked |= paths & work.added
        work.unstaged |= paths - work.added
        work.staged -= paths
        work.added -= paths


_SAVING = {"add": _add, "commit": _commit, "stash": _stash, "reset": _unstage, "restore": _unstage}


def _switch(git: Git, name: str, options: Options) -> None:
    repository, operands = git.repository, options.operands
    branch = options.value("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
    if not branch and len(operands) == 1 and options.before_dashes in (None, 1):
        is_path = name == "checkout" and os.path.lexists(posixpath.join(git.folder, operands[0]))
        branch = "" if is_path else repository.previous_branch if operands[0] == "-" else operands[0]
    if branch:
        repository.previous_branch, repository.branch = repository.branch or "HEAD", branch
        if branch == "HEAD":
            repository.branch = None
