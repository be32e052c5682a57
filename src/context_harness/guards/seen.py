"""Guard 2: refuse to change existing lines that the conversation has not seen.

Seen lines are kept as fingerprints, which follow a line when others move it and ignore what a formatter changes. They
lie beside the journal, not in it, because a conversation outlives a change of branch or session.
"""

import json
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from context_harness.assistants import ASSISTANTS
from context_harness.base import state
from context_harness.base.files import read_bytes
from context_harness.base.text import decode, with_line_feeds
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.events import Edit, Event, Visit
from context_harness.guards.verdict import Verdict

MAX_FILE_BYTES = 2_000_000
ANY_LINE = -1  # No line has this fingerprint.
_SHOWN_CHARACTERS = 100_000
_EXPIRY_SECONDS = 30 * 86_400
_LAYOUT = b" \t\r\n\x0c'\"`,;(){}[]"
_ANY_FILE = "*"
_SEPARATORS = str.maketrans(dict.fromkeys("/\\:;,'\"`()<>[]|&=@#", " "))
# Hosts load these into every conversation, and report no read.
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "GEMINI.md", "copilot-instructions.md")
_NEAR = 3  # an insertion needs one seen line this close
_GAP = 20  # unread lines this close are named as one range
_NAMED = 5
_MAX_PLACES = 200


def watches_reads(config: Config, assistant: str) -> bool:
    is_on = config.guards.unread_edits != "off" and not config.workspace.is_read_only  # There, no read is noted.
    return is_on and not ASSISTANTS[assistant].unread_edits_aside


def fingerprint(line: str) -> int:
    """Return 0 for a line of mere layout, which nobody needs to have read."""
    return zlib.crc32(line.encode("utf-8", "replace").translate(None, _LAYOUT))


def file_text(workspace: Workspace, path: str) -> str:
    """Return a file as hosts show it, or nothing if it is missing, binary or too large to judge."""
    try:
        data = read_bytes(workspace.path(path), MAX_FILE_BYTES + 1)
    except OSError:
        return ""
    if len(data) > MAX_FILE_BYTES or b"\0" in data:
        return ""
    return without_returns(decode(data))


def without_returns(text: str) -> str:
    return with_line_feeds(text).replace("\r", "")


class Seen:
    """One line of JSON for each sight: the files that it was about, then its fingerprints."""

    def __init__(self, workspace: Workspace, assistant: str, conversation: str) -> None:
        self.workspace = workspace
        self._name = f"cache/seen/{assistant}-{zlib.crc32(conversation.encode()):08x}.seen"

    def add(self, events: Sequence[Event], shown: str = "", command: str = "") -> None:
        """Remember reads and edits that have just happened, and any text that the model was shown or wrote."""
        touched = [event for event in events if isinstance(event, Visit)]
        sights = []
        for path in dict.fromkeys(event.path for event in touched):
            text = file_text(self.workspace, path)
            lines = text.split("\n")
            known = [line for event in touched if event.path == path for line in _lines_of(event, text, lines)]
            sights.append(([f"/{path}"], known))
        if len(shown) > _SHOWN_CHARACTERS:
            shown = f"{shown[: _SHOWN_CHARACTERS // 2]}\n{shown[-_SHOWN_CHARACTERS // 2 :]}"
        if shown.strip() or command:
            text = f"{command[:_SHOWN_CHARACTERS]}\n{shown}"
            sights.append((_names(text, command), [form for line in text.split("\n") for form in _unlabelled(line)]))
        self._append([(names, sorted(set(map(fingerprint, lines)))) for names, lines in sights if names and lines])

    def lose_track(self) -> None:
        """Note that the model was shown lines that we were not, so that any line may have been seen."""
        self._append([([_ANY_FILE], [ANY_LINE])])

    def lines_of(self, path: str) -> set[int]:
        """Return the fingerprints seen in a file, or in a text that names it."""
        wanted = {_key(name) for name in (f"/{path}", path.rpartition("/")[2], _ANY_FILE)}
        try:
            rows = state.read(self.workspace, self._name).splitlines()
        except OSError:
            rows = []
        seen = {0}
        for row in rows:
            try:
                names, lines = json.loads(row)
                if wanted.intersection(names):
                    seen.update(lines)
            except (ValueError, TypeError):  # cut short by a full disk
                continue
        return seen

    def _append(self, sights: list[tuple[list[str], list[int]]]) -> None:
        if not sights:
            return
        if not state.stat(self.workspace, self._name):
            _expire(self.workspace)
        rows = (json.dumps([sorted(map(_key, names)), lines], separators=(",", ":")) for names, lines in sights)
        with state.open_to_append(self.workspace, self._name) as file:
            file.write("".join(f"\n{row}" for row in rows).encode())


def _key(name: str) -> int:
    """Names are hashed too: a word that looks like a file's name may be a secret."""
    return zlib.crc32(name.encode("utf-8", "replace"))


def _lines_of(event: Visit, text: str, lines: list[str]) -> list[str]:
    if not isinstance(event, Edit):
        return lines[max(event.start - 1, 0) : event.end or None]
    if not event.old and not event.new:  # such as `sed -i`: which lines it wrote is not known
        return lines
    new = without_returns(event.new).strip("\n")
    known = [*without_returns(event.old).split("\n"), *new.split("\n")]
    # An edit may start or end in mid-line, and then its whole lines are the conversation's own.
    at = text.find(new)
    while new and at >= 0 and len(known) < 10_000:
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at + len(new))
        if end < 0:
            end = len(text)
        known += text[start:end].split("\n")
        if not event.all:
            break
        at = text.find(new, end)
    return known


def _names(text: str, command: str) -> list[str]:
    """Return the words that may name a file. A command with a glob may have shown any."""
    words = {word.rstrip(".") for word in text.translate(_SEPARATORS).split() if "." in word}
    words.update(command[:1_000].translate(_SEPARATORS).split())
    if "*." in command or "/*" in command:
        words.add(_ANY_FILE)
    return list(words)


def _unlabelled(line: str) -> Iterable[str]:
    """Return a line as it is, and without what a listing, a search, a diff or a traceback puts before it."""
    yield line
    if line[:1] in "+-<>":
        yield line[1:]
    rest = line.lstrip(" L")
    if rest[:1].isdigit():  # 12:text   12-text   12→text   12 | text
        rest = rest.lstrip("0123456789")
        yield from (rest[1:], rest.lstrip()[1:])
    elif ":" in line:  # src/cart.py:12:text   src/cart.py:text
        rest = line.partition(":")[2]
        yield from (rest, rest.lstrip("0123456789")[1:])


def _expire(workspace: Workspace) -> None:
    for name, stat in state.files(workspace, "cache/seen").items():
        if name.endswith(".seen") and time.time() - stat.st_mtime > _EXPIRY_SECONDS:
            state.remove(workspace, f"cache/seen/{name}")


def judge_edits(seen: Seen, events: Sequence[Event]) -> Verdict | None:
    """Judge a tool call's edits before they are made. A new file, an append and a deletion of a file pass."""
    edits = [
        event for event in events if isinstance(event, Edit) and event.path.rpartition("/")[2] not in _INSTRUCTIONS
    ]
    findings = []
    for path in dict.fromkeys(edit.path for edit in edits):
        if not (text := file_text(seen.workspace, path)):
            continue
        marks, known = list(map(fingerprint, text.split("\n"))), seen.lines_of(path)
        if ANY_LINE in known:
            return None
        unread = {line for edit in edits if edit.path == path for line in _unread(edit, text, marks, known)}
        if unread:
            findings.append(f"{path}, {_ranges(sorted(unread))}")
    if not findings:
        return None
    return Verdict(
        "unread_edits",
        "deny",
        f"This edit changes lines that this conversation has not seen as they are now: {'; '.join(findings[:_NAMED])}. "
        "Read those lines, then edit.",
    )


def _unread(edit: Edit, text: str, marks: list[int], known: set[int]) -> Iterator[int]:
    """Return the numbers of the unseen lines that an edit removes or rewrites. Its context does not count."""
    for first, last, new in _places(edit, text, marks):
        kept = Counter(map(fingerprint, new.split("\n")))
        lost = []
        for index in range(first, last):
            kept[marks[index]] -= 1
            if marks[index] and kept[marks[index]] < 0:
                lost.append(index)
        if not lost:
            near = [index for index in range(max(first - _NEAR, 0), min(last + _NEAR, len(marks))) if marks[index]]
            if not any(marks[index] in known for index in near):
                lost = near
        yield from (index + 1 for index in lost if marks[index] not in known)


def _places(edit: Edit, text: str, marks: list[int]) -> Iterator[tuple[int, int, str]]:
    """Return each span of lines that an edit replaces, from 0 and open-ended, with the text that takes its place."""
    old, new = without_returns(edit.old), without_returns(edit.new)
    if edit.whole and (new or not edit.shell):
        yield 0, len(marks), new
    elif edit.insert:
        yield edit.start - 1, edit.start - 1, new
    elif not old.strip():
        return
    elif text.count(old) == 1 or (edit.all and old in text):
        at = text.find(old)
        for _ in range(min(text.count(old), _MAX_PLACES)):
            start, end = text.rfind("\n", 0, at) + 1, (text + "\n").find("\n", at + len(old.removesuffix("\n")))
            first = text.count("\n", 0, start)
            yield first, first + text.count("\n", start, end) + 1, text[start:at] + new + text[at + len(old) : end]
            at = text.find(old, at + len(old))
    else:  # Hosts also match loosely. An edit that matches nowhere fails by itself.
        wanted = list(map(fingerprint, old.split("\n")))
        starts = (index for index, mark in enumerate(marks) if mark == wanted[0])
        first = next((index for index in starts if marks[index : index + len(wanted)] == wanted), -1)
        if first >= 0:
            yield first, first + len(wanted), new


def _ranges(lines: list[int]) -> str:
    runs: list[list[int]] = []
    for line in lines:
        if runs and (line - runs[-1][1] <= _GAP or len(runs) == _NAMED):
            runs[-1][1] = line
        else:
            runs.append([line, line])
    spans = ", ".join(str(start) if start == end else f"{start}-{end}" for start, end in runs)
    return f"line{'s' if len(lines) > 1 else ''} {spans}"
