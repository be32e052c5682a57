"""Find the failures in a log's text, and group the repeats."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from context_harness.base.text import shorten, shorten_middle, without_colours
from context_harness.collect import log_lines
from context_harness.collect.frames import Frame, PathResolver, project_frames
from context_harness.collect.log_lines import EXCEPTION, FRAME, MAX_LINE, SUMMARY, content, without_prefix
from context_harness.collect.log_spans import failure_end, failure_start, message_of
from context_harness.redact import redact

_KEPT = 120  # of the latest distinct failures with a trace, and as many without
_MAX_TEXT = 24_000
_COMMON = 250  # lines with one sign of failure. From here on they are counted, and only some are read.
_LINES_ABOVE = 26
_REACHES = (30, 1000)  # lines below a headline with a shared prefix. Most failures are one line, as the first shows.
_LAYOUT_LINES = 8
_NO_DIGITS = str.maketrans("", "", "0123456789")
_PYTHON_FRAME = r'[\s|]*File ".+", line \d|E {3}|\S+\.py:\d+: '
_RULE = r"[A-Z]+\d+ "  # of a linter, which points at the place on the next line
_POINTER = "--> "
_TRACE_LINE = r"\sat \S.*:\d"

# The fields of a JSON record
_LEVELS = ("level", "severity", "levelname", "lvl", "loglevel", "log.level", "@l", "level_name", "severitytext")
_LOUD = ("err", "fatal", "crit", "panic", "dpanic", "severe", "emerg", "alert")
_MESSAGES = ("msg", "message", "event", "@m", "@mt", "error", "err", "errormessage")
_TIMES = ("time", "timestamp", "@timestamp", "ts", "@t", "asctime", "datetime")
_PINO_ERROR, _PINO_FATAL = 50, 60
#   {"log":"KeyError: 'total'\n","stream":"stderr","time":"2026-03-01T10:00:00.123456789Z"}
_DOCKER = r'(?m)^\{"log":("(?:[^"\\\n]++|\\.)*+"),"stream":.*?"time":"([\dT:-]{19})[.\d]*+Z"\}\r?$'


class Failure(NamedTuple):
    """One distinct failure, with its repeats grouped and its secrets removed."""

    message: str  # the one line that says what went wrong
    text: str  # the latest occurrence, as the log has it
    frames: tuple[Frame, ...]  # those in the project, innermost first
    source: str  # the log's path, or "prompt"
    line: int  # where `text` starts in that log
    repeats: int
    time: float  # of the latest occurrence, in seconds since the epoch
    requested: bool = False  # the user pointed at it, by --log or in the prompt
    is_summary: bool = False  # a verdict on a whole run or test, which says less than the failure itself


def find_failures(text: str, source: str, resolver: PathResolver | None = None, time: float = 0) -> list[Failure]:
    """Return the distinct failures in a text, oldest first. `time` dates those without a timestamp."""
    failures = [failure._replace(time=failure.time or time) for failure in scan(readable(text), source, time)]
    return [located(failure, resolver) for failure in failures] if resolver else failures


def located(failure: Failure, resolver: PathResolver) -> Failure:
    return failure._replace(frames=project_frames(failure.text, resolver))


def readable(log: str) -> str:
    """Return a log as `scan` takes it: as its program's output would look in a terminal."""
    if '{"log":"' in log:
        log = _without_docker(log)
    return without_colours(log)


def scan(text: str, source: str, written: float, known: Sequence[str] = ()) -> list[Failure]:
    """Return the distinct failures in a readable text, oldest first, with no frames yet. `known` are secrets."""
    lines = text.split("\n")
    suspects = _Suspects(text, lines)
    occurrences = []
    taken: set[int] = set()
    routine: set[str] = set()
    for index in suspects.indexes:
        shape = lines[index].translate(_NO_DIGITS)
        if index in taken or shape in routine:
            continue
        found = _failure_at(lines, index, taken)
        if not found:
            routine.add(shape)
            continue
        taken.update(found.indexes)
        if found.message:
            line, times = found.indexes[0] + 1, suspects.times(found)
            failure = Failure(found.message, found.text, (), source, line, times, found.time)
            occurrences.append(failure._replace(is_summary=found.is_summary))
    failures = merge(occurrences)
    telling = [failure for failure in failures if not failure.is_summary]
    return [_cleaned(_dated(failure, lines, written), known) for failure in telling or failures]


def merge(failures: Iterable[Failure]) -> list[Failure]:
    """Group the repeats among failures, given oldest first, and keep the latest groups."""
    groups: dict[str, Failure] = {}
    for failure in failures:
        key = _identity(failure)
        if earlier := groups.pop(key, None):
            failure = failure._replace(repeats=earlier.repeats + failure.repeats)
        groups[key] = failure
    # Each sort is counted apart, so that a flood of one-line errors cannot wash a trace away.
    traced = [key for key, failure in groups.items() if "\n" in failure.text]
    plain = [key for key, failure in groups.items() if "\n" not in failure.text]
    kept = {*traced[-_KEPT:], *plain[-_KEPT:]}
    return [failure for key, failure in groups.items() if key in kept]


def _identity(failure: Failure) -> str:
    """Failures are the same if they differ only in numbers and ids, and passed through the same lines."""
    both_ends = failure.text[:2000] + failure.text[2000:][-1000:]
    places = re.findall(r"\.[A-Za-z]{1,6}(?::|\(|\", line |:line )\d+", both_ends)
    message = re.sub(r"\b[A-Z][a-z]{2} +(?=\d)|[\w-]*\d[\w-]*+", "", failure.message[:300])
    return " ".join([message, *places])


class _Found(NamedTuple):
    message: str  # empty if the lines only look like a failure
    text: str
    indexes: Sequence[int]  # of its lines in the log
    frames: int = 0  # how many of them are a trace's
    is_summary: bool = False
    time: float = 0
    uncovered: bool = False  # Taking a prefix away laid bare a JSON record, or blank or indented lines.


class _Suspects:
    """The lines worth a close look: those with a sign of failure or, if a sign is common, the latest of each shape."""

    def __init__(self, text: str, lines: list[str]) -> None:
        data = text.encode("utf-8", "replace").lower() + b"\n"
        signs = [*log_lines.SIGNS, *(symbol.encode() for symbol in log_lines.SYMBOLS if symbol in text)]
        hits = {sign: list(islice(_line_ends(data, sign), _COMMON)) for sign in signs}
        self._rare = set(_line_indexes(data, {end for ends in hits.values() if len(ends) < _COMMON for end in ends}))
        self._shapes: list[bytes] = []
        self._counts: Counter[bytes] = Counter()
        common = [sign.decode() for sign, ends in hits.items() if len(ends) == _COMMON]
        self.indexes = sorted(self._rare.union(self._sample(data, lines, common)) if common else self._rare)

    def times(self, found: _Found) -> int:
        """Return how many failures this one stands for: as many as its rarest line has lookalikes."""
        if not self._rare.isdisjoint(found.indexes):
            return 1
        return min(self._counts[self._shapes[index]] for index in found.indexes)

    def _sample(self, data: bytes, lines: list[str], signs: list[str]) -> Iterator[int]:
        # A line's shape leaves out numbers and ids, but not pino's levels of error.
        self._shapes = re.sub(rb'"level": ?[56]', b"!", data).translate(None, b"0123456789abcdef").split(b"\n")[:-1]
        self._counts.update(self._shapes)
        latest = sorted(dict(zip(self._shapes, range(len(lines)), strict=True)).values(), reverse=True)
        for sign in signs:
            yield from islice((at for at in latest if sign in lines[at].lower() and _is_loud(lines[at])), _KEPT)


def _line_ends(data: bytes, sign: bytes) -> Iterator[int]:
    at = data.find(sign)
    while at >= 0:
        at = data.find(b"\n", at)
        yield at
        at = data.find(sign, at)


def _line_indexes(data: bytes, ends: set[int]) -> Iterator[int]:
    index = counted = 0
    for end in sorted(ends):
        index += data.count(b"\n", counted, end)
        counted = end
        yield index


def _is_loud(line: str) -> bool:
    if record := _json_failure(line, 0):
        return bool(record.message)
    return log_lines.starts_failure(content(line)) or re.search(_TRACE_LINE, line[:MAX_LINE]) is not None


def _failure_at(lines: list[str], index: int, taken: set[int]) -> _Found | None:
    """Read the failure that a line belongs to, as the log stands and without each prefix that its lines share."""
    if record := _json_failure(lines[index], index):
        return record
    above = range(index - 1, max(index - _LINES_ABOVE, -1), -1)
    floor = next((at + 1 for at in above if at in taken), above.stop + 1)
    plain = _read_failure(lines, index, floor, announced=False)
    if plain and plain.frames and without_prefix(lines[index]) == lines[index]:
        return plain
    readings = [plain]
    for prefix in log_lines.shared_prefixes(lines, index):
        readings.append(_read_without(prefix, lines, index, taken))
    # The right reading finds most of the trace, or else brings out the lines' layout. Of equals, the first wins.
    return max(filter(None, readings), key=lambda f: (f.frames, f.uncovered, f.is_summary), default=None)


def _read_without(prefix: str, lines: list[str], index: int, taken: set[int]) -> _Found | None:
    """Read a failure in the lines that have a prefix. Those between them are another program's."""
    from textwrap import dedent  # It compiles patterns as it loads.

    marks = re.compile(prefix + r"\s?")
    head = marks.match(lines[index])
    if not head:
        return None
    if record := _json_failure(lines[index][head.end() :].lstrip(), index):
        return record
    rest = lines[index][head.end() : MAX_LINE].strip()
    announced = log_lines.starts_failure(head[0])  # as by "[ERROR] " before every line
    if not (announced or log_lines.starts_failure(rest) or re.match(FRAME, rest) or rest.startswith(_POINTER)):
        return None
    for reach in _REACHES:
        near = range(max(index - _LINES_ABOVE, 0), min(index + reach, len(lines)))
        own = {at: lines[at][mark.end() :] for at in near if at not in taken and (mark := marks.match(lines[at]))}
        indexes = list(own)
        bare, at = dedent("\n".join(own.values())).split("\n"), indexes.index(index)
        found = _read_failure(bare, at, 0, announced)
        if not found or len(found.indexes) == 1:
            break
    if not found or (log_lines.is_quiet(head[0]) and not found.frames):
        return None
    around = bare[max(at - _LAYOUT_LINES, 0) : at + _LAYOUT_LINES]
    uncovered = any(not line[:1].strip() and not re.match(log_lines.NEW_RECORD, line) for line in around)
    if found.indexes[0] == at:  # A headline keeps its prefix, which says what job, package or container failed.
        bare[at] = lines[index]
    text = "\n".join(bare[at] for at in found.indexes)
    is_summary = found.is_summary or (not found.frames and re.match(SUMMARY, content(lines[index])) is not None)
    places = [indexes[at] for at in found.indexes]
    return found._replace(text=text, indexes=places, is_summary=is_summary, uncovered=uncovered)


def _read_failure(lines: list[str], index: int, floor: int, announced: bool) -> _Found | None:
    line = content(lines[index])
    if log_lines.starts_failure(line):
        start = failure_start(lines, index, floor)
    elif re.match(FRAME, line) and line.lstrip().startswith(("at ", "#0 ")):  # under a line that names no error
        start = index = max(index - 1, floor)
    elif index > floor and _POINTER in line and re.match(_RULE, content(lines[index - 1])):
        start = index = index - 1
    elif announced and line:
        start = index
    else:
        return None
    end = failure_end(lines, index, start)
    body = [content(line) for line in lines[index:end]]
    frames = sum(1 for line in body if re.match(FRAME, line) or re.match(_PYTHON_FRAME, line))
    is_summary = re.match(SUMMARY, body[0].strip()) and not re.search(EXCEPTION, "\n".join(body[1:])[:MAX_LINE])
    return _Found(message_of(body), "\n".join(lines[start:end]), range(start, end), frames, bool(is_summary))


def _dated(failure: Failure, lines: list[str], written: float) -> Failure:
    """Take the time from the failure's first line, or else from the nearest record above it."""
    if failure.time:
        return failure
    nearest = (line for line in lines[max(failure.line - 40, 0) : failure.line][::-1] if line.count(":", 0, 100) > 1)
    return failure._replace(time=next(filter(None, (log_lines.timestamp(line, written) for line in nearest)), 0))


def _cleaned(failure: Failure, known: Sequence[str]) -> Failure:
    # JSON can spell half of an emoji, which cannot be written as UTF-8.
    message, whole = (text.encode("utf-8", "replace").decode() for text in (failure.message, failure.text))
    text = "\n".join(shorten(line, MAX_LINE) for line in redact(whole, known=known).split("\n"))
    # The message may be only the start of its line, and half a secret would not be recognised.
    rest = whole.partition(message)[2].partition("\n")[0] if len(message) > MAX_LINE / 2 else ""
    message = shorten(redact(message + rest, known=known), 300)
    return failure._replace(message=message, text=shorten_middle(text, _MAX_TEXT))


def _without_docker(text: str) -> str:
    """Turn each record of Docker's json-file driver into its time and the one line that it wraps."""

    def unwrap(record: re.Match[str]) -> str:
        try:
            line = json.loads(record[1]).rstrip("\r\n")
        except ValueError:
            return record[0]
        return f"{record[2]}Z {line}"

    return re.sub(_DOCKER, unwrap, text)


def _json_failure(line: str, index: int) -> _Found | None:
    """Unfold a JSON record into the text that a plain log would hold. Return None for any other line."""
    line = without_prefix(line)
    if not line.startswith("{") or not line.rstrip().endswith("}"):
        return None
    try:
        record = json.loads(line)
        fields = list(_flatten(record, ""))
    except (ValueError, RecursionError):
        return None
    named = {name.lower(): value for name, value in reversed(fields)}
    level = next((named[name] for name in _LEVELS if name in named), None)
    traces = [value.rstrip() for _, value in fields if isinstance(value, str) and "\n" in value.strip()]
    loud = level in (_PINO_ERROR, _PINO_FATAL) or str(level).lower().startswith(_LOUD)
    if not loud and not (level is None and any(name.lower().endswith(("stack", "trace")) for name, _ in fields)):
        return _Found("", "", [index], uncovered=True)
    messages = [value for name, value in fields if value and name.lower().rpartition(".")[2] in _MESSAGES]
    said = [str(value).strip().partition("\n")[0] for value in messages]
    rest = {name: value for name, value in fields if not (isinstance(value, str) and value.rstrip() in traces)}
    text = "\n".join([json.dumps(rest, ensure_ascii=False), *dict.fromkeys(traces)])
    when = next((named[name] for name in _TIMES if name in named), "")
    return _Found(": ".join(dict.fromkeys(said)) or line, text, [index], time=_seconds(when), uncovered=True)


def _flatten(value: object, name: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):  # a trace as a list of lines
        yield name, "\n".join(item.rstrip("\n") for item in value)
    else:
        yield name, value


def _seconds(when: object) -> float:
    if isinstance(when, str):
        return log_lines.timestamp(when, 0)
    if isinstance(when, int | float) and 1e9 < when < 1e13:
        return when / 1000 if when > 1e11 else when
    return 0
