"""The state of the index, for `doctor` and `status`. Changes nothing."""

import os
import sqlite3
from typing import Literal, NamedTuple

from context_harness.base.text import count
from context_harness.base.workspace import Workspace
from context_harness.index.database import Index
from context_harness.index.storage import identity, index_path, is_locked


class IndexHealth(NamedTuple):
    state: Literal["ready", "missing", "building", "outdated", "damaged"]
    detail: str  # one sentence
    files: int = 0


def index_health(workspace: Workspace) -> IndexHealth:
    path = index_path(workspace)
    if not os.path.isfile(path) or not workspace.contains(path):
        return IndexHealth("missing", "Not built yet; the first bundle builds it.")
    building = IndexHealth("building", "Not finished; the next bundle completes it.")
    index = Index(path)
    try:
        if index.fact("identity") != identity(workspace):
            return IndexHealth("outdated", "From another release or folder; the next bundle rebuilds it.")
        files = index.fact("searchable")
    except (sqlite3.DatabaseError, ValueError) as error:
        return building if is_locked(error) else IndexHealth("damaged", "Damaged; the next bundle rebuilds it.")
    finally:
        index.close()
    if files is None:
        return building
    return IndexHealth("ready", f"{count(files, 'file')}, {os.path.getsize(path) / 1e6:.1f} MB.", files)
