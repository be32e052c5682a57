"""The operators of ${name...} that reshape a value."""

import re

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.shell.globs import has_wildcard, matches

_MAX_MATCHED = 1000  # longer values would take quadratic time


def reshape(value: str, operator: str, argument: str) -> str:
    """Apply an operator such as `%`, `//` or `^^`. Quoted wildcards in the argument are escaped."""
    if UNKNOWN in value + argument or len(value) > _MAX_MATCHED:
        return UNKNOWN
    match operator[0]:
        case "#" | "%":
            return _trim(value, operator, argument)
        case "/":
            return _replace(value, operator, argument)
        case "^" | ",":
            end = len(value) if len(operator) == 2 else 1
            return (value[:end].upper() if operator[0] == "^" else value[:end].lower()) + value[end:]
        case ":" if span := slice_of(argument):
            return value[span]
    return UNKNOWN


def slice_of(argument: str) -> slice | None:
    """Read the `offset:length` of ${name:offset:length}."""
    if not (match := re.fullmatch(r" *\(?(-?\d{0,9})\)?(?:: *(-?\d{1,9}))?", argument)) or match[1] == "-":
        return None
    start = int(match[1] or 0)
    if not match[2]:
        return slice(start, None)
    length = int(match[2])
    return slice(start, length if length < 0 else (start + length or None) if length else start)


def _trim(value: str, operator: str, pattern: str) -> str:
    lengths = range(len(value) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        cut = length if operator[0] == "#" else len(value) - length
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if matches(removed, pattern):
            return kept
    return value


def _replace(value: str, operator: str, argument: str) -> str:
    pattern, _, new = argument.replace("[/]", "\0").partition("/")
    pattern, new = pattern.replace("\0", "/"), new.replace("\0", "/")
    if has_wildcard(pattern):
        return UNKNOWN
    if operator == "/#":
        return new + value.removeprefix(pattern) if value.startswith(pattern) else value
    if operator == "/%":
        return value.removesuffix(pattern) + new if value.endswith(pattern) else value
    return value.replace(pattern, new, -1 if operator == "//" else 1) if pattern else value
