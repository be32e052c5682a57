"""Brace expansion: a{b,c} and {1..3}."""

import re

from context_harness.guards.commands.inquiry import Inquiry, TooComplex
from context_harness.guards.commands.shell.syntax import Part, Text, Word

_OPEN, _COMMA, _CLOSE = (Text(char, False) for char in "{,}")
_RANGE = r"(\d{1,9})\.\.(\d{1,9})(?:\.\.\d+)?|([a-zA-Z])\.\.([a-zA-Z])"
_MAX_LENGTH = 20_000
_RANGE_ITEMS = 26  # enough to know what a long run does


def expand_braces(word: Word, inquiry: Inquiry) -> list[Word]:
    parts: list[Part] = []
    for part in word:
        if isinstance(part, Text) and not part.quoted:
            if len(part.text) > _MAX_LENGTH:
                raise TooComplex
            parts += [Text(piece, False) for piece in re.split("([{,}])", part.text) if piece]
        else:
            parts.append(part)
    words: list[Word] = []
    pending = [parts]
    while pending:
        parts = pending.pop()
        inquiry.step(64 * len(parts))
        if choices := _expand_one(parts):
            pending += reversed(choices)
        else:
            words.append(parts)
    return words


def _expand_one(parts: list[Part]) -> list[list[Part]]:
    """Return the word once for each choice of the first group to close, or nothing if it has no group."""
    groups: list[list[int]] = []  # for each open brace, its place and those of its commas
    for place, part in enumerate(parts):
        if part == _OPEN:
            groups.append([place])
        elif groups and part == _COMMA:
            groups[-1].append(place)
        elif groups and part == _CLOSE:
            cuts = groups.pop()
            choices = [parts[start + 1 : end] for start, end in zip(cuts, [*cuts[1:], place], strict=True)]
            if choices := choices if len(choices) > 1 else _range(choices[0]):
                return [parts[: cuts[0]] + choice + parts[place + 1 :] for choice in choices]
    return []


def _range(parts: list[Part]) -> list[list[Part]]:
    if len(parts) != 1 or not isinstance(parts[0], Text) or not (match := re.fullmatch(_RANGE, parts[0].text)):
        return []
    low, high = sorted(map(int, match.group(1, 2)) if match[1] else map(ord, match.group(3, 4)))
    return [[Text(str(item) if match[1] else chr(item), False)] for item in range(low, high + 1)[:_RANGE_ITEMS]]
