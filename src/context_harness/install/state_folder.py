"""What `uninstall` clears out of .context-harness/. Anything that we do not know by name is the user's, and stays."""

import os
import shutil

from context_harness.base import git
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.install import receipt

_REBUILDABLE = ("cache", receipt.NAME)
_SESSIONS = ("sessions", "session.json", "active-bundle.md", "runs")


def doomed(workspace: Workspace, *, last_assistant: bool, purge: bool) -> list[str]:
    """Return the project paths to delete."""
    if os.path.islink(workspace.state()):
        return []
    names = (*(_REBUILDABLE if last_assistant else ()), *(_SESSIONS if purge else ()))
    return [f"{FOLDER}/{name}" for name in names if os.path.lexists(workspace.state(name))]


def delete(workspace: Workspace, paths: list[str]) -> None:
    """Delete the paths, and then our folder itself unless it still holds something."""
    for path in map(workspace.path, paths):
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
    if os.path.islink(workspace.state()) or not os.path.isdir(workspace.state()):
        return
    left = set(os.listdir(workspace.state()))
    if ".gitignore" in left and left <= {".gitignore", "config.json"} and not _is_tracked(workspace, ".gitignore"):
        os.unlink(workspace.state(".gitignore"))
    if not os.listdir(workspace.state()):
        os.rmdir(workspace.state())


def _is_tracked(workspace: Workspace, name: str) -> bool:
    try:
        return git.is_tracked(workspace, f"{FOLDER}/{name}")
    except git.GitError:
        return False
