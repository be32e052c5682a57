"""What was there before `init`, where a file cannot tell: an empty list, file or folder looks the same as one of ours.

The receipt holds no copy of an assistant's settings. It stays on this machine; another clone asks git's history.
"""

import json
import os
from collections.abc import Callable
from typing import Any

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes, write_atomic
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.install.plan import Plan, folders_of

NAME = "install.json"
_COMMITS_SEARCHED = 200


class Receipt:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        loaded = self._load()
        self.files: dict[str, Any] = dict(loaded.get("files", {}))  # for each path, what its part noted
        self.folders: list[str] = list(loaded.get("folders", []))  # those that were there, and empty

    def save(self, plan: Plan) -> None:
        """Save the notes for a plan that is about to be applied, with the empty folders that it will fill."""
        if not plan.changes or not self.workspace.contains(FOLDER):
            return
        above = {folder for change in plan.changes for folder in folders_of(change.path)} - set(self.folders)
        self.folders += sorted(folder for folder in above if _is_empty(self.workspace.path(folder)))
        content = json.dumps({"files": self.files, "folders": self.folders}, indent=2) + "\n"
        write_atomic(os.path.join(self.workspace.state_folder(), NAME), content)

    def _load(self) -> dict[str, Any]:
        try:
            content = json.loads(read_bytes(self.workspace.state(NAME)))
            if self.workspace.contains(f"{FOLDER}/{NAME}"):
                return {"files": dict(content["files"]), "folders": list(content["folders"])}
        except (OSError, ValueError, TypeError, KeyError):
            pass
        return {}


def committed_without(workspace: Workspace, path: str, is_ours: Callable[[str], bool]) -> str | None:
    """Return the last committed version of a file that held nothing of ours, or None if it began with us."""
    try:
        log = git.run(workspace.root, "log", f"-{_COMMITS_SEARCHED}", "--format=%H", "--", f":(literal){path}")
        for commit in log.decode().split():
            text = git.run(workspace.root, "cat-file", "blob", f"{commit}:{path}").decode("utf-8", "surrogateescape")
            if not is_ours(text):
                return text
    except HarnessError:  # no repository, no commits, or a commit that deleted the file
        pass
    return None


def _is_empty(folder: str) -> bool:
    return os.path.isdir(folder) and not os.listdir(folder)
