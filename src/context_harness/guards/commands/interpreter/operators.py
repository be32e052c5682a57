"""The rarer expansions: a{b,c} and {1..3}, the operators of ${name...}, and $((...))."""

import re

from context_harness.guards.commands.analysis import COPY_COST, UNKNOWN, WORD_COST, Analysis, TooComplex
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.interpreter.patterns import has_wildcard, matches
from context_harness.guards.commands.interpreter.syntax import Part, PlainText, Word

_OPEN, _COMMA, _CLOSE = (PlainText(char, False) for char in "{,}")
_RANGE = r"(\d{1,9})\.\.(\d{1,9})(?:\.\.\d+)?|([a-zA-Z])\.\.([a-zA-Z])"
_MAX_LENGTH = 20_000
_RANGE_ITEMS = 26  # enough to know what a long run does
_MAX_MATCHED = 1000  # longer values would take quadratic time
_ASSIGNED = r"\b(\w+)\s*+(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)\s*+(\w+)"
_MAX_EXPRESSION = 500


def expand_braces(word: Word, analysis: Analysis) -> list[Word]:
    parts: list[Part] = []
    for part in word:
        if isinstance(part, PlainText) and not part.quoted:
            if len(part.text) > _MAX_LENGTH:
                raise TooComplex
            parts += [PlainText(piece, False) for piece in re.split("([{,}])", part.text) if piece]
        else:
            parts.append(part)
    words: list[Word] = []
    pending = [parts]
    while pending:
        parts = pending.pop()
        analysis.step(WORD_COST * len(parts))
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
            if len(choices) == 1:
                choices = _range(choices[0])
            if choices:
                return [parts[: cuts[0]] + choice + parts[place + 1 :] for choice in choices]
    return []


def _range(parts: list[Part]) -> list[list[Part]]:
    if len(parts) != 1 or not isinstance(parts[0], PlainText) or not (match := re.fullmatch(_RANGE, parts[0].text)):
        return []
    if match[1]:
        low, high = sorted(map(int, match.group(1, 2)))
        return [[PlainText(str(number), False)] for number in range(low, high + 1)[:_RANGE_ITEMS]]
    low, high = sorted(map(ord, match.group(3, 4)))
    return [[PlainText(chr(code), False)] for code in range(low, high + 1)[:_RANGE_ITEMS]]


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
    if length < 0:  # counted from the end
        return slice(start, length)
    end = start + length
    return slice(start, None if start < 0 and end == 0 else end)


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


def calculate(shell: Shell, expression: str) -> str:
    """Return the value of a number or a variable. Arithmetic is not done, so what it assigns becomes unknown."""
    shell.analysis.step(COPY_COST * len(expression))
    for names in re.findall(_ASSIGNED, expression[:_MAX_EXPRESSION]):
        shell.assign("".join(names), UNKNOWN)
    term = expression.strip()
    value = shell.value(term, "0") if term.isidentifier() else term
    return str(int(value)) if re.fullmatch(r"-?[0-9]{1,18}", value) else UNKNOWN
