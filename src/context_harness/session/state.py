"""The state of a piece of work: its events, read against the working tree."""

import re
from functools import cached_property
from itertools import takewhile

from context_harness.base import git
from context_harness.config import Config
from context_harness.events import REQUESTS, Event
from context_harness.session.attempts import Attempt, last_check, recent_attempts, standing_failures
from context_harness.session.branches import last_commit_is_wip
from context_harness.session.conversations import Conversation, Session, Work, speaks_of
from context_harness.session.subject import only_goes_on
from context_harness.session.tree import EditedFile, changed_since, edited_files

_REQUESTS_UNTIL_STALE = 3
_RECENT_WORKS = 5
_EXPLAINS = ("because", "cause", "the issue", "the problem", "the bug", "the fix", "found", "due to", "porque", "causa")
_ANNOUNCES = ("let me", "let's", "now let", "now i'll", "i'll", "i will", "now, let", "first, let", "next, let")
_CLAIM = r"\b(?:tests?|checks?|suite|specs?)(?: \w+){0,3} (?:pass(?:es|ed|ing)?|green)\b|\b(?:is|are) (?:now )?fixed\b"
_NO_CLAIM = r"\b(?:let|sure|if|whether|once|until|should|will|would|not|never|verify|ensure|before)\b|n't|'ll|\?"


class State:
    """Each part is worked out when first asked for: every prompt's hook needs a few, and only a handoff all."""

    def __init__(self, config: Config, work: Work, status: git.Status | None) -> None:
        """Without `status` this starts no process, and knows less about what became of the edits."""
        self._config, self._status = config, status
        self.work: Work = work

    @cached_property
    def files(self) -> list[EditedFile]:
        return edited_files(self._config.workspace, self.work.events, self._status)

    @cached_property
    def attempts(self) -> list[Attempt]:
        return recent_attempts(self._config, self.work.events)

    @cached_property
    def failures(self) -> list[Attempt]:
        """Those that still stand, newest first."""
        return standing_failures(self.attempts)

    @cached_property
    def check(self) -> Attempt | None:
        """The last one."""
        return last_check(self._config, self.work.events)

    @cached_property
    def changed_since_check(self) -> list[str]:
        return changed_since(self._config.workspace, self.check, self.work.events, self._status) if self.check else []

    @property
    def notes(self) -> list[Event]:
        """Each note once, oldest first."""
        return list({note.text: note for note in self.work.of_kind("note") if note.text.strip()}.values())

    @property
    def is_unfinished(self) -> bool:
        """Its edits are not all committed, or it was cut short, or it has not come to an edit yet."""
        last = self.work.last_worker
        if not last or not last.assistant:
            return False
        if not self.files:
            return not last.is_side_question or last.is_diagnosis
        if any(file.fate in ("uncommitted", "new", "present") for file in self.files):
            return True
        was_stopped = last.stop and last.stop.data.get("cause") != "interrupt"
        return bool(was_stopped or self.todo) or last_commit_is_wip(self._config.workspace)

    @property
    def plan(self) -> Event | None:
        """The last plan that the person approved or, if they have said nothing since, the one that awaits them."""
        for plan in self.work.of_kind("plan")[::-1]:
            is_waiting = "approved" not in plan.data and self.requests_since(plan) <= 1
            if plan.data.get("approved") or is_waiting:
                return plan
        return None

    def requests_since(self, event: Event) -> int:
        later = takewhile(lambda other: other is not event, reversed(self.work.events))
        return sum(other.kind in REQUESTS and not only_goes_on(other.text) for other in later)

    @property
    def todo(self) -> list[str]:
        """The open items of the last list, unless it has gone stale. An event holds the whole list, or one item."""
        events = self.work.of_kind("todo")
        if not events or self.requests_since(events[-1]) > _REQUESTS_UNTIL_STALE:
            return []
        items: dict[str, str] = {}
        for event in (event for event in events if event.conversation == events[-1].conversation):
            if "item" not in event.data:
                items = {line: line for line in event.text.splitlines()}
            elif event.data.get("closed"):
                items.pop(str(event.data["item"]), None)
            elif event.text:
                items[str(event.data["item"])] = event.text
        return [text for text in items.values() if text.strip()]

    @property
    def diagnosis(self) -> tuple[str, str] | None:
        """The last opinion of an orchestrator's model, and that orchestrator."""
        for bundle in reversed(self.work.of_kind("bundle")):
            if isinstance(text := bundle.data.get("diagnosis"), str) and text.strip():
                return text, str(bundle.data.get("orchestrator", "a model"))
        return None

    @property
    def is_verified(self) -> bool:
        return bool(
            self.check and self.check.result == "passed" and not self.check.error and not self.changed_since_check
        )

    @property
    def stopped_unverified(self) -> bool:
        """The done guard let a turn end without evidence, and no check has passed since."""
        stops = [
            e for e in self.work.of_kind("verdict") if (e.data.get("guard"), e.data.get("action")) == ("done", "warn")
        ]
        if not stops or not self.check or self.check.event.time < stops[-1].time:
            return bool(stops)
        return not any(a.is_check and a.result == "passed" and a.event.time >= stops[-1].time for a in self.attempts)

    @property
    def unbacked_claim(self) -> Event | None:
        """The last reply, if it claims success with no clean run between the last edit and it."""
        events = self.work.events
        position = next((p for p in reversed(range(len(events))) if events[p].kind == "reply"), None)
        if position is None or not _claims_success(events[position].text) or self.is_verified:
            return None
        edited = next((p for p in reversed(range(position)) if events[p].kind == "edit"), -1)
        runs = [attempt for attempt in self.attempts if attempt.runs_code and edited < attempt.position < position]
        backed = runs and runs[-1].result == "passed" and not runs[-1].went_wrong
        return None if backed else events[position]


def latest_state(
    config: Config, session: Session, status: git.Status | None, reader: Conversation | None = None, request: str = ""
) -> State:
    """Return the work to hand to a reader: what their request speaks of, or else the latest real work."""
    state = State(config, session.follow(session.latest(reader), reader), status)
    if request and not speaks_of(request, state.work.events):
        for other in state.work.others[: -_RECENT_WORKS - 1 : -1]:
            if speaks_of(request, other.events):
                return State(config, session.follow(other, reader), status)
    end = max((conversation.last for conversation in state.work.followed), default=0)
    later = [other for other in state.work.others if other.first > end and other.is_diagnosis]
    if later and not session.named(reader) and not state.is_unfinished:
        return State(config, session.follow(later[-1], reader), status)
    return state


def findings(conversation: Conversation, most: int) -> list[str]:
    """Return the replies of the last two turns that say most about the problem, the best first."""
    asked = [request for request in conversation.requests if not only_goes_on(request.text)]
    start = asked[-2] if len(asked) > 1 else None
    recent = takewhile(lambda event: event is not start, reversed(conversation.events))
    replies = [event for event in recent if event.kind == "reply" and event.text.strip()][:40][::-1]
    scores = {}
    for age, reply in enumerate(reversed(replies)):
        text = reply.text.strip()
        substance = _substance(text)
        if text not in scores and (substance > 0.3 or not age):
            scores[text] = substance * 0.85**age
    return sorted(scores, key=lambda text: -scores[text])[:most]


def _substance(reply: str) -> float:
    sentences = re.split(r"(?<=[.!:])\s+", reply[:2000].lower())
    said = " ".join(sentence for sentence in sentences if not sentence.startswith(_ANNOUNCES))
    return min(len(said), 400) / 200 * (2 if any(word in said for word in _EXPLAINS) else 1)


def _claims_success(reply: str) -> bool:
    text = reply[:4000].lower()
    if not any(word in text for word in ("pass", "green", "fixed")):  # Spares most hooks three patterns.
        return False
    sentences = re.split(r"(?<=[.!?])\s+|\n", text)
    return any(re.search(_CLAIM, sentence) and not re.search(_NO_CLAIM, sentence) for sentence in sentences)
