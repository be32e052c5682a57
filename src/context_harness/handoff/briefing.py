"""What the work in hand adds to a bundle, and which work a request for a bundle is part of."""

import time

from context_harness.assistants import title_of
from context_harness.base import git
from context_harness.bundle import Block, Briefing
from context_harness.events import TOOL_USE, BundleRequest, Edit, Prompt, Reply
from context_harness.handoff.card import Reader, entries
from context_harness.handoff.recall import recall
from context_harness.handoff.report import account
from context_harness.rank.intent import names_nothing
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.wording import is_bare, only_goes_on
from context_harness.work import Work, read_work
from context_harness.work.choice import Recent

_ACCOUNT_SHARE, _SHARE_WITHOUT_TASK = 0.3, 0.5  # of the budget
_RECENT_WORKS = 8
_EARLIER = "Earlier work here, which has ended. If the task builds on it, read its file first."


def record_task(record: Record, status: git.SharedStatus, reader: Reader, task: str, is_new: bool) -> Journal:
    """Record a request for a bundle in its conversation's work, or else in the unfinished work of this branch."""
    assistant, conversation = reader.assistant, reader.conversation
    own = record.journal_of(assistant, conversation) if conversation else None
    if is_new:
        journal = record.start()
    else:
        journal = own or _work_for(Recent(record, status), reader, task) or record.start()
    if assistant and journal is not own:
        record.bind(journal, assistant, conversation, since=time.time() if own else 0)
    if task:
        journal.add(BundleRequest(assistant=assistant, conversation=conversation, text=task))
    return journal


def _work_for(recent: Recent, reader: Reader, task: str) -> Journal | None:
    if not reader.conversation and (journal := recent.running_this_command(reader.assistant)):
        return journal
    if recent.here and (recent.is_unfinished(recent.here[0]) or _leans_on_the_work(task)):
        return recent.here[0].journal
    return None


def brief(
    record: Record, journal: Journal, status: git.SharedStatus, reader: Reader, task: str, is_new: bool
) -> Briefing:
    """Brief a reader whose `task`, if any, is in the journal already."""
    work = read_work(journal)
    wanted = work.task if _leans_on_the_work(task) and work.task else task
    recent = Recent(record, status, without=work.id)
    briefing = Briefing(task=wanted, authors=_authors(recent, work))
    past = "" if is_new else recall(record, work, wanted, reader)
    recalled = (Block("past work", past, 0.9),) if past else ()
    if task and work.requests and work.requests[-1].text == task:  # It stands under "Task".
        work = Work(journal, [event for event in work.events if event is not work.requests[-1]])
    others_asked = any(chat.assistant != reader.assistant for chat in work.chats)
    if not others_asked and not work.of(Prompt, Reply, *TOOL_USE) and not work.notes:
        return briefing if is_new else briefing._replace(blocks=_earlier_work(recent, reader, past) + recalled)
    # Only a hook knows the conversation. A command that a model ran may come from a new one.
    if reader.conversation and all(chat.id == reader.conversation for chat in work.chats):
        work = Work(journal, [event for event in work.events if not isinstance(event, Prompt | BundleRequest | Reply)])
    share, query = _ACCOUNT_SHARE, ""
    if _leans_on_the_work(task):
        said = [reply.text for reply in work.of(Reply)[-1:]] + [note.text for note in work.notes[-2:]]
        share, query = _SHARE_WITHOUT_TASK, "\n".join(part[:1000] for part in [work.goal, *said] if part != wanted)
    text = account(record, work, status.result(), reader, "Work so far by", int(record.config.budget * share))
    return briefing._replace(blocks=(Block("handoff", text, 1, essential=True), *recalled), query=query)


def _leans_on_the_work(task: str) -> bool:
    """Tell "fix it" or "continue" from "add dark mode", which is as short and stands alone."""
    return only_goes_on(task) or (is_bare(task) and names_nothing(task))


def _earlier_work(recent: Recent, reader: Reader, recalled: str) -> tuple[Block, ...]:
    latest = [work for work in recent.here if not work.is_slight][:1]
    works = [work for work in latest if work.id not in recalled]
    text = entries(works, recent.uncommitted(works), reader, _EARLIER)
    return (Block("handoff", text, 0.6),) if text else ()


def _authors(recent: Recent, own: Work) -> dict[str, str]:
    """Return, for each file that recent work edited in this tree, who did so last."""
    edits = [edit for work in [own, *recent.latest(_RECENT_WORKS)] for edit in work.of(Edit)]
    here = (edit for edit in edits if edit.worktree == recent.workspace.name and edit.source != "teammate")
    last = {edit.path: edit for edit in sorted(here, key=lambda edit: edit.time)}
    return {path: title_of(edit.assistant) for path, edit in last.items() if not edit.is_inferred}
