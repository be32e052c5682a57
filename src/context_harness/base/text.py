"""Text as people save it, and as a bundle quotes it."""

import codecs
import json
import re
import zlib

from context_harness.base.hints import Any

MAX_PROMPT_BYTES = 1_000_000
BUNDLE_TITLE = "# Context bundle"  # also how a bundle is known when it comes back in a prompt
_CONTROLS = "\x1b\x05\x07\x08\x0e\x0f\x7f\x8d\x90\x98\x9a\x9b\x9c\x9d\x9e\x9f"  # those that a terminal acts on
_ESCAPE = (
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|(?:\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\n]{0,2000}(?:\x07|\x1b\\|\x9c)"  # titles, links, the clipboard
    rf"|\x1b(?:[()][0B]|[78=>c])|[{_CONTROLS}]"
)


def decode(data: bytes | bytearray, encoding: str = "", code_page: str = "cp1252") -> str:
    """Return a file, payload or output as text, with no BOM and with LF line ends. This never fails.

    `encoding` is for a piece from the middle of a file, which has no BOM to go by. Bytes that are not Unicode are
    read in `code_page`, as older Windows programs write them.
    """

    def read_stray_bytes(error: Any) -> tuple[str, int]:
        return error.object[error.start : error.end].decode(code_page, "replace"), error.end

    codecs.register_error(code_page, read_stray_bytes)
    text = data.decode(encoding or json.detect_encoding(data), errors=code_page)
    return with_line_feeds(text.lstrip("\ufeff"))


def with_line_feeds(text: str) -> str:
    """Return the text with LF line ends. Where there are LFs, a lone CR stays, so that git's line numbers hold."""
    text = text.replace("\r\n", "\n")
    if "\n" in text.rstrip("\n"):
        return text
    return text.replace("\r", "\n")


def json_object(text: object) -> dict[str, Any] | None:
    """Return the JSON object that a text or bytes hold, or None."""
    try:
        value = json.loads(text) if isinstance(text, str | bytes | bytearray) else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def without_escapes(text: str) -> str:
    """Return the text without a terminal's escape codes and controls. Its lines stay as they were."""
    if not any(control in text for control in _CONTROLS):  # This is far quicker than the pattern.
        return text
    return re.sub(_ESCAPE, "", text)


def without_colours(text: str) -> str:
    """Return the text as a terminal would leave it to read: no escape codes, and a line for each redraw."""
    text = without_escapes(text).replace("\xa0", " ")  # as copied from a web page or a chat
    return text.replace("\r\n", "\n").replace("\r", "\n")


def compact(text: str) -> str:
    """Drop what only lays a text out: colours, blank lines, the rules of tables and the padding of their cells."""
    text = re.sub(r"(?m)^[ |:+=-]*+$\n?|(?<=\S)[ \t]++$", "", without_colours(text).strip())
    return re.sub(r"(?<=\S) {2,}+(?=\S)", " ", text).strip()


def id_from(name: bytes) -> str:
    """Return an id that is the same in every run. Stored files bear these, so it must not change."""
    return f"{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}"


def size(text: str) -> int:
    """Return the length in UTF-8 bytes, the unit of every budget."""
    return len(text.encode("utf-8", "replace"))


def shorten(text: str, limit: int, mark: str = " […]") -> str:
    """Return the start of the text, marked if cut, in at most `limit` bytes."""
    if size(text) <= limit:
        return text
    room = limit - size(mark)
    if room <= 0:
        return ""
    return text.encode("utf-8", "replace")[:room].decode("utf-8", "ignore").rstrip() + mark


def shorten_middle(text: str, limit: int) -> str:
    """Return both ends of the text in at most `limit` bytes: a log's verdict is at its end."""
    data = text.encode("utf-8", "replace")
    if len(data) <= limit:
        return text
    mark = "\n[… cut …]\n"
    room = limit - size(mark)
    if room < 3:
        return ""
    head, tail = data[: room // 3], data[room // 3 - room :]
    return head.decode("utf-8", "ignore") + mark + tail.decode("utf-8", "ignore")


def one_line(text: str, limit: int) -> str:
    """Return the start of a text on one line, safe to print in a terminal."""
    line = " ".join(text[: 4 * limit].split())
    if not line.isprintable():
        line = " ".join("".join(character if character.isprintable() else " " for character in line).split())
    return shorten(line, limit)


def fence(text: str, language: str = "") -> str:
    """Return the text in a Markdown fence that nothing in it can close."""
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", text))])
    return f"{ticks}{language}\n{text}\n{ticks}"


def code(text: str, limit: int = 220) -> str:
    """Return text as inline code that nothing in it can close."""
    line, ticks = one_line(text, limit), "`"
    while ticks in line:
        ticks += "`"
    return f"`{line}`" if ticks == "`" else f"{ticks} {line} {ticks}"


def name_some(names: list[str], most: int) -> str:
    shown = ", ".join(one_line(name, 250) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def count(number: int, noun: str) -> str:
    """Return "1 file" or "2 files"."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def age(seconds: float) -> str:
    """Return "just now", "5 min ago", "3 h ago" or "2 days ago"."""
    if seconds < 90:
        return "just now"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min ago"
    if seconds < 48 * 3600:
        return f"{round(seconds / 3600)} h ago"
    return f"{round(seconds / 86400)} days ago"
