"""Unfold the records of a JSON-lines log into the text that a plain log would hold."""

import json
import re
from collections.abc import Iterator

from context_harness.collect.log_lines import timestamp

_LEVELS = ("level", "severity", "levelname", "lvl", "loglevel", "log.level", "@l", "level_name", "severitytext")
_LOUD = ("err", "fatal", "crit", "panic", "dpanic", "severe", "emerg", "alert")
_MESSAGES = ("msg", "message", "event", "@m", "@mt", "error", "err", "errormessage")
_TIMES = ("time", "timestamp", "@timestamp", "ts", "@t", "asctime", "datetime")
_PINO_ERROR, _PINO_FATAL = 50, 60
#   {"log":"KeyError: 'total'\n","stream":"stderr","time":"2026-03-01T10:00:00.123456789Z"}
_DOCKER = r'(?m)^\{"log":("(?:[^"\\\n]++|\\.)*+"),"stream":.*?"time":"([\dT:-]{19})[.\d]*+Z"\}\r?$'


def without_docker(text: str) -> str:
    """Turn each record of Docker's json-file driver into its time and the one line that it wraps."""

    def unwrap(record: re.Match[str]) -> str:
        try:
            line = json.loads(record[1]).rstrip("\r\n")
        except ValueError:
            return record[0]
        return f"{record[2]}Z {line}"

    return re.sub(_DOCKER, unwrap, text)


def unfold(line: str) -> tuple[str, str, float] | None:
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
        return timestamp(when, 0)
    if isinstance(when, int | float) and 1e9 < when < 1e13:
        return when / 1000 if when > 1e11 else when
    return 0
