"""Fit quoted pieces into a budget. Each is given room in rounds, so that all get a little before any gets much."""

import re
from collections.abc import Iterable

from context_harness.base.text import fence, size, without_colours

CUT = "[…]"
_LEAST_BYTES = 120  # A piece that is cut shorter than this says nothing.
_HEAD_SHARE = 0.6
_FENCE_BYTES = 14


class Section:
    """Pieces under one heading. Quoted ones share a fence, in which only a piece's first line is not indented."""

    def __init__(self, heading: str, is_quoted: bool = True, marks_gaps: bool = False) -> None:
        self.heading, self.is_quoted, self.marks_gaps = heading, is_quoted, marks_gaps
        self.pieces: list[Piece] = []
        self.is_paid_for = False

    def add(self, text: str, label: str = "", whole: bool = False, head_share: float = _HEAD_SHARE) -> "Piece":
        self.pieces.append(Piece(self, label, text, whole, head_share))
        return self.pieces[-1]

    def __str__(self) -> str:
        lines: list[str] = []
        for piece in self.pieces:
            if piece.shown:
                lines.append(piece.shown)
            elif self.marks_gaps and lines[-1:] != [CUT]:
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
        self.shown = ""

    def within(self, limit: int) -> str:
        text = self.text
        if not self.whole:
            text = both_ends(_compact(text[: limit * 8] + text[limit * 8 :][-limit * 8 :]), limit, self.head_share)
        if self.section.is_quoted and self.label:
            text = text.replace("\n", "\n ")
        return f"{self.label}{text}".rstrip()


class Room:
    def __init__(self, free: int) -> None:
        self.free = free

    def give(self, pieces: Iterable[Piece], each: int = 0, in_all: float = float("inf")) -> None:
        """Let each piece in turn grow to `each` bytes, while the room and `in_all` last."""
        allowed = int(min(self.free, in_all))
        for piece in pieces:
            overhead = 0 if piece.shown else 1 + size(CUT) * piece.section.marks_gaps
            if not piece.section.is_paid_for:
                overhead += size(piece.section.heading) + _FENCE_BYTES
            affordable = allowed - overhead + size(piece.shown)
            if affordable < 10:
                continue
            text = piece.within(each)
            if size(text) > affordable and not piece.whole:
                shorter = min(each - (size(text) - affordable), affordable - size(piece.label) - text.count("\n"))
                text = piece.within(shorter) if shorter >= _LEAST_BYTES else ""
            if size(piece.shown) < size(text) <= affordable:
                cost = overhead + size(text) - size(piece.shown)
                allowed, self.free = allowed - cost, self.free - cost
                piece.shown, piece.section.is_paid_for = text, True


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


def _compact(text: str) -> str:
    """Drop what only lays a text out: colours, blank lines, the rules of tables and the padding of their cells."""
    text = re.sub(r"(?m)^[ |:+=-]*$\n?|[ \t]+$", "", without_colours(text).strip())
    return re.sub(r"(?<=\S) {2,}(?=\S)", " ", text).strip()
