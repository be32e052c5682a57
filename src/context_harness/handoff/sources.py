"""Bring saved conversations into the session: those that the user names, and those in which the journal has a hole."""

import time
from collections.abc import Callable

from context_harness.assistants.transcripts import Transcript, find_transcripts, open_transcript
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.hints import NamedTuple
from context_harness.base.text import age
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import REQUESTS, WORK, Event, EventData
from context_harness.session.branches import branch_at, lineage
from context_harness.session.conversations import Conversation, Session, Work, title_of
from context_harness.session.journal import Journal
from context_harness.session.merge import import_transcript, kept_since
from context_harness.session.store import (
    adopt_session,
    bind,
    current_session,
    latest_session,
    open_session,
    own_session,
    resume_session,
)

_TRANSCRIPTS = 3  # the work, and perhaps a side question or two since
_READING_SECONDS = 1.5  # after which no further transcript is begun
_SLACK_SECONDS = 60  # between an event and an assistant's own record of it


class Source(NamedTuple):
    assistant: str = ""  # take this one's newest conversation
    path: str = ""  # or this transcript
    new_session: bool = False
    is_chosen: bool = False  # or the work that was just picked up


def gather(config: Config, source: Source, receiver: str, note: str) -> tuple[Journal, list[str]]:
    """Make the session ready for a handoff to `receiver`, with a note for them. Return it, and warnings."""
    workspace = config.workspace
    warnings: list[str] = []
    known = None if source.new_session else current_session(config)
    earlier = None if known or source.new_session else latest_session(workspace)
    data: EventData = {"to": receiver} if receiver else {}
    if source.path:
        named: Transcript | None = open_transcript(source.path, workspace)
    elif source.assistant:
        named = _newest_of(config, source.assistant, warnings)
        recorded = Session(known.recent_events()).find(source.assistant, "") if known else None
        if recorded:
            data["continues"] = recorded.id
        elif not named:
            cause = " ".join(warnings) or f"{title_of(source.assistant)} has no saved conversation for this project."
            raise HarnessError(f"{cause} Name a file with --transcript, or leave out --from.")
    else:
        named = next(iter(_found_here(config, 0, warnings)), None) if source.new_session else None

    journal = open_session(config, new=source.new_session)
    if named:
        data |= _take(journal, named, keep_there=source.new_session)
    elif not source.new_session and not source.is_chosen:
        fill_holes(config, journal, Session(journal.recent_events()), problems=warnings)
    notes = [Event("note", text=note.strip())] if note.strip() else []
    journal.remember(Event("handoff", data=data), *notes)
    if journal.failure:
        cause = getattr(journal.failure, "strerror", None) or str(journal.failure)
        warnings.append(f"This handoff has what could be read, but nothing more could be saved: {cause}.")
    if not journal.events((*REQUESTS, *WORK)):
        warnings.append(_nothing_found(config, earlier))
    return journal, warnings


def pick_up(config: Config, work: Work, file: Journal | Transcript) -> None:
    """Make past work, whatever its age or branch, what the next handoff here goes on with."""
    data: EventData = {"continues": work.followed[-1].id} if work.followed else {}
    if not isinstance(file, Journal):
        journal = open_session(config)
        data |= _take(journal, file, keep_there=False)
    elif file.workspace.root != config.workspace.root:
        journal, _ = adopt_session(config, work.events, f"{file.id} {data} {len(work.events)}")
    else:
        journal = file
        branch = work.followed[-1].branch if work.followed else ""
        if branch and branch not in lineage(config.workspace):
            data["branch"] = branch
    resume_session(journal).append(Event("handoff", data=data))


def fill_holes(
    config: Config,
    journal: Journal,
    session: Session,
    since: float = 0,
    asker: str = "",
    before_reading: Callable[[], None] = lambda: None,
    problems: list[str] | None = None,
) -> bool:
    """Import this branch's latest transcripts that hold what hooks missed, and tell whether there were any.

    `asker` is the conversation whose prompt is waiting. If that has only just begun, it has nothing to add.
    """
    problems = [] if problems is None else problems
    deadline, is_filled = time.monotonic() + _READING_SECONDS, False
    found = _found_here(config, max(since, kept_since(journal)), problems)
    found = [t for t in found if t.conversation != asker or t.started < time.time() - _SLACK_SECONDS]
    for transcript in found[:_TRANSCRIPTS]:
        home = own_session(config.workspace, transcript.assistant, transcript.conversation)
        known = session.find(transcript.assistant, transcript.conversation)
        if (home and home.id != journal.id) or not _has_a_hole(known, transcript) or time.monotonic() > deadline:
            continue
        before_reading()
        try:
            import_transcript(journal, transcript, kept_since(journal), _branch_of(transcript, config.workspace))
            is_filled = True
        except HarnessError as error:
            problems.append(f"A conversation of {title_of(transcript.assistant)} was not used. {error}")
    return is_filled


def _has_a_hole(known: Conversation | None, transcript: Transcript) -> bool:
    """Hooks miss the turns from before `init`, and what was said in a turn that did not end normally."""
    if not known:
        return True
    was_read = any(event.data.get("imported") for event in known.events)
    if known.is_in_mid_turn or known.stop or transcript.updated > known.updated + _SLACK_SECONDS:
        return True
    return not was_read and transcript.started < known.started - _SLACK_SECONDS


def _take(journal: Journal, transcript: Transcript, keep_there: bool) -> EventData:
    """Import a conversation that the user chose, and return what the handoff's event says of it."""
    import_transcript(journal, transcript)
    if keep_there and not journal.failure:
        bind(journal, transcript.assistant, transcript.conversation)
    data: EventData = {"continues": transcript.conversation}
    if (branch := _branch_of(transcript, journal.workspace)) not in lineage(journal.workspace):
        data["branch"] = branch
    return data


def _found_here(config: Config, since: float, problems: list[str], assistant: str | None = None) -> list[Transcript]:
    """Return the recent conversations on this branch, or on one that it has since been made from, newest first."""
    oldest = max(since, time.time() - config.handoff.max_age_hours * 3600)
    found = find_transcripts(config.workspace, assistant, problems, since=oldest)
    branches = lineage(config.workspace) if found else {}
    recent = (transcript for transcript in found if transcript.updated >= oldest)
    return [t for t in recent if (t.started or t.updated) <= branches.get(_branch_of(t, config.workspace), -1)]


def _newest_of(config: Config, assistant: str, problems: list[str]) -> Transcript | None:
    """Of an assistant that the user named, any conversation will do."""
    found = _found_here(config, 0, problems, assistant) or find_transcripts(config.workspace, assistant)
    return found[0] if found else None


def _branch_of(transcript: Transcript, workspace: Workspace) -> str:
    """Where the assistant does not record the branch, git's log knows which was checked out at the time."""
    if transcript.branch and transcript.branch != git.DETACHED and workspace.has_git:
        return transcript.branch
    return branch_at(workspace, transcript.updated)


def _nothing_found(config: Config, earlier: Journal | None) -> str:
    advice = "Name a conversation with --from or --transcript."
    if earlier:
        when = age(time.time() - earlier.updated())
        advice = f"To go on with the session from {when}, run `harness-cli handoff --session {earlier.id}`."
    return f"No work from the last {config.handoff.max_age_hours:g} hours was found for this branch. {advice}"
