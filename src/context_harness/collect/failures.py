"""Find the failures in a log's text, and group the repeats."""

import re
from collections.abc import Iterable, Iterator

from context_harness.collect import log_lines
from context_harness.collect.log_lines import CONTINUATION, EXCEPTION, FRAME, NEW_RECORD, SUMMARY, without_prefix
from context_harness.collect.records import Failure
from context_harness.redact import redact
from context_harness.text import shorten, shorten_middle

_KEPT = 120  # of the latest distinct failures with a trace, and as many without
_MAX_LINES = 3000
_MAX_TEXT = 24_000
_MAX_LINE = 600
_LOOKAHEAD = 25  # lines of message or diff that may stand between a failure and its first frame
_CHAINED = ("During handling of the above", "The above exception was")
#   ValueError: bad    shop.errors.OutOfStock    KeyboardInterrupt
_RAISED = r"(?:[a-z_][\w.<>]*\.)?_?[A-Z][\w.]*(?::(?: |$)|$)|[a-z_][\w.]*\.\w+: "


def scan(text: str, source: str, written: float) -> list[Failure]:
    """Return the distinct failures in a text without colours, oldest first, with no frames yet."""
    lines = text.split("\n")
    groups: dict[str, Failure] = {}
    routine: set[bytes] = set()
    done = 0
    for index, shape in _suspects(text):
        if index < done or shape in routine:
            continue
        failure, end = _failure_at(lines, index, done, source, written)
        if failure is None:
            routine.add(shape)
            continue
        done = end
        _add(groups, failure)
    failures = _latest(groups.values())
    telling = [failure for failure in failures if not _is_summary(failure, failures)]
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
        yield (
            index,
            line
            if line.endswith(b"}") and b'evel":' in line and b'evel":"' not in line
            else line.translate(None, b"0123456789"),
        )


def _failure_at(lines: list[str], index: int, floor: int, source: str, written: float) -> tuple[Failure | None, int]:
    """Return the failure that a line belongs to, if any, and the index of the line after it."""
    line = without_prefix(lines[index])
    if line.startswith("{") and line.rstrip().endswith("}"):
        from context_harness.collect.json_logs import unfold

        if record := unfold(line):
            message, text, when = record
            return Failure(message, text, (), source, index + 1, 1, when) if message else None, index + 1
    line = line[:_MAX_LINE]
    if log_lines.starts_failure(line):
        start = _start(lines, index, floor)
    elif re.match(FRAME, line) and line.lstrip().startswith("at "):  # a trace under a line that names no error
        start = index = max(index - 1, floor)
    else:
        return None, index + 1
    end = _end(lines, index)
    body = [without_prefix(line[:_MAX_LINE]).rstrip() for line in lines[index:end]]
    return Failure(_message(body), "\n".join(lines[start:end]), (), source, start + 1, 1, 0), end


def _start(lines: list[str], index: int, floor: int) -> int:
    """Step back to the file name that Node, ESLint and some test runners print above the message."""
    above = [without_prefix(line[:_MAX_LINE]).strip() for line in lines[max(index - 5, floor) : index]][::-1]
    for distance, line in enumerate(above, 1):
        pointed = any(between.startswith("^") for between in above[:distance])
        if re.fullmatch(r"(?:file://|/|[A-Z]:\\).*\.\w+(?::\d+)?", line) and (pointed or distance == 1):
            return index - distance
        if re.match(r"\d+\) \S", line) and distance <= 4:
            return index - distance
    return index


def _end(lines: list[str], index: int) -> int:
    head = without_prefix(lines[index][:_MAX_LINE]).rstrip()
    limit = min(len(lines), index + _MAX_LINES)
    if head.startswith("___"):
        return _end_of_pytest_section(lines, index, limit)
    depth = _indent(head)
    in_traceback, framed = _opens_traceback(head), False
    # Rust puts the message under the line that announces it.
    end = index + 1 + ("panicked at" in head and head.endswith(":"))
    for at in range(end, limit):
        line = without_prefix(lines[at][:_MAX_LINE]).rstrip()
        word = line.lstrip(" \t|+")
        if not word:
            if at - end > _LOOKAHEAD:
                break
        elif _opens_traceback(line) and (in_traceback or at == end or word.startswith("File") and framed):
            if framed and not in_traceback and word.startswith("Traceback"):
                break
            in_traceback, end = True, at + 1
        elif word.startswith(_CHAINED):
            in_traceback, end = True, at + 1
        elif in_traceback:
            if re.match(NEW_RECORD, line):
                break
            end, framed = at + 1, True
            in_traceback = not (_indent(line) <= depth + 2 and re.match(_RAISED, word))
        elif re.match(FRAME, line):
            end, framed = at + 1, True
        elif re.match(NEW_RECORD, line):
            break
        elif _continues(line, depth, adjacent=at == end, framed=framed):
            end = at + 1
        elif at == index + 1 and re.search(EXCEPTION, line) and not re.search(EXCEPTION, head) and "error" not in head:
            end = at + 1  # a logger's line, then what it caught
        elif framed or at - end > _LOOKAHEAD or log_lines.starts_failure(line):
            break
    return min(end, len(lines))


def _continues(line: str, depth: int, *, adjacent: bool, framed: bool) -> bool:
    if _indent(line) > depth:
        # After a trace and a blank line, indented text is a test runner's next subject.
        return adjacent or not framed or bool(re.match(r"\s*(?:\d+\s*\||\| )", line))
    word = line.lstrip()
    return bool(re.match(CONTINUATION, word)) and (
        adjacent or word.startswith(("goroutine", "Caused by", "Stack")) or word[0].isdigit()
    )


def _opens_traceback(line: str) -> bool:
    return "Traceback (most recent call last)" in line or line.lstrip().startswith('File "')


def _end_of_pytest_section(lines: list[str], index: int, limit: int) -> int:
    end = index + 1
    for at in range(end, limit):
        line = without_prefix(lines[at][:_MAX_LINE])
        if line.startswith(("___", "===", "```")) or (line.startswith("---") and " Captured " in line):
            break
        if line.strip():
            end = at + 1
    return end


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _message(body: list[str]) -> str:
    """Return the one line of a failure that says what went wrong."""
    head = body[0].strip()
    if len(body) == 1:
        return head
    if marked := [line[1:].strip() for line in body if line.startswith("E  ")]:  # pytest
        return next((line for line in marked if re.match(_RAISED, line)), marked[0])
    if any(map(_opens_traceback, body)):
        depth = min(map(_indent, filter(None, body)))
        raised = [line.strip() for line in body[1:] if _indent(line) == depth and re.match(_RAISED, line.lstrip())]
        return raised[-1] if raised else head
    if "panicked at" in head and head.endswith(":"):
        return f"{head} {body[1].strip()}"
    return next((line.strip() for line in body[:4] if re.search(EXCEPTION, line) and not re.match(FRAME, line)), head)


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


def _is_summary(failure: Failure, failures: list[Failure]) -> bool:
    head = without_prefix(failure.text[:_MAX_LINE].partition("\n")[0])
    if head.startswith("___"):  # pytest also heads the output of passing tests this way.
        return failure.message == head.strip()
    return bool(re.match(SUMMARY, head)) and not re.search(EXCEPTION, failure.text.partition("\n")[2][:2000])


def _dated(failure: Failure, lines: list[str], written: float) -> Failure:
    """Take the time from the failure's first line, or else from the nearest record above it."""
    if failure.time:
        return failure
    nearest = (line for line in lines[max(failure.line - 40, 0) : failure.line][::-1] if line.count(":", 0, 100) > 1)
    return failure._replace(time=next(filter(None, (log_lines.timestamp(line, written) for line in nearest)), 0))


def _cleaned(failure: Failure) -> Failure:
    text = "\n".join(shorten(line, _MAX_LINE) for line in redact(failure.text).split("\n"))
    return failure._replace(message=shorten(redact(failure.message), 300), text=shorten_middle(text, _MAX_TEXT))
