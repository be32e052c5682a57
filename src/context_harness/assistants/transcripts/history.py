"""What a reader has seen of a conversation, held in bounded memory."""

import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator

from context_harness.assistants import BUILD_BUTTON
from context_harness.assistants.hooks import cause_of
from context_harness.assistants.prompts import reported_events, user_event
from context_harness.assistants.tools import ToolCall, action_of, arguments_of, shell_command, with_input, with_result
from context_harness.assistants.tools.actions import decisions_of
from context_harness.assistants.tools.place import join
from context_harness.assistants.tools.visits import edits_of
from context_harness.assistants.transcripts.saved import Transcript, lines_worth_parsing, seconds
from context_harness.assistants.values import Json, as_object, as_objects, as_string, text_of
from context_harness.base.hints import Any, NamedTuple
from context_harness.base.text import shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.events import PERSONS_WORDS, Compact, Edit, Event, JobEnd, Plan, Reply, Request, Skill, Stop

_RECENT_ITEMS = 1_500
_RECENT_CHARACTERS = 12_000_000
_MAX_TEXT_BYTES = 200_000  # as much as the journal searches for secrets
_OLD_TEXT_CHARACTERS = 4_000
# How many distinct items of a kind outlive the recent ones.
_KEPT = {"first": 10, "words": 5_000, "reply": 500, "plan": 20, "edit": 2_000, "command": 30, "todo": 1, "skill": 5}
_LASTING = ("shell", "job", "edit", "append", "delete", "patch")  # A rewind may not have undone these.
_MAX_WAITING = 100
_MAX_TODOS = 100


class _Entry(NamedTuple):
    number: int
    item: Event | ToolCall
    weight: int


class History:
    """The recent work in full and, from before it, what the person said and answered, edited files and last commands.

    Calls stay as the host wrote them, since most calls of a long conversation are dropped before anyone needs them.
    """

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.dropped: list[str] = []  # prompts that were rewound or blocked
        self.blocked: list[tuple[float, float]] = []
        self.parent = ""
        self.title = ""
        self.scripted = False  # a program started the current turn
        self.waiting: dict[str, ToolCall] = {}  # calls that have no result yet
        self.count = 0  # of items so far: a mark to rewind to
        self.position: int | str = 0  # of the current record, from which an item without an id gets one
        self.timestamp: object = None  # of the current record, as the host wrote it
        self._recent: list[_Entry] = []
        self._weight = 0
        self._last_prompt: tuple[str, int] = ("", -1)  # with the count after it
        self._begun_this_turn: dict[str, int] = {}  # for each call, the count when it began
        self._todos: dict[str, Json] = {}
        self._old: dict[str, dict[Hashable, _Entry]] = {kind: {} for kind in _KEPT}
        self._old_turns = 0

    @property
    def time(self) -> float:
        return seconds(self.timestamp)

    def rows(self, path: str, matters: Callable[[bytes], bool]) -> Iterator[Json]:
        """Return each record of a JSON Lines file as the current one. `matters` picks the old lines to parse."""
        for offset, line in lines_worth_parsing(path, matters, self.waiting):
            if row := as_object(line):
                self.position, self.timestamp = offset, row.get("timestamp")
                yield row

    def prompt(self, text: str, images: int = 0) -> bool:
        """Add a user message, and tell whether it was the user's own."""
        request = user_event(text)
        if request is None:
            if BUILD_BUTTON in text:
                self.approve_plan()
            self.notice(text)
            return False
        if self._last_prompt == (request.text, self.count):  # The host has noted it twice.
            return False
        self._begun_this_turn.clear()
        self.add_event(request.replace(text=_bounded(request.text), scripted=self.scripted, images=images))
        self.notice(text)
        self._last_prompt = (request.text, self.count)
        return True

    def approve_plan(self) -> bool:
        """Note that a button approved the plan of the last turn, and tell whether there was one."""
        for index, entry in reversed(list(enumerate(self._recent))):
            item = entry.item
            if isinstance(item, Request):
                break
            # It gets a new id, so that a record which has the open plan takes this one too.
            if isinstance(item, Plan):
                item = item.replace(approved=True, host_id=item.host_id.removesuffix(":approved") + ":approved")
            elif isinstance(item, ToolCall) and action_of(item) == "plan":
                item = with_input(item._replace(id=f"{item.id}:approved"), approved=True)
            else:
                continue
            self._recent[index] = entry._replace(item=item)
            return True
        return False

    def notice(self, text: str) -> None:
        """Add the skills, pastes, plans and ends of commands that a program reports in a user message."""
        for event in reported_events(text):
            if not self._repeats(event):
                self.add_event(event)

    def stop(self, why: str) -> None:
        """Add the early end of a turn. Of several notes on one end, the first says most."""
        if why.strip() and not (self._recent and isinstance(self._recent[-1].item, Stop)):
            self.add_event(Stop(text=_bounded(why.strip()), cause=cause_of(why)))

    def add(self, kind: type[Event], text: object = "") -> None:
        """Add a message, unless it is empty or the host has merely noted it twice."""
        event = kind(text=_bounded(text_of(text).strip()))
        if (event.text or kind is Compact) and not self._repeats(event):
            self.add_event(event)

    def add_event(self, event: Event) -> None:
        content = "".join(value for value in event.fields().values() if isinstance(value, str))
        host_id = event.host_id or self._id(getattr(event, "path", event.text))
        self._keep(event.replace(host_id=host_id, time=self.time), len(content))

    def call(self, name: object, arguments: Any, call_id: object = None, cwd: object = None) -> ToolCall:
        folder = as_string(cwd) or self.transcript.folder
        identity = as_string(call_id) or self._id(str(arguments))
        return ToolCall(as_string(name), arguments, id=identity, cwd=folder, assistant=self.transcript.assistant)

    def begin(self, call: ToolCall) -> None:
        """Hold a call until its result. One that never gets any is left out: it may not have run."""
        if action_of(call):
            self.waiting[call.id] = call
            self._begun_this_turn[call.id] = self.count
            if len(self.waiting) > _MAX_WAITING:
                del self.waiting[next(iter(self.waiting))]

    def finish(self, call_id: object, response: Any, failed: bool = False) -> None:
        if call := self.waiting.pop(as_string(call_id), None):
            self.done(with_result(call, response, failed))

    def done(self, call: ToolCall) -> None:
        self.waiting.pop(call.id, None)
        if action_of(call):
            call = call._replace(output=_bounded(call.output), time=self.time)
            if action_of(call) == "todo" and not call.failed:
                call = self._with_whole_list(call)
            self._keep(call, len(call.output) + len(call.former) + len(str(call.input)))

    def rewind(self, count: int) -> None:
        """Take back what was said after a mark. What was done to files stays."""

        def stays(entry: _Entry) -> bool:
            if entry.number < count or isinstance(entry.item, Edit | JobEnd):
                return True
            return isinstance(entry.item, ToolCall) and action_of(entry.item) in _LASTING

        self._begun_this_turn = {call: begun for call, begun in self._begun_this_turn.items() if begun < count}
        if count == self.count:
            return
        for entry in self._entries():
            if isinstance(entry.item, Request) and not stays(entry):
                self.dropped.append(entry.item.text)
                self._last_prompt = ("", -1)
        self._recent = list(filter(stays, self._recent))
        self._weight = sum(entry.weight for entry in self._recent)
        for kind, entries in self._old.items():
            self._old[kind] = {key: entry for key, entry in entries.items() if stays(entry)}

    def items(self) -> list[Event | ToolCall]:
        # A plan that awaits its answer and a command that still runs are worth knowing of, unlike other open calls.
        # Each gets a different id from the finished call, so that a later reading can still add how it ended.
        open_calls = [call for call in self.waiting.values() if call.id in self._begun_this_turn]
        still_open = [
            _Entry(self._begun_this_turn[call.id], call._replace(id=f"{call.id}:open"), 0)
            for call in open_calls
            if call.outcome or action_of(call) == "plan"
        ]
        items = [entry.item for entry in self._entries(*still_open)]
        if open_calls and items and isinstance(items[-1], Reply):
            items[-1] = items[-1].replace(leads_to_a_call=True)
        return items

    def _entries(self, *more: _Entry) -> list[_Entry]:
        old = [entry for entries in self._old.values() for entry in entries.values()]
        return sorted([*more, *old, *self._recent], key=lambda entry: entry.number)

    def _repeats(self, event: Event) -> bool:
        last = self._recent and self._recent[-1].item
        return isinstance(last, Event) and last.replace(host_id=event.host_id, time=event.time) == event

    def _with_whole_list(self, call: ToolCall) -> ToolCall:
        """Some to-do tools send only the items that changed."""
        arguments = arguments_of(call)
        if not arguments.get("merge"):
            self._todos = {}
        for item in as_objects(arguments.get("todos")):
            key = str(item.get("id"))
            self._todos[key] = self._todos.get(key, {}) | {name: value for name, value in item.items() if value}
        if arguments.get("merge"):
            return call._replace(input={"todos": list(self._todos.values())[-_MAX_TODOS:]})
        return call

    def _id(self, content: str) -> str:
        return f"{self.position}:{zlib.crc32(content[:10_000].encode('utf-8', 'replace')):08x}"

    def _keep(self, item: Event | ToolCall, weight: int) -> None:
        self._recent.append(_Entry(self.count, item, weight))
        self.count += 1
        self._weight += weight
        while len(self._recent) > _RECENT_ITEMS or (self._weight > _RECENT_CHARACTERS and len(self._recent) > 1):
            entry = self._recent.pop(0)
            self._weight -= entry.weight
            self._retire(entry)

    def _retire(self, entry: _Entry) -> None:
        """Keep the essentials of an item that is no longer recent."""
        item = entry.item
        if isinstance(item, ToolCall):
            if command := shell_command(item):
                self._remember("command", command, entry)
            elif action_of(item) == "todo":
                self._remember("todo", "", entry)
            elif action_of(item) in ("question", "plan"):
                for decision in decisions_of(item):
                    self._retire(entry._replace(item=decision.replace(host_id=item.id, time=item.time)))
            for edit in edits_of(item):
                placed = edit.replace(path=join(item.cwd, edit.path), host_id=item.id, time=item.time)
                self._retire(entry._replace(item=placed.replace(unconfirmed=item.unconfirmed)))
        elif isinstance(item, Edit):
            self._remember("edit", item.path, entry._replace(item=item.replace(old="", new="", start=0, end=0)))
        elif isinstance(item, Plan | Skill):
            self._remember(item.kind, entry.number, entry)
        elif isinstance(item, Reply):  # Each turn's last is kept: a bare "yes" means nothing without it.
            item = item.replace(text=both_ends(item.text, _OLD_TEXT_CHARACTERS))
            self._remember("reply", self._old_turns, entry._replace(item=item))
        elif isinstance(item, PERSONS_WORDS):
            self._old_turns += 1
            if len(self._old["first"]) < _KEPT["first"]:
                self._remember("first", self._old_turns, entry)
            else:
                item = item.replace(text=both_ends(item.text, _OLD_TEXT_CHARACTERS))
                self._remember("words", self._old_turns, entry._replace(item=item))

    def _remember(self, kind: str, key: Hashable, entry: _Entry) -> None:
        entries = self._old[kind]
        entries.pop(key, None)
        entries[key] = entry
        if len(entries) > _KEPT[kind]:
            del entries[next(iter(entries))]


class TranscriptFormat(NamedTuple):
    """How an assistant saves its conversations: `TRANSCRIPTS` in its `transcript` module."""

    find: Callable[[Workspace, float], Iterable[Transcript]]  # this project's; it may skip any from before that time
    # The conversation in a file, if this assistant wrote it. Gets the file's first records, or its one document.
    identify: Callable[[str, list[Json], Workspace], Transcript | None]
    read: Callable[[Transcript, History], None]
    in_database: Callable[[str, Workspace], Iterable[Transcript]] = lambda _path, _workspace: ()  # this project's


def both_ends(text: str, limit: int) -> str:
    """Cut the middle from unredacted text. Cut between words and lines, so that a secret is still recognised."""
    if len(text) <= limit:
        return text
    start = text[: limit // 2].rsplit(maxsplit=1)[:-1]
    if "-----BEGIN" in text:  # The end could be the rest of a private key.
        return " ".join([*start, "[…]"])
    end = text[-limit // 2 :]
    end = end.partition("\n")[2] or end.partition(". ")[2]
    return " ".join([*start, "[…]", end]).strip()


def _bounded(text: str) -> str:
    if len(text) > _MAX_TEXT_BYTES:
        return shorten_middle(text, _MAX_TEXT_BYTES)
    return text
