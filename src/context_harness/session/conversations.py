"""Keep a session's conversations apart, and find those that make up one piece of work."""

from collections.abc import Iterable, Sequence

from context_harness.assistants import ASSISTANTS
from context_harness.base.hints import NamedTuple
from context_harness.events import Event
from context_harness.session.subject import has_subject, points_back, says_something, subject_words

_WORK = frozenset({"reply", "read", "edit", "command", "todo", "note"})
_ASKS = ("task", "prompt")
# A skill that runs `orchestrate` or `note` cannot name its conversation: it is the one that was just active.
_SAME_CONVERSATION_SECONDS = 30 * 60


class Conversation:
    def __init__(self, assistant: str, conversation_id: str) -> None:
        self.assistant = assistant  # empty for bundles asked for in the terminal
        self.id = conversation_id
        self.events: list[Event] = []

    @property
    def title(self) -> str:
        return title_of(self.assistant)

    @property
    def asks(self) -> list[Event]:
        return [event for event in self.events if event.kind in _ASKS and event.text.strip()]

    @property
    def task(self) -> str:
        """The latest `/harness` text, or else the first prompt. A bare "continue" gives way to one that says more."""
        asks = self.asks
        ordered = [ask for ask in reversed(asks) if ask.kind == "task"] + [ask for ask in asks if ask.kind == "prompt"]
        return next((ask.text for ask in ordered if has_subject(ask.text)), ordered[0].text if ordered else "")

    @property
    def later_requests(self) -> list[str]:
        """What the user said besides the task, oldest first, without each "go on"."""
        task, texts = self.task.strip(), dict.fromkeys(ask.text.strip() for ask in self.asks)
        return [text for text in texts if text != task and says_something(text)]

    @property
    def stop_reason(self) -> str:
        """Why the last turn did not end normally, if the host said."""
        last = next((event for event in reversed(self.events) if event.kind in ("stop", *_ASKS)), None)
        return last.text if last and last.kind == "stop" else ""

    @property
    def started(self) -> float:
        return self.events[0].time

    @property
    def updated(self) -> float:
        return self.events[-1].time

    @property
    def has_work(self) -> bool:
        return any(event.kind in _WORK for event in self.events)


class Work(NamedTuple):
    followed: list[Conversation]  # the latest conversation last, after those that it continued
    others: list[Conversation]
    events: list[Event]  # of those followed, with the notes and commands from the terminal; oldest first

    @property
    def task(self) -> str:
        tasks = [conversation.task for conversation in reversed(self.followed) if conversation.task]
        return next((task for task in tasks if has_subject(task)), tasks[0] if tasks else "")

    def of_kind(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]


def title_of(assistant: str) -> str:
    return ASSISTANTS[assistant].title if assistant in ASSISTANTS else " ".join(assistant.split())[:40] or "Terminal"


def originals_of(events: Iterable[Event]) -> dict[str, str]:
    """Return, for each copy that `sculpt` made, the id of the conversation that it all began with."""
    originals: dict[str, str] = {}
    for event in events:
        if event.kind == "decision" and isinstance(copy := event.data.get("copy"), str):
            originals[copy] = originals.get(event.conversation, event.conversation)
    return originals


class Session:
    """A journal's events, by conversation. A sculpted copy is one with its original."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.events = events
        self._originals = originals_of(events)
        self.loose: list[Event] = []  # from the terminal, and so part of any work
        found: dict[tuple[str, str], Conversation] = {}
        latest: dict[str, Conversation] = {}
        for event in events:
            if not event.assistant and not event.conversation and event.kind not in ("task", "bundle"):
                self.loose.append(event)
                continue
            recent = latest.get(event.assistant)
            if event.conversation or not recent or event.time - recent.updated > _SAME_CONVERSATION_SECONDS:
                key = (event.assistant, self._original(event.conversation))
                recent = latest[event.assistant] = found.setdefault(key, Conversation(*key))
            recent.events.append(event)
        real = (conversation for conversation in found.values() if conversation.has_work or conversation.asks)
        self.conversations = sorted(real, key=lambda conversation: conversation.updated)

    def find(self, assistant: str, conversation_id: str) -> Conversation | None:
        """Return a conversation; without an id, the assistant's latest."""
        own = (c for c in reversed(self.conversations) if c.assistant == assistant)
        return next((c for c in own if c.id == self._original(conversation_id) or not conversation_id), None)

    def latest(self, without: Conversation | None = None) -> Conversation | None:
        """Return the conversation to hand off: one just named by the user, or else the last that an assistant had."""
        candidates = [c for c in self.conversations if c is not without]
        newest = next((c for c in reversed(candidates) if c.assistant), candidates[-1] if candidates else None)
        for event in reversed(self.loose):
            if event.kind == "handoff" and newest and event.time >= newest.updated:
                named = self._original(str(event.data.get("continues")))
                return next((c for c in candidates if c.id and c.id == named), newest)
        return newest

    def follow(self, head: Conversation | None) -> Work:
        """Return the work that a conversation is part of: those it continued, and those that continued it."""
        links = [{later, earlier} for later in self.conversations if (earlier := self._continued_by(later))]
        family = {head}
        while joined := [link for link in links if link & family and not link <= family]:
            family.update(*joined)
        followed = sorted((c for c in self.conversations if c in family), key=lambda c: c is head)
        own = {id(event) for events in (self.loose, *(c.events for c in followed)) for event in events}
        others = [c for c in self.conversations if c not in family and c.assistant]
        return Work(followed, others, [event for event in self.events if id(event) in own])

    def _original(self, conversation_id: str) -> str:
        return self._originals.get(conversation_id, conversation_id)

    def _continued_by(self, later: Conversation) -> Conversation | None:
        given = [event.data.get("continues") for event in later.events if event.kind == "handoff"]
        before = [c for c in self.conversations if c is not later and c.started <= later.started]
        before.sort(key=lambda c: (bool(c.assistant), bool(c.id) and c.id in given, _last_active(c, later.started)))
        if not before:
            return None
        earlier, asked = before[-1], [ask.text for ask in later.asks]
        sent = (e for e in self.loose if e.kind == "handoff" and earlier.started <= e.time <= later.started)
        was_told = given or any(sent) or any(event.kind == "bundle" for event in later.events)
        if not any(map(has_subject, asked)):
            return earlier if asked or was_told or not later.id else None
        if was_told or later.assistant != earlier.assistant:
            return earlier if is_related(asked, _paths(later.events), earlier.events, bool(was_told)) else None
        return None


def is_related(asked: Sequence[str], paths: set[str], earlier: Sequence[Event], was_told: bool = True) -> bool:
    """Tell whether new requests go on with earlier work. One that was not told of it has to say so."""
    if any(map(points_back, asked[:1])) or not any(map(has_subject, asked)):
        return True
    if not was_told:
        return False
    known = _paths(earlier)
    said = [event.text for event in earlier if event.kind in ("reply", "note")][-5:]
    if paths & known or any(path.rpartition("/")[2] in text for path in paths for text in said):
        return True
    wanted = [event.text for event in earlier if event.kind in _ASKS][-10:]
    names = [path.rpartition("/")[2] for path in _paths(event for event in earlier if event.kind == "edit")]
    words = subject_words(asked[:3])
    shared = words & subject_words(wanted + names)
    return 4 * len(shared) >= min(len(words), 16) or 2 * len(words & subject_words(said)) >= min(len(words), 16) > 0


def _paths(events: Iterable[Event]) -> set[str]:
    return {event.path for event in events if event.kind in ("read", "edit") and not event.data.get("search")}


def _last_active(conversation: Conversation, until: float) -> float:
    return max(event.time for event in conversation.events if event.time <= until)
