"""Edit JSON, with or without comments, by splicing: every byte outside the edit stays as it was.

Removing what was just added gives back the original text, so an edit can be undone without a copy.
"""

import json
import re

from context_harness.base.errors import HarnessError
from context_harness.install.json_tree import Item, Node, is_blank, parse

Path = tuple[str | int, ...]

_REST_OF_LINE = re.compile(r"(?:[ \t]*+/\*(?:(?!\*/)[^\n])*+\*/)*+[ \t]*+(?://[^\r\n]*+)?(?=\r?\n)")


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
        label = json.dumps(path[depth]) + ": " if isinstance(node.value, dict) else ""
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


def _append(text: str, node: Node, label: str, value: object, step: str) -> str:
    newline = newline_of(text)
    if not node.items:
        margin, inside = newline + _margin(text, node.start), node.start + 1
        added = label + _dumps(value, text, node.start, step).replace("\n", "\n" + step)
        return text[:inside] + margin + step + added + margin + text[inside:]

    last = node.items[-1]
    end = last.comma + 1 if last.comma else last.node.end
    if "\n" in text[_space_before(text, last.start) : last.start]:
        added = newline + _margin(text, last.start) + label + _dumps(value, text, last.start, step)
        rest = _REST_OF_LINE.match(text, end)
        at = rest.end() if rest else end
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


def _indent_step(text: str, root: Node) -> str:
    return (_margin(text, root.items[0].start) if root.items else "") or "  "


def _space_before(text: str, position: int) -> int:
    """Return the start of the space before a position, going no further back than one line break."""
    before = text[:position].rstrip(" \t")
    return len(before.removesuffix("\n").removesuffix("\r") if before.endswith("\n") else before)


def _child(node: Node, key: str | int) -> Item | None:
    """Of repeated keys the last one counts, as it does for the assistants."""
    return next((item for item in reversed(node.items) if item.key == key), None)


def _find(node: Node, path: Path) -> Node:
    for key in path:
        item = _child(node, key)
        if not item:
            raise KeyError(key)
        node = item.node
    return node
