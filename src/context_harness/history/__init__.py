"""Past work: what our journals and the assistants' saved conversations hold, in every worktree of a project."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from context_harness.assistants.transcripts import Transcript, find_transcripts, read_events
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.workspace import Workspace
from context_harness.events import Event
from context_harness.session.conversations import Session, Work
from context_harness.session.entrance import admitted
from context_harness.session.journal import Journal
from context_harness.session.store import all_sessions

_HOOK_DELAY_SECONDS = 5  # An assistant stamps a prompt a little before our hook does.


class Record(NamedTuple):
    """One file's account of past work: a journal, or a conversation that an assistant saved."""

    workspace: Workspace
    file: Journal | Transcript

    @property
    def id(self) -> str:
        return self.file.id if isinstance(self.file, Journal) else self.file.conversation

    @property
    def key(self) -> str:
        return f"{self.file.path} {self.id}"  # A database holds many conversations.


class PastWork(NamedTuple):
    id: str
    record: Record
    branch: str
    work: Work


def find_records(workspace: Workspace, problems: list[str]) -> list[Record]:
    """Return the project's journals, then its saved conversations. `problems` gets a sentence for each fault."""
    trees = _worktrees(workspace)
    journals = [Record(tree, journal) for tree in trees for journal in all_sessions(tree)]
    saved = [Record(tree, transcript) for tree in trees for transcript in find_transcripts(tree, None, problems)]
    return journals + saved


def read_record(record: Record) -> list[PastWork]:
    """Return each piece of work in a record, oldest first. The first has the record's id, and later ones add `.2`."""
    if isinstance(record.file, Journal):
        events, branch = record.file.events(), str(record.file.header().get("branch", ""))
    else:
        events, branch = _saved_events(record.file, record.workspace), record.file.branch
    session = Session(events)
    works = sorted(session.works(), key=lambda work: min(conversation.first for conversation in work.followed))
    if not works and any(event.kind == "note" for event in events):
        works = [session.follow(None)]
    ids = [record.id, *(f"{record.id}.{number}" for number in range(2, len(works) + 1))]
    return [
        PastWork(name, record, _last_branch(work.events) or branch, work)
        for name, work in zip(ids, works, strict=False)
    ]


def find_past_work(workspace: Workspace, name: str) -> PastWork:
    """Return the work whose id is or starts with `name`, or that holds the conversation whose id does."""
    wanted = name.strip().lower().removesuffix(".jsonl")
    records = find_records(workspace, []) if wanted else []
    journals = [record for record in records if isinstance(record.file, Journal)]
    saved = [record for record in records if isinstance(record.file, Transcript)]
    found = _by_own_id(journals, wanted) or _by_conversation(journals, wanted) or _by_own_id(saved, wanted)
    if len(found) != 1:
        problem = f"{len(found)} sessions start" if found else "No session starts"
        raise HarnessError(f"{problem} with {name!r}. `harness-cli history` lists their ids.")
    return found[0]


def with_earlier_turns(past: PastWork) -> PastWork:
    """Add what a journal's conversations did before our hooks were there to record it."""
    if not isinstance(past.record.file, Journal):
        return past
    starts = {(c.assistant, c.id): c.started for c in past.work.followed}
    earlier = []
    for transcript in find_transcripts(past.record.workspace):
        if start := starts.get((transcript.assistant, transcript.conversation)):
            with suppress(HarnessError):  # The journal alone is still worth showing.
                events = _saved_events(transcript, past.record.workspace)
                earlier += [event for event in events if event.time < start - _HOOK_DELAY_SECONDS]
    return past._replace(work=past.work._replace(events=[*earlier, *past.work.events]))


def _by_own_id(records: list[Record], wanted: str) -> list[PastWork]:
    """Return the works that an id may mean. `ID.2` is the second work of the record that starts with `ID`."""
    numbered = re.fullmatch(r"(.+)(\.\d+)", wanted)
    start, number = numbered.groups() if numbered else (wanted, "")
    matching = [record for record in records if record.id.lower().startswith(start)]
    exact = [record for record in matching if record.id.lower() == start]
    return [past for record in exact or matching for past in read_record(record) if past.id == record.id + number]


def _by_conversation(journals: list[Record], wanted: str) -> list[PastWork]:
    """Return the latest work of each conversation whose id starts so."""
    found: dict[str, PastWork] = {}
    for record in journals:
        if f'"conversation":"{wanted}'.encode("utf-8", "replace") not in read_bytes(record.file.path).lower():
            continue
        for past in read_record(record):
            for conversation in past.work.followed:
                if conversation.id.lower().startswith(wanted):
                    found.setdefault(conversation.id.lower(), past)
    return [found[wanted]] if wanted in found else list({past.id: past for past in found.values()}.values())


def _saved_events(transcript: Transcript, workspace: Workspace) -> list[Event]:
    """Return a saved conversation as a journal would keep it, so without secrets."""
    events = read_events(transcript, workspace)
    return admitted(workspace, (event._replace(time=event.time or transcript.updated) for event in events), "")


def _last_branch(events: Iterable[Event]) -> str:
    branches = [event.data.get("branch") for event in events]
    return next((branch for branch in reversed(branches) if branch and isinstance(branch, str)), "")


def _worktrees(workspace: Workspace) -> list[Workspace]:
    try:
        listing = git.run(workspace.root, "worktree", "list", "--porcelain", seconds=5) if workspace.has_git else b""
    except git.GitError:
        listing = b""
    lines = os.fsdecode(listing).splitlines()
    trees = [Workspace(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]
    return [workspace, *(tree for tree in trees if tree.has_git and tree.root != workspace.root)]
