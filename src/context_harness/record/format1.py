"""Journals of 0.1.0 and 0.2.0. One held a branch's conversations, which `history` numbered as `ID`, `ID.2`, `ID.3`."""

import itertools
import os
import zlib
from collections import Counter
from contextlib import suppress

from context_harness import events
from context_harness.assistants.prompts import user_words
from context_harness.base.files import read_bytes
from context_harness.base.hints import Any, NamedTuple
from context_harness.base.text import id_from, json_object
from context_harness.events import Event
from context_harness.record.journal import typed
from context_harness.record.watch import WRITTEN
from context_harness.wording import asks_to_go_on

_RENAMED = {"id": "host_id", "agent": "subagent", "tree": "checksums"}
_FORMS = {"pointer": "card", "news": "news", "restored": "restored"}  # Any other was a full handoff.
_WITH_BRANCH = ("prompt", "task", "edit", "note", "picked")
_WORK = (events.Reply, events.Note, *events.TOOL_USE)
_SAME_CONVERSATION_SECONDS = 30 * 60  # A command that a model ran could not name its conversation.


class OldEvent(NamedTuple):
    event: Event  # with an empty `kind` if ours is not a known one
    row: dict[str, Any]  # all of its fields under today's names, known or not
    every_checksum: dict[str, int]  # Its own `checksums` are only those that had changed.


class OldChat:
    def __init__(self, assistant: str, conversation: str, first: int) -> None:
        self.assistant, self.id = assistant, conversation
        self.first = self.last = first  # the places of its events in the journal
        self.events: list[OldEvent] = []
        self.work = ""

    def of(self, *kinds: type[Event]) -> list[OldEvent]:
        return [old for old in self.events if isinstance(old.event, kinds)]

    def paths(self, kind: type[events.Visit]) -> set[str]:
        return {str(old.row.get("path")) for old in self.of(kind) if not old.row.get("search")}


class OldJournal:
    def __init__(self, path: str) -> None:
        self.path, self.id = path, os.path.basename(path).removesuffix(".jsonl")
        self.written = os.path.getmtime(path)
        data = read_bytes(path)
        self.size = len(data)
        lines = [line.decode("utf-8", "replace") for line in data.splitlines() if line.strip()]
        rows = [json_object(line) or {"kind": "cut", "text": line} for line in lines]
        self.header: dict[str, Any] = {}
        if rows and "kind" not in rows[0]:
            self.header = rows.pop(0)
        self.events = self._converted(rows)

    def is_home_of(self, assistant: str, conversation: str) -> bool | None:
        """Tell whether a conversation was last recorded here. None: the release, as 0.1.0, did not note that."""
        keys = (zlib.crc32(name.encode("utf-8", "replace")) for name in (assistant, conversation, conversation[::-1]))
        pointer = os.path.join(os.path.dirname(self.path), "conversations", "".join(f"{key:08x}" for key in keys))
        try:
            return os.fsdecode(read_bytes(pointer, 200)).strip() == self.id
        except OSError:
            return None

    def pieces(self, printed: dict[str, str]) -> tuple[dict[str, list[OldEvent]], dict[str, str]]:
        """Return the events of each piece of work by its id, and where any other id that was printed should lead.

        `printed` has the id that `history` last gave each conversation, if that is known.
        """
        chats = self._chats()
        numbers = itertools.chain([self.id], (f"{self.id}.{number}" for number in itertools.count(2)))
        free = (name for name in numbers if name not in printed.values())
        doubtful = []
        for place, chat in enumerate(chats):
            earlier, is_certain = self._continued_by(chat, chats[:place])
            if chat.id in printed:
                chat.work = printed[chat.id]
            elif earlier:
                chat.work = earlier.work
                doubtful += [chat.work] * (not is_certain)
            else:
                chat.work = next(free)

        works = {old.event.id: chat.work for chat in chats for old in chat.events}
        by_conversation = {chat.id: chat.work for chat in chats}
        pieces: dict[str, list[OldEvent]] = {self.id: []}
        in_hand = self.id  # What came from the terminal belongs to the work that was named, or was last worked on.
        for old in self.events:
            in_hand = works.get(old.event.id) or by_conversation.get(str(old.row.get("continues"))) or in_hand
            pieces.setdefault(in_hand, []).append(old)
        # 0.2.0 also went by the wording of requests, and may have counted these conversations as work of their own.
        return pieces, {next(free): work for work in doubtful}

    def _converted(self, rows: list[dict[str, Any]]) -> list[OldEvent]:
        converted = []
        checksums: dict[str, dict[str, int]] = {}  # by conversation
        alike: Counter[str] = Counter()
        when = self.written
        for row in map(self._renamed, rows):
            # The same line gets the same id in every run, so a run that was killed can go on.
            name = f"{self.id} {row.get('time')} {row.get('kind')} {row.get('conversation')}"
            alike[name] += 1
            row["id"] = id_from(f"{name} {alike[name]}".encode("utf-8", "replace"))
            event = typed(events.KINDS.get(str(row.get("kind")), Event), row)
            when = event.time or when
            known = {}
            if not isinstance(event, events.Request):  # A request noted them all.
                known = checksums.get(event.conversation, {})
            if event.checksums:
                known = known | {key: value for key, value in event.checksums.items() if not key.endswith(WRITTEN)}
            checksums[event.conversation] = known
            converted.append(OldEvent(event.replace(time=when), row, known))
        return converted

    def _renamed(self, old: dict[str, Any]) -> dict[str, Any]:
        kind, data = str(old.get("kind")), old.get("data", {})
        if kind not in (*events.KINDS, "handoff") or not isinstance(data, dict):
            return {"kind": kind} | {_RENAMED.get(name, name): value for name, value in old.items()}
        row = {_RENAMED.get(name, name): value for name, value in (data | old).items() if name != "data"}
        if row.pop("imported", False):
            row |= {"source": "transcript", "late": True}
        if row.pop("adopted", False):
            row["source"] = "teammate"
        if row.pop("cwd_outside", False):
            row["cwd"] = ".."
        if kind == "handoff" and row.get("assistant"):
            row |= {"kind": "told", "form": _FORMS.get(str(row.get("form")), "handoff"), "text": row.pop("carried", "")}
        elif kind == "handoff":
            row["kind"] = "picked"
        elif kind == "prompt" and isinstance(text := row.get("text"), str) and text.strip():
            row["text"] = user_words(text) or text
            if not user_words(text):
                row["kind"] = "machine_text"  # It is kept, but nothing reads it.
        if row["kind"] in _WITH_BRANCH:
            row.setdefault("branch", self.header.get("branch", ""))
        return {"kind": row["kind"]} | row

    def _chats(self) -> list[OldChat]:
        """Return the conversations that asked or did something, in order. A sculpted copy is one with its original."""
        found: dict[tuple[str, str], OldChat] = {}
        latest: dict[str, OldChat] = {}
        times = itertools.accumulate((old.event.time * (not old.event.late) for old in self.events), max)
        placed = [
            (old.event.time if old.event.late else time, old) for time, old in zip(times, self.events, strict=True)
        ]
        for place, (_, old) in enumerate(sorted(placed, key=lambda pair: pair[0])):
            event = old.event
            if not (
                event.assistant or event.conversation or isinstance(event, events.BundleRequest | events.BundleMade)
            ):
                continue
            key, chat = (event.assistant, event.conversation), latest.get(event.assistant)
            if event.conversation or not chat or event.time - chat.events[-1].event.time > _SAME_CONVERSATION_SECONDS:
                chat = latest[event.assistant] = found.setdefault(key, OldChat(*key, place))
            chat.events.append(old)
            chat.last = place
            if isinstance(event, events.SculptDecision) and event.copy:
                found[event.assistant, event.copy] = chat
        return [chat for chat in dict.fromkeys(found.values()) if chat.of(events.Request, *_WORK)]

    def _continued_by(self, chat: OldChat, before: list[OldChat]) -> tuple[OldChat | None, bool]:
        """Return the conversation whose work one went on with, and whether 0.2.0 is sure to have thought so too."""
        if not before:
            return None, True
        if chat.events[0].event.source == "teammate":  # An import is one piece of work.
            return before[-1], True
        told = [old.row for old in chat.of(events.Told)]
        named = [other for other in before if any(row.get("continues") == other.id for row in told)]
        worked = [other for other in before if other.assistant and other.of(events.BundleRequest, *events.TOOL_USE)]
        earlier = max(named or worked or before, key=lambda other: min(other.last, chat.first))
        # 0.1.0, which noted no text, gave a handoff to every new conversation. That alone shows nothing.
        if any(row["form"] == "handoff" and row["text"] for row in told):
            return earlier, True
        began, ended = chat.events[0].event.time, earlier.events[0].event.time
        was_sent = any(isinstance(old.event, events.Picked) and ended < old.event.time < began for old in self.events)
        was_told = bool(told or was_sent or chat.of(events.BundleMade))
        asked = [old.event for old in chat.of(events.Request)]
        if isinstance(chat.events[0].event, events.Plan):  # Claude Code can clear its context as a plan is approved.
            goes_on = True
        elif not asked:
            goes_on = was_told or not chat.id
        elif asks_to_go_on(asked[0].text):
            goes_on = was_told or asked[0].branch in {old.event.branch for old in earlier.events}
        else:
            touched = earlier.paths(events.Edit) or earlier.paths(events.Read)
            goes_on = was_told and not touched.isdisjoint(chat.paths(events.Edit))
        if goes_on:
            return earlier, False
        return None, False


def printed_ids(caches: list[str]) -> dict[str, dict[str, str]]:
    """Return, by journal and conversation, the ids that `history` last printed, as its caches show them."""
    import sqlite3

    printed: dict[str, dict[str, str]] = {}
    for path in sorted(caches, key=os.path.getmtime):
        cache = sqlite3.connect(":memory:")  # Opening the file itself could need a write.
        with suppress(OSError, sqlite3.Error):
            cache.deserialize(read_bytes(path))
            for key, conversations in cache.execute("SELECT key, conversations FROM records"):
                journal = str(key).rpartition(" ")[2]
                ids = (json_object(conversations) or {}).items()
                printed[journal] = {name: work for name, work in ids if _is_piece_of(journal, work)}
        cache.close()
    return printed


def _is_piece_of(journal: str, work: object) -> bool:
    return work == journal or str(work).removeprefix(f"{journal}.").isdecimal()
