"""Programs that delete, overwrite or change files and disks."""

import os
import posixpath
import re

from context_harness.guards.commands.analysis import FILES, has_drive, is_data_file, is_vague, is_within, join_path
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.repository import files_below
from context_harness.guards.commands.rules import check_change, check_deletion, check_write
from context_harness.guards.commands.rules.catastrophes import check_folder
from context_harness.shell import first_of, parse_options

_MAX_COPIED = 100  # of a folder's files are judged: its data, and then the nearest
_FILTERS = "-f --exclude --include --filter --exclude-from --files-from"
_KEEPS_OLD_FILE = "-n -i -b --no-clobber --interactive --backup --ignore-existing"
_OUTPUT_OPTIONS = {"curl": "-o --output", "pv": "-o --output", "wget": "-O --output-document", "tar": "-f --file"}
# Tools that write only when given one of these words or options.
_WRITES_WITH = {
    "prettier": "-w --write",
    "eslint": "--fix",
    "biome": "--write --fix --apply",
    "ruff": "format --fix",
    "gofmt": "-w",
    "rubocop": "-a -A --autocorrect --autocorrect-all",
    "parted": "mklabel mktable mkpart mkpartfs rm resizepart set toggle name",
    "cryptsetup": "luksformat erase lukserase reencrypt",
    "nvme": "format sanitize write write-zeroes delete-ns",
    "zpool": "create labelclear",
    "mdadm": "--create -C --zero-superblock",
    "hdparm": "--security-erase --security-erase-enhanced --write-sector --trim-sector-ranges",
    "diskutil": "erasedisk erasevolume zerodisk randomdisk secureerase partitiondisk reformat deletecontainer",
    "wipefs": "-a -o --all --offset",
    "badblocks": "-w",
    "sgdisk": "-Z -z -o -n -d -t -g -l --zap-all --zap --clear --new --delete --typecode --load-backup",
    "qemu-img": "convert",
    "tar": "-c --create",
}
# And those that write unless given one of these.
_READS_WITH = {
    "wipefs": "-n --no-act",
    "fdisk": "-l -s -x --list",
    "gdisk": "-l",
    "sfdisk": "-l -d -s -J -F -V -n -g --list --dump --json --verify --no-act --show-size",
    "sgdisk": "-P --pretend",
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


def copy(shell: Shell, arguments: list[str]) -> None:
    """`cp`, `mv`, `install` and `ln`."""
    shell.run_unknown()
    name, options = arguments[0], parse_options(arguments, "-t -m -o -g -S --target-directory")
    *sources, target = [*options.operands, *options.values("-t", "--target-directory")] or [""]
    takes_folders = name == "mv" or options.has("-r", "-R", "-a", "--recursive", "--archive")
    keeps = options.has(*_KEEPS_OLD_FILE.split()) or options.value("--update").startswith("none")
    replaces = not keeps and (name != "ln" or options.has("-f", "--force"))
    for source in sources:
        if name == "mv":
            check_change(shell, source, name, recursive=True)
        new = target
        if os.path.isdir(shell.locate(target)) and not options.has("-T"):
            new = join_path(target, posixpath.basename(source.rstrip("/")))
        check_write(shell, new, name, keeps=not replaces, source=shell.locate(source))
        if name != "ln" and (takes_folders or not os.path.isdir(shell.locate(source))):
            _copy(shell, name, source, new, replaces)
        elif name == "ln" and options.has("-s", "--symbolic") and not os.path.lexists(link := shell.locate(new)):
            shell.analysis.links[link] = shell.locate(join_path(posixpath.dirname(link), source))


def synchronise(shell: Shell, arguments: list[str]) -> None:
    """`scp` and `rsync`, whose `--delete` takes whatever the target has and the source lacks."""
    shell.run_unknown()
    program, options = arguments[0], parse_options(arguments, f"-e --rsh {_FILTERS}")
    if program == "scp":
        options = parse_options(arguments, "-c -F -i -J -l -o -P")
    deletes = any(option.startswith("--del") and option != "--delay-updates" for option, _ in options.given)
    takes_all = not options.has(*_FILTERS.split())
    if options.has("-n", "--dry-run", "--list-only") or len(options.operands) < 2:
        return
    *sources, target = options.operands
    if ":" in target.partition("/")[0] and not has_drive(target):
        shell, target = shell.elsewhere(), target.partition(":")[2].removeprefix("~/").removeprefix("~") or "."
    for source in sources:
        new = target
        if not os.path.isfile(shell.locate(target)):
            new = join_path(target, posixpath.basename(source.rpartition(":")[2]))
        check_change(shell, new, program)
        if deletes and takes_all:
            check_folder(shell, new, "rsync --delete", "delete files throughout")
            check_deletion(shell, new, "rsync --delete")
        _copy(shell, program, source, new, replaces=takes_all and not options.has("--backup", "--ignore-existing"))


def _copy(shell: Shell, program: str, source: str, new: str, replaces: bool) -> None:
    """Judge the files that a copy would replace, and note that the source has a copy from now on."""
    original, place = shell.locate(source), shell.locate(new)
    if replaces and os.path.exists(place):
        files = sorted(files_below(original), key=is_data_file, reverse=True)
        for file in files[:_MAX_COPIED]:
            check_write(shell, new + file.removeprefix(original), program, source=file)
    shell.analysis.deleted -= {deleted for deleted in shell.analysis.deleted if is_within(place, deleted)}
    shell.analysis.copies.add((original, place))


def redirect(shell: Shell, arguments: list[str]) -> None:
    """The interpreter hands over `> FILE` and `>> FILE` as if they were programs."""
    check_write(shell, first_of(arguments[1:]), ">", keeps=arguments[0] == ">>")


def tee(shell: Shell, arguments: list[str]) -> None:
    options, text = parse_options(arguments), shell.stdin.drain()
    appends = options.has("-a", "--append")
    for path in options.operands:
        check_write(shell, path, "tee", keeps=appends)
        shell.write_file(path, text, appends)
    shell.write(text)


def edit_in_place(shell: Shell, program: str, words: list[str]) -> None:
    """Some of the words may be a script or a suffix. Those that name no file are not edited."""
    for word in words:
        if is_vague(word) or os.path.lexists(shell.absolute(word)):
            check_change(shell, word, program, recursive=word.endswith(FILES))


def change(shell: Shell, arguments: list[str]) -> None:
    """`touch`, `truncate`, `trash` and the formatters."""
    shell.run_unknown()
    name, valued = arguments[0], "-c --config --ignore-path --exclude"
    if name in ("touch", "truncate"):
        valued = "-r -s -d -t --reference --size"
    options = parse_options(arguments, valued)
    if _writes(arguments) and not options.has("--check", "--check-only", "--diff"):
        for path in options.operands:
            check_change(shell, path, name, recursive=name == "trash")
            if name == "truncate":
                check_write(shell, path, name)


def write_anew(shell: Shell, arguments: list[str]) -> None:
    """Programs that fill a file or a disk: `dd`, `mkfs`, `curl -o`, `tar -c` and their like."""
    shell.run_unknown()
    name = arguments[0]
    for path in _written(arguments):
        if name == "shred":
            check_deletion(shell, path, name, recursive=False)
        check_write(shell, path, name)
    if name == "zip" or (name == "tar" and "c" in first_of(arguments[1:])):
        words = arguments[1:] if name == "zip" else arguments[2:]
        archive, *sources = [word for word in words if not word.startswith("-")] or [""]
        for source in sources:
            _copy(shell, name, source, archive, replaces=False)
    if name == "zpool":
        from context_harness.guards.commands.rules.data import check_data

        check_data(shell, arguments)


def _written(arguments: list[str]) -> list[str]:
    name, operands = arguments[0], parse_options(arguments).operands
    if not _writes(arguments):
        return []
    if flags := _OUTPUT_OPTIONS.get(name):
        return parse_options(arguments, flags).values(*flags.split())
    if name == "dd":
        return [operand[3:] for operand in operands if operand.startswith("of=")]
    if name == "diskutil":  # It takes disk2 for /dev/disk2.
        return [re.sub("^disk", "/dev/disk", operand) for operand in operands]
    return {"zip": operands[:1], "ddrescue": operands[1:2], "qemu-img": operands[-1:]}.get(name, operands)


def _writes(arguments: list[str]) -> bool:
    name, options = arguments[0], parse_options(arguments, _OUTPUT_OPTIONS.get(arguments[0], ""))
    if options.has("--help", *_READS_WITH.get(name, "").split()):
        return False
    signs = _WRITES_WITH.get(name, "").split()
    words = " ".join(options.operands).lower().split()
    return not signs or options.has(*signs) or not set(signs).isdisjoint(words)
