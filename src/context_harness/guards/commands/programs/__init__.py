"""What each program would do. Its module is loaded only when a command uses it."""

from context_harness.config import Config
from context_harness.guards.commands.interpreter import Model, Shell, Status

# For each function of this package, the programs that it follows.
_MODELS = {
    "outputs.echo": "echo",
    "outputs.printf": "printf",
    "outputs.ls": "ls",
    "outputs.mkdir": "mkdir",
    "outputs.pass_on": "cat sort uniq tac tr base64",
    "outputs.print_name": "pwd dirname basename realpath readlink mktemp printenv which whoami logname id",
    "outputs.filter_lines": "head tail grep sed cut",
    "files.remove": "rm rimraf unlink",
    "files.change_permissions": "chmod chown chgrp chattr setfacl chflags",
    "files.copy": "cp mv install ln",
    "files.synchronise": "rsync scp",
    "files.redirect": "> >>",
    "files.tee": "tee",
    "files.change": "touch truncate trash prettier eslint biome black isort ruff gofmt rustfmt rubocop",
    "files.write_anew": "dd mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs newfs wipefs shred blkdiscard parted fdisk "
    "gdisk cfdisk sfdisk sgdisk cryptsetup pvcreate badblocks nvme hdparm diskutil ddrescue mdadm zpool pv curl wget "
    "tar zip qemu-img",
    "git.git": "git",
    "git.patch": "patch",
    "find.find": "find",
    "find.fd": "fd fdfind",
    "scripts.task": "make just task composer",
    "scripts.interpreter": "python py pypy node nodejs bun deno tsx perl ruby php awk gawk lua rscript",
    "windows.powershell": "powershell pwsh",
    "windows.cmd": "cmd",
    "windows.windows_command": "remove-item ri rd rmdir del erase format format-volume clear-disk remove-partition "
    "initialize-disk invoke-expression iex icacls takeown diskpart",
    "wrappers.posix_shell": "sh bash zsh dash ksh ash fish",
    "wrappers.command_option": "su runuser script at nix-shell",
    "wrappers.xargs": "xargs parallel",
    "wrappers.tmux": "tmux",
    "wrappers.screen": "screen",
    "wrappers.ssh": "ssh",
    "wrappers.wsl": "wsl",
    "wrappers.wrapper": "sail symfony",
}


def model_of(config: Config, name: str) -> Model | None:
    """Return the function that follows a program, or None if neither we nor the team's rules know of it."""
    model = _built_in(name)
    if not config.guards.deny:
        return model
    from context_harness.guards.team import denied_reason, may_deny

    if not may_deny(config, name):
        return model

    def unless_denied(shell: Shell, arguments: list[str]) -> Status:
        if reason := denied_reason(config, arguments):
            shell.analysis.refuse("team", reason)
        return (model or tool)(shell, arguments)

    return unless_denied


def tool(shell: Shell, arguments: list[str]) -> None:
    """Follow a program of which we know at most that some of its commands destroy data."""
    from context_harness.guards.commands.rules.data import check_data

    check_data(shell, arguments)
    shell.run_unknown()


def _built_in(name: str) -> Model | None:
    for function, programs in _MODELS.items():
        if name in programs.split():
            return _load(function)
    from context_harness.shell.wrappers import WRAPPERS

    if name in WRAPPERS:
        return _load("wrappers.wrapper")
    from context_harness.guards.commands.rules.data import knows

    return tool if knows(name) else None


def _load(function: str) -> Model:
    module, _, name = function.partition(".")
    model: Model = getattr(__import__(f"{__name__}.{module}", fromlist=[name]), name)
    return model
