"""Keep a session's conversations apart, and find those that make up one piece of work."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from context_harness.assistants import ASSISTANTS
from context_harness.base.hints import Literal, NamedTuple
from context_harness.events import FILE_VISITS, REQUESTS, TURN_BOUNDS, WORK, Event
from context_harness.session.subject import (
    asks_to_go_on,
    has_subject,
    is_question,
    names_trouble,
    only_goes_on,
    orders_a_change,
    subject_words,
)

# A skill that runs `orchestrate` or `note` cannot name its conversation: it is the one that was just active.
_SAME_CONVERSATION_SECONDS = 30 * 60
_SIDE_REQUESTS = 5  # More questions than these are a discussion, and so are work.
_DIAGNOSIS_STEPS = 5
_SHARED_WORDS = 8  # show that even a long request is about the same work
_ENDINGS = {"limit": "stopped by a usage limit", "interrupt": "interrupted by the user"}
_COMMON_FILE_NAMES = frozenset(
    {"index", "main", "app", "utils", "__init__", "readme", "page", "types", "config", "package"}
)


class Conversation:
    def __init__(self, assistant: str, conversation_id: str) -> None:
        self.assistant = assistant  # empty for bundles asked for in the terminal
        self.id = conversation_id
        self.events: list[Event] = []
        self.first = self.last = 0  # the positions of its first and last events among the session's

    @property
    def title(self) -> str:
        return title_of(self.assistant)

    @property
    def handoff_command(self) -> str:
        """The command that hands this conversation's work off. Only a plain id may go into a command line."""
        is_plain = self.id.isascii() and self.id.replace("-", "").replace("_", "").isalnum() and len(self.id) <= 45
        return f"harness-cli handoff --session {self.id}" if is_plain else "harness-cli handoff"

    @cached_property
    def requests(self) -> list[Event]:
        return [event for event in self.events if event.kind in REQUESTS and event.text.strip()]

    @property
    def goal(self) -> str:
        return goal_of(self.events) or _first_text(self.requests)

    @property
    def started(self) -> float:
        return self.events[0].time

    @property
    def updated(self) -> float:
        return self.events[-1].time

    @property
    def has_work(self) -> bool:
        return any(event.kind in WORK for event in self.events)

    @property
    def has_edited(self) -> bool:
        return any(event.kind == "edit" for event in self.events)

    @property
    def branch(self) -> str:
        """Where it last edited, or else was last asked something; empty if that is not known."""
        edits = [event for event in self.events if event.kind == "edit"]
        return next(filter(None, map(_branch, reversed(edits or self.requests))), "")

    @property
    def stop(self) -> Event | None:
        """The event that cut its last turn short, if the assistant reported one."""
        last = next((event for event in reversed(self.events) if event.kind in TURN_BOUNDS), None)
        return last if last and last.kind == "stop" and (last.text or last.data.get("cause")) else None

    @property
    def is_in_mid_turn(self) -> bool:
        """Its last turn has no end on record. A transcript marks none, so there a reply is the end."""
        last = next((event for event in reversed(self.events) if event.kind in (*TURN_BOUNDS, *WORK)), None)
        return last is not None and last.kind not in ("stop", "reply", "note")

    @cached_property
    def standing(self) -> Literal["work", "start", "aside"]:
        """An aside is a few questions or a slip of the keys. A start may become work: a diagnosis, chat or chore."""
        kinds = {event.kind for event in self.events}
        took_over = any(event.data.get("form") == "full" for event in self.events)
        texts = [request.text for request in self.requests]
        if took_over or kinds & {"edit", "plan", "todo", "task"} or not 0 < len(texts) <= _SIDE_REQUESTS:
            return "work"
        looks = sum(event.kind in ("read", "command") for event in self.events)
        is_diagnosis = looks >= _DIAGNOSIS_STEPS or any(map(names_trouble, texts))
        least_words = 1 if looks or self.stop else 2
        orders = [text for text in texts if not is_question(text) and len(subject_words([text])) >= least_words]
        if self.stop and (orders or is_diagnosis or looks):
            return "work"
        if not orders:
            return "start" if is_diagnosis or self.stop else "aside"
        is_over = "reply" in kinds and "read" not in kinds
        return "start" if is_over and not is_diagnosis and not any(map(orders_a_change, orders)) else "work"


class Work(NamedTuple):
    """One piece of work: the conversations that took it over from each other."""

    followed: list[Conversation]  # the latest last
    others: list[Conversation]
    events: list[Event]  # of those followed, with the notes and commands from the terminal; oldest first

    @property
    def requests(self) -> list[Event]:
        return [event for event in self.of_kind(*REQUESTS) if event.text.strip()]

    @property
    def goal(self) -> str:
        """What the person set out to do."""
        return goal_of(self.events) or _first_text(self.requests)

    @property
    def current_request(self) -> Event | None:
        """The last request that says more than "continue". It may be a bare "yes"."""
        requests = self.requests
        return next((request for request in reversed(requests) if not only_goes_on(request.text)), None)

    @property
    def task(self) -> str:
        """What the person wants now: their last request that can be understood alone."""
        return next((request.text for request in reversed(self.requests) if has_subject(request.text)), "") or self.goal

    @property
    def last_worker(self) -> Conversation | None:
        """The last conversation that got anywhere. One that was only told "continue" did not."""
        worked = [conversation for conversation in self.followed if conversation.has_work or conversation.stop]
        return _last(worked or self.followed)

    @property
    def ending(self) -> str:
        """How the last turn ended, as a phrase."""
        if not (last := self.last_worker):
            return ""
        if last.stop:
            return _ENDINGS.get(str(last.stop.data.get("cause")), "stopped")
        return "cut off in mid-turn" if last.is_in_mid_turn else "finished its turn"

    def of_kind(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]


class Session:
    """A journal's events, by conversation. A sculpted copy is one with its original.

    With `branches`, as `branches.lineage` gives them, the work of other branches is not offered as the latest.
    """

    def __init__(self, events: Sequence[Event], branches: Mapping[str, float] | None = None) -> None:
        self.events = events
        self._branches = branches
        self._originals = originals_of(events)
        self._loose: list[tuple[int, Event]] = []  # from the terminal
        found: dict[tuple[str, str], Conversation] = {}
        latest: dict[str, Conversation] = {}
        for position, event in enumerate(events):
            if not event.assistant and not event.conversation and event.kind not in ("task", "bundle"):
                self._loose.append((position, event))
                continue
            recent = latest.get(event.assistant)
            if event.conversation or not recent or event.time - recent.updated > _SAME_CONVERSATION_SECONDS:
                key = (event.assistant, self._original(event.conversation))
                recent = latest[event.assistant] = found.get(key) or found.setdefault(key, Conversation(*key))
            if not recent.events:
                recent.first = position
            recent.events.append(event)
            recent.last = position
        real = (conversation for conversation in found.values() if conversation.has_work or conversation.requests)
        self.conversations = sorted(real, key=lambda conversation: conversation.last)

    def find(self, assistant: str, conversation_id: str) -> Conversation | None:
        """Return a conversation; without an id, the assistant's latest."""
        own = (c for c in reversed(self.conversations) if c.assistant == assistant)
        return next((c for c in own if c.id == self._original(conversation_id) or not conversation_id), None)

    def latest(self, without: Conversation | None = None) -> Conversation | None:
        """Return the conversation to hand off: one that the user has just named, or else the last with real work."""
        return self.named(without) or self._newest(without)

    def named(self, without: Conversation | None = None) -> Conversation | None:
        """Return the conversation that the user named in a handoff by hand, unless there has been real work since."""
        newest = self._newest(without)
        for position, event in reversed(self._loose):
            if "continues" in event.data and (not newest or position > newest.last):
                wanted = self._original(str(event.data["continues"]))
                return next((c for c in self.conversations if c.id == wanted and c is not without), None)
        return None

    def candidates(self, without: Conversation | None = None) -> list[Conversation]:
        """Return the conversations whose work is on this branch, the latest last."""
        return [c for c in self.conversations if c is not without and self._is_here(c.branch, c.started)]

    def last_touched(self, conversation: Conversation) -> float:
        """Return when a conversation was last active, or was named in a handoff by hand."""
        named = (e.time for _, e in self._loose if e.kind == "handoff" and e.data.get("continues") == conversation.id)
        return max([conversation.updated, *named])

    def follow(self, head: Conversation | None, without: Conversation | None = None) -> Work:
        """Return the work that a conversation is part of: those it continued, and those that continued it."""
        family = {head}
        while joined := [link for link in self._links if link & family and not link <= family]:
            family.update(*joined)
        here = set(self.candidates(without))
        if head in here:  # Work that went on on another branch stays there.
            family = {c for c in family if c in here or (c and head and c.last < head.first)}
        followed = [c for c in self.conversations if c in family and c is not without]
        loose = [event for at, event in self._loose if event.kind != "note" or self._is_note_on(followed, at)]
        own = {id(event) for events in (loose, *(c.events for c in followed)) for event in events}
        others = [c for c in self.conversations if c in here and c not in family and c.assistant]
        return Work(followed, others, [event for event in self.events if id(event) in own])

    def works(self) -> list[Work]:
        """Return each piece of work, the latest first."""
        found: list[Work] = []
        for conversation in reversed(self.conversations):
            if not any(conversation in work.followed for work in found):
                found.append(self.follow(conversation))
        return found

    def _newest(self, without: Conversation | None) -> Conversation | None:
        candidates = self.candidates(without)
        in_assistants = [conversation for conversation in candidates if conversation.assistant]
        real = [conversation for conversation in in_assistants if conversation.standing == "work"]
        return _last(real or in_assistants or candidates)

    def _is_note_on(self, work: list[Conversation], position: int) -> bool:
        """A note from the terminal is about the work that was then in hand, and about any that it speaks of."""
        note, in_hand = self.events[position], self._in_hand[position]
        is_about = in_hand is None or any(c.id == in_hand or speaks_of(note.text, c.events) for c in work)
        return is_about and self._is_here(_branch(note), note.time)

    @cached_property
    def _in_hand(self) -> list[str | None]:
        """For each event, the id of the conversation that had last worked, or been named in a handoff by hand."""
        ids = {id(event): c.id for c in self.candidates() if c.standing != "aside" for event in c.events}
        ids |= {id(e): self._original(str(e.data["continues"])) for _, e in self._loose if "continues" in e.data}
        found: list[str | None] = []
        for event in self.events:
            found.append(ids.get(id(event), found[-1] if found else None))
        return found

    def _is_here(self, branch: str, started: float) -> bool:
        return not branch or self._branches is None or started <= self._branches.get(branch, -1)

    def _original(self, conversation_id: str) -> str:
        return self._originals.get(conversation_id, conversation_id)

    @cached_property
    def _links(self) -> list[set[Conversation]]:
        return [{later, earlier} for later in self.conversations if (earlier := self._continued_by(later))]

    def _continued_by(self, later: Conversation) -> Conversation | None:
        """A full handoff settles it. Otherwise this is a judgement on the conversation's words and files."""
        before = [c for c in self.conversations if c.first < later.first]
        if not before:
            return None
        if later.events[0].data.get("adopted"):  # An import is one piece of work.
            return before[-1]
        told = [event.data for event in later.events if event.kind == "handoff"]
        named = [c for c in before if any(data.get("continues") == c.id for data in told)]
        real = [c for c in before if c.assistant and c.standing == "work"]
        earlier = max(named or real or before, key=lambda c: min(c.last, later.first))
        if any(data.get("form") == "full" for data in told):
            return earlier
        asked = [request.text for request in later.requests]
        sent = any(event.kind == "handoff" and earlier.first < at < later.first for at, event in self._loose)
        was_told = bool(told) or sent or any(event.kind == "bundle" for event in later.events)
        if later.events[0].kind == "plan":  # Claude Code can clear its context as a plan is approved.
            return earlier
        if not asked:
            return earlier if was_told or not later.id else None
        if asks_to_go_on(asked[0]):
            branches = {_branch(later.requests[0]), earlier.branch} - {""}
            return earlier if was_told or len(branches) < 2 else None
        shares_files = _edited(later.events) & (_edited(earlier.events) or _visited(earlier.events))
        return earlier if was_told and (shares_files or speaks_of(asked[0], earlier.events)) else None


def speaks_of(request: str, events: Sequence[Event]) -> bool:
    """Tell whether a request names the files or the subject of earlier work."""
    words = subject_words([request[:1000]])
    names = [path.rpartition("/")[2] for path in dict.fromkeys(e.path for e in events if e.kind == "edit")]
    telling = [name for name in names if name.partition(".")[0].lower() not in _COMMON_FILE_NAMES]
    if any(name in request for name in telling if "." in name):
        return True
    asked = [event.text[:500] for event in events if event.kind in REQUESTS]
    said = [event.text[:1000] for event in events if event.kind in ("reply", "note", "plan")][-3:]
    in_requests = words & subject_words([*asked[:1], *asked[-5:]])
    in_names = words & subject_words(name.partition(".")[0] for name in telling[-20:])
    only_in_replies = (words & subject_words(said)) - in_requests - in_names
    shared = len(in_requests) + len(in_names) + len(only_in_replies) / 2
    needed = min(max(len(words) / 3, 2), len(words), _SHARED_WORDS)
    return shared >= needed > 0


def goal_of(events: Iterable[Event]) -> str:
    """Return the first request with a subject, or the title of the plan with which a conversation was started."""
    for event in events:
        if event.kind == "plan" and event.data.get("approved"):
            return event.text.strip().partition("\n")[0].lstrip("# ")
        if event.kind in REQUESTS and has_subject(event.text):
            return event.text
    return ""


def title_of(assistant: str) -> str:
    return ASSISTANTS[assistant].title if assistant in ASSISTANTS else " ".join(assistant.split())[:40] or "Terminal"


def originals_of(events: Iterable[Event]) -> dict[str, str]:
    """Return, for each copy that `sculpt` made, the id of the conversation that it all began with."""
    originals: dict[str, str] = {}
    for event in events:
        if event.kind == "decision" and isinstance(copy := event.data.get("copy"), str):
            originals[copy] = originals.get(event.conversation, event.conversation)
    return originals


def _branch(event: Event) -> str:
    branch = event.data.get("branch")
    return branch if isinstance(branch, str) else ""


def _last(conversations: Sequence[Conversation]) -> Conversation | None:
    return conversations[-1] if conversations else None


def _first_text(events: Sequence[Event]) -> str:
    return events[0].text if events else ""


def _edited(events: Iterable[Event]) -> set[str]:
    return {event.path for event in events if event.kind == "edit"}


def _visited(events: Iterable[Event]) -> set[str]:
    return {event.path for event in events if event.kind in FILE_VISITS and not event.data.get("search")}
