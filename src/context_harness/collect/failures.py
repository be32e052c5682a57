"""Find the failures in a log's text, and group the repeats."""

import json
import re
from collections.abc import Iterable, Iterator

from context_harness.base.text import shorten, shorten_middle, without_colours
from context_harness.collect import log_lines
from context_harness.collect.frames import PathResolver, project_frames
from context_harness.collect.log_lines import EXCEPTION, FRAME, MAX_LINE, SUMMARY, content, without_prefix
from context_harness.collect.log_spans import failure_end, failure_start, message_of
from context_harness.collect.records import Failure
from context_harness.redact import redact

_KEPT = 120  # of the latest distinct failures with a trace, and as many without
_MAX_TEXT = 24_000

# The fields of a JSON record
_LEVELS = ("level", "severity", "levelname", "lvl", "loglevel", "log.level", "@l", "level_name", "severitytext")
_LOUD = ("err", "fatal", "crit", "panic", "dpanic", "severe", "emerg", "alert")
_MESSAGES = ("msg", "message", "event", "@m", "@mt", "error", "err", "errormessage")
_TIMES = ("time", "timestamp", "@timestamp", "ts", "@t", "asctime", "datetime")
_PINO_ERROR, _PINO_FATAL = 50, 60
#   {"log":"KeyError: 'total'\n","stream":"stderr","time":"2026-03-01T10:00:00.123456789Z"}
_DOCKER = r'(?m)^\{"log":("(?:[^"\\\n]++|\\.)*+"),"stream":.*?"time":"([\dT:-]{19})[.\d]*+Z"\}\r?$'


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


def scan(text: str, source: str, written: float) -> list[Failure]:
    """Return the distinct failures in a readable text, oldest first, with no frames yet."""
    lines = text.split("\n")
    groups: dict[str, Failure] = {}
    routine: set[bytes] = set()
    done = 0
    for index, shape in _suspects(text):
        if index < done or shape in routine:
            continue
        failure, end = _failure_at(lines, index, done, source)
        if failure:
            done = end
            _add(groups, failure)
        else:
            routine.add(shape)
    failures = _latest(groups.values())
    telling = [failure for failure in failures if not _is_summary(failure)]
    return [_cleaned(_dated(failure, lines, written)) for failure in telling or failures]


def merge(failures: Iterable[Failure]) -> list[Failure]:
    """Group failures from several scans, given oldest first."""
    groups: dict[str, Failure] = {}
    for failure in failures:
        _add(groups, failure)
    return _latest(groups.values())


def _suspects(text: str) -> Iterator[tuple[int, bytes]]:
    """Yield the index of each line that holds a sign of failure, and the line without its digits."""
    data = text.encode("utf-8", "replace") + b"\n"
    lowered = data.lower()
    ends = set()
    for sign in (*log_lines.SIGNS, *(symbol.encode() for symbol in log_lines.SYMBOLS if symbol in text)):
        at = lowered.find(sign)
        while at >= 0:
            at = lowered.find(b"\n", at)
            ends.add(at)
            at = lowered.find(sign, at)
    index = counted = 0
    for end in sorted(ends):
        index += data.count(b"\n", counted, end)
        counted = end
        line = data[data.rfind(b"\n", 0, end) + 1 : end]
        numeric_level = line.partition(b'"level":')[2][:3].strip(b' "')
        yield index, numeric_level + line.translate(None, b"0123456789")


def _failure_at(lines: list[str], index: int, floor: int, source: str) -> tuple[Failure | None, int]:
    """Return the failure that a line belongs to, if any, and the index of the line after it."""
    line = without_prefix(lines[index])
    if line.startswith("{") and line.rstrip().endswith("}") and (record := _unfold(line)):
        message, text, when = record
        return Failure(message, text, (), source, index + 1, 1, when) if message else None, index + 1
    line = line[:MAX_LINE].rstrip()
    if log_lines.starts_failure(line):
        start = failure_start(lines, index, floor)
    elif re.match(FRAME, line) and line.lstrip().startswith("at "):  # a trace under a line that names no error
        start = index = max(index - 1, floor)
    else:
        return None, index + 1
    end = failure_end(lines, index)
    message = message_of([content(line) for line in lines[index:end]])
    if not message:
        return None, end
    return Failure(message, "\n".join(lines[start:end]), (), source, start + 1, 1, 0), end


def _add(groups: dict[str, Failure], failure: Failure) -> None:
    """Count a failure with those that differ only in numbers and ids, and that passed through the same lines."""
    places = re.findall(
        r"\.[A-Za-z]{1,6}(?::|\(|\", line |:line )\d+", failure.text[:2000] + failure.text[2000:][-1000:]
    )
    message = re.sub(r"\b[A-Z][a-z]{2} +(?=\d)|[\w-]*\d[\w-]*+", "", failure.message[:300])
    key = " ".join([message, *places])
    earlier = groups.pop(key, None)
    groups[key] = failure._replace(repeats=earlier.repeats + failure.repeats) if earlier else failure


def _latest(failures: Iterable[Failure]) -> list[Failure]:
    """Keep the latest of each sort, so that a flood of one-line errors cannot wash a trace away."""
    ordered = list(failures)
    traced = [index for index, failure in enumerate(ordered) if "\n" in failure.text]
    plain = [index for index, failure in enumerate(ordered) if "\n" not in failure.text]
    return [ordered[index] for index in sorted(traced[-_KEPT:] + plain[-_KEPT:])]


def _is_summary(failure: Failure) -> bool:
    head, _, rest = failure.text.partition("\n")
    return bool(re.match(SUMMARY, content(head))) and not re.search(EXCEPTION, rest[:MAX_LINE])


def _dated(failure: Failure, lines: list[str], written: float) -> Failure:
    """Take the time from the failure's first line, or else from the nearest record above it."""
    if failure.time:
        return failure
    nearest = (line for line in lines[max(failure.line - 40, 0) : failure.line][::-1] if line.count(":", 0, 100) > 1)
    return failure._replace(time=next(filter(None, (log_lines.timestamp(line, written) for line in nearest)), 0))


def _cleaned(failure: Failure) -> Failure:
    # JSON can spell half of an emoji, which cannot be written as UTF-8.
    message, whole = (text.encode("utf-8", "replace").decode() for text in (failure.message, failure.text))
    text = "\n".join(shorten(line, MAX_LINE) for line in redact(whole).split("\n"))
    # The message may be only the start of its line, and half a secret would not be recognised.
    rest = whole.partition(message)[2].partition("\n")[0] if len(message) > MAX_LINE / 2 else ""
    return failure._replace(message=shorten(redact(message + rest), 300), text=shorten_middle(text, _MAX_TEXT))


def _without_docker(text: str) -> str:
    """Turn each record of Docker's json-file driver into its time and the one line that it wraps."""

    def unwrap(record: re.Match[str]) -> str:
        try:
            line = json.loads(record[1]).rstrip("\r\n")
        except ValueError:
            return record[0]
        return f"{record[2]}Z {line}"

    return re.sub(_DOCKER, unwrap, text)


def _unfold(line: str) -> tuple[str, str, float] | None:
    """Return a record's message, text and time. The message is empty for a routine record; None is for no record."""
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
        return "", "", 0
    said = [str(value).strip().partition("\n")[0] for name, value in fields if value and _is_message(name)]
    rest = {name: value for name, value in fields if not (isinstance(value, str) and value.rstrip() in traces)}
    text = "\n".join([json.dumps(rest, ensure_ascii=False), *dict.fromkeys(traces)])
    when = next((named[name] for name in _TIMES if name in named), "")
    return ": ".join(dict.fromkeys(said)) or line, text, _seconds(when)


def _is_message(name: str) -> bool:
    return name.lower().rpartition(".")[2] in _MESSAGES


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
