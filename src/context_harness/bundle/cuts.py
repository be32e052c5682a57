"""Cut a long failure or hunk down to the lines that matter, marking each cut."""

import re
from collections import Counter
from itertools import takewhile

from context_harness.base.text import count, shorten, size
from context_harness.collect.failures import Failure
from context_harness.collect.log_lines import FRAME, content
from context_harness.index.words import terms

_LINE_BYTES = 240
# What a line is worth. A project's frame is worth from _FRAME up, the innermost most.
_MESSAGE, _HEADING, _VERDICT, _FRAME, _CONTEXT, _LIBRARY, _NOTHING = 10.0, 8.0, 7.0, 4.0, 1.0, 0.5, 0.0
# Added to the worth of a hunk's line. Old lines without the new ones would read as a plain deletion.
_EDITS, _NEAR_THE_TASK = {"+": 1.0, "@": 1.0, "-": 0.8}, 0.5
_INNERMOST = 5.0
_JUST_AFTER = 0.01  # taken off, so that a line is kept only after its frame
_IMPORT = r"[+-](?:import|from|use|using|#include) "
_VERDICTS = ("E  ", "> ", "Caused by", "Expected", "Received", "left:", "right:", "During handling", "The above exc")


def failure_excerpt(failure: Failure, limit: int) -> str:
    """Return the message, the project's frames and what else fits of a failure, in at most `limit` bytes."""
    lines = [shorten(line.rstrip(), min(_LINE_BYTES, limit // 2)) for line in failure.text.split("\n")]
    contents = [content(line) for line in failure.text.split("\n")]
    worth = [_worth(line, failure) for line in contents]
    for index, line in enumerate(contents):
        for partner in _partners(contents, index, line):
            worth[partner] = worth[index] - _JUST_AFTER if worth[index] > _LIBRARY else worth[index]
    for part in _pytest_parts(contents):
        if not any(frame.path.rpartition("/")[2] + ":" in contents[at] for at in part for frame in failure.frames):
            worth[part.start : part.stop] = [worth[at] if contents[at][:1] == "E" else _LIBRARY for at in part]
    worth[0] = max(worth[0], _HEADING)
    if failure.frames and worth.count(_LIBRARY) > 3:  # Then libraries' frames are not worth even spare room.
        worth = [_NOTHING if value == _LIBRARY else value for value in worth]
    return _keep_best(lines, worth, limit)


def _worth(line: str, failure: Failure) -> float:
    word = line.strip()
    if failure.message[:100] in word or (len(word) > 10 and failure.message.endswith(word)):
        return _MESSAGE
    for rank, frame in enumerate(failure.frames):
        if frame.path.rpartition("/")[2] in line and str(frame.line or "") in line:
            return _FRAME + _INNERMOST / (rank + 1)
    if word.startswith(_VERDICTS):
        return _VERDICT
    return _LIBRARY if re.match(FRAME, line) or word.startswith('File "') or "node:" in word else _CONTEXT


def _partners(lines: list[str], index: int, line: str) -> list[int]:
    """Return the other lines of a frame: the code under Python's, the function above Go's and Rust's."""
    if line.lstrip().startswith('File "') or re.match(r"\S+\.py:\d+: in ", line):
        below = range(index + 1, min(index + 3, len(lines)))
        return list(takewhile(lambda at: lines[at].startswith("    ") and 'File "' not in lines[at], below))
    if index > 1 and re.match(r"\s+(?:at )?\S+\.(?:rs:\d+:\d+|go:\d+(?: \+0x\w+)?)$", line):
        return [index - 1]
    return []


def _pytest_parts(lines: list[str]) -> list[range]:
    """Return the stretches that follow each of pytest's dividers. One stretch shows one frame, or a few in short."""
    starts = [index for index, line in enumerate(lines) if line.startswith("_ _ _ ")]
    ends = [index for index, line in enumerate(lines) if line.startswith(("_ _ _ ", "During handling", "The above"))]
    return [range(start, next((end for end in ends if end > start), len(lines))) for start in starts]


def hunk_excerpt(hunks: str, subject: set[str], limit: int) -> str:
    """Return one file's hunks in at most `limit` bytes, keeping first the edits that stand near the task's terms."""
    if size(hunks) <= limit:
        return hunks
    lines = [shorten(line, _LINE_BYTES) for line in hunks.split("\n")]
    hits = [at for at, line in enumerate(lines[:400]) if subject.intersection(terms(line))]
    near = {at + step for at in hits for step in range(-2, 3)}
    worth = []
    for at, line in enumerate(lines):
        # An import says least, and would otherwise come first.
        edit = 0 if re.match(_IMPORT, line) else _EDITS.get(line[:1], 0)
        worth.append(_CONTEXT + edit + (_NEAR_THE_TASK if at in near else 0))
    return _keep_best(lines, [_HEADING, *worth[1:]], limit)


def _keep_best(lines: list[str], worth: list[float], limit: int) -> str:
    if _NOTHING not in worth and size(whole := "\n".join(lines)) <= limit:
        return whole
    cut_bytes = size(_cut(len(lines))) + 1
    kept: set[int] = set()
    seen: Counter[str] = Counter()
    room = limit - cut_bytes
    for index in sorted(range(len(lines)), key=lambda index: -worth[index]):
        seen[lines[index]] += 1
        if worth[index] == _NOTHING or (worth[index] > _FRAME and seen[lines[index]] > 2):  # as in a recursion
            continue
        # Keeping a line splits its cut in two, unless a kept line or an end of the text is next to it.
        closed_sides = [side for side in (index - 1, index + 1) if side in kept or side in (-1, len(lines))]
        new_cuts = 1 - len(closed_sides)
        cost = size(lines[index]) + 1 + new_cuts * cut_bytes
        if cost <= room:
            kept.add(index)
            room -= cost
        elif worth[index] < _FRAME:
            break  # Scattered short lines would only add cuts.
    shown, after = [], 0
    for index in [*sorted(kept), len(lines)]:
        gap = lines[after:index]
        shown += gap if sum(size(line) + 1 for line in gap[:cut_bytes]) <= cut_bytes else [_cut(len(gap))]
        shown += lines[index : index + 1]
        after = index + 1
    return shorten("\n".join(shown), limit)


def _cut(lines: int) -> str:
    return f"[… {count(lines, 'line')} cut]"
