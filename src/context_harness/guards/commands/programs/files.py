"""Programs that delete, overwrite or change files and disks."""

import os
import posixpath
import re

from context_harness.guards.commands.analysis import FILES, has_drive, is_within, join_path
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.rules import check_change, check_deletion, check_overwrite, check_write
from context_harness.guards.commands.rules.catastrophes import check_folder
from context_harness.shell import Options, first_of, parse_options

_RSYNC_VALUED = "-e -f --rsh --exclude --include --filter --exclude-from --files-from"
_WRITER_VALUED = {
    **dict.fromkeys(("cp", "mv", "install"), "-t -m -o -g -S --target-directory"),
    **dict.fromkeys(("touch", "truncate"), "-r -s -d -t --reference --size"),
    **dict.fromkeys(("prettier", "eslint", "biome", "black", "ruff"), "-c --config --ignore-path --exclude"),
}
# Formatters that change files only when given one of these words.
_FORMATS_WITH = {
    "prettier": "-w --write",
    "eslint": "--fix",
    "biome": "--write --fix --apply",
    "ruff": "format --fix",
    "gofmt": "-w",
    "rubocop": "-a -A --autocorrect --autocorrect-all",
}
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


def remove(shell: Shell, arguments: list[str]) -> None:
    if {"-recurse", "-force", "-whatif"} & {argument.lower() for argument in arguments}:
        shell.analysis.meant_for = "powershell"
        return
    options = parse_options(arguments)
    recursive = options.has("-r", "-R", "--recursive") or arguments[0] == "rimraf"
    if options.has("--help", "--version"):
        return
    if not shell.remote:  # In `rm shop.db*`, the backup goes too.
        shell.analysis.deleted.update(posixpath.normpath(shell.absolute(path)) for path in options.operands)
    for path in options.operands:
        check_deletion(shell, path, arguments[0], recursive)


def change_permissions(shell: Shell, arguments: list[str]) -> None:
    recursive = parse_options(arguments).has("-R", "--recursive")
    operands = [argument for argument in arguments[1:] if not argument.startswith("-")]
    copies_mode = any(argument.startswith("--ref") for argument in arguments)
    if len(operands) > 1 and not copies_mode:
        del operands[0]  # the mode or the owner
    for path in operands:
        if recursive or path.endswith(FILES):
            check_folder(shell, path, arguments[0], "change the permissions or owner of", follows_link=True)
        check_change(shell, path, arguments[0])


def synchronise(shell: Shell, arguments: list[str]) -> None:
    """`rsync --delete source/ folder` deletes whatever the folder has and the source lacks."""
    shell.analysis.may_have_made_folders = True
    options = parse_options(arguments, _RSYNC_VALUED)
    deletes = any(option.startswith("--del") and option != "--delay-updates" for option, _ in options.given)
    filtered = options.has("-f", "--exclude", "--include", "--filter", "--exclude-from", "--files-from")
    if options.has("-n", "--dry-run", "--list-only") or len(options.operands) < 2:
        return
    *sources, target = options.operands
    if ":" in target.partition("/")[0] and not has_drive(target):
        shell, target = shell.elsewhere(), target.partition(":")[2].removeprefix("~/").removeprefix("~") or "."
    for source in sources:
        name = posixpath.basename(source.rpartition(":")[2])
        check_change(shell, join_path(target, name), "rsync")
        if deletes and not filtered:
            check_folder(shell, join_path(target, name), "rsync --delete", "delete files throughout")
            check_deletion(shell, join_path(target, name), "rsync --delete")
        _note_copies(shell, [source], target)


def file_writer(shell: Shell, arguments: list[str]) -> None:
    """`cp`, `mv`, `touch`, formatters and their like."""
    shell.run_unknown()
    name, options = arguments[0], parse_options(arguments, _WRITER_VALUED.get(arguments[0], ""))
    changed = options.operands
    if name in ("cp", "mv", "install"):
        changed = _copy(shell, name, options)
    elif name == "zip":
        _note_copies(shell, changed[1:], first_of(changed))
        changed = changed[:1]
    elif name in _FORMATS_WITH and set(arguments).isdisjoint(_FORMATS_WITH[name].split()):
        return
    if options.has("--check", "--check-only", "--diff", "--help"):
        return
    for path in changed:
        check_change(shell, path, name, recursive=name == "trash")
        if name == "truncate" or (name == "cp" and "/dev/null" in arguments):
            check_overwrite(shell, path, name)


def _copy(shell: Shell, name: str, options: Options) -> list[str]:
    """Return the paths that are written."""
    *sources, target = [*options.operands, *options.values("-t", "--target-directory")] or [""]
    if name == "cp" and sources:
        check_write(shell, target, name)
    if name == "mv":
        for source in sources:
            check_change(shell, source, name, recursive=True)
    copies_folders = name == "mv" or options.has("-r", "-R", "-a", "--recursive", "--archive")
    _note_copies(shell, [path for path in sources if copies_folders or not os.path.isdir(shell.locate(path))], target)
    if not os.path.isdir(shell.locate(target)):
        return [target]
    return [join_path(target, posixpath.basename(source.rstrip("/"))) for source in sources]


def _note_copies(shell: Shell, sources: list[str], target: str) -> None:
    for source in sources:
        copy = shell.locate(target)
        if os.path.isdir(copy):
            copy = posixpath.normpath(join_path(copy, posixpath.basename(source.rstrip("/"))))
        shell.analysis.deleted -= {place for place in shell.analysis.deleted if is_within(copy, place)}
        shell.analysis.copies.add((shell.locate(source), copy))


def redirect(shell: Shell, arguments: list[str]) -> None:
    options = parse_options(arguments)
    for path in options.operands:
        check_write(shell, path, ">")
        if options.has("--empties"):
            check_overwrite(shell, path, ">")


def disk_tool(shell: Shell, arguments: list[str]) -> None:
    shell.run_unknown()
    for path in _written(arguments):
        check_write(shell, path, arguments[0])
        if arguments[0] == "shred":
            check_deletion(shell, path, "shred", recursive=False)
    if arguments[0] == "tar" and "c" in first_of(arguments[1:]):
        archive, *sources = [word for word in arguments[2:] if not word.startswith("-")] or [""]
        _note_copies(shell, sources, archive)
    if arguments[0] == "zpool":
        from context_harness.guards.commands.rules.data import check_data

        check_data(shell, arguments)


def _written(arguments: list[str]) -> list[str]:
    name = arguments[0]
    if name == "dd":
        return [argument[3:] for argument in arguments if argument.startswith("of=")]
    if flags := _OUTPUT_OPTIONS.get(name):
        options = parse_options(arguments, flags)
        if name == "tar" and not options.has("-c", "--create"):
            return []
        return options.values(*flags.split())
    options = parse_options(arguments)
    if name == "qemu-img" and options.operands[:1] == ["convert"]:
        return options.operands[-1:]
    if name == "ddrescue":
        return options.operands[1:2]
    if name == "qemu-img" or not _writes(name, arguments, options):
        return []
    if name == "diskutil":  # It takes disk2 for /dev/disk2.
        return [re.sub("^disk", "/dev/disk", operand) for operand in options.operands]
    return options.operands


def _writes(name: str, arguments: list[str], options: Options) -> bool:
    if name in _WRITING_WORDS:
        return bool(set(_WRITING_WORDS[name].split()) & set(" ".join(arguments).lower().split()))
    if options.has(*_READING_OPTIONS.get(name, "").split()):
        return False
    return name not in _WRITING_OPTIONS or options.has(*_WRITING_OPTIONS[name].split())
