"""Which project a hook is about: the one in which its conversation began, wherever the model has gone since."""

import os
import zlib

from context_harness.assistants.hooks import HookCall
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.workspace import FOLDER, Workspace, find_workspace, user_folder


def project_of(hook: HookCall, for_user: bool) -> Workspace | None:
    """Return the work tree to serve. In a plain folder, or for a run that is not to be saved, it is read-only."""
    folders = [folder for folder in hook.folders if folder and os.path.isdir(folder)]
    began_in = hook.project if os.path.isdir(hook.project) else _remembered(hook)
    if for_user and any(hook.folders) and not folders and not began_in:
        return None
    found = [find_workspace(folder) for folder in folders] or [find_workspace(began_in)]
    current = next((workspace for workspace in found if _is_project(workspace)), found[0])
    workspace = find_workspace(began_in) if began_in else current
    if current.has_git and current.common_folder == workspace.common_folder:  # another work tree of the same repository
        workspace = current
    is_served = _is_project(workspace) and not (for_user and (workspace.is_home or not workspace.has_git))
    workspace.is_read_only = hook.unsaved or not is_served
    if not began_in and not workspace.is_read_only:
        _remember(hook, workspace)
    return workspace


def _is_project(workspace: Workspace) -> bool:
    return workspace.has_git or os.path.isdir(workspace.path(FOLDER))


def _remembered(hook: HookCall) -> str:
    """Return where a conversation began, for hosts that do not say. A start, even a resumed one, begins anew."""
    if not hook.conversation or hook.phase == "start":
        return ""
    try:
        root = os.fsdecode(read_bytes(_note_of(hook), 4096))
    except OSError:
        return ""
    return root if os.path.isdir(root) else ""


def _remember(hook: HookCall, workspace: Workspace) -> None:
    try:
        if hook.conversation:
            os.makedirs(os.path.dirname(_note_of(hook)), 0o700, exist_ok=True)
            write_atomic(_note_of(hook), os.fsencode(workspace.root), 0o600)
    except OSError:  # Then each hook goes by its own folder.
        pass


def _note_of(hook: HookCall) -> str:
    name = f"{hook.assistant} {hook.conversation}".encode("utf-8", "replace")
    return os.path.join(user_folder(), "conversations", f"{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}")
