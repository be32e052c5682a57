"""Read and edit JSON that may have comments and trailing commas. Every byte outside an edit stays as it was.

Removing what was just added gives back the original text, so an edit can be undone without a copy.
"""

import json
import re
from typing import Any, NamedTuple

from context_harness.base.errors import HarnessError

Path = tuple[str | int, ...]

_REST_OF_LINE = re.compile(r"(?:[ \t]*+/\*(?:(?!\*/)[^\n])*+\*/)*+[ \t]*+(?://[^\r\n]*+)?(?=\r?\n)")
_BLANK = re.compile(r"(?:[ \t\r\n\ufeff]++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|[-+.\w]++')
_CLOSING = {"{": "}", "[": "]"}
_MAX_DEPTH = 100


class JsonNode(NamedTuple):
    value: Any
    start: int
    end: int
    items: list["JsonItem"]


class JsonItem(NamedTuple):
    """A member of an object, or an element of a list."""

    key: str | int
    start: int
    node: JsonNode
    comma: int  # where its comma is; 0 if it has none

    @property
    def end(self) -> int:
        return max(self.comma + 1, self.node.end)


def is_blank(text: str) -> bool:
    """Tell whether a text holds nothing but space and comments."""
    return _skip(text, 0) == len(text)


def loads(text: str) -> Any:
    return parse(text).value


def parse(text: str) -> JsonNode:
    node = _value(text, _skip(text, 0), 0)
    if (end := _skip(text, node.end)) < len(text):
        raise _error(text, end, "the end of the file")
    return node


def _value(text: str, start: int, depth: int) -> JsonNode:
    if text.startswith(("{", "["), start):
        if depth > _MAX_DEPTH:
            raise _error(text, start, f"no more than {_MAX_DEPTH} levels")
        return _container(text, start, depth + 1)
    if token := _SCALAR.match(text, start):
        try:
            return JsonNode(json.loads(token[0]), start, token.end(), [])
        except ValueError:
            pass
    raise _error(text, start, "a JSON value")


def _container(text: str, opening: int, depth: int) -> JsonNode:
    """Read a list or an object."""
    closing = _CLOSING[text[opening]]
    items: list[JsonItem] = []
    position = _skip(text, opening + 1)
    while not text.startswith(closing, position):
        start, key, comma = position, len(items), 0
        if closing == "}":
            key, position = _key(text, position, depth)
        node = _value(text, position, depth)
        position = _skip(text, node.end)
        if text.startswith(",", position):
            comma, position = position, _skip(text, position + 1)
        elif not text.startswith(closing, position):
            raise _error(text, position, f'"," or "{closing}"')
        items.append(JsonItem(key, start, node, comma))
    if closing == "]":
        return JsonNode([item.node.value for item in items], opening, position + 1, items)
    return JsonNode({item.key: item.node.value for item in items}, opening, position + 1, items)


def _key(text: str, start: int, depth: int) -> tuple[Any, int]:
    """Return a member's key, and where its value starts."""
    if not text.startswith('"', start):
        raise _error(text, start, 'a key in double quotes, or "}"')
    key = _value(text, start, depth)
    colon = _skip(text, key.end)
    if not text.startswith(":", colon):
        raise _error(text, colon, '":"')
    return key.value, _skip(text, colon + 1)


def _skip(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _error(text: str, position: int, expected: str) -> HarnessError:
    line = text.count("\n", 0, position) + 1
    return HarnessError(f"line {line} is not valid JSON: expected {expected}")


def is_empty(text: str, path: Path) -> bool:
    """Tell whether a path leads to a list or object with nothing in it, not even a comment."""
    try:
        node = _find(parse(text), path)
    except KeyError:
        return False
    return node.value in ([], {}) and not text[node.start + 1 : node.end - 1].strip()


def newline_of(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def put(text: str, path: Path, value: object) -> str:
    """Set a value. A new member or element goes last, inside any objects and lists that have to be added for it."""
    node = root = parse(text)
    depth = 0
    while depth < len(path) and (item := _child(node, path[depth])):
        node, depth = item.node, depth + 1
    step = _indent_step(text, root)
    if depth < len(path) and isinstance(node.value, dict | list):
        label = ""
        if isinstance(node.value, dict):
            label = json.dumps(path[depth]) + ": "
        edited = _append(text, node, label, _nested(path[depth + 1 :], value), step)
    else:
        is_inline = "\n" not in text[node.start : node.end]
        written = _dumps(_nested(path[depth:], value), text, node.start, None if is_inline else step)
        edited = text[: node.start] + written + text[node.end :]
    if _find(parse(edited), path).value != value:
        raise HarnessError("it could not be edited safely")
    return edited


def remove(text: str, path: Path) -> str:
    """Remove a member or element, with its comma and the space before it. Comments around it stay."""
    root = parse(text)
    parent = _find(root, path[:-1])
    item = _child(parent, path[-1])
    assert item
    opener = max([parent.start, *(other.comma for other in parent.items if other.start < item.start)])
    start, end = _space_before(text, item.start), item.node.end
    before, gap, after = text[: opener + 1], text[opener + 1 : start], text[end:]
    if item.comma:
        after = text[end : item.comma] + text[item.comma + 1 :]
    elif len(parent.items) > 1:
        before = before.removesuffix(",")
    elif parent is root:
        after = after.removeprefix(newline_of(text) + _margin(text, root.start))
    else:  # Not the margin of the parent's line, which an addition earlier on that line may have moved.
        after = after.removeprefix(text[start : item.start].removesuffix(_indent_step(text, root)))
    if is_blank(gap + "x") and not after.startswith(("\r", "\n")):  # A line comment needs its line break.
        gap += text[start : item.start]
    return before + gap + after


def _append(text: str, node: JsonNode, label: str, value: object, step: str) -> str:
    newline = newline_of(text)
    if not node.items:
        margin, inside = newline + _margin(text, node.start), node.start + 1
        added = label + _dumps(value, text, node.start, step).replace("\n", "\n" + step)
        return text[:inside] + margin + step + added + margin + text[inside:]

    last = node.items[-1]
    end = last.end
    if "\n" in text[_space_before(text, last.start) : last.start]:
        added = newline + _margin(text, last.start) + label + _dumps(value, text, last.start, step)
        at = end
        if rest := _REST_OF_LINE.match(text, end):
            at = rest.end()
    else:
        added, at = " " + label + _dumps(value, text, last.start, None), end
    if last.comma:
        return text[:at] + added + "," + text[at:]
    return text[:end] + "," + text[end:at] + added + text[at:]


def _dumps(value: object, text: str, position: int, step: str | None) -> str:
    written = json.dumps(value, indent=step, ensure_ascii=False)
    return written.replace("\n", newline_of(text) + _margin(text, position))


def _nested(path: Path, value: object) -> object:
    for key in reversed(path):
        value = {key: value} if isinstance(key, str) else [value]
    return value


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_step(text: str, root: JsonNode) -> str:
    if root.items and (margin := _margin(text, root.items[0].start)):
        return margin
    return "  "


def _space_before(text: str, position: int) -> int:
    """Return the start of the space before a position, going no further back than one line break."""
    before = text[:position].rstrip(" \t")
    if before.endswith("\n"):
        before = before.removesuffix("\n").removesuffix("\r")
    return len(before)


def _child(node: JsonNode, key: str | int) -> JsonItem | None:
    """Of repeated keys the last one counts, as it does for the assistants."""
    return next((item for item in reversed(node.items) if item.key == key), None)


def _find(node: JsonNode, path: Path) -> JsonNode:
    for key in path:
        item = _child(node, key)
        if not item:
            raise KeyError(key)
        node = item.node
    return node
