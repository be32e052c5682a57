"""The policy. A program says here what it would delete or write, and the rules that this concerns are loaded.

`catastrophes` and `team` refuse. `lost_work`, `removal` and `data` ask, but not about what is `expendable`.
"""

import os
import posixpath

from context_harness.guards.commands.analysis import FILES, SOME, UNKNOWN, is_irreplaceable, is_within, real
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.repository import files_below, is_generated
from context_harness.guards.commands.rules.catastrophes import HOME_FOLDERS, check_device, check_folder, place_of


def check_deletion(shell: Shell, path: str, program: str, recursive: bool = True) -> None:
    recursive = recursive or path.endswith(FILES)
    if recursive or _is_in_home_folder(shell, path):
        check_folder(shell, path, program, "delete")
    check_change(shell, path, program, recursive)
    place = _local_place(shell, path)
    takes_files = os.path.isfile(place) or (recursive and os.path.isdir(place))
    if takes_files and not os.path.islink(place) and not is_generated(posixpath.basename(place)):
        from context_harness.guards.commands.rules.removal import check_removal

        check_removal(shell.outside(), place, program)
    if recursive or not os.path.isdir(place):
        shell.analysis.deleted.add(place)


def _is_in_home_folder(shell: Shell, path: str) -> bool:
    """Such a folder's own files are what matters in it, so `rm ~/Documents/*` needs no -r to do harm."""
    return posixpath.dirname(shell.absolute(path)).removeprefix(f"{shell.analysis.home}/") in HOME_FOLDERS.split()


def check_write(shell: Shell, path: str, program: str, keeps: bool = False, source: str = "") -> None:
    """Judge writing to a file or device. An append `keeps` the old bytes, and a copy has a `source`."""
    check_device(shell, path, program)
    check_change(shell, path, program)
    file = _local_place(shell, path)
    if keeps or shell.looks_first or file in shell.analysis.deleted:
        return
    if not is_irreplaceable(file) and not (source and os.path.isfile(file)):  # `echo > a.py` is an edit.
        return
    from context_harness.guards.commands.rules.removal import check_replacement

    if program not in ("mv", "ln"):  # These replace a link, where the others write through it.
        file = real(file)
    check_replacement(shell.outside(), file, program, source)


def check_change(shell: Shell, path: str, program: str, recursive: bool = False) -> None:
    """Judge any change of a path and, if `recursive`, of all below it."""
    config = shell.analysis.config
    if not config.guards.protected:
        return
    if path.endswith(SOME):  # Whichever entries these are, they are protected if their folder is.
        path, recursive = posixpath.dirname(path), False
    if place := _local_place(shell, path):
        from context_harness.guards.team import protected_among, protected_reason

        places = [place]
        if recursive:  # Matching a large folder outside the project would use up the time for the rest of the command.
            root = shell.analysis.root
            places += [file for file in files_below(place) if is_within(file, root) or file.endswith("rules.md")]
        if found := protected_among(config, places):
            shell.analysis.refuse("team", protected_reason(config, f"`{program}`", found[0]))


def _local_place(shell: Shell, path: str) -> str:
    """Return the file or folder of this machine that is surely meant, if any."""
    whole = shell.absolute(path)
    if not path or UNKNOWN in whole or SOME in whole or shell.is_picking():
        return ""
    return shell.on_this_machine(place_of(shell, path))
