"""Which module knows each program. A module is imported only when a command uses one of its programs."""

from collections.abc import Callable

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.shell.state import Shell, Status

_HANDLERS = {
    "rules.folders:remove": "rm rimraf",
    "rules.folders:change_permissions": "chmod chown chgrp chattr setfacl chflags",
    "rules.folders:synchronise": "rsync",
    "rules.devices:disk_tool": "dd mkfs mke2fs mkswap mkdosfs mkntfs mkexfatfs newfs wipefs shred blkdiscard parted "
    "fdisk gdisk cfdisk sfdisk sgdisk cryptsetup pvcreate badblocks nvme hdparm diskutil ddrescue mdadm zpool "
    "cp pv curl wget tar qemu-img",
    "git:git": "git",
    "git:patch": "patch",
    "find:find": "find",
    "fd:fd": "fd fdfind",
    "wrappers:prefix": "sudo doas pkexec env nohup nice ionice timeout time stdbuf setsid command exec busybox "
    "caffeinate chronic unbuffer strace taskset chrt flock rtk npx bunx watch noglob nocorrect sshpass unshare "
    "systemd-run xvfb-run chroot",
    "wrappers:runner": "harness-cli uv poetry pipenv pdm conda bundle pnpm npm yarn direnv mise pixi rye hatch",
    "wrappers:posix_shell": "sh bash zsh dash ksh ash fish",
    "wrappers:command_option": "su runuser script at nix-shell",
    "terminals:tmux": "tmux",
    "terminals:screen": "screen",
    "wrappers:xargs": "xargs parallel",
    "machines:ssh": "ssh",
    "machines:wsl": "wsl",
    "machines:container": "docker podman",
    "scripts:interpreter": "python py pypy node nodejs bun deno tsx perl ruby php awk gawk lua rscript",
    "windows.launch:powershell": "powershell pwsh",
    "windows.launch:cmd": "cmd",
    "windows.launch:stray": "remove-item ri rd rmdir del erase format format-volume clear-disk remove-partition "
    "initialize-disk invoke-expression iex icacls takeown diskpart",
    "outputs:echo": "echo",
    "outputs:printf": "printf",
    "outputs:pass_on": "cat tee sort uniq tac tr base64",
    "outputs:print_path": "pwd dirname basename realpath readlink mktemp printenv which",
    "filters:filter_lines": "head tail grep sed cut rev",
    "outputs:seq": "seq",
    "outputs:user": "whoami logname id getent",
    "outputs:ls": "ls",
    "outputs:make": "mkdir ln",
}
_PROGRAMS = {name: handler for handler, names in _HANDLERS.items() for name in names.split()}
_LANGUAGES = {
    "bash": "shell.follow:follow_process",
    "powershell": "windows.powershell:follow_powershell",
    "cmd": "windows.cmd:follow_cmd",
}


def program_name(path: str) -> str:
    """Return `rm` for /bin/rm or grm, `python` for python3.12.exe, and `mkfs` for mkfs.xfs."""
    name = path.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe").removesuffix(".com")
    if name.startswith(("mkfs.", "newfs_")):
        return "mke2fs" if name.startswith("mkfs.ext") else "mkfs"
    if name.startswith(("python", "pypy")):
        return name.rstrip("0123456789.")
    if name in ("dcfldd", "dc3dd"):
        return "dd"
    return name[1:] if name in ("grm", "gfind", "gxargs", "gtimeout", "gdd", "gchmod", "gchown", "gsed") else name


def is_known(path: str) -> bool:
    return program_name(path) in _PROGRAMS


def run(shell: Shell, arguments: list[str]) -> Status:
    """Judge one program with its arguments, and note what it would print."""
    if not arguments:
        return None
    name = program_name(arguments[0])
    if "/" in arguments[0] and shell.inquiry.files and (script := shell.read_file(arguments[0])) != UNKNOWN:
        interpreter = script.partition("\n")[0][2:].split() if script.startswith("#!") else []
        return run(shell, [*(interpreter or ["sh"]), *arguments])
    if name in _PROGRAMS:
        return _load(_PROGRAMS[name])(shell, [name, *arguments[1:]])
    if UNKNOWN in name:
        shell.inquiry.unchecked("what it runs is known only once it runs")
    run_unknown(shell)
    return None


def run_unknown(shell: Shell) -> None:
    """A program that we do not model may print anything and make any folder."""
    shell.write(UNKNOWN)
    shell.inquiry.may_have_made_folders = True


def follow_in(language: str, shell: Shell, text: str) -> Status:
    return _load(_LANGUAGES.get(language, _LANGUAGES["bash"]))(shell, text)


def _load(handler: str) -> Callable[..., Status]:
    module, _, name = handler.partition(":")
    function: Callable[..., Status] = getattr(__import__(f"{__package__}.{module}", fromlist=[name]), name)
    return function
