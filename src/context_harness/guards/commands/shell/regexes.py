"""The regular expressions of grep, sed and [[ ]], as far as matching them is sure to be quick."""

import re

from context_harness.guards.commands.inquiry import is_vague
from context_harness.guards.commands.shell.globs import without_classes

MAX_SUBJECT = 200
_MAX_PATTERN = 200
# A repeated group can take for ever, and Python reads the others in another way.
_AVOIDED = (")*", ")+", "){", "[[", "[:", "(?", "\\<", "\\>", "--", "&&", "||", "~~")


def compiled(pattern: str, extended: bool = True, flags: int = 0) -> re.Pattern[str] | None:
    """Return None for a pattern that is not understood or could be slow: nothing can interrupt a match."""
    if len(pattern) > _MAX_PATTERN or is_vague(pattern):
        return None
    pattern = without_classes(pattern) if extended else re.sub(r"\\.|[(){}|+?]", _swapped, without_classes(pattern))
    repeats, choices = sum(map(pattern.count, "*+{")), sum(map(pattern.count, "|?"))
    if repeats > 2 or choices > 4 or any(part in pattern for part in _AVOIDED):
        return None
    try:
        return re.compile(pattern, flags)
    except (re.error, OverflowError):
        return None


def _swapped(match: re.Match[str]) -> str:
    """In a basic expression, these signs are special only after a backslash."""
    if len(match[0]) == 1:
        return f"\\{match[0]}"
    return match[0][1] if match[0][1] in "(){}|+?" else match[0]
