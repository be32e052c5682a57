"""The record of a repository, for all of its work trees: a journal for each piece of work, and who works on which."""

import os
import time
from contextlib import suppress

from context_harness.assistants import ASSISTANTS
from context_harness.base import state
from context_harness.base.files import Busy
from context_harness.base.hints import Any, NamedTuple
from context_harness.base.text import id_from
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.config import Config
from context_harness.events import Edit
from context_harness.record.journal import JOURNALS, LOCK_SECONDS, Journal, is_in_the_future

_CONVERSATIONS = "conversations"  # a small file for each, which names its work
MIGRATED = "migrated.json"  # in the cache
_MOST_JOINS = 20


class Membership(NamedTuple):
    work: str
    since: float = 0  # what the conversation did before this time belongs to other work


class Record:
    """Where nothing can be written, it holds what is added for as long as the process runs, and `failure` says why."""

    def __init__(self, config: Config, hook: tuple[str, str] | None = None) -> None:
        """A hook names its assistant and its conversation."""
        self.config, self.workspace = config, config.workspace
        self._lock_seconds: float = LOCK_SECONDS
        self._opened: dict[str, Journal] = {}
        self._members: dict[str, Membership] = {}
        self._migrate(hook)

    @property
    def failure(self) -> OSError | Busy | None:
        return next((journal.failure for journal in self._opened.values() if journal.failure), None)

    def wait_for_locks(self, seconds: float) -> None:
        self._lock_seconds = seconds
        for journal in self._opened.values():
            journal.lock_seconds = seconds

    def save(self) -> None:
        """Try again to write what a lock or the disk refused."""
        for journal in self._opened.values():
            if journal.unsaved:
                journal.add()

    def journal(self, work_id: str, **facts: Any) -> Journal:
        """Return the journal that holds a piece of work, which may since have joined another."""
        for _ in range(_MOST_JOINS):
            journal = self._opened.setdefault(work_id, Journal(self.config, work_id, **facts))
            journal.lock_seconds = self._lock_seconds
            if not isinstance(joined := journal.header().get("joined"), str):
                break
            work_id = joined
        return journal

    def ids(self, since: float = 0) -> list[str]:
        """Return the ids of the work written to since a time, the latest first. Some may have joined others."""
        files = state.files(self.workspace, JOURNALS)
        written = {
            name.removesuffix(".jsonl"): file.st_mtime for name, file in files.items() if name.endswith(".jsonl")
        }
        ahead = [work_id for work_id, when in written.items() if is_in_the_future(when)]
        for work_id in sorted(ahead, key=lambda name: written[name]):
            written[work_id] = time.time()  # The clock was set back, so all that happens from now on is later.
            with suppress(OSError):
                state.touch(self.workspace, f"{JOURNALS}/{work_id}.jsonl", written[work_id])
        written |= {journal.id: time.time() for journal in self._opened.values() if journal.unsaved}
        return sorted((name for name in written if written[name] >= since), key=lambda name: -written[name])

    def start(self, **facts: Any) -> Journal:
        """Return a journal for a new piece of work. `facts` go into its header."""
        while True:
            work_id = os.urandom(3).hex()
            is_word_or_number = work_id.isalpha() or work_id.isdecimal()  # A prompt could hold one by chance.
            if not is_word_or_number and not self.has(work_id):
                return self.journal(work_id, **facts)

    def has(self, work_id: str) -> bool:
        is_in_memory = work_id in self._opened and self._opened[work_id].unsaved
        return bool(is_in_memory or state.stat(self.workspace, f"{JOURNALS}/{work_id}.jsonl"))

    def membership(self, assistant: str, conversation: str) -> Membership | None:
        name = self._pointer(assistant, conversation)
        try:
            work_id, since = state.read(self.workspace, name, 200).decode().split()
            return self._members.get(name) or Membership(work_id, float(since))
        except (OSError, ValueError):
            return self._members.get(name)

    def journal_of(self, assistant: str, conversation: str) -> Journal | None:
        """Return a conversation's work, whatever has happened to the branch or the clock since."""
        member = self.membership(assistant, conversation)
        return self.journal(member.work) if member else None

    def journal_of_any(self, conversation: str) -> Journal | None:
        """Return the work of the conversation with this id, whichever assistant had it."""
        found = (self.journal_of(assistant, conversation) for assistant in ASSISTANTS if conversation)
        return next(filter(None, found), None)

    def open_for(self, assistant: str, conversation: str) -> Journal:
        """Return a conversation's work, starting a new piece if it has none."""
        if journal := self.journal_of(assistant, conversation):
            return journal
        journal = self.start()
        try:
            with journal.lock():  # Two hooks of a new conversation may run at once.
                journal = self.journal_of(assistant, conversation) or journal
                self.bind(journal, assistant, conversation)
        except (OSError, Busy):
            self.bind(journal, assistant, conversation)
        return journal

    def bind(self, journal: Journal, assistant: str, conversation: str, since: float = 0) -> None:
        """Record a conversation in this work from now on."""
        name = self._pointer(assistant, conversation)
        try:
            state.write(self.workspace, name, f"{journal.id} {since:.3f}")
        except OSError:  # The journal will fail too, and say so.
            self._members[name] = Membership(journal.id, since)

    def take_up(self, journal: Journal, assistant: str, conversation: str) -> None:
        """Make a conversation part of some work. What it has edited on its own stays apart."""
        own = self.journal_of(assistant, conversation)
        if not own:
            self.bind(journal, assistant, conversation)
        elif own.id != journal.id and own.of_kind(Edit):
            self.bind(journal, assistant, conversation, since=time.time())
        else:
            self.join(own, into=journal)
            if journal.failure:  # Its events will be copied when the lock is free, and later ones must follow them.
                self.bind(journal, assistant, conversation)

    def join(self, journal: Journal, into: Journal) -> None:
        """Make one piece of work part of another. Its id then leads there."""
        if journal.id == into.id:
            return
        try:
            with journal.lock():
                if into.header().get("joined") or journal.header().get("joined"):  # Another hook was quicker.
                    return
                into.absorb(journal)
                journal.replace([journal.header_line(joined=into.id)])
                state.write(self.workspace, journal.markdown_name, f"This work is now part of {into.id}.md.\n")
        except (OSError, Busy) as error:
            into.unsaved += [event.replace(late=True) for event in journal.events()]
            into.failure = error
        journal.unsaved = []
        self._opened[journal.id] = into

    def _migrate(self, hook: tuple[str, str] | None) -> None:
        """A hook looks into other work trees, or at what a migration had to leave, only until that has been noted."""
        workspace = self.workspace
        if hook and state.load_cache(workspace, MIGRATED) == _stamps(workspace):
            return
        is_done = True
        if any(tree.old_names() for tree in [workspace, *workspace.other_trees]):
            from context_harness.record.migration import Migration

            is_done = Migration(self, hook).run()
        if hook and is_done:
            state.save_cache(workspace, MIGRATED, _stamps(workspace))

    def _pointer(self, assistant: str, conversation: str) -> str:
        """Some hosts give a conversation no id. Then each work tree has one such conversation at a time."""
        name = f"{assistant} {conversation or self.workspace.name}".encode("utf-8", "replace")
        return f"{_CONVERSATIONS}/{id_from(name)}"


def _stamps(workspace: Workspace) -> list[int]:
    try:
        return sorted(os.lstat(workspace.path(f"{FOLDER}/{name}")).st_mtime_ns for name in workspace.old_names())
    except OSError:  # Another process is moving them.
        return [0]


def cause_of(failure: OSError | Busy) -> str:
    if isinstance(failure, Busy):
        return "another run holds the record"
    return str(failure.strerror).rstrip(".")
