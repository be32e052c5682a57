"""Which work "continue" means. Only facts choose: the branch, how it ended, and what git says is uncommitted."""

import os
import time
from collections.abc import Callable, Iterable
from functools import cached_property

from context_harness.assistants import ASSISTANTS, is_in_models_shell
from context_harness.base import git
from context_harness.events import Picked, Prompt, Request
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.work import Work, all_work
from context_harness.work.branches import Branches
from context_harness.work.edits import uncommitted_by_work

_ENOUGH = 8  # pieces of real work on this branch; older ones are not opened
_PICKED, _OPEN, _IMPORTED, _ENDED, _SLIGHT = range(5)  # the order in which "continue" takes work
_MOST_OPENED = 300
_OPEN_TURN_SECONDS = 30 * 60


class Recent:
    """The work of the last `handoff.max_age_hours`, but for the piece `without`."""

    def __init__(self, record: Record, status: git.SharedStatus, without: str = "") -> None:
        self.record, self.workspace = record, record.workspace
        self.branches = Branches(self.workspace)
        self.problems: list[str] = []  # with journals that could not be read
        self._status = status
        self._oldest = time.time() - record.config.handoff.max_age_hours * 3600
        self._unread = all_work(record, self._oldest, self.problems, without)
        self._read: list[Work] = []

    def latest(self, wanted: int) -> list[Work]:
        """Return work on any branch, the latest first, until that many pieces are no mere scripted runs."""
        self._read_until(lambda work: not work.is_robots, wanted)
        return sorted(self._read, key=lambda work: -work.updated)

    @cached_property
    def here(self) -> list[Work]:
        """The work that "continue" may mean, the likeliest first."""
        self._read_until(lambda work: not work.is_slight and self._is_on_this_branch(work), _ENOUGH)
        uncommitted = self.uncommitted(self._read)
        here = [work for work in self._read if uncommitted[work.id] or self._is_on_this_branch(work)]
        last_real_work = max((work.updated for work in here if not work.is_slight), default=0)

        def order(work: Work) -> tuple[int, float]:
            picked = self._picked(work)
            if work.is_teammates:
                return _IMPORTED, -max(picked, work.updated)
            if picked and (picked >= last_real_work or work.updated >= last_real_work > 0):
                return _PICKED, -max(picked, work.updated)
            if work.is_slight:
                return _SLIGHT, -work.updated
            is_this_trees = work.place.worktree == self.workspace.name or uncommitted[work.id]
            if is_this_trees and _is_open(work, uncommitted[work.id]):
                return _OPEN, -max(picked, work.updated)
            return _ENDED, -max(picked, work.updated)

        return sorted(here, key=order)

    def unanswered(self) -> list[str]:
        """Return the latest conversations whose last prompt got no answer. It may have been blocked."""
        chats = (chat for work in self.latest(_ENOUGH)[:4] for chat in work.chats[-1:])
        return [chat.id for chat in chats if isinstance(chat.last_step, Prompt)]

    def running_this_command(self, assistant: str = "") -> Journal | None:
        """Return the work of the conversation that ran us: the one that its host names, or the one in mid-turn."""
        hosts = [host for host in ASSISTANTS.values() if assistant in ("", host.name)]
        # Some hosts set their variable to the conversation's id.
        named = ((host.name, os.environ.get(variable)) for host in hosts for variable in host.shell_variables)
        for name, conversation in named:
            if conversation and (journal := self.record.journal_of(name, conversation)):
                return journal
        if not assistant and os.isatty(0) and not is_in_models_shell():
            return None  # A person typed it.
        return self.in_mid_turn(assistant)

    def in_mid_turn(self, assistant: str) -> Journal | None:
        """Return the work in this tree whose turn is open, in one assistant or any."""
        for work in self.latest(_ENOUGH):
            chat = work.last_worker
            if not chat or not chat.id or not chat.is_in_mid_turn or assistant not in ("", chat.assistant):
                continue
            if chat.events[-1].worktree == self.workspace.name and time.time() - work.updated < _OPEN_TURN_SECONDS:
                return work.journal
        return None

    def is_unfinished(self, work: Work) -> bool:
        """It was cut off, has uncommitted edits here, or has not come to an edit yet."""
        if work.is_slight:
            return False
        return not work.edited or _is_open(work, self.uncommitted([work])[work.id])

    def uncommitted(self, works: Iterable[Work]) -> dict[str, list[str]]:
        """Return, for each of these by its id, the files in which its edits are still uncommitted here."""
        return uncommitted_by_work(self.workspace, works, self._read, self._status, self.branches.current)

    def _read_until(self, counts: Callable[[Work], bool], wanted: int) -> None:
        found = sum(map(counts, self._read))
        while found < wanted and len(self._read) < _MOST_OPENED and (work := next(self._unread, None)):
            if max(work.updated, self._picked(work)) >= self._oldest:
                self._read.append(work)
                found += counts(work)

    def _picked(self, work: Work) -> float:
        """Return when the person last chose this work here, by a command."""
        here = (pick for pick in work.of(Picked) if pick.worktree == self.workspace.name)
        times = (pick.time for pick in here if self.branches.includes(pick.branch, pick.time))
        return max(map(work.journal.dated, times), default=0)

    def _is_on_this_branch(self, work: Work) -> bool:
        place, here = work.place, self.workspace.name
        if (picked := self._picked(work)) and (picked >= place.time or place.source == "teammate"):
            return True
        if place.branch == self.branches.current == git.DETACHED and place.source != "teammate":
            return place.worktree == here
        # Work that has gone on in another work tree since this branch was made stays there.
        if self.branches.includes(place.branch, work.started if place.worktree == here else work.updated):
            return True
        # A conversation that began here may have moved on to a work tree of its own.
        asked = (request for request in work.of(Request) if request.conversation == place.conversation)
        first = next(asked, place)
        return place.worktree != here and (first.worktree, first.branch) == (here, self.branches.current)


def _is_open(work: Work, uncommitted: list[str]) -> bool:
    """Some hosts report no end to a turn that the person broke off. If its edits are all committed, it is over."""
    has_reported_stop = bool(work.last_worker and work.last_worker.stop)
    return bool(uncommitted) or (work.was_cut_off and (has_reported_stop or not work.edited))
