"""`git`: its global options and aliases, then the subcommand."""

import posixpath
import shlex

from context_harness.base.git import GitError
from context_harness.guards.commands.git.effects import note_effects, read_options
from context_harness.guards.commands.git.printing import note_output
from context_harness.guards.commands.git.repository import Git
from context_harness.guards.commands.inquiry import ENTRIES, FILES, UNKNOWN
from context_harness.guards.commands.options import parse_options
from context_harness.guards.commands.programs import follow_in, run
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
            child = _child(view)
            child.arguments = command
            return follow_in("bash", child, alias[1:] + ' "$@"' * (len(command) > 1))
        if aliases_followed < _MAX_ALIASES:
            return git(shell, [*arguments[: -len(command)], *_words(alias), *command[1:]], aliases_followed + 1)
    try:
        _judge(view, command)
    except GitError as error:
        shell.inquiry.unchecked(f"git could not say what would be lost ({str(error).rstrip('.')})")
    _follow_inner_commands(view, command)
    note_effects(view, command)
    return note_output(view, command)


def patch(shell: Shell, arguments: list[str]) -> Status:
    """`git diff | patch -R` is `git apply -R` by another name."""
    return git(shell, ["git", "apply", *arguments[1:]])


def _child(view: Git) -> Shell:
    child = view.shell.spawn()
    child.cwd = view.repository.root or view.folder
    return child


def _follow_inner_commands(view: Git, command: list[str]) -> None:
    match command:
        case ["rebase", *_]:
            for text in read_options(command).values("-x", "--exec"):
                follow_in("bash", _child(view), text)
        case ["bisect", "run", *words]:
            run(_child(view), words)
        case ["submodule", *_] if "foreach" in command:
            child = _child(view)
            child.cwd, child.knows_environment = UNKNOWN, False
            words = parse_options(command[command.index("foreach") :], interspersed=False).operands
            follow_in("bash", child, " ".join(words))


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
