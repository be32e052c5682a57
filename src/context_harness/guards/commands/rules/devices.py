"""Rule 2: no writing to or formatting of a block device, which is known by its name."""

import posixpath
import re

from context_harness.base.hints import NoReturn
from context_harness.base.text import shorten
from context_harness.guards.commands.inquiry import ENTRIES, FILES, UNKNOWN, Refusal
from context_harness.guards.commands.options import Options, parse_options
from context_harness.guards.commands.programs import run_unknown
from context_harness.guards.commands.rules.folders import check_folder
from context_harness.guards.commands.shell.state import Shell, Status

_DEVICE = (
    r"/dev/((s|h|v|xv)d[a-zX*?[\ufdd0]|(nvme|mmcblk|r?disk|loop|md|dm-|nbd|rbd|mtdblock|pmem|a?da|nvd)[\dNX*?[\ufdd0]"
    r"|(disk|mapper|md|block|zvol)/.|root$|[\w-]*vg[\w-]*/.)|(?i:[\\/]+\.[\\/]*(physicaldrive\d|[a-z]:$))"
)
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


def disk_tool(shell: Shell, arguments: list[str]) -> Status:
    run_unknown(shell)
    for path in _written(arguments):
        check_write(shell, path, f"`{arguments[0]}`")
        if arguments[0] == "shred" and path.endswith(FILES):
            check_folder(shell, path, "shred", "destroy")
    return None


def check_write(shell: Shell, path: str, writer: str = "This") -> None:
    if shell.mounts is not None:
        return
    spellings = (path, posixpath.normpath(shell.absolute(path)), shell.locate(path))
    if any(re.match(_DEVICE, spelling) or spelling == f"/dev/{ENTRIES}" for spelling in spellings):
        refuse_device(writer, path)
    if path == f"/dev/{UNKNOWN}":
        shell.inquiry.unchecked("the device that it writes to is known only once it runs")


def refuse_device(writer: str, device: str) -> NoReturn:
    raise Refusal(
        f"{writer} would overwrite the disk or volume {shorten(device.replace(UNKNOWN, '…'), 100)}. "
        "Work on an image file instead, or have the user run this themselves."
    )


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
    if name in ("cp", "ddrescue"):
        return options.operands[1:][-1:] if name == "cp" else options.operands[1:2]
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
