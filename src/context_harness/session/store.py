"""Which session an event belongs to. Each conversation and each branch has a small file that names its session."""

import json
import os
import time
import zlib
from collections.abc import Sequence

from context_harness.base import git, state
from context_harness.base.errors import HarnessError
from context_harness.base.files import Busy
from context_harness.base.hints import Any
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import Event
from context_harness.session.journal import FORMAT_VERSION, LOCK_SECONDS, Journal, expire, session_lock

HURRIED_SECONDS = 0.3


def open_session(
    config: Config, new: bool = False, hurry: bool = False, assistant: str = "", conversation: str = ""
) -> Journal:
    """Return the conversation's session; else the branch's; else, or if asked to, a new one.

    With `hurry`, a prompt is waiting, so this and each later append give up on a lock soon. Where nothing can be
    written, the journal can still be read, and its `failure` says why it is empty.
    """
    workspace, seconds = config.workspace, HURRIED_SECONDS if hurry else LOCK_SECONDS
    journal = None if new else own_session(workspace, assistant, conversation)
    if not journal:
        journal = None if new else current_session(config)
        try:
            if not journal:
                with session_lock(workspace, "start"):
                    journal = (None if new else current_session(config)) or start_session(workspace, requested=new)
            bind(journal, assistant, conversation)
        except (OSError, Busy) as error:
            journal = journal or Journal(workspace, "unsaved")
            journal.failure = error
    journal.lock_seconds = seconds
    return journal


def session_of(workspace: Workspace, assistant: str, conversation: str) -> Journal | None:
    """Return the session that a conversation is recorded in. Creates nothing."""
    return own_session(workspace, assistant, conversation) or latest_session(workspace)


def own_session(workspace: Workspace, assistant: str, conversation: str) -> Journal | None:
    """Return the session that a conversation has joined, whatever has happened to the branch or the clock since."""
    return _pointed_at(workspace, _conversation_pointer(assistant, conversation)) if conversation else None


def current_session(config: Config) -> Journal | None:
    """Return the branch's session unless it has paused for too long. Creates nothing."""
    journal = latest_session(config.workspace)
    if journal and time.time() - journal.updated() <= config.handoff.max_age_hours * 3600:
        return journal
    return None


def latest_session(workspace: Workspace) -> Journal | None:
    """Return the session last used on this branch, however old, or on one that it has since been made from."""
    from context_harness.session.branches import lineage

    (branch, _), *ancestors = lineage(workspace).items()
    own = _of_branch(workspace, branch)
    for name, until in ancestors:
        if own and own.updated() >= until - 1:
            break
        inherited = _of_branch(workspace, name)
        # `own` is from before this branch was made, so a deleted one of the same name may have left it.
        if inherited and inherited.created() <= until and (not own or own.updated() < inherited.updated()):
            return inherited
    return own


def all_sessions(workspace: Workspace) -> list[Journal]:
    """Return the sessions of every branch, the most recently started first."""
    names = sorted(state.files(workspace, "sessions"), reverse=True)
    return [Journal(workspace, name.removesuffix(".jsonl")) for name in names if name.endswith(".jsonl")]


def find_session(workspace: Workspace, name: str) -> Journal:
    """Return the session whose id is, or starts with, `name`."""
    start = name.strip().lower().removesuffix(".jsonl")
    matches = [journal for journal in all_sessions(workspace) if start and journal.id.startswith(start)]
    if len(matches) != 1:
        advice = "`harness-cli status` lists their ids. `handoff --session` takes any that `history` lists."
        problem = f"{len(matches)} sessions start" if matches else "No session starts"
        raise HarnessError(f"{problem} with {name!r}. {advice}")
    matches[0].header()
    return matches[0]


def resume_session(journal: Journal) -> Journal:
    """Make a session the one that this branch goes on with, as if it had just been worked in."""
    state.touch(journal.workspace, journal.name)
    claim_branch(journal)
    return journal


def adopt_session(config: Config, events: Sequence[Event], origin: str) -> tuple[Journal, bool]:
    """Make a session of work from another work tree, and tell whether it is new. `origin` identifies that work."""
    workspace, key = config.workspace, f"{zlib.crc32(origin.encode()):08x}"
    with session_lock(workspace, "start"):
        if known := _pointed_at(workspace, f"sessions/{key}.adopted"):
            return known, False
        journal = start_session(workspace, requested=True, imported=origin)
        adopted = []
        for event in events:
            data = {key: value for key, value in event.data.items() if key not in ("branch", "imported", "tree")}
            adopted.append(event._replace(data=data | {"adopted": True}))
        last = next((event.conversation for event in reversed(events) if event.assistant), "")
        journal.append(*adopted, Event("handoff", data={"continues": last}))
        state.write(workspace, f"sessions/{key}.adopted", journal.id)
    return journal, True


def start_session(workspace: Workspace, **facts: Any) -> Journal:
    """Start this branch's next session. `facts` go into its header."""
    from context_harness.redact import redact

    branch, now = git.branch(workspace), time.time()
    started = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now)) + f"{int(now % 1 * 1000):03}"
    journal = Journal(workspace, f"{started}-{os.urandom(2).hex()}{_key(branch)}")
    header = {"version": FORMAT_VERSION, "sessionId": journal.id, "branch": redact(branch), "created": round(now, 3)}
    state.write(workspace, journal.name, json.dumps(header | facts) + "\n")
    claim_branch(journal)
    expire(workspace)
    return journal


def add_note(config: Config, text: str, assistant: str = "") -> None:
    """Record a note in this branch's session. Every later handoff of that session carries it."""
    from context_harness.session.view import write_view

    if not text.strip():
        raise HarnessError('The note is empty. Give its text, as in `harness-cli note "the cache is not the cause"`.')
    journal = open_session(config)
    journal.append(Event("note", assistant, text=text.strip()))
    write_view(config, journal)


def bind(journal: Journal, assistant: str, conversation: str) -> None:
    """Keep a conversation in this session from now on."""
    if conversation:
        _point(_conversation_pointer(assistant, conversation), journal)


def claim_branch(journal: Journal) -> None:
    """Make this the session that a new conversation on the checked-out branch joins."""
    workspace = journal.workspace
    pointer = f"sessions/{_key(git.branch(workspace))}.current"
    current = _pointed_at(workspace, pointer)
    if not current or current.id != journal.id:
        _point(pointer, journal)


def _of_branch(workspace: Workspace, branch: str) -> Journal | None:
    key = _key(branch)
    if pointed := _pointed_at(workspace, f"sessions/{key}.current"):
        return pointed
    started_here = [journal for journal in all_sessions(workspace) if journal.id.endswith(key)]
    return max(started_here, key=Journal.updated, default=None)


def _point(pointer: str, journal: Journal) -> None:
    try:
        state.write(journal.workspace, pointer, journal.id)
    except state.NotOurs:  # It came with a clone. The branch's newest journal is then found by its name.
        pass


def _pointed_at(workspace: Workspace, pointer: str) -> Journal | None:
    try:
        journal = Journal(workspace, state.read(workspace, pointer, 200).decode().strip())
    except (OSError, ValueError):
        return None
    return journal if "/" not in journal.id and journal.size() else None


def _conversation_pointer(assistant: str, conversation: str) -> str:
    return f"sessions/conversations/{_key(assistant)}{_key(conversation)}{_key(conversation[::-1])}"


def _key(name: str) -> str:
    return f"{zlib.crc32(name.encode('utf-8', 'replace')):08x}"
