"""Past work as history sees it: each journal, and what assistants saved that the record lacks. Nothing here writes."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from context_harness.assistants import title_of
from context_harness.assistants.transcripts import Transcript, read_conversation
from context_harness.base.kinds import needs_check
from context_harness.base.text import one_line, shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.collect.files import ignore_filter, optional_text
from context_harness.events import PERSONS_WORDS, Command, Edit, Event, Note, Plan, Reply, Request, Thought
from context_harness.record import Record
from context_harness.record.forgotten import is_forgotten
from context_harness.record.intake import admitted
from context_harness.record.journal import Journal
from context_harness.record.markdown import outcome
from context_harness.wording import is_bare, only_goes_on
from context_harness.work import Work
from context_harness.work.edits import changed_after
from context_harness.work.entry import LINE_BYTES, Entry, Match
from context_harness.work.evidence import Run, with_job_results

_HOOK_DELAY_SECONDS = 5  # An assistant stamps a prompt a little before our hook does.


class PastError(NamedTuple):
    """An error that some work met, and what came of it."""

    error: str
    check: str  # the command, if it passed later
    edited: list[str]  # the files that were edited in between


def recorded_work(journal: Journal) -> Work:
    """Return a journal's work, without the text that today's `.harnessignore` keeps private."""
    workspace = journal.workspace
    events = with_job_results(journal.config, journal.events())
    if optional_text(workspace, ".harnessignore"):
        from context_harness.record.private import without_private_text

        is_private = ignore_filter(workspace)
        events = [without_private_text(workspace, event, is_private) for event in events]
    return Work(journal, events)


def unrecorded_work(record: Record, transcript: Transcript, tree: Workspace) -> Work:
    """Return what a saved conversation did before the record knew of it, as a journal would keep it."""
    config = record.config._replace(workspace=tree)
    until = float("inf")
    if member := record.membership(transcript.assistant, transcript.conversation):
        own = [event for event in record.journal(member.work).events() if event.conversation == transcript.conversation]
        until = min((event.time for event in own), default=until) - _HOOK_DELAY_SECONDS
    events = []
    if transcript.started < until and not (member and member.since):
        saved = read_conversation(transcript, tree)
        if is_forgotten(tree, transcript.conversation, saved.parent):
            return Work(Journal(config, transcript.conversation), [])
        for event in saved.events:
            when = event.time or transcript.updated
            if when < until and not isinstance(event, Thought):
                events.append(event.replace(time=when, source="transcript", branch=transcript.branch))
    return Work(Journal(config, transcript.conversation), with_job_results(config, admitted(config, events)))


def summarise(work: Work) -> Entry:
    source = "journal"
    if not work.journal.size() and not work.journal.unsaved:
        source = "transcript"
    elif any(event.source == "teammate" for event in work.events):
        source = "import"
    return Entry(
        id=work.id,
        started=work.started,
        updated=work.updated,
        assistants=work.assistants,
        conversations=[chat.id for chat in work.chats if chat.id],
        branch=one_line(work.place.branch, LINE_BYTES),
        worktree=work.place.worktree,
        goal=one_line(work.goal, LINE_BYTES),
        files=list(dict.fromkeys(edit.path for edit in work.of(Edit) if edit.path)),
        ending="; ".join(filter(None, [work.ending, _last_check(work)])),
        source=source,
    )


def speaker(event: Event) -> str:
    if isinstance(event, PERSONS_WORDS):
        return "Teammate" if event.source == "teammate" else "You"
    return "Note" if isinstance(event, Note) else title_of(event.assistant)


def reasons(work: Work) -> dict[str, list[Match]]:
    """Return, for each edited file, the requests that its edits followed, with when and in which assistant."""
    found: dict[str, list[Match]] = {}
    asked: dict[str, tuple[str, str]] = {}  # by conversation: who last asked, and for what
    last = ("", "")
    subject = proposal = ""
    for event in work.events:
        if isinstance(event, Reply | Plan):
            proposal = " ".join(event.text.split())[-LINE_BYTES:]
        elif isinstance(event, Request) and ("?" in proposal or not only_goes_on(event.text)):
            request = one_line(shorten_middle(event.text, LINE_BYTES), 2 * LINE_BYTES)
            if not is_bare(event.text):
                subject = request
            elif proposal:  # A bare "yes" says nothing by itself.
                request += f" [in answer to: {proposal}]"
            elif subject:
                request += f" [after: {subject}]"
            asked[event.conversation] = last = (speaker(event), request)
            proposal = ""
        elif isinstance(event, Request):  # "continue" carries on the last request of any conversation.
            asked[event.conversation] = last
        elif isinstance(event, Edit):
            who, request = asked.get(event.conversation, last)
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(event.time))
            if event.is_inferred:
                when += " (it changed while a command ran)"
            known = found.setdefault(event.path, [])
            if request and (not known or known[-1].text != request):
                known.append(Match(f"{who} to {title_of(event.assistant)}, {when}", request))
    return found


def errors_met(work: Work) -> Iterator[PastError]:
    """Yield each error that a run of code ended with, as it was last met."""
    runs = _runs(work)
    for error, failed in {run.error: run for run in runs if run.error}.items():
        passes = (run for run in runs if run.position > failed.position and run.passed and run.settles(failed))
        if passed := next(passes, None):
            edited = [event.path for event in work.events[failed.position : passed.position] if isinstance(event, Edit)]
            yield PastError(error, passed.command, list(dict.fromkeys(edited)))
        else:
            yield PastError(error, "", [])


def _runs(work: Work) -> list[Run]:
    return [Run(event, place) for place, event in enumerate(work.events) if isinstance(event, Command) and event.core]


def _last_check(work: Work) -> str:
    """Say how the last check ended. As in `status`, only a change to a file that it covers puts it out of date."""
    events, workspace = work.events, work.journal.workspace
    check = next((run for run in reversed(_runs(work)) if run.is_check), None)
    if not check:
        return ""
    later = {event.path for event in events[check.position :] if isinstance(event, Edit) and needs_check(event.path)}
    covered = {path for path in later if any(suite.covers(workspace, path) for suite in check.suites)}
    said = f"last check: {outcome(check.event)}"
    if check.passed and check.is_partial:
        said += " (only some tests)"
    if covered and covered.intersection(changed_after(workspace, events, check.position, None)):
        said += ", with edits since"
    return said
