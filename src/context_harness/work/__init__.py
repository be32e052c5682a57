"""What the record means. A piece of work is the conversations that carried one job on; commands call it a session."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from context_harness.assistants import title_of
from context_harness.base.errors import HarnessError
from context_harness.base.hints import TYPE_CHECKING, Any
from context_harness.events import (
    TOOL_USE,
    BundleRequest,
    Edit,
    Elsewhere,
    Event,
    Note,
    Picked,
    Plan,
    Reply,
    Request,
    Retracted,
    SculptDecision,
    Stop,
    Synced,
    Title,
    Todo,
)
from context_harness.record import Record
from context_harness.record.journal import Journal
from context_harness.record.markdown import ending_of
from context_harness.wording import gives_a_rule, is_bare, only_goes_on

if TYPE_CHECKING:
    from typing import TypeVar

    from context_harness.assistants.transcripts import Transcript

    _Kind = TypeVar("_Kind", bound=Event)

# Reads and commands are taken only from this much of a journal's end: for a line on the work, and for a handoff.
SUMMARY_BYTES, DETAIL_BYTES = 64_000, 600_000
_REQUESTS_UNTIL_STALE = 3
_BOOKKEEPING = (Synced, Retracted, Title)  # no sign that anyone worked then


class Chat:
    """What one conversation did in a piece of work."""

    def __init__(self, assistant: str, conversation: str) -> None:
        self.assistant = assistant
        self.id = conversation
        self.events: list[Event] = []

    @property
    def title(self) -> str:
        return title_of(self.assistant)

    @property
    def has_work(self) -> bool:
        """One that was only told "continue" has none."""
        return any(isinstance(event, (Reply, *TOOL_USE)) for event in self.events) or self.stop is not None

    @property
    def stop(self) -> Stop | None:
        """The event that cut its last turn short, if the assistant reported one."""
        last = next((event for event in reversed(self.events) if isinstance(event, Request | Stop)), None)
        return last if isinstance(last, Stop) and (last.text or last.cause) else None

    @property
    def last_step(self) -> Event | None:
        steps = (event for event in reversed(self.events) if isinstance(event, (Request, Stop, Reply, *TOOL_USE)))
        return next(steps, None)

    @property
    def is_in_mid_turn(self) -> bool:
        """Its last turn has no end on record. A transcript marks none, so there a reply is the end."""
        last = self.last_step
        if isinstance(last, Reply):
            return last.subagent or last.leads_to_a_call
        return last is not None and not isinstance(last, Stop)


class Work:
    def __init__(self, journal: Journal, events: list[Event]) -> None:
        self.journal = journal
        self.id = journal.id
        self.events = [event for event in events if not isinstance(event, Synced | Retracted)]
        self._by_kinds: dict[tuple[type, ...], list[Any]] = {}

    def of(self, *kinds: "type[_Kind]") -> "list[_Kind]":
        """Return the events of some kinds. Do not change the list."""
        if kinds not in self._by_kinds:
            self._by_kinds[kinds] = [event for event in self.events if isinstance(event, kinds)]
        return self._by_kinds[kinds]

    @cached_property
    def chats(self) -> list[Chat]:
        """Its conversations, in the order in which they began. A sculpted copy is one with its original."""
        found: dict[tuple[str, str], Chat] = {}
        latest: dict[str, Chat] = {}
        for event in self.events:
            if not event.assistant:
                continue
            key = (event.assistant, event.conversation)
            # A command that a model ran cannot name its conversation: it is that assistant's latest.
            chat = found.get(key) if event.conversation else latest.get(event.assistant)
            latest[event.assistant] = found[key] = chat = chat or Chat(*key)
            if not isinstance(event, Title):
                chat.events.append(event)
            if isinstance(event, SculptDecision) and event.copy:
                found[event.assistant, event.copy] = chat
        return [chat for chat in dict.fromkeys(found.values()) if chat.events]

    @cached_property
    def last_worker(self) -> Chat | None:
        chats = [chat for chat in self.chats if chat.has_work] or self.chats
        places = {event.id: place for place, event in enumerate(self.events)}
        return max(chats, key=lambda chat: places[(chat.last_step or chat.events[-1]).id], default=None)

    @property
    def assistants(self) -> list[str]:
        return list(dict.fromkeys(event.assistant for event in self.events if event.assistant))

    @cached_property
    def requests(self) -> list[Request]:
        """Those that say more than "continue", and are no rule."""
        said = (request for request in self.of(Request) if request.text.strip() or request.images)
        return [request for request in said if not only_goes_on(request.text) and not gives_a_rule(request.text)]

    @cached_property
    def goal(self) -> str:
        """What the person set out to do: their first real request, or the title of the plan that began the work."""
        for event in self.events:
            if isinstance(event, Plan) and event.approved:
                return event.text.strip().partition("\n")[0].lstrip("# ")
            if isinstance(event, Request) and not is_bare(event.text) and not gives_a_rule(event.text):
                return event.text
        return max((request.text for request in self.requests), key=len, default="")

    @property
    def task(self) -> str:
        """What the person wants now: their last request that can be understood alone."""
        return next((request.text for request in reversed(self.requests) if not is_bare(request.text)), self.goal)

    @property
    def title(self) -> str:
        """The host's own name for the conversation that began the work, if it has one."""
        titles = self.of(Title)
        return next((title.text for title in reversed(titles) if title.conversation == titles[0].conversation), "")

    @property
    def started(self) -> float:
        return next((event.time for event in self.events if not isinstance(event, _BOOKKEEPING)), 0)

    @property
    def updated(self) -> float:
        """When someone last worked on it."""
        worked = (event for event in reversed(self.events) if not isinstance(event, (*_BOOKKEEPING, Picked)))
        return self.journal.dated(next((event.time for event in worked if event.time), 0))

    @cached_property
    def place(self) -> Event:
        """The event whose branch and work tree are the work's: the last edit, or else the last request or note."""
        for kind in (Edit, Request, Note):
            if placed := [event for event in self.events if isinstance(event, kind) and event.branch]:
                return placed[-1]
        return self.events[-1] if self.events else Event()

    @property
    def edited(self) -> list[str]:
        """The paths of the files that it edited, the most recent first."""
        return list(dict.fromkeys(edit.path for edit in reversed(self.of(Edit)) if edit.path))

    @property
    def inferred(self) -> set[str]:
        """Those of them that only changed while its commands ran, which the person may have saved."""
        return set(self.edited) - {edit.path for edit in self.of(Edit) if not edit.is_inferred}

    @property
    def is_empty(self) -> bool:
        """Nothing was asked or done, as after a "continue" that found nothing."""
        return not self.requests and not self.of(Note, *TOOL_USE)

    @property
    def is_robots(self) -> bool:
        """A program started it, and it edited nothing."""
        is_scripted = bool(self.requests) and all(request.scripted for request in self.requests)
        return is_scripted and not self.of(Edit, Elsewhere)

    @property
    def is_slight(self) -> bool:
        """It is a robot's run, or a chat that used no tool."""
        return self.is_robots or not (self.of(BundleRequest, Note, *TOOL_USE) or self.was_cut_off)

    @property
    def was_cut_off(self) -> bool:
        """A limit or an error ended its last turn, or that turn broke off among its tool calls."""
        last = self.last_worker
        if last and last.stop:
            return last.stop.cause != "interrupt"
        return bool(last and last.is_in_mid_turn and not isinstance(last.last_step, Request))

    @property
    def is_teammates(self) -> bool:
        """It was imported, and nobody here has taken it up."""
        return bool(self.last_worker and self.last_worker.events[-1].source == "teammate")

    @property
    def ending(self) -> str:
        """How the last turn ended, as a phrase."""
        if not (last := self.last_worker):
            return ""
        if last.stop:
            return ending_of(last.stop)
        if isinstance(last.last_step, BundleRequest) and not last.id:  # No hook would report its end, as over MCP.
            return ""
        if last.is_in_mid_turn:
            return "cut off in mid-turn"
        return "finished its turn" if isinstance(last.last_step, Stop) else "ended with a reply"

    @property
    def notes(self) -> list[Note]:
        """Each note once, oldest first."""
        return list({note.text: note for note in self.of(Note) if note.text.strip()}.values())

    @property
    def todo(self) -> list[str]:
        """The open items of the last list, unless it has gone stale."""
        lists = self.of(Todo)
        if not lists or sum(request.time > lists[-1].time for request in self.requests) > _REQUESTS_UNTIL_STALE:
            return []
        items: dict[str, str] = {}
        for todo in (todo for todo in lists if todo.conversation == lists[-1].conversation):
            if not todo.item:
                items = {line: line for line in todo.text.splitlines()}
            elif todo.closed:
                items.pop(todo.item, None)
            elif todo.text:
                items[todo.item] = todo.text
        return [text for text in items.values() if text.strip()]


def read_work(journal: Journal, detail_bytes: float = DETAIL_BYTES) -> Work:
    return Work(journal, journal.events(detail_bytes))


def all_work(record: Record, since: float = 0, problems: list[str] | None = None, without: str = "") -> Iterator[Work]:
    """Yield a summary of each piece of work, the last written first. `problems` gets a line for each unreadable one."""
    for work_id in record.ids(since):
        try:
            if work_id == without or (journal := record.journal(work_id)).id != work_id:
                continue
            if not (work := read_work(journal, SUMMARY_BYTES)).is_empty:
                yield work
        except (OSError, HarnessError) as error:
            if problems is not None:
                problems.append(str(error))


def find_by_id(record: Record, name: str, saved: "Iterable[Transcript]") -> "Journal | Transcript":
    """Return the work that an id or its start names: ours or a conversation's. One of `saved` may be in no work yet."""
    wanted = name.strip().lower().removesuffix(".jsonl").removesuffix(".md")
    if record.has(wanted):
        return record.journal(wanted)
    if journal := record.journal_of_any(name.strip()) or record.journal_of_any(wanted):
        return journal
    ids = [work_id for work_id in record.ids() if wanted and work_id.startswith(wanted)]
    ids = [work_id for work_id in ids if work_id.rpartition(".")[0] not in ids]  # `ID.2` is not meant by `ID`.
    found: set[Journal | Transcript] = set(map(record.journal, ids))
    if wanted and not found:
        conversations: dict[str, Journal | Transcript] = {each.conversation.lower(): each for each in saved}
        conversations |= {chat.id.lower(): work.journal for work in all_work(record) for chat in work.chats}
        if wanted in conversations:
            return conversations[wanted]
        found = {each for conversation, each in conversations.items() if conversation.startswith(wanted)}
    if len(found) != 1:
        problem = f"{len(found)} sessions start" if found else "No session starts"
        raise HarnessError(f"{problem} with {name!r}. `harness-cli history` lists their ids.")
    return found.pop()
