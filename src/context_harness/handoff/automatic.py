"""What a hook tells a conversation that is behind, unasked.

| The conversation                         | Form     | It gets                                     |
|------------------------------------------|----------|---------------------------------------------|
| is new, and goes on with the work        | full     | the whole handoff, with code                |
| is new, and has another subject          | pointer  | one line, while that work is unfinished     |
| is back after others have worked         | news     | what they did since its last turn           |
| has had its context shortened            | restored | the person's words and the state of the work |
"""

import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from context_harness.assistants.invocation import FOLLOW_UP
from context_harness.base import git
from context_harness.base import state as files
from context_harness.base.hints import TYPE_CHECKING, Literal
from context_harness.base.text import age, count, one_line, shorten
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import PERSONS_WORDS, REQUESTS, WORK, Event, EventData
from context_harness.handoff import was_away
from context_harness.session.branches import lineage
from context_harness.session.conversations import Conversation, Session, Work, speaks_of
from context_harness.session.journal import Journal
from context_harness.session.state import State, latest_state
from context_harness.session.store import bind, start_session
from context_harness.session.subject import asks_to_go_on, is_question, only_goes_on

if TYPE_CHECKING:
    from context_harness.bundle import Briefing

Form = Literal["full", "pointer", "news", "restored"]
AskGit = Callable[[], git.Status | None]  # Most prompts are settled without it.
_OPENINGS = {
    "full": "the work so far, quoted from another conversation.",
    "pointer": "",
    "news": "what others have done here since your last turn. Files that you read before may have changed.",
    "restored": "this conversation's work, as recorded before the compaction.",
}
_POINTER_BYTES = 400
_SEPARATE_NEWS_BYTES = 2_500  # Two chats may work side by side all day.
_IDLE_SECONDS = 12 * 3600
_LARGE_BYTES = 10_000_000


class Due:
    """A handoff that a conversation should get."""

    def __init__(self, config: Config, form: Form, state: State) -> None:
        self._config, self.state = config, state
        self.form: Form = form
        self.opening = f"{FOLLOW_UP} Background, not a request: {_OPENINGS[form]}"

    @cached_property
    def briefing(self) -> "Briefing":
        from context_harness.handoff.briefing import words_and_state

        if self.form == "news":
            return words_and_state(self._config, self.state, with_lead=False, heading="New work by")
        if self.form == "restored":  # It knows who it is, and that its turn has not ended.
            return words_and_state(self._config, self.state, with_lead=True, heading="")
        return words_and_state(self._config, self.state, with_lead=True)

    def without_code(self) -> str:
        from context_harness.handoff.briefing import as_text, unfinished_work

        if self.form == "pointer":
            return shorten(self.opening + unfinished_work(self.state), _POINTER_BYTES)
        return as_text(self.briefing, self.opening, self._config.budget)

    def notice(self) -> str:
        """Return the line for the user."""
        last = self.state.work.last_worker
        if not last or self.form in ("pointer", "restored"):
            return ""
        if self.form == "news":
            return f"Context Harness: passed on what {last.title} has done since this conversation's last turn."
        told = f"Context Harness: passed on {last.title}'s work from {age(time.time() - last.updated)}"
        request = self.state.work.current_request
        task = request.text.strip().partition("\n")[0] if request else ""
        return f"{told}: {one_line(task, 80)}" if task else f"{told}."

    def as_event(self, text: str) -> Event:
        """Return the record of having told `text`."""
        work = self.state.work
        data: EventData = {"form": self.form, "carried": _carried(self.state, text, self.form)}
        if self.form in ("full", "pointer") and work.followed:
            data["continues"] = work.followed[-1].id
        return Event("handoff", data=data)


def _carried(state: State, text: str, form: Form) -> str:
    """Say in a few words what a handoff held."""
    if form == "pointer":
        return ""
    said = [event for event in state.work.of_kind(*PERSONS_WORDS) if not only_goes_on(event.text)]
    parts = [count(len(said), "message") + " of the user"]
    parts += ["the plan"] if state.plan else []
    parts += [count(len(state.files), "edited file")] if state.files else []
    parts += ["code"] if "\n## Code\n" in text else []
    return f"{', '.join(parts)}; {len(text.encode('utf-8', 'replace')):,} bytes"


def session_for(config: Config, journal: Journal, prompt: Event, ask_git: AskGit) -> Journal:
    """Return the session for a prompt. After a pause, a first prompt on another subject leaves finished work behind."""
    is_due_to_end = time.time() - journal.updated() > _IDLE_SECONDS or journal.size() > _LARGE_BYTES
    if journal.failure or not is_due_to_end or asks_to_go_on(prompt.text) or is_question(prompt.text):
        return journal
    session = Session(journal.recent_events(), lineage(config.workspace))
    if _reader(session, prompt) or _for_a_newcomer(config, session, None, prompt, ask_git):
        return journal
    fresh = start_session(config.workspace, requested=False)
    bind(fresh, prompt.assistant, prompt.conversation)
    return fresh


def at_prompt(
    config: Config, journal: Journal, prompt: Event, ask_git: AskGit, before_reading: Callable[[Due | None], None]
) -> Due | None:
    """Return what a prompt, already in the journal, should be told.

    A transcript can take a while to read, so `before_reading` is first given what is due without it.
    """
    session = _before(config, journal, prompt)
    reader = _reader(session, prompt)
    turn = _last_turn(reader)
    if any(event.data.get("restore") for event in turn) and not any(e.data.get("form") == "restored" for e in turn):
        return _restored(config, session, reader, ask_git)
    if not config.handoff.auto:
        return None

    is_new = not reader or (_is_told_only_a_line(reader) and asks_to_go_on(prompt.text))
    since = reader.updated if reader and not is_new else 0
    due = _due(config, session, reader, prompt, ask_git, is_new)
    is_worth_a_look = due and due.form != "pointer"
    if is_worth_a_look or was_away(turn) or (is_new and (asks_to_go_on(prompt.text) or not session.conversations)):
        from context_harness.handoff.sources import fill_holes

        if fill_holes(config, journal, session, since, prompt.conversation, lambda: before_reading(due)):
            session = _before(config, journal, prompt)
            known, reader = reader, _reader(session, prompt)
            was_here_before_us = reader and not known and reader.has_work
            return _due(config, session, reader, prompt, ask_git, is_new and not was_here_before_us)
    return due


def after_compaction(config: Config, journal: Journal, assistant: str, conversation: str) -> Due | None:
    session = Session(journal.recent_events())
    return _restored(
        config, session, session.find(assistant, conversation), lambda: git.status_if_any(config.workspace)
    )


def is_first_failure(workspace: Workspace, prompt: Event) -> bool:
    """Tell whether this conversation has yet to be told today that it is not recorded. An empty file needs no room."""
    who = f"{workspace.root} {prompt.assistant} {prompt.conversation} {time.strftime('%j')}"
    name = f"context-harness-not-recorded-{zlib.crc32(who.encode('utf-8', 'replace')):08x}"
    if files.stat(workspace, f"cache/{name}"):
        return False
    with suppress(OSError):
        files.touch(workspace, f"cache/{name}")
        return True
    try:  # `tempfile` would refuse a folder in which it cannot write a byte.
        temporary = os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp"
        os.close(os.open(os.path.join(temporary, name), os.O_CREAT | os.O_EXCL, 0o600))
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True


def _restored(config: Config, session: Session, reader: Conversation | None, ask_git: AskGit) -> Due | None:
    return Due(config, "restored", State(config, session.follow(reader), ask_git())) if reader else None


def _due(
    config: Config, session: Session, reader: Conversation | None, prompt: Event, ask_git: AskGit, is_new: bool
) -> Due | None:
    if is_new or not reader:
        return _for_a_newcomer(config, session, reader, prompt, ask_git)
    return _news(config, session, reader, ask_git)


def _for_a_newcomer(
    config: Config, session: Session, reader: Conversation | None, prompt: Event, ask_git: AskGit
) -> Due | None:
    if not session.latest(reader):
        return None
    state = latest_state(config, session, ask_git(), reader, prompt.text)
    idle = time.time() - max(map(session.last_touched, state.work.followed))
    if idle > config.handoff.max_age_hours * 3600 or not (state.work.current_request or state.work.of_kind(*WORK)):
        return None
    if asks_to_go_on(prompt.text) or speaks_of(prompt.text, state.work.events):
        return Due(config, "full", state)
    return Due(config, "pointer", state) if state.is_unfinished else None


def _news(config: Config, session: Session, reader: Conversation, ask_git: AskGit) -> Due | None:
    """Those who took this work over are news, and so is anyone else who edited here."""
    told_until = reader.requests[-1] if reader.requests else reader.events[0]
    start = next(position for position, event in enumerate(session.events) if event is told_until)
    recent = {id(event) for event in session.events[start:]}
    work = session.follow(reader)
    since = []
    for conversation in sorted([*work.followed, *work.others], key=lambda conversation: conversation.last):
        part = Conversation(conversation.assistant, conversation.id)
        part.events = [event for event in conversation.events if id(event) in recent]
        if conversation is not reader and (part.has_edited or (part.has_work and conversation in work.followed)):
            since.append(part)
    if not since:
        return None
    events = {id(event) for part in since for event in part.events}
    events |= {id(event) for event in work.of_kind("note") if id(event) in recent and not event.assistant}
    news = Work(since, [], [event for event in session.events if id(event) in events])
    if not any(part.id == related.id for part in since for related in work.followed):
        config = config._replace(budget=min(config.budget, _SEPARATE_NEWS_BYTES))
    return Due(config, "news", State(config, news, ask_git()))


def _before(config: Config, journal: Journal, prompt: Event) -> Session:
    """Return the session as it stood before a prompt."""
    events = journal.recent_events()
    own = (prompt.kind, prompt.conversation, round(prompt.time, 3))
    earlier = [event for event in events if (event.kind, event.conversation, event.time) != own]
    return Session(earlier, lineage(config.workspace))


def _reader(session: Session, prompt: Event) -> Conversation | None:
    """Return the prompt's conversation, if it has spoken before. One without an id is new once another has spoken."""
    found = session.find(prompt.assistant, prompt.conversation)
    if found and not prompt.conversation and found is not session.conversations[-1]:
        return None
    return found


def _last_turn(reader: Conversation | None) -> list[Event]:
    events = reader.events if reader else []
    starts = [position for position, event in enumerate(events) if event.kind in REQUESTS]
    return events[starts[-1] :] if starts else events


def _is_told_only_a_line(reader: Conversation) -> bool:
    """It has heard that there is work, and has begun none of its own."""
    forms = {event.data.get("form") for event in reader.events if event.kind == "handoff"}
    return forms == {"pointer"} and reader.standing != "work"
