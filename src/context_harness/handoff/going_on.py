"""What "continue" does: bring the record up to date, choose the work, join it, and hand it over."""

import time

from context_harness.base import git
from context_harness.base.hints import NamedTuple
from context_harness.base.text import age, one_line, size
from context_harness.events import TOOL_USE, Reply, Request, Told, may_have_written
from context_harness.handoff.card import BACKGROUND, Reader, goal_of, who_worked
from context_harness.handoff.report import Report, handoff
from context_harness.handoff.sources import Saved
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.work import Work, read_work
from context_harness.work.choice import Recent

_OPENING = f"{BACKGROUND} The work so far, quoted."
_SETTLED_CHATS = 3
_JUST_BEGUN_SECONDS = 60


class Chosen(NamedTuple):
    recent: Recent  # the other candidates, and what could not be read
    work: Work | None


def began_before_our_hooks(saved: Saved, reader: Reader) -> bool:
    """Tell whether a conversation that is new to us has a past of its own, which is what its "continue" means."""
    own = (transcript for transcript in saved.found if transcript.conversation == reader.conversation)
    if not any(transcript.started < time.time() - _JUST_BEGUN_SECONDS for transcript in own):
        return False
    saved.import_these([reader.conversation])
    journal = saved.record.journal_of(reader.assistant, reader.conversation)
    steps = journal.of_kind(Reply, *TOOL_USE) if journal else []
    return any(step.source and step.conversation == reader.conversation for step in steps)


def choose(saved: Saved, status: git.SharedStatus, reader: Reader, named: Journal | None = None) -> Chosen:
    """Return the work that was named, or else the one that "continue" means, as its transcripts settle it."""
    record = saved.record
    own = record.journal_of(reader.assistant, reader.conversation) if reader.assistant else None
    if own and any(request.conversation != reader.conversation for request in own.of_kind(Request)):
        named = named or own  # It was handed this work before, and has been rewound since.
    without = own.id if own and not named else ""
    if not named:
        saved.import_newest(without=reader.conversation)
    recent = Recent(record, status, without)
    recent.problems += saved.problems
    journal = named or next((work.journal for work in recent.here), None)
    if not journal:
        return Chosen(recent, None)
    work = read_work(journal)
    has_changed = saved.import_these(chat.id for chat in work.chats[-_SETTLED_CHATS:] if chat.id != reader.conversation)
    if _settle_last_turn(record, work, status) or has_changed:
        work = read_work(record.journal(journal.id))
    return Chosen(recent, work)


def hand_over(recent: Recent, work: Work, status: git.SharedStatus, reader: Reader) -> Report:
    report = handoff(recent, work, status.result(), reader, _OPENING)
    carried = f"{size(report.text):,} bytes"
    work.journal.add(Told(assistant=reader.assistant, conversation=reader.conversation, form="handoff", text=carried))
    return report


def pointer(work: Work, reader: Reader) -> str:
    """Return what stands in for the handoff if time runs out."""
    return f"{BACKGROUND} The work so far is in {reader.way_to(work)}. Read that first."


def notice(work: Work, reader: Reader) -> str:
    """Return the line for the person: the goal, who did the work, and where to read what was passed on."""
    goal = f' on "{one_line(goal_of(work), 80)}"' if goal_of(work) else ""
    when = age(time.time() - work.updated)
    path = work.journal.markdown_path(reader.folder)
    return f"Context Harness: passed on {who_worked(work)}'s work{goal}, from {when}. See {path}"


def _settle_last_turn(record: Record, work: Work, status: git.SharedStatus) -> bool:
    """A turn that was cut off had no stop at which its scripts' edits were written down. Tell whether it had any."""
    chat = work.last_worker
    if not chat or not chat.is_in_mid_turn:
        return False
    turn = work.journal.own_turn(chat.assistant, chat.id)
    if not any(map(may_have_written, turn)):
        return False
    from context_harness.work.authors import settle_turn

    before = work.journal.size()
    return settle_turn(record, work.journal, turn, status).id != work.id or work.journal.size() != before
