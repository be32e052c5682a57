"""Read JSON, with or without comments and trailing commas, keeping the place of every value in the text."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from context_harness.base.errors import HarnessError

_BLANK = re.compile(r"(?:[ \t\r\n\ufeff]++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|[-+.\w]++')
_MAX_DEPTH = 100


class Node(NamedTuple):
    value: Any
    start: int
    end: int
    items: list["Item"]


class Item(NamedTuple):
    """A member of an object, or an element of a list."""

    key: str | int
    start: int
    node: Node
    comma: int  # where its comma is; 0 if it has none


def is_blank(text: str) -> bool:
    """Tell whether a text holds nothing but space and comments."""
    return _skip(text, 0) == len(text)


def loads(text: str) -> Any:
    return parse(text).value


def parse(text: str) -> Node:
    node = _value(text, _skip(text, 0), 0)
    if (end := _skip(text, node.end)) < len(text):
        raise _error(text, end, "the end of the file")
    return node


def _value(text: str, start: int, depth: int) -> Node:
    if text.startswith(("{", "["), start):
        if depth > _MAX_DEPTH:
            raise _error(text, start, f"no more than {_MAX_DEPTH} levels")
        items = list(_items(text, start, depth + 1))
        end = _skip(text, max(items[-1].comma + 1, items[-1].node.end) if items else start + 1) + 1
        values = {item.key: item.node.value for item in items}
        return Node(values if text[start] == "{" else list(values.values()), start, end, items)
    if token := _SCALAR.match(text, start):
        try:
            return Node(json.loads(token[0]), start, token.end(), [])
        except ValueError:
            pass
    raise _error(text, start, "a JSON value")


def _items(text: str, opening: int, depth: int) -> Iterator[Item]:
    closing = "}" if text[opening] == "{" else "]"
    position, index = _skip(text, opening + 1), 0
    while not text.startswith(closing, position):
        start, key = position, index
        if closing == "}":
            if not text.startswith('"', position):
                raise _error(text, position, 'a key in double quotes, or "}"')
            name = _value(text, position, depth)
            key, position = name.value, _skip(text, name.end)
            if not text.startswith(":", position):
                raise _error(text, position, '":"')
            position = _skip(text, position + 1)
        node = _value(text, position, depth)
        position = _skip(text, node.end)
        if not text.startswith((",", closing), position):
            raise _error(text, position, f'"," or "{closing}"')
        comma = position if text[position] == "," else 0
        yield Item(key, start, node, comma)
        position, index = _skip(text, position + 1) if comma else position, index + 1


def _skip(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _error(text: str, position: int, expected: str) -> HarnessError:
    line = text.count("\n", 0, position) + 1
    return HarnessError(f"line {line} is not valid JSON: expected {expected}")
