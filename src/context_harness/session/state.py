"""The state of a piece of work: its events, read against the working tree."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from context_harness.base import git
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.text import one_line
from context_harness.config import Config
from context_harness.events import REQUESTS, Event
from context_harness.session.branches import last_commit_is_wip, lineage
from context_harness.session.conversations import Conversation, Session, Work, speaks_of
from context_harness.session.entrance import read_start
from context_harness.session.journal import Journal
from context_harness.session.subject import assistants_named, only_goes_on

if TYPE_CHECKING:  # A quick view needs neither.
    from context_harness.session.evidence import Evidence
    from context_harness.session.tree import EditedFile


FATES: dict[str, str] = {
    "uncommitted": "uncommitted",
    "new": "new, uncommitted",
    "committed": "since committed",
    "reverted": "since reverted",
    "rewritten": "changed since: the edit is no longer there",
    "deleted": "deleted",
    "gone": "no longer exists",
    "present": "",
    "missing": "an imported edit is missing from this work tree",
}
_REQUESTS_UNTIL_STALE = 3
_EARLIER_TURN, _EARLIER_REPLY = 0.6, 0.85  # what a reply is worth beside one that came after it
_LEAST_WEIGHT = 0.001
_LEAST_SUBSTANCE = 0.3
_RECENT_REPLIES = 40
_RECENT_WORKS = 5
_EXPLAINS = ("because", "cause", "the issue", "the problem", "the bug", "the fix", "found", "due to", "porque", "causa")
_ANNOUNCES = ("let me", "let's", "now let", "now i'll", "i'll", "i will", "now, let", "first, let", "next, let")


class State:
    """Each part is worked out when first asked for: every prompt's hook needs a few, and only a handoff all."""

    def __init__(self, config: Config, work: Work, status: git.Status | None) -> None:
        """Without `status` this starts no process, and knows less about what became of the edits."""
        self._config, self._status = config, status
        self.work: Work = work

    @property
    def files(self) -> "list[EditedFile]":
        return self.evidence.files

    @cached_property
    def evidence(self) -> "Evidence":
        from context_harness.session.evidence import Evidence

        return Evidence(self._config, self.work.events, self._status)

    def fate(self, file: "EditedFile") -> str:
        """Return a key of FATES. An edit that was imported is "missing" unless this tree holds all that it added."""
        edit = file.edits[-1]
        if not edit.data.get("adopted"):
            return file.fate
        text = read_start(self._config.workspace, file.path).decode("utf-8", "replace")
        if edit.data.get("deleted"):
            return "missing" if text else file.fate
        added = set(edit.new.splitlines()) - set(edit.old.splitlines())
        whole = [line.strip() for line in added if "[REDACTED" not in line and "[… cut …]" not in edit.new]
        is_there = file.fate not in ("reverted", "rewritten", "gone") and all(line in text for line in whole)
        return file.fate if is_there else "missing"

    def describe(self, file: "EditedFile") -> str:
        fate = FATES[self.fate(file)]
        return one_line(file.path, 200) + (f" ({fate})" if fate else "")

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
            return last.standing != "aside"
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


def latest_state(
    config: Config, session: Session, status: git.Status | None, reader: Conversation | None = None, request: str = ""
) -> State:
    """Return the work to hand to a reader: what their request speaks of, or else the latest real work."""
    state = State(config, session.follow(session.latest(reader), reader), status)
    named = assistants_named(request)
    if named and not any(conversation.assistant in named for conversation in state.work.followed):
        theirs = [other for other in state.work.others if other.assistant in named and other.standing == "work"]
        if theirs:
            return State(config, session.follow(theirs[-1], reader), status)
    if request and not speaks_of(request, state.work.events):
        for other in state.work.others[: -_RECENT_WORKS - 1 : -1]:
            if speaks_of(request, other.events):
                return State(config, session.follow(other, reader), status)
    end = max((conversation.last for conversation in state.work.followed), default=0)
    later = [other for other in state.work.others if other.first > end and other.standing != "aside"]
    if later and not session.named(reader) and not state.is_unfinished:
        return State(config, session.follow(later[-1], reader), status)
    return state


def current_state(config: Config, journal: Journal) -> State:
    """Return the state of all of the work that a handoff would tell of."""
    session = Session(journal.events(), lineage(config.workspace))
    return latest_state(config, session, git.status_if_any(config.workspace))


def findings(events: Sequence[Event], most: int) -> list[Event]:
    """Return the replies that say most about the problem, the best first. Announcing the next step says little."""
    scores: dict[str, tuple[float, Event]] = {}
    weight, replies = 1.0, 0
    for event in reversed(events):
        if event.kind in REQUESTS and not only_goes_on(event.text):
            weight *= _EARLIER_TURN
        elif event.kind == "reply" and (text := event.text.strip()):
            substance = _substance(text)
            if text not in scores and (substance > _LEAST_SUBSTANCE or not replies):
                scores[text] = substance * weight, event
            weight, replies = weight * _EARLIER_REPLY, replies + 1
        if replies >= _RECENT_REPLIES or weight < _LEAST_WEIGHT:
            break
    return [reply for _, reply in sorted(scores.values(), key=lambda pair: -pair[0])[:most]]


def announces_a_step(reply: str) -> bool:
    """Tell a remark in mid-turn from a reply that ends one."""
    last_sentence = " ".join(reply[-300:].lower().split()).rpartition(". ")[2]
    is_announced = last_sentence.startswith(_ANNOUNCES) and not last_sentence.startswith("let me know")
    return last_sentence.endswith(":") or (is_announced and not last_sentence.endswith("?"))


def _substance(reply: str) -> float:
    spaced = " ".join(reply[:1000].lower().split())
    sentences = spaced.replace("! ", ". ").replace(": ", ". ").split(". ")
    said = ". ".join(sentence for sentence in sentences if not sentence.startswith(_ANNOUNCES))
    return min(len(said), 400) / 200 * (2 if any(word in said for word in _EXPLAINS) else 1)
