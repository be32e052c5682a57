"""What each program would do. Its module is loaded only when a command uses it."""

from context_harness.guards.commands.analysis import Analysis
from context_harness.guards.commands.interpreter import Model, Shell, Status
from context_harness.shell import family_of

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


def model_of(analysis: Analysis, name: str) -> Model | None:
    """Return the function that follows a program, or None if neither we nor the team's rules know of it."""
    if any(family_of(name) in rule.lower() for rule in analysis.config.guards.deny):
        return _unless_denied
    return _built_in(name)


def _unless_denied(shell: Shell, arguments: list[str]) -> Status:
    from context_harness.guards.team import denied_reason

    if reason := denied_reason(shell.analysis.config, arguments):
        shell.analysis.refuse("team", reason)
    if model := _built_in(arguments[0]):
        return model(shell, arguments)
    shell.run_unknown()
    return None


def _built_in(name: str) -> Model | None:
    for function, programs in _MODELS.items():
        if name in programs.split():
            return _load(function)
    from context_harness.shell.wrappers import WRAPPERS

    if name in WRAPPERS:
        return _load("wrappers.wrapper")
    from context_harness.guards.commands.rules.data import check_data, knows

    return check_data if knows(name) else None


def _load(function: str) -> Model:
    module, _, name = function.partition(".")
    model: Model = getattr(__import__(f"{__name__}.{module}", fromlist=[name]), name)
    return model
