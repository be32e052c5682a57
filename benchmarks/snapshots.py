"""Keep the index as it stood for each localisation case, so that ranking can be tried in seconds."""

import shutil
import subprocess
import tempfile
from itertools import groupby
from pathlib import Path

from context_harness.base import git
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.index.storage import index_path, open_index
from context_harness.index.update import Update


def snapshot_path(folder, case):
    return Path(folder) / f"{case['commit']}.sqlite"


def build_snapshots(cases, clones, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    missing = sorted((case for case in cases if not snapshot_path(folder, case).exists()), key=lambda c: c["repo"])
    for repo, group in groupby(missing, key=lambda case: case["repo"]):
        clone = Path(clones).resolve() / repo.replace("/", "+")
        with tempfile.TemporaryDirectory() as checkout:
            objects = _git(clone / "repo" if (clone / "repo").is_dir() else clone, "rev-parse", "--absolute-git-dir")
            _git(checkout, "init", "-q")
            Path(checkout, ".git/objects/info/alternates").write_text(f"{objects}/objects\n")
            workspace = Workspace(checkout)

            # In order of time, each case changes few files.
            for case in sorted(
                group, key=lambda case: int(_git(checkout, "log", "-1", "--format=%ct", case["commit"]))
            ):
                _git(checkout, "checkout", "-q", "-f", "--detach", case["commit"])
                index = open_index(workspace)
                Update(index, Config(workspace), git.status(workspace)).apply()
                index.close()
                shutil.copy(index_path(workspace), snapshot_path(folder, case))


def _git(folder, *arguments):
    """A clone that lacks its largest files complains at checkout, but will do."""
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True).stdout.strip()
