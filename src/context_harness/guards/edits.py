"""Guard 2: refuse to change existing lines that the conversation has not seen."""

from collections import Counter
from collections.abc import Iterator, Sequence

from context_harness.events import Edit, Event
from context_harness.guards.seen import ANY_LINE, Seen, file_text, fingerprint, without_returns
from context_harness.guards.verdict import Verdict

# Hosts load these into every conversation, and report no read.
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "GEMINI.md", "copilot-instructions.md")
_NEAR = 3  # an insertion needs one seen line this close
_GAP = 20  # unread lines this close are named as one range
_NAMED = 5
_MAX_PLACES = 200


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
            lost = [] if any(marks[index] in known for index in near) else near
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
