"""Fit quoted pieces into a budget. Each is given room in rounds, so that all get a little before any gets much."""

import re
from collections.abc import Iterable
from functools import cached_property

from context_harness.base.text import compact, fence, size

CUT = "[…]"
_LEAST_BYTES = 120  # A piece that is cut shorter than this says nothing.
_LEAST_LINE_BYTES = 20
_HEAD_SHARE = 0.6
_FENCE_BYTES = 24  # with the mark of a first gap, and the blank line after the section
_GAP_BYTES = size(CUT) + 1


class Section:
    """Pieces under one heading. Quoted ones share a fence, in which only a piece's first line is not indented."""

    def __init__(self, heading: str, is_quoted: bool = True, gaps: bool = False) -> None:
        self.heading, self.is_quoted = heading, is_quoted
        self.gaps = gaps  # pieces that are left out are marked
        self.pieces: list[Piece] = []
        self.is_paid_for = False

    def add(self, text: str, label: str = "", whole: bool = False, head_share: float = _HEAD_SHARE) -> "Piece":
        self.pieces.append(Piece(self, label, text, whole, head_share))
        return self.pieces[-1]

    def cost_of_showing(self, piece: "Piece") -> int:
        """Return the bytes that a piece costs beside its own text. It may split a gap in two, or close one."""
        cost = 1 if self.is_paid_for else size(self.heading) + _FENCE_BYTES
        if self.gaps:
            neighbours = self.pieces[max(piece.place - 1, 0) : piece.place + 2]
            cost += _GAP_BYTES * (sum(not other.shown for other in neighbours) - 2)
        return cost

    def __str__(self) -> str:
        lines: list[str] = []
        for piece in self.pieces:
            if piece.shown:
                lines.append(piece.shown)
            elif self.gaps and lines[-1:] != [CUT]:
                lines.append(CUT)
        if not any(piece.shown for piece in self.pieces):
            return ""
        body = fence("\n".join(lines)) if self.is_quoted else "\n".join(lines)
        return f"{self.heading}\n{body}".lstrip()


class Piece:
    def __init__(self, section: Section, label: str, text: str, whole: bool, head_share: float) -> None:
        self.section, self.label, self.text = section, label, text
        self.whole = whole  # it is shown in full or not at all
        self.head_share = head_share
        self.place = len(section.pieces)
        self.shown = ""
        self.is_complete = False

    @cached_property
    def _compacted(self) -> str:
        return compact(self.text)

    def within(self, limit: int) -> str:
        text = self.text if self.whole else both_ends(self._compacted, limit, self.head_share)
        if self.section.is_quoted and self.label:
            text = text.replace("\n", "\n ")
        return f"{self.label}{text}".rstrip()


class Room:
    def __init__(self, free: int) -> None:
        self.free = self._whole = free

    def take(self, cost: int) -> bool:
        """Spend some bytes, if there are as many."""
        if cost > self.free:
            return False
        self.free -= cost
        return True

    def give(self, pieces: Iterable[Piece], each: int = 0, share: float = 1) -> None:
        """Let each piece in turn grow to `each` bytes, and all together by a `share` of the whole room."""
        allowed = int(min(self.free, self._whole * share))
        for piece in pieces:
            if allowed < _LEAST_LINE_BYTES:
                break
            overhead = 0 if piece.shown else piece.section.cost_of_showing(piece)
            affordable = allowed - overhead + size(piece.shown)
            if piece.is_complete or affordable < _LEAST_LINE_BYTES:
                continue
            text = piece.within(each)
            if size(text) > affordable and not piece.whole:
                shorter = min(each - (size(text) - affordable), affordable - size(piece.label) - text.count("\n"))
                text = piece.within(shorter) if shorter >= _LEAST_BYTES else ""
            if size(piece.shown) < size(text) <= affordable:
                cost = overhead + size(text) - size(piece.shown)
                allowed, self.free = allowed - cost, self.free - cost
                piece.shown, piece.section.is_paid_for = text, True
                piece.is_complete = CUT not in text


def both_ends(text: str, limit: int, head_share: float = _HEAD_SHARE) -> str:
    """Return a text in at most `limit` bytes, less its middle. The cut falls between words."""
    data = text.encode("utf-8", "replace")
    if len(data) <= limit:
        return text
    room = max(limit - size(f" {CUT} "), 0)
    head_bytes = int(room * head_share)
    head = data[:head_bytes].decode("utf-8", "ignore")
    tail = data[len(data) - (room - head_bytes) :].decode("utf-8", "ignore")
    head = re.sub(r"\s\S{0,30}$", "", head)
    tail = re.sub(r"^\S{0,30}\s", "", tail)
    return f"{head} {CUT} {tail}".strip()
