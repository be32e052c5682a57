"""Read and edit JSON that may have comments and trailing commas. Every byte outside an edit stays as it was.

Removing what was just added gives back the original text, so an edit can be undone without a copy.
"""

import json
import re
from typing import Any, NamedTuple

from context_harness.base.errors import HarnessError

Path = tuple[str | int, ...]

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
# Only `extra` is blanked. The other branches step over strings, and over mistakes that `json` should report.
_COMMENT = re.compile(rf"(?P<extra>//[^\r\n]*|/\*.*?\*/|\ufeff)|{STRING}|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"(?P<extra>,)(?=\s*[\]}}])|{STRING}|[\[{{,]\s*,")
_REST_OF_LINE = re.compile(r"(?:[ \t]*+/\*(?:(?!\*/)[^\n])*+\*/)*+[ \t]*+(?://[^\r\n]*+)?(?=\r?\n)")


class JsonNode(NamedTuple):
    """A value and its place in the text."""

    value: Any
    key: str | int  # in the object or list around it
    key_start: int
    start: int
    end: int
    comma: int  # where the comma after it is; 0 if it has none


def loads(text: str) -> Any:
    try:
        return json.loads(_blanked(text, _COMMENT, _TRAILING_COMMA))
    except json.JSONDecodeError as error:
        raise HarnessError(f"line {error.lineno} is not valid JSON ({error.msg.removesuffix(' at')})") from None
    except (RecursionError, ValueError):
        raise HarnessError("line 1 starts a value that is too deep or too long to read") from None


def is_blank(text: str) -> bool:
    """Tell whether a text holds nothing but space and comments."""
    return not _blanked(text, _COMMENT).strip()


def is_empty(text: str, path: Path) -> bool:
    """Tell whether a path leads to a list or object with nothing in it, not even a comment."""
    node, rest = _find(text, path)
    return not rest and node.value in ([], {}) and not text[node.start + 1 : node.end - 1].strip()


def newline_of(text: str) -> str:
    if text.partition("\n")[0].endswith("\r"):
        return "\r\n"
    return "\n"


def put(text: str, path: Path, value: object) -> str:
    """Set a value. A new member or element goes last, inside any objects and lists that have to be added for it."""
    node, rest = _find(text, path)
    if rest and isinstance(node.value, dict):
        edited = _append(text, node, json.dumps(rest[0]) + ": ", _nested(rest[1:], value))
    elif rest and isinstance(node.value, list):
        edited = _append(text, node, "", _nested(rest[1:], value))
    else:
        is_inline = "\n" not in text[node.start : node.end]
        edited = text[: node.start] + _dumps(_nested(rest, value), text, node.start, is_inline) + text[node.end :]
    written, rest = _find(edited, path)
    if rest or written.value != value:
        raise HarnessError("it could not be edited safely")
    return edited


def remove(text: str, path: Path) -> str:
    """Remove a member or element, with its comma and the space before it. Comments around it stay."""
    node, _ = _find(text, path)
    parent, _ = _find(text, path[:-1])
    siblings = _children(text, parent)
    opener = max([parent.start, *(other.comma for other in siblings if other.start < node.start)])
    start = _space_before(text, node.key_start)
    before, gap, after = text[: opener + 1], text[opener + 1 : start], text[node.end :]
    margin = text[start : node.key_start]
    if node.comma:
        after = text[node.end : node.comma] + text[node.comma + 1 :]
    elif len(siblings) > 1:
        before = before.removesuffix(",")
    elif len(path) == 1:
        after = after.removeprefix(newline_of(text) + _margin(text, parent.start))
    else:  # Not the margin of the parent's line, which an addition earlier on that line may have moved.
        after = after.removeprefix(margin.removesuffix(_indent_step(text)))
    if is_blank(gap + "x") and not after.startswith(("\r", "\n")):  # A line comment needs its line break.
        gap += margin
    return before + gap + after


def _blanked(text: str, *patterns: re.Pattern[str]) -> str:
    """Put spaces in place of what plain JSON forbids, so that all else keeps its position and its line."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(".", " ", found["extra"] or "") or found[0]

    for pattern in patterns:
        text = pattern.sub(blank, text)
    return text


def _find(text: str, path: Path) -> tuple[JsonNode, Path]:
    """Follow a path as far as it leads, and return the rest. Of repeated keys the last counts, as for the hosts."""
    bare = _blanked(text, _COMMENT)
    start = _skip(bare, 0)
    node = JsonNode(loads(text), "", start, start, len(bare.rstrip()), 0)
    while path and (matches := [child for child in _children(text, node) if child.key == path[0]]):
        node, path = matches[-1], path[1:]
    return node, path


def _children(text: str, parent: JsonNode) -> list[JsonNode]:
    bare = _blanked(text, _COMMENT)
    plain = _blanked(bare, _TRAILING_COMMA)
    decode = json.JSONDecoder().raw_decode
    children: list[JsonNode] = []
    position = _skip(bare, parent.start + 1)
    while isinstance(parent.value, dict | list) and position < parent.end - 1:
        key, key_start, comma = len(children), position, 0
        if isinstance(parent.value, dict):
            key, position = decode(plain, position)
            position = _skip(bare, bare.index(":", position) + 1)
        start = position
        value, end = decode(plain, start)
        position = _skip(bare, end)
        if bare[position] == ",":
            comma, position = position, _skip(bare, position + 1)
        children.append(JsonNode(value, key, key_start, start, end, comma))
    return children


def _skip(text: str, position: int) -> int:
    while text[position : position + 1].isspace():
        position += 1
    return position


def _append(text: str, parent: JsonNode, label: str, value: object) -> str:
    newline = newline_of(text)
    if not parent.value:
        margin, step = newline + _margin(text, parent.start), _indent_step(text)
        added = label + _dumps(value, text, parent.start).replace("\n", "\n" + step)
        return text[: parent.start + 1] + margin + step + added + margin + text[parent.start + 1 :]

    last = _children(text, parent)[-1]
    end = at = max(last.comma + 1, last.end)
    if "\n" in text[_space_before(text, last.key_start) : last.key_start]:
        added = newline + _margin(text, last.key_start) + label + _dumps(value, text, last.key_start)
        if rest := _REST_OF_LINE.match(text, end):
            at = rest.end()
    else:
        added = " " + label + _dumps(value, text, last.key_start, is_inline=True)
    if last.comma:
        return text[:at] + added + "," + text[at:]
    return text[:end] + "," + text[end:at] + added + text[at:]


def _dumps(value: object, text: str, position: int, is_inline: bool = False) -> str:
    if is_inline:
        return json.dumps(value, ensure_ascii=False)
    written = json.dumps(value, indent=_indent_step(text), ensure_ascii=False)
    return written.replace("\n", newline_of(text) + _margin(text, position))


def _nested(path: Path, value: object) -> object:
    for key in reversed(path):
        value = {key: value} if isinstance(key, str) else [value]
    return value


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_step(text: str) -> str:
    members = _children(text, _find(text, ())[0])
    if members and (margin := _margin(text, members[0].key_start)):
        return margin
    return "  "


def _space_before(text: str, position: int) -> int:
    """Return the start of the space before a position, going no further back than one line break."""
    before = text[:position].rstrip(" \t")
    if before.endswith("\n"):
        before = before.removesuffix("\n").removesuffix("\r")
    return len(before)
