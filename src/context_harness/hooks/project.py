"""Which project a hook is about: the one in which its conversation began, wherever the model has gone since."""

import os
from collections.abc import Sequence

from context_harness.assistants.hooks import HookCall
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.text import id_from
from context_harness.base.workspace import FOLDER, Workspace, find_workspace, user_folder
from context_harness.config import is_opted_out


def project_of(hook: HookCall, for_user: bool) -> Workspace | None:
    """Return the work tree to serve. Outside any project, or for a run that is not to be saved, it is read-only."""
    folders = [folder for folder in hook.folders if folder and os.path.isdir(folder)]
    began_in = _began_in(hook)
    if for_user and any(hook.folders) and not folders and not began_in:
        return None
    found = [find_workspace(folder) for folder in folders] or [find_workspace(began_in)]
    current = next((workspace for workspace in found if _is_project(workspace)), found[0])
    workspace = find_workspace(began_in) if began_in else current
    if current.has_git and current.common_folder == workspace.common_folder:  # another work tree of the same repository
        workspace = current
    workspace.is_read_only = hook.unsaved or not _is_served(workspace, for_user)
    if not began_in and not workspace.is_read_only:
        remember(hook, [workspace.root])
    return workspace


def remembered(hook: HookCall) -> list[str]:
    """Return the root of a conversation's project, then those of the other repositories in which it has edited."""
    try:
        return os.fsdecode(read_bytes(_note_of(hook), 100_000)).split("\0")
    except OSError:
        return [""]


def remember(hook: HookCall, roots: Sequence[str]) -> None:
    try:
        if hook.conversation:
            os.makedirs(os.path.dirname(_note_of(hook)), 0o700, exist_ok=True)
            write_atomic(_note_of(hook), os.fsencode("\0".join(roots)), 0o600)
    except OSError:  # Then each hook goes by its own folder.
        pass


def others_open(hook: HookCall, workspace: Workspace) -> list[Workspace]:
    """Return the projects that are open beside this one: a parent folder's repositories, and a window's other roots."""
    opened = [workspace, *map(find_workspace, filter(os.path.isdir, hook.roots))]
    opened += [Workspace(root) for folder in opened if folder.is_parent for root in folder.repositories]
    others = {other.root: other for other in opened if other.root != workspace.root}
    return [other for other in others.values() if other.record != workspace.record and not is_opted_out(other)]


def _is_project(workspace: Workspace) -> bool:
    return workspace.has_git or os.path.isdir(workspace.path(FOLDER)) or workspace.is_parent


def _is_served(workspace: Workspace, for_user: bool) -> bool:
    if not for_user and (workspace.has_git or os.path.isdir(workspace.path(FOLDER))):
        return True
    if workspace.is_parent:
        return not all(is_opted_out(Workspace(root)) for root in workspace.repositories)
    return workspace.has_git and not workspace.is_home


def _began_in(hook: HookCall) -> str:
    """Return the folder that the host names, or else the one that we noted. A start, even a resumed one, begins anew.

    A conversation that went on with the work of one of its open repositories stays with that.
    """
    named, noted = hook.project, remembered(hook)[0]
    if not os.path.isdir(named):
        named = ""
    if not os.path.isdir(noted):
        return named
    if not named and hook.phase != "start":
        return noted
    opened = filter(os.path.isdir, [*hook.roots, named or hook.folders[0]])
    if any(Workspace(folder).contains(noted) for folder in opened):
        return noted
    return named


def _note_of(hook: HookCall) -> str:
    name = f"{hook.assistant} {hook.conversation}".encode("utf-8", "replace")
    return os.path.join(user_folder(), "conversations", id_from(name))
