"""Stream a JSON Lines file that may be huge, cut, or still growing."""

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO

from context_harness.assistants.tools.call import Json, as_object
from context_harness.assistants.transcripts.history import History

_MAX_LINE_BYTES = 8_000_000  # A longer one holds an image or a runaway log, and parsing takes many times its size.
_RECENT_LINES = 12_000
_BLOCK_BYTES = 1 << 20
_FIRST_OLD_LINES, _LAST_OLD_LINES = 2_000, 10_000
_LINES_TO_A_RESULT = 30
_EDITS_OF_A_FILE = 10
_FILE_NAME = rb'(?:path":|changes":\{|Update File:) ?"?([^"\\]{1,300}(?:\\\\[^"\\]{1,100})*+)'
_NEARBY_BYTES = 20_000  # A host may note a call several times, and the first is the one to read.
_REPLY = rb'"(?:assistant", ?"content": ?(?:"|\[\{"type": ?"(?:output_)?text")|assistant\.message"|gemini")'
_REPLY_MARK_BYTES = 1_000
_CHECK = rb'"(?:command|cmd)\\?": ?[^\n]{0,120}?(?:test|check|spec|lint|build|tox|make)'


def rows(path: str, history: History, matters: Callable[[bytes], bool]) -> Iterator[Json]:
    """Return a file's records, skipping lines that are none.

    Before the last 12,000 lines, only those that `matters` picks by their bytes are parsed, and the last check,
    with the lines up to their results. That is what keeps a huge transcript cheap.
    """
    with open(path, "rb", buffering=1 << 16) as file:
        for offset, line in _worth_parsing(file, history, matters):
            history.position = offset
            if row := as_object(line):
                yield row


def holding(markers: tuple[bytes, ...]) -> Callable[[bytes], bool]:
    """Return a `matters` that picks the lines with any of these in them."""
    return lambda line: any(map(line.__contains__, markers))


def _worth_parsing(file: BinaryIO, history: History, matters: Callable[[bytes], bool]) -> Iterator[tuple[int, bytes]]:
    recent, done = _start_of_recent(file), 0
    for start in _old_lines(file, recent, matters) if recent else []:
        if start >= done:
            for offset, line in islice(_lines(file, start), _LINES_TO_A_RESULT):
                yield offset, line
                done = offset + len(line)
                if not history.waiting:
                    break
    yield from _lines(file, max(recent, done))


def _old_lines(file: BinaryIO, end: int, matters: Callable[[bytes], bool]) -> list[int]:
    """Return where the lines to parse start. A few edits of a file are enough to know that it was edited."""
    check, names = _last_check(file), re.compile(_FILE_NAME).findall
    is_reply = re.compile(_REPLY).search
    first, last, repeats = [0], deque[int](maxlen=_LAST_OLD_LINES), Counter[int]()
    reply = 0  # the last line with an assistant's words, which the next prompt may be answering
    for offset, line in _lines(file, 0):
        if offset >= end:
            break
        if is_reply(line, 0, _REPLY_MARK_BYTES):
            reply = offset
        if not (offset <= check < offset + len(line) + _NEARBY_BYTES):
            if not matters(line):
                continue
            if files := names(line):
                repeats[key := hash(tuple(files))] += 1
                if repeats[key] > _EDITS_OF_A_FILE:
                    continue
        starts = [reply, offset] if b'"user' in line else [offset]
        (first if len(first) < _FIRST_OLD_LINES else last).extend(starts)
    return sorted({*first, *last, reply})


def first_rows(path: str, limit: int = 100) -> Iterator[Json]:
    """Return the records that a file starts with; none if it has gone or is closed to us."""
    try:
        with open(path, "rb") as file:
            yield from filter(None, (as_object(line) for _, line in islice(_lines(file, 0), limit)))
    except OSError:
        return


def _lines(file: BinaryIO, offset: int) -> Iterator[tuple[int, bytes]]:
    file.seek(offset)
    while line := file.readline(_MAX_LINE_BYTES):
        if len(line) < _MAX_LINE_BYTES:  # The pieces of a longer line are not JSON.
            yield offset, line
        offset += len(line)


def _blocks_backwards(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    for start in reversed(range(0, file.seek(0, os.SEEK_END), _BLOCK_BYTES)):
        file.seek(start)
        yield start, file.read(_BLOCK_BYTES)


def _start_of_recent(file: BinaryIO) -> int:
    lines = 0
    for start, block in _blocks_backwards(file):
        if (lines := lines + block.count(b"\n")) > _RECENT_LINES:
            return start + block.find(b"\n") + 1 if start else 0
    return 0


def _last_check(file: BinaryIO) -> int:
    """Return where the last command that looks like a check stands, or -1."""
    for start, block in _blocks_backwards(file):
        if found := [match.start() for match in re.finditer(_CHECK, block)]:
            return start + found[-1]
    return -1
