"""Tolerant access to the JSON that hosts write: a value of the wrong type counts as an empty one."""

import json
import os
import re
from collections.abc import Iterator, Mapping

from context_harness.base.files import read_bytes
from context_harness.base.hints import Any
from context_harness.base.text import decode

Json = dict[str, Any]
# A string, which stays, or what a settings file may hold beyond the standard: a comment or a last comma.
_LOOSE_JSON = r"""(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=(?:\s|//[^\n]*)*+[\]}])"""


def word_after(text: str, label: str) -> str:
    """Return the word that follows a label, as an id or a code does."""
    return "".join(text.partition(label)[2].split(maxsplit=1)[:1]).rstrip(".,>)")


def parse_json(text: str | bytes) -> Any:
    """Return the value, or None for anything that is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def as_object(value: Any) -> Json:
    """Return an object, also one held as JSON in a string; anything else gives an empty one."""
    if isinstance(value, str | bytes):
        value = parse_json(value)
    return value if isinstance(value, dict) else {}


def loose_object(data: bytes) -> Json:
    return as_object(re.sub(_LOOSE_JSON, r"\1", decode(data)))


def contents(path: str, limit: int = -1) -> bytes:
    """Return a file, or its start; nothing if it cannot be read."""
    try:
        return read_bytes(path, limit)
    except (OSError, ValueError):
        return b""


def tail(path: str, size: int) -> bytes:
    """Return the whole lines in a file's last bytes; nothing if it cannot be read."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            if file.seek(max(os.path.getsize(path) - size, 0)):
                file.readline()
            return file.read()
    except OSError:
        return b""


def last_records(path: str, holding: bytes = b"", size: int = 1_000_000) -> Iterator[Json]:
    """Return the objects at the end of a JSON Lines file, the last first."""
    return filter(None, (as_object(line) for line in reversed(tail(path, size).split(b"\n")) if holding in line))


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_number(value: Any) -> int | None:
    """Return a whole number of sensible size, which models also write as a string."""
    digits = str(value).strip() if isinstance(value, int | str) else ""
    return int(digits) if len(digits) < 12 and digits.removeprefix("-").isdecimal() else None


def dig(value: Any, *keys: str) -> Any:
    """Return a nested member, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def texts_of(content: Any) -> list[str]:
    """Return the texts of a message: a string, or a list of strings and of blocks with `text`."""
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return [text for text in texts if text and isinstance(text, str)]


def text_of(content: Any) -> str:
    return "\n".join(texts_of(content))


def streams_of(result: Json) -> str:
    """Return a command's output from an object that keeps its two streams apart."""
    return text_of([result.get("stdout"), result.get("stderr")])


def text_at(fields: Mapping[str, Any], *keys: str) -> str:
    """Return the first of these fields that holds text, without the lone surrogates that JSON allows."""
    text: str = next((value for key in keys if isinstance(value := fields.get(key), str) and value), "")
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
