"""Cut a file into the pieces that are ranked and quoted: whole definitions where they are short."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from context_harness.index.outline import WHOLE_LINES, Structure

_PIECE_LINES = 14
_MAX_BYTES = 2400
_OWN_CHUNK_LINES = 4  # A shorter constant stays with its neighbours.


class Chunk(NamedTuple):
    start: int
    end: int
    size: int  # in characters
    owner: int  # the innermost definition's place in the file's list, or -1
    is_prose: bool


def cut(lines: list[str], found: Structure) -> list[Chunk]:
    offsets = [0, *accumulate(map(len, lines))]
    chunks = []
    for start, end, owner, is_prose in _spans(len(lines), found):
        for first, last in _pieces(lines, offsets, start, end):
            while first <= last and not lines[first - 1].strip():
                first += 1
            while first <= last and not lines[last - 1].strip():
                last -= 1
            if first <= last:
                chunks.append(
                    Chunk(first, last, offsets[last] - offsets[first - 1] + last - first + 1, owner, is_prose)
                )
    return chunks


def _spans(length: int, found: Structure) -> Iterator[tuple[int, int, int, bool]]:
    """Yield the runs of lines that share an owner and are all prose or all code."""
    owners, prose, borders = [-1] * (length + 2), bytearray(length + 2), {1, length + 1}
    for place, definition in enumerate(found.definitions):
        start, end = definition.start, min(definition.end, length)
        if not definition.is_value or end - start + 1 >= _OWN_CHUNK_LINES:
            owners[start : end + 1] = [place] * (end + 1 - start)
            borders.update((start, end + 1))
    for start, end in found.prose:
        prose[start : end + 1] = b"\1" * (end + 1 - start)
        borders.update((start, min(end, length) + 1))
    for start, following in pairwise(sorted(borders)):
        yield start, following - 1, owners[start], bool(prose[start])


def _pieces(lines: list[str], offsets: list[int], start: int, end: int) -> Iterator[tuple[int, int]]:
    limit = WHOLE_LINES
    while end > start and (end - start >= limit or offsets[end] - offsets[start - 1] > _MAX_BYTES):
        limit = _PIECE_LINES * 3 // 2
        last = min(start + _PIECE_LINES * 5 // 4, end - 5 if end - start > 10 else end - 1)
        while last > start and offsets[last] - offsets[start - 1] > _MAX_BYTES:
            last -= 1
        last = _best_cut(lines, range(last, (start + last) // 2 - 1, -1))
        yield start, last
        start = last + 1
    yield start, end


def _best_cut(lines: list[str], choices: range) -> int:
    best, least = choices[0], 1000
    for line in choices:
        if (awkwardness := _awkwardness(lines, line)) < least:
            best, least = line, awkwardness
        if not least:
            break
    return best


def _awkwardness(lines: list[str], line: int) -> int:
    """How bad a cut after this line is: best is a blank line before a statement that is not nested."""
    following = lines[line].lstrip()
    if not following or following[0] in ")]}":
        return 1000
    return len(lines[line]) - len(following) + (6 if lines[line - 1].strip() else 0)
