"""`git`: its global options and aliases, then the subcommand."""

import posixpath
import shlex

from context_harness.git import GitError
from context_harness.guards.commands.git.effects import note_effects
from context_harness.guards.commands.git.repository import Git
from context_harness.guards.commands.inquiry import ENTRIES, FILES, UNKNOWN
from context_harness.guards.commands.options import parse_options
from context_harness.guards.commands.programs import follow_in
from context_harness.guards.commands.shell.state import Shell, Status

_DISCARDING = "reset checkout restore switch clean rm apply checkout-index read-tree stash worktree"
# Git ignores an alias that has the name of one of its commands, so these need no question.
_COMMON = (
    "add am bisect blame branch cherry-pick clone commit config describe diff fetch grep init log ls-files merge "
    "mv pull push rebase reflog remote rev-list rev-parse revert show status submodule symbolic-ref tag"
)
_MAX_ALIASES = 10


def git(shell: Shell, arguments: list[str], aliases_followed: int = 0) -> Status:
    arguments = [argument.replace(ENTRIES, "*").replace(FILES, "*") for argument in arguments]
    options = parse_options(arguments, "-C -c --git-dir --work-tree --namespace --config-env", interspersed=False)
    command = options.operands
    if not command or options.has("--help", "-h", "--version") or {"--help", "-h"} & set(command):
        return None
    folder = shell.locate(posixpath.join(".", *options.values("-C")))
    top = options.value("--work-tree") or shell.value("GIT_WORK_TREE").replace(UNKNOWN, "")
    if top := top and shell.locate(posixpath.join(folder, top)):
        folder = folder if folder.startswith(top) else top
    settings = {key.lower(): value for key, _, value in (each.partition("=") for each in options.values("-c"))}
    view = Git(shell, folder, settings, top)

    if command[0] not in f"{_DISCARDING} {_COMMON}".split() and (alias := view.setting(f"alias.{command[0]}")):
        if alias.startswith("!"):
            child = shell.spawn()
            child.cwd, child.arguments = view.repository.root or folder, command
            return follow_in("bash", child, alias[1:] + ' "$@"' * (len(command) > 1))
        if aliases_followed < _MAX_ALIASES:
            return git(shell, [*arguments[: -len(command)], *_words(alias), *command[1:]], aliases_followed + 1)
    try:
        _judge(view, command)
    except GitError as error:
        shell.inquiry.unchecked(f"git could not say what would be lost ({str(error).rstrip('.')})")
    note_effects(view, command)
    return None


def _judge(view: Git, command: list[str]) -> None:
    if UNKNOWN in command[0]:
        view.shell.inquiry.unchecked("the git subcommand is known only once it runs")
    elif command[0] == "push":
        from context_harness.guards.commands.rules.pushes import check_push

        check_push(view, command)
    elif (command[0] in _DISCARDING.split() or _overwrites(view, command)) and view.at_hand:
        from context_harness.guards.commands.rules.lost_work import check_discard

        check_discard(view, command)
    elif command[0] in _DISCARDING.split() and (view.shell.remote or UNKNOWN in view.folder):
        view.shell.inquiry.unchecked(f"`git {command[0]}` runs in a repository that cannot be asked from here")


def _overwrites(view: Git, command: list[str]) -> bool:
    return command[0] in ("show", "cat-file") and view.shell.overwritten not in ("", "/dev/null")


def _words(alias: str) -> list[str]:
    try:
        return shlex.split(alias[:10_000])
    except ValueError:
        return []
