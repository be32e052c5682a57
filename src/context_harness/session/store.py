"""Which session is the current one. Each branch has a small pointer file, so old sessions cost nothing."""

import json
import os
import time
import zlib

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import Lock, read_bytes, write_atomic
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.session.journal import FORMAT_VERSION, LOCK_SECONDS, Journal

_HURRIED_SECONDS = 0.5


def open_session(
    config: Config, new: bool = False, hurry: bool = False, assistant: str = "", conversation: str = ""
) -> Journal:
    """Return the branch's session, starting one if asked to, if it has none, or after a long pause.

    With `hurry`, a prompt is waiting, so this and each later append give up on a lock soon.
    """
    seconds = _HURRIED_SECONDS if hurry else LOCK_SECONDS
    journal = None if new else current_session(config)
    if not journal:
        with Lock(os.path.join(config.workspace.state_folder("sessions"), "start.lock"), seconds):
            journal = (None if new else current_session(config)) or _start(config.workspace, new)
    journal.lock_seconds = seconds
    return journal


def current_session(config: Config) -> Journal | None:
    """Return the branch's session unless it has paused for too long. Creates nothing."""
    journal = latest_session(config.workspace)
    if journal and time.time() - journal.updated() <= config.handoff.max_age_hours * 3600:
        return journal
    return None


def session_of(workspace: Workspace, assistant: str, conversation: str) -> Journal | None:
    """Return the session that a conversation is recorded in. Creates nothing."""
    return latest_session(workspace)


def latest_session(workspace: Workspace) -> Journal | None:
    """Return the session last used on this branch, however old."""
    key = _branch_key(git.branch(workspace))
    try:
        name = os.path.basename(read_bytes(workspace.state("sessions", f"{key}.current"), 200).decode().strip())
    except (OSError, ValueError):
        name = ""
    if name.isprintable() and _exists(pointed := Journal(workspace, name)):
        return pointed
    own = [journal for journal in all_sessions(workspace) if journal.id.endswith(key) and _exists(journal)]
    return max(own, key=Journal.updated, default=None)


def all_sessions(workspace: Workspace) -> list[Journal]:
    """Return the sessions of every branch, the most recently started first."""
    folder = workspace.state("sessions")
    names = os.listdir(folder) if os.path.isdir(folder) and workspace.contains(folder) else []
    return [Journal(workspace, name[:-6]) for name in sorted(names, reverse=True) if name.endswith(".jsonl")]


def resume_session(workspace: Workspace, name: str) -> Journal:
    """Make the session whose id is, or starts with, `name` the one that this branch resumes."""
    start = name.strip().lower().removesuffix(".jsonl")
    matches = [journal for journal in all_sessions(workspace) if start and journal.id.startswith(start)]
    if len(matches) != 1 or not _exists(matches[0]):
        problem = f"{len(matches)} sessions start" if len(matches) > 1 else "No session starts"
        raise HarnessError(f"{problem} with {name!r}. `harness-cli status` lists their ids.")
    matches[0].header()
    _make_current(matches[0])
    return matches[0]


def _make_current(journal: Journal) -> None:
    folder = journal.workspace.state_folder("sessions")
    os.utime(journal.path)
    write_atomic(os.path.join(folder, f"{_branch_key(git.branch(journal.workspace))}.current"), journal.id)


def _start(workspace: Workspace, on_request: bool) -> Journal:
    from context_harness.redact import redact
    from context_harness.session.expiry import expire

    branch, now = git.branch(workspace), time.time()
    started = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now)) + f"{int(now % 1 * 1000):03}"
    journal = Journal(workspace, f"{started}-{os.urandom(2).hex()}{_branch_key(branch)}")
    header = {"version": FORMAT_VERSION, "sessionId": journal.id, "branch": redact(branch), "created": round(now, 3)}
    write_atomic(journal.path, json.dumps(header | {"requested": on_request}) + "\n", 0o600)
    _make_current(journal)
    expire(workspace, all_sessions(workspace))
    return journal


def _exists(journal: Journal) -> bool:
    return os.path.isfile(journal.path) and journal.workspace.contains(journal.path)


def _branch_key(branch: str) -> str:
    return f"{zlib.crc32(branch.encode()):08x}"
