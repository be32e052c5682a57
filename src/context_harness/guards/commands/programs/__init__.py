"""What each program would do. Its module is loaded only when a command uses it."""

from context_harness.config import Config
from context_harness.guards.commands.interpreter import Model, Shell, Status
from context_harness.shell import program_name

_OUTPUTS = (
    "echo printf cat tee sort uniq tac tr base64 pwd dirname basename realpath readlink mktemp printenv which "
    "head tail grep sed cut whoami logname id getent ls mkdir ln"
)
_DISK_TOOLS = (
    "dd mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs newfs wipefs shred blkdiscard parted fdisk gdisk cfdisk sfdisk "
    "sgdisk cryptsetup pvcreate badblocks nvme hdparm diskutil ddrescue mdadm zpool pv curl wget tar qemu-img"
)
_FILE_WRITERS = "cp mv install touch truncate zip trash prettier eslint biome black isort ruff gofmt rustfmt rubocop"
_INTERPRETERS = "python py pypy node nodejs bun deno tsx perl ruby php awk gawk lua rscript"
_WINDOWS_COMMANDS = (
    "remove-item ri rd rmdir del erase format format-volume clear-disk remove-partition initialize-disk "
    "invoke-expression iex icacls takeown diskpart"
)


def model_of(config: Config, name: str) -> Model | None:
    """Return the function that follows a program, or None if neither we nor the team's rules know of it."""
    model = _built_in(name)
    if not any(name in rule.lower() or name == program_name(rule.partition(" ")[0]) for rule in config.guards.deny):
        return model

    def unless_denied(shell: Shell, arguments: list[str]) -> Status:
        from context_harness.guards.team import denied_reason

        if reason := denied_reason(config, arguments):
            shell.analysis.refuse("team", reason)
        return (model or tool)(shell, arguments)

    return unless_denied


def tool(shell: Shell, arguments: list[str]) -> Status:
    """Follow a program of which we know at most that some of its commands destroy data."""
    from context_harness.guards.commands.rules.data import check_data

    check_data(shell, arguments)
    shell.run_unknown()
    return None


def _built_in(name: str) -> Model | None:
    model: Model
    if name in _OUTPUTS.split():
        from context_harness.guards.commands.programs.outputs import harmless as model
    elif name in ("rm", "rimraf", "unlink"):
        from context_harness.guards.commands.programs.files import remove as model
    elif name in ("chmod", "chown", "chgrp", "chattr", "setfacl", "chflags"):
        from context_harness.guards.commands.programs.files import change_permissions as model
    elif name == ">":  # The interpreter hands over a redirection as if it were a program.
        from context_harness.guards.commands.programs.files import redirect as model
    elif name == "rsync":
        from context_harness.guards.commands.programs.files import synchronise as model
    elif name in _DISK_TOOLS.split():
        from context_harness.guards.commands.programs.files import disk_tool as model
    elif name in _FILE_WRITERS.split():
        from context_harness.guards.commands.programs.files import file_writer as model
    elif name == "git":
        from context_harness.guards.commands.programs.git import git as model
    elif name == "patch":
        from context_harness.guards.commands.programs.git import patch as model
    elif name == "find":
        from context_harness.guards.commands.programs.find import find as model
    elif name in ("fd", "fdfind"):
        from context_harness.guards.commands.programs.find import fd as model
    elif name in ("make", "just", "task", "composer"):
        from context_harness.guards.commands.programs.tasks import task as model
    elif name in _INTERPRETERS.split():
        from context_harness.guards.commands.programs.scripts import interpreter as model
    elif name in ("powershell", "pwsh"):
        from context_harness.guards.commands.programs.powershell import powershell as model
    elif name == "cmd":
        from context_harness.guards.commands.programs.windows import cmd as model
    elif name in _WINDOWS_COMMANDS.split():
        from context_harness.guards.commands.programs.windows import windows_command as model
    else:
        return _wrapper(name)
    return model


def _wrapper(name: str) -> Model | None:
    model: Model
    if name in ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish"):
        from context_harness.guards.commands.programs.wrappers import posix_shell as model
    elif name in ("su", "runuser", "script", "at", "nix-shell"):
        from context_harness.guards.commands.programs.wrappers import command_option as model
    elif name in ("xargs", "parallel"):
        from context_harness.guards.commands.programs.wrappers import xargs as model
    elif name == "tmux":
        from context_harness.guards.commands.programs.wrappers import tmux as model
    elif name == "screen":
        from context_harness.guards.commands.programs.wrappers import screen as model
    elif name == "ssh":
        from context_harness.guards.commands.programs.wrappers import ssh as model
    elif name == "wsl":
        from context_harness.guards.commands.programs.wrappers import wsl as model
    else:
        from context_harness.guards.commands.rules.data import knows
        from context_harness.shell.wrappers import WRAPPERS

        if name not in WRAPPERS and name not in ("sail", "symfony"):
            return tool if knows(name) else None
        from context_harness.guards.commands.programs.wrappers import wrapper as model
    return model
