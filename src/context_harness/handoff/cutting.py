# ruff: noqa: SIM905
"""Cut the person's words by content: acknowledgements and pastes go first, rules and corrections last."""

import heapq
import re
from enum import IntEnum
from itertools import pairwise

from context_harness.base.text import shorten, size

CUT = "[…]"
SHORT_BYTES = 320  # A message up to this long is kept whole or not at all.
_WRAPPED_WORDS = 6  # An indented line with fewer is taken for code.
_LONGEST_WORD = 40  # Some scripts have no spaces to cut at.
_START_BYTES, _END_BYTES = 220, 160  # of a longer one
_PIECE_BYTES = 400
_NUMBER_BYTES = 12  # "[12] ", a line end, and perhaps the mark of a cut after it
# What a rule, a correction or a decision is usually worded with.
_FIRM_WORDS = frozenset(
    """never always must don dont remember nunca siempre sempre jamais toujours immer niemals nooit altijd nigdy zawsze
    asla никогда всегда нельзя""".split()
)
_FIRM_PHRASES = ("do not", "from now on", *"不要 必须 必須 禁止 必ず 절대 반드시".split())
_RULE_WORDS = frozenset(
    """no nope wait stop not doesn shouldn won only instead rather avoid keep leave ensure prefer actually revert undo
    important without should use let lets stick want every each rule decide decided nie nicht kein keine nur ohne statt
    não nao sem pas non sans senza sin mejor solo niet geen не нет без только""".split()
)
_RULE_PHRASES = ("make sure", "go with", "d like", "en vez", *"不能 不用 别 只 ないで ではなく 항상 말고 नहीं".split())
# After a prompt or a terminal's mark; with a date, a level or a frame; in columns; or ending as code does.
_MACHINE_LINE = (
    r"^(?:[$>❯%⏺⎿✻] |\W{0,3}\d{2,4}[-/:]\d\d|\W{0,4}[A-Z]{3,7}\b[\]: ].*\d|(?:at|File) \S+[:,])"
    r"|\S {3,}\S|[\\{};]$"
)
_HEADING = r"#+ [^\W\d]|\*\*\w|\d{1,2}[.)-] \D"  # or a numbered point


class Worth(IntEnum):
    """The order in which the pieces of the person's messages are given up."""

    ACKNOWLEDGEMENT = 0
    PASTE = 1
    SIDE_QUESTION = 2
    DETAIL = 3  # the middle of a long message
    PROPOSAL = 4  # what a bare "yes" accepted
    REQUEST = 5
    RULE = 6
    FIRM_RULE = 7


class Piece:
    """A part of a message that is kept or cut whole."""

    def __init__(self, text: str, worth: Worth) -> None:
        self.text, self.worth, self.size = text, worth, size(text)
        self.is_kept = True


def listed(messages: list[list[Piece]], room: int, paste_room: int) -> str:
    """Return messages as a numbered list in `room` bytes."""
    _cut(messages, room - _NUMBER_BYTES, min(paste_room, room))
    lines: list[str] = []
    for number, pieces in enumerate(messages, 1):
        if any(piece.is_kept for piece in pieces):
            lines.append(f"[{number}] {_joined(pieces)}")
        elif lines[-1:] != [CUT]:
            lines.append(CUT)
    return "\n".join(lines)


def fitted(text: str, room: int, paste_room: int = 0) -> str:
    """Return one text in `room` bytes, with both of its ends and as many of its rules as fit."""
    pieces = pieces_of(tidy(text), Worth.REQUEST)
    _cut([pieces], room, paste_room or room // 2)
    return _joined(pieces) if any(piece.is_kept for piece in pieces) else shorten(tidy(text), room)


def outlined(plan: str, room: int) -> str:
    """Return a plan in `room` bytes. Its headings, the first line under each and its rules are kept longest."""
    pieces = pieces_of(tidy(plan), Worth.REQUEST)
    for before, piece in pairwise(pieces):
        if piece.worth == Worth.PASTE:
            continue
        if piece.text.startswith("#"):
            piece.worth = Worth.RULE
        elif before.text.startswith("#") or re.match(_HEADING, piece.text):
            piece.worth = Worth.REQUEST
        elif piece.worth > Worth.DETAIL and _worth_by_wording(piece.text) < Worth.FIRM_RULE:
            piece.worth = Worth.DETAIL
    if _size(pieces) > room:  # A cut could part a fence from its code, or from its twin.
        pieces = [piece for piece in pieces if not piece.text.lstrip().startswith("```")]
    _cut([pieces], room, room)
    return _joined(pieces)


def both_ends(text: str, limit: int) -> str:
    """Return a text's start, which has its subject or finding, and its end, which has its question or proposal."""
    if size(text) <= limit:
        return text
    end = text.encode(errors="replace")[-limit // 3 :].decode(errors="ignore")
    start = first_words(text, limit - size(end) - size(CUT) - 2)
    return f"{start} {CUT} {end[end.find(' ', 0, _LONGEST_WORD) + 1 :].lstrip()}"


def first_words(text: str, limit: int) -> str:
    """Return a text's start, cut between words."""
    start = shorten(text, limit, "")
    space = start.rfind(" ", -_LONGEST_WORD)
    return start[:space] if start != text and space > 0 else start


def tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.strip().split("\n") if line.strip())


def pieces_of(text: str, worth: Worth) -> list[Piece]:
    """Split a long message into lines and sentences. Its ends have the message's own worth."""
    if size(text) <= SHORT_BYTES:
        return [Piece(text, max(worth, _worth_by_wording(text)))]
    parts = [part for line in text.splitlines(keepends=True) for part in _sentences(line)]
    pieces: list[Piece] = []
    seen = set()  # People seldom repeat a line, and logs often do.
    offset, total, is_fenced, is_pasted = 0, size(text), False, False
    for number, part in enumerate(parts):
        is_fence = part.lstrip().startswith("```")
        if is_fence:
            is_fenced = not is_fenced
        is_near_an_end = offset < _START_BYTES or offset + size(part) > total - _END_BYTES
        is_pasted = is_fence or is_fenced or part in seen or not _is_prose(part, after_paste=is_pasted)
        seen.add(part)
        if is_pasted:
            own = worth if number in (0, len(parts) - 1) and not is_fence else Worth.PASTE
        elif is_near_an_end:
            own = max(worth, _worth_by_wording(part))
        elif re.match(_HEADING, part):
            own = Worth.RULE if _worth_by_wording(part) == Worth.FIRM_RULE else Worth.REQUEST
        else:  # In a long text, a rule's words are too common to outweigh a whole message.
            own = {Worth.FIRM_RULE: Worth.RULE, Worth.RULE: Worth.PROPOSAL}.get(_worth_by_wording(part), Worth.DETAIL)
        pieces.append(Piece(part, own))
        offset += size(part)
    return pieces


def _sentences(line: str) -> list[str]:
    """Return a line in parts that are short enough to keep or drop. Together they are the line."""
    sentences = re.split(r"(?<=\D[.!?;] )|(?<=[。！？])", line) if size(line) > _START_BYTES else [line]
    most = _PIECE_BYTES * len(line) // size(line)
    return [part for sentence in sentences for part in re.findall(rf"(?s).{{1,{most}}}(?:\s|\Z)|.{{{most}}}", sentence)]


def _is_prose(text: str, after_paste: bool) -> bool:
    """Tell a sentence from a line of code, of a log, of a terminal or of a table."""
    if re.match(_HEADING, text) or re.match(r"\s*[-*•] [^\W\d]", text):
        return True
    is_indented = text.startswith(("  ", "\t"))  # Prose is too, once it has been copied from a terminal.
    is_fragment = len(text.split()) < _WRAPPED_WORDS and not text.rstrip().endswith(".")
    if re.search(_MACHINE_LINE, text.lstrip()) or (is_indented and is_fragment):
        return False
    if text.isascii() and len(text.split()) < 3:  # too short to tell
        return not after_paste
    text = re.sub("`[^`]*`", "code", text).strip()
    # The vowel signs of South Asian scripts are no letters to Python.
    letters = sum(character.isalpha() or character == " " or "\u0900" <= character < "\u1000" for character in text)
    return letters >= (0.9 if is_indented and after_paste else 0.75) * len(text)


def may_be_a_firm_rule(text: str) -> bool:
    lowered = text[:1000].lower()
    return any(word in lowered for word in (*_FIRM_WORDS, *_FIRM_PHRASES))


def _worth_by_wording(text: str) -> Worth:
    lowered = text.lower()
    words = set(re.findall(r"\w+", lowered))
    if words & _FIRM_WORDS or any(phrase in lowered for phrase in _FIRM_PHRASES):
        return Worth.FIRM_RULE
    if words & _RULE_WORDS or any(phrase in lowered for phrase in _RULE_PHRASES):
        return Worth.RULE
    return Worth.ACKNOWLEDGEMENT


def _cut(messages: list[list[Piece]], room: int, paste_room: int) -> None:
    """Give up pieces until the rest fits: the least worth first, and among equals those of the longest message.

    Pasted output must leave space for today's code, so it goes as soon as the whole exceeds `paste_room`.
    """
    by_worth: dict[Worth, dict[int, list[Piece]]] = {worth: {} for worth in Worth}  # and then by message
    for number, pieces in enumerate(messages):
        for piece in pieces:
            piece.is_kept = True
            by_worth[piece.worth].setdefault(number, []).append(piece)
    sizes = [_size(pieces) for pieces in messages]
    total = sum(sizes)
    for worth in Worth:
        limit = paste_room if worth == Worth.PASTE else room
        if total <= limit:
            continue
        candidates = {number: _from_the_middle(pieces) for number, pieces in by_worth[worth].items()}
        longest = [(-sizes[number], number) for number in candidates]
        heapq.heapify(longest)
        while total > limit and longest:
            _, number = heapq.heappop(longest)
            excess = min(total - limit, sizes[number] // 4)
            while candidates[number] and excess >= 0:
                piece = candidates[number].pop()
                piece.is_kept = False
                excess -= piece.size
            before, sizes[number] = sizes[number], _size(messages[number])
            total += sizes[number] - before
            if candidates[number]:
                heapq.heappush(longest, (-sizes[number], number))


def _from_the_middle(pieces: list[Piece]) -> list[Piece]:
    """Return the pieces with those in the middle last, to be given up first."""
    order = sorted(range(len(pieces)), key=lambda place: min(place, 2 * (len(pieces) - 1 - place)))
    return [pieces[place] for place in order]


def _size(pieces: list[Piece]) -> int:
    return size(_joined(pieces)) + _NUMBER_BYTES if any(piece.is_kept for piece in pieces) else 0


def _joined(pieces: list[Piece]) -> str:
    parts: list[str] = []
    for piece in pieces:
        if piece.is_kept:
            parts.append(piece.text)
            continue
        if parts and parts[-1].rstrip() == CUT:
            parts.pop()
        parts.append(CUT + ("\n" if piece.text.endswith("\n") else " "))
    return "".join(parts).rstrip()
