"""Programs that delete, overwrite or change files and disks."""

import posixpath

from context_harness.guards.commands.analysis import FILES, has_drive
from context_harness.guards.commands.interpreter import Shell, Status
from context_harness.guards.commands.rules.machine import check_folder, check_write
from context_harness.shell import Options, parse_options

_RSYNC_VALUED = "-e -f --rsh --exclude --include --filter --exclude-from --files-from"
_OUTPUT_OPTIONS = {"curl": "-o --output", "pv": "-o --output", "wget": "-O --output-document", "tar": "-f --file"}
# Tools that change a device only when given one of these words, in any letter case.
_WRITING_WORDS = {
    "parted": "mklabel mktable mkpart mkpartfs rm resizepart set toggle name",
    "cryptsetup": "luksformat erase lukserase reencrypt",
    "nvme": "format sanitize write write-zeroes delete-ns",
    "zpool": "create labelclear",
    "mdadm": "--create -c --zero-superblock",
    "hdparm": "--security-erase --security-erase-enhanced --write-sector --trim-sector-ranges",
    "diskutil": "erasedisk erasevolume zerodisk randomdisk secureerase partitiondisk reformat deletecontainer",
}
# Tools that change a device only with one of these options, and those that do unless given one.
_WRITING_OPTIONS = {
    "wipefs": "-a -o --all --offset",
    "badblocks": "-w",
    "sgdisk": "-Z -z -o -n -d -t -g -l --zap-all --zap --clear --new --delete --typecode --load-backup",
}
_READING_OPTIONS = {
    "wipefs": "-n --no-act",
    "fdisk": "-l -s -x --list",
    "gdisk": "-l",
    "sfdisk": "-l -d -s -J -F -V -n -g --list --dump --json --verify --no-act --show-size",
    "sgdisk": "-P --pretend",
    "mkfs": "--help",
    "mke2fs": "-n",
}


def remove(shell: Shell, arguments: list[str]) -> Status:
    if {"-recurse", "-force", "-whatif"} & {argument.lower() for argument in arguments}:
        shell.analysis.meant_for = "powershell"
        return None
    options = parse_options(arguments)
    recursive = options.has("-r", "-R", "--recursive") or arguments[0] == "rimraf"
    for path in [] if options.has("--help", "--version") else options.operands:
        if recursive or path.endswith(FILES):
            check_folder(shell, path, arguments[0], "delete")
    return None


def change_permissions(shell: Shell, arguments: list[str]) -> Status:
    recursive = parse_options(arguments).has("-R", "--recursive")
    operands = [argument for argument in arguments[1:] if not argument.startswith("-")]
    copies_mode = any(argument.startswith("--ref") for argument in arguments)
    if len(operands) > 1 and not copies_mode:
        del operands[0]  # the mode or the owner
    for path in operands:
        if recursive or path.endswith(FILES):
            check_folder(shell, path, arguments[0], "change the permissions or owner of", follows_link=True)
    return None


def synchronise(shell: Shell, arguments: list[str]) -> Status:
    """`rsync --delete source/ folder` deletes whatever the folder has and the source lacks."""
    shell.analysis.may_have_made_folders = True
    options = parse_options(arguments, _RSYNC_VALUED)
    deletes = any(option.startswith("--del") and option != "--delay-updates" for option, _ in options.given)
    filtered = options.has("-f", "--exclude", "--include", "--filter", "--exclude-from", "--files-from")
    if not deletes or filtered or options.has("-n", "--dry-run", "--list-only") or len(options.operands) < 2:
        return None
    *sources, target = options.operands
    if ":" in target.partition("/")[0] and not has_drive(target):
        shell, target = shell.elsewhere(), target.partition(":")[2].removeprefix("~/").removeprefix("~") or "."
    for source in sources:
        name = posixpath.basename(source.rpartition(":")[2])
        check_folder(shell, posixpath.join(target, name), "rsync --delete", "delete files throughout")
    return None


def redirect(shell: Shell, arguments: list[str]) -> Status:
    for path in arguments[1:]:
        check_write(shell, path)
    return None


def disk_tool(shell: Shell, arguments: list[str]) -> Status:
    shell.run_unknown()
    for path in _written(arguments):
        check_write(shell, path, f"`{arguments[0]}`")
        if arguments[0] == "shred" and path.endswith(FILES):
            check_folder(shell, path, "shred", "destroy")
    return None


def _written(arguments: list[str]) -> list[str]:
    name = arguments[0]
    if name == "dd":
        return [argument[3:] for argument in arguments if argument.startswith("of=")]
    if flags := _OUTPUT_OPTIONS.get(name):
        options = parse_options(arguments, flags)
        return options.values(*flags.split()) if name != "tar" or options.has("-c", "--create") else []
    options = parse_options(arguments)
    if name == "qemu-img":
        return options.operands[-1:] if options.operands[:1] == ["convert"] else []
    if name == "cp":
        return options.operands[1:][-1:]
    if name == "ddrescue":
        return options.operands[1:2]
    if not _writes(name, arguments, options):
        return []
    return [
        f"/dev/{operand}" if operand.startswith("disk") and name == "diskutil" else operand
        for operand in options.operands
    ]


def _writes(name: str, arguments: list[str], options: Options) -> bool:
    if name in _WRITING_WORDS:
        return bool(set(_WRITING_WORDS[name].split()) & set(" ".join(arguments).lower().split()))
    if options.has(*_READING_OPTIONS.get(name, "").split()):
        return False
    return name not in _WRITING_OPTIONS or options.has(*_WRITING_OPTIONS[name].split())
