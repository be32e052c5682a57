"""Rule 1: no recursive deletion or permission change of the system, a home folder or the project."""

import posixpath
import re
import sys

from context_harness.base.text import shorten
from context_harness.guards.commands.inquiry import ENTRIES, FILES, SOME, UNKNOWN, Refusal
from context_harness.guards.commands.options import parse_options
from context_harness.guards.commands.paths import canonical, has_drive, is_within, real
from context_harness.guards.commands.shell.state import Shell, Status

_SYSTEM = (
    r"(/private)?/(bin|boot|dev|etc|home|lib(32|64|x32)?|media|mnt|nix|opt|proc|root|run|sbin|snap|srv|sys|var(/l(ib|og))?)"
    r"|/usr(/local)?(/(s?bin|lib(32|64|exec)?|include|share))?"
    r"|/(Applications|Library|System(/Library)?|Users|Volumes|private)"
)
_WINDOWS_SYSTEM = r"(?i)/(windows(/sys(tem32|wow64))?|program files( \(x86\))?|programdata|users)"
_RSYNC_VALUED = "-e -f --rsh --exclude --include --filter --exclude-from --files-from"


def remove(shell: Shell, arguments: list[str]) -> Status:
    if {"-recurse", "-force", "-whatif"} & {argument.lower() for argument in arguments}:
        shell.inquiry.meant_for = "powershell"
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
    for path in operands[len(operands) > 1 and not any(a.startswith("--ref") for a in arguments) :]:
        if recursive or path.endswith(FILES):
            check_folder(shell, path, arguments[0], "change the permissions or owner of", follows_link=True)
    return None


def synchronise(shell: Shell, arguments: list[str]) -> Status:
    """`rsync --delete source/ folder` deletes whatever the folder has and the source lacks."""
    shell.inquiry.may_have_made_folders = True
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


def check_folder(shell: Shell, path: str, program: str, verb: str, follows_link: bool = False) -> None:
    """Refuse if acting on a path and all below it would take a protected folder."""
    if not path or SOME in path or (path.endswith((ENTRIES, FILES)) and shell.is_picking()):
        return
    parent, name = posixpath.split(shell.absolute(path))
    if name == UNKNOWN or (UNKNOWN in parent and name in ("", ".", "..", ".git", ENTRIES, FILES)):
        shell.inquiry.unchecked(f"the path given to `{program}` is known only once it runs")
        return
    if name in (ENTRIES, FILES):
        place, whole = shell.locate(parent), False
    elif follows_link or name in ("", ".", ".."):
        place, whole = shell.locate(path), True
    else:
        place, whole = posixpath.join(shell.locate(parent), name), True
    if name != ENTRIES and not _role(shell, place) and _was_last_entry(shell, place):
        place, whole = posixpath.dirname(place), False
    if role := _role(shell, place):
        raise Refusal(
            f"`{program}` would {verb} {'' if whole else 'everything in '}{shorten(place, 300)}, which is {role}. "
            f"{_hint(shell)}Name only the files or subfolders that you mean, or have the user run this themselves."
        )


def landmarks(shell: Shell) -> list[str]:
    """Return the project's root, its .git and the home folder."""
    root = canonical(shell.inquiry.config.workspace.root)
    return [root, posixpath.join(root, ".git"), shell.inquiry.home]


def _was_last_entry(shell: Shell, place: str) -> bool:
    """Tell whether a glob or listing has now given up every entry of a folder, with no condition between."""
    parent, name = posixpath.split(place)
    left = shell.inquiry.untouched.get(parent)
    if not left or shell.is_picking():
        return False
    left.discard(name)
    return not left


def _role(shell: Shell, place: str) -> str:
    """Say why a folder is protected, or return an empty string."""
    if shell.mounts is not None:
        mount = max((mount for mount in shell.mounts if is_within(place, mount)), key=len, default=None)
        if mount is None:
            return ""
        place = real(shell.mounts[mount] + place[len(mount) :])
    if not shell.remote or shell.mounts:
        fold = str if sys.platform == "linux" else str.lower
        root, repository, home = map(fold, landmarks(shell))
        roles = {
            root: "the project's root",
            home: "the home folder",
            repository: "the project's git repository",
            f"{repository}/objects": "the project's git history",
        }
        if role := roles.get(fold(place)):
            return role
        if is_within(fold(place), root):
            return ""
        if is_within(root, fold(place)) and not _system_role(place):
            return "a parent of the project"
    return _system_role(place)


def _system_role(place: str) -> str:
    if drive := re.match(r"[A-Z]:|/(mnt/|cygdrive/)?[c-e](?=/|$)", place):
        place = place[drive.end() :] or "/"
    if place == "/":
        return "the root of the file system"
    if re.fullmatch(r"/(home|(?i:users))/[^/]+", place) and UNKNOWN not in place:
        return "a home folder"
    return "a system folder" if re.fullmatch(_WINDOWS_SYSTEM if drive else _SYSTEM, place) else ""


def _hint(shell: Shell) -> str:
    name = shell.inquiry.unset_variable
    return f"${name} is not set; written as ${{{name}:?}} it would stop the command instead. " if name else ""
