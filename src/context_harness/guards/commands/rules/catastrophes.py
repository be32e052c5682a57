"""Never wipe the system, a home folder, the project or a disk, nor force-push a remote's default branch."""

import posixpath
import re
import sys
from fnmatch import fnmatchcase

from context_harness.base.text import shorten
from context_harness.guards.commands.analysis import ENTRIES, FILES, SOME, UNKNOWN, is_within
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.repository import Git
from context_harness.shell import Options, first_of, parse_options

_SYSTEM = (
    r"(/private)?/(bin|boot|dev|etc|home|lib(32|64|x32)?|media|mnt|nix|opt|proc|root|run|sbin|snap|srv|sys|var(/l(ib|og))?)"
    r"|/usr(/local)?(/(s?bin|lib(32|64|exec)?|include|share))?"
    r"|/(Applications|Library|System(/Library|/Volumes(/Data)?)?|Users|Volumes(/[^/]+)?|private|opt/homebrew)"
)
HOME_FOLDERS = (
    "Desktop Documents Downloads Movies Music Pictures Videos Dropbox OneDrive OneDrive/Desktop OneDrive/Documents "
    "Library AppData AppData/Roaming AppData/Local .config .local .local/share .ssh .gnupg"
)
_WINDOWS_SYSTEM = r"(?i)/(windows(/sys(tem32|wow64))?|program files( \(x86\))?|programdata|users)"
_DEVICE = (
    r"/dev/((s|h|v|xv)d[a-zX*?[\ufdd0]|(nvme|mmcblk|r?disk|loop|md|dm-|nbd|rbd|mtdblock|pmem|a?da|nvd)[\dNX*?[\ufdd0]"
    r"|(disk|mapper|md|block|zvol)/.|root$|[\w-]*vg[\w-]*/.)|(?i:[\\/]+\.[\\/]*(physicaldrive\d|[a-z]:$))"
)


def check_folder(shell: Shell, path: str, program: str, verb: str, follows_link: bool = False) -> None:
    """Refuse if acting on a path and all below it would take a protected folder."""
    if not path or SOME in path or (path.endswith((ENTRIES, FILES)) and shell.is_picking()):
        return
    parent, name = posixpath.split(shell.absolute(path))
    if name == UNKNOWN or (UNKNOWN in parent and name in ("", ".", "..", ".git", ENTRIES, FILES)):
        shell.analysis.unchecked(f"the path given to `{program}` is known only once it runs")
        return
    place, only_contents = place_of(shell, path), name in (ENTRIES, FILES)
    if follows_link and not only_contents:
        place = shell.locate(path)
    if name != ENTRIES and not _role(shell, place) and _was_last_entry(shell, place):
        place, only_contents = posixpath.dirname(place), True
    if not (role := _role(shell, place)):
        return
    if only_contents:
        verb += " everything in"
    fact = f"`{program}` would {verb} {shorten(place, 300)}, which is {role}."
    if unset := shell.analysis.unset_variable:
        fact += f" ${unset} is not set; written as ${{{unset}:?}} it would stop the command instead."
    advice = "Name only the files or subfolders that you mean, or have the user run this themselves."
    shell.analysis.refuse("commands", f"{fact} {advice}")


def place_of(shell: Shell, path: str) -> str:
    """Return the file or folder that a path means. A link stands for itself, and all of a folder for the folder."""
    parent, name = posixpath.split(shell.absolute(path))
    if name in (ENTRIES, FILES):
        return shell.locate(parent)
    if name in ("", ".", ".."):
        return shell.locate(path)
    return posixpath.join(shell.locate(parent), name)


def landmarks(shell: Shell) -> list[str]:
    """Return the project's root, its .git and the home folder."""
    return [shell.analysis.root, posixpath.join(shell.analysis.root, ".git"), shell.analysis.home]


def _was_last_entry(shell: Shell, place: str) -> bool:
    """Tell whether this is the last of a folder's entries, after the command has taken all the others one by one."""
    parent, name = posixpath.split(place)
    left = shell.analysis.untouched.get(parent)
    if not left or shell.is_picking():
        return False
    left.discard(name)
    return not left


def _role(shell: Shell, place: str) -> str:
    """Say why a folder is protected, or return an empty string."""
    if shell.mounts is not None and not (place := shell.on_this_machine(place)):
        return ""
    if not shell.remote or shell.mounts:
        fold = str if sys.platform == "linux" else str.lower
        root, repository, home = map(fold, landmarks(shell))
        roles = {
            root: "the project's root",
            home: "the home folder",
            repository: "the project's git repository",
            f"{repository}/objects": "the project's git history",
            f"{root}/.jj": "the project's jj repository",
        }
        roles |= {fold(f"{home}/{name}"): "a standard folder of the user's home" for name in HOME_FOLDERS.split()}
        if role := roles.get(fold(place)):
            return role
        if is_within(fold(place), root) and shell.analysis.config.workspace.has_git:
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
    if re.fullmatch(_WINDOWS_SYSTEM if drive else _SYSTEM, place):
        return "a system folder"
    return ""


def check_device(shell: Shell, path: str, program: str) -> None:
    if shell.mounts is not None:
        return
    spellings = (path, posixpath.normpath(shell.absolute(path)), shell.locate(path))
    if any(re.match(_DEVICE, spelling) or spelling == f"/dev/{ENTRIES}" for spelling in spellings):
        refuse_device(shell, program, path)
    if path == f"/dev/{UNKNOWN}":
        shell.analysis.unchecked("the device that it writes to is known only once it runs")


def refuse_device(shell: Shell, program: str, device: str) -> None:
    shell.analysis.refuse(
        "commands",
        f"`{program}` would overwrite the disk or volume {shorten(device.replace(UNKNOWN, '…'), 100)}. "
        "Work on an image file instead, or have the user run this themselves.",
    )


def check_push(git: Git, command: list[str]) -> None:
    options = parse_options(command, "-o --push-option --repo --receive-pack --exec")
    if options.has("-n", "--dry-run"):
        return
    branch = git.branch()
    remote = first_of(options.operands) or options.value("--repo") or _usual_remote(git, branch)
    if git.setting(f"remote.{remote}.mirror") == "true":
        options.given.append(("--mirror", ""))
    if options.has("--mirror") and not git.setting(f"remote.{remote}.url") and git.at_hand:
        return  # a copy to somewhere new
    for refspec in options.operands[1:] or _implied(git, options, remote, branch):
        source, colon, target = refspec.removeprefix("+").partition(":")
        if not colon:
            target = source
        target = target.removeprefix("refs/").removeprefix("heads/")
        if refspec.removeprefix("+") == ":":
            target = "*"
        elif target in ("HEAD", "@"):
            target = branch
        deletes = options.has("-d", "--delete") or (not source and target != "*")
        if not (deletes or refspec.startswith("+") or _forces(options, target)):
            continue
        if UNKNOWN in target or not target:
            git.analysis.unchecked("the branch that it force-pushes is known only once it runs")
        for default in _default_branches(git, remote):
            if fnmatchcase(default, target[:300]):
                git.analysis.refuse(
                    "commands",
                    f"`git push` would {'delete' if deletes else 'force-push'} {default}, the default branch of "
                    f"{remote[:200]}, and could destroy commits that others rely on. Push to another branch, "
                    "undo commits with `git revert`, or have the user run this themselves.",
                )


def _forces(options: Options, target: str) -> bool:
    forced = False
    for option, value in options.given:
        if option in ("-f", "--force", "--mirror", "--no-force", "--no-force-with-lease"):
            forced = not option.startswith("--no-")
        elif option.startswith("--force-w"):  # A lease that names a branch forces only that one.
            forced |= not value or fnmatchcase(value.partition(":")[0].removeprefix("refs/heads/"), target[:300])
    return forced


def _usual_remote(git: Git, branch: str) -> str:
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    return next(filter(None, map(git.setting, keys)), "origin")


def _implied(git: Git, options: Options, remote: str, branch: str) -> list[str]:
    """Return what a push that names no branch would send."""
    if options.has("--all", "--branches", "--mirror"):
        return ["*"]
    if options.has("--tags"):
        return []
    if refspec := git.setting(f"remote.{remote}.push"):
        return [refspec]
    match git.setting("push.default"):
        case "matching":
            return ["*"]
        case "upstream" | "tracking":
            return [git.setting(f"branch.{branch}.merge") or branch or UNKNOWN]
    return [branch or UNKNOWN]


def _default_branches(git: Git, remote: str) -> list[str]:
    """Return the default as last fetched. The remote is never contacted, so failing that, the usual names."""
    for name in dict.fromkeys((remote, "origin")):
        if head := git.lookup("symbolic-ref", "-q", f"refs/remotes/{name}/HEAD"):
            return [head.removeprefix(f"refs/remotes/{name}/")]
        if git.setting(f"remote.{name}.url"):
            break
    return ["main", "master"]
