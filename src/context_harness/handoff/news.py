"""What a running conversation is told: what others did since its last turn, or its own work after a compaction."""

from itertools import islice

from context_harness.base import git
from context_harness.base.text import size
from context_harness.events import Event, Note, Request
from context_harness.handoff import others_that_edited
from context_harness.handoff.card import BACKGROUND, SEPARATE, Reader, entries
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.work import SUMMARY_BYTES, Work, read_work

_NEWS = f"{BACKGROUND} What others have done here since your last turn. Files that you read before may have changed."
_RESTORED = f"{BACKGROUND} This conversation's work, as recorded before the compaction."
_SEPARATE_WORKS = 3


def news(record: Record, journal: Journal, since: Event, status: git.SharedStatus, reader: Reader) -> str:
    """Return, in full, how others took this work on after a request; and a line for other work that edited here."""
    others = islice(others_that_edited(record, journal, since.time), _SEPARATE_WORKS)
    separate = [read_work(other, SUMMARY_BYTES) for other in others]
    own = _taken_on(journal, since, reader)
    opening = SEPARATE if own else _NEWS
    lines = entries(separate, {work.id: [] for work in separate}, reader, opening)
    if not own:
        return lines
    from context_harness.handoff.report import account

    budget = record.config.budget - size(f"{_NEWS}\n\n\n\n{lines}")
    return f"{_NEWS}\n\n{account(record, own, status.result(), reader, 'New work by', budget)}\n\n{lines}".strip()


def restored(record: Record, journal: Journal, status: git.SharedStatus, reader: Reader) -> str:
    from context_harness.handoff.report import account

    work = read_work(journal)
    if work.is_empty:
        return ""
    budget = record.config.budget - size(f"{_RESTORED}\n\n")
    return f"{_RESTORED}\n\n{account(record, work, status.result(), reader, '', budget)}"


def _taken_on(journal: Journal, since: Event, reader: Reader) -> Work | None:
    """Return what other conversations added to this work after an event. A subagent, with no request, is no other."""
    events = journal.back_to(lambda event: event.id == since.id)
    later = events[next((place for place, event in enumerate(events) if event.id == since.id), len(events)) :]
    others = {(event.assistant, event.conversation) for event in journal.of_kind(Request)}
    others -= {(reader.assistant, reader.conversation), (reader.assistant, ""), ("", "")}
    theirs = [e for e in later if (e.assistant, e.conversation) in others or (isinstance(e, Note) and not e.assistant)]
    work = Work(journal, theirs)
    return work if any(chat.has_work for chat in work.chats) else None
