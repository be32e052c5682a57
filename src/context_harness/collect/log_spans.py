"""Where one failure starts and ends among a log's lines, and which of them is its message."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from context_harness.collect.log_lines import (
    CONTINUATION,
    EXCEPTION,
    FRAME,
    NEW_RECORD,
    PYTEST_HEADING,
    RESUMPTION,
    SUMMARY,
    content,
    starts_failure,
)

_MAX_LINES = 3000
_LOOKAHEAD = 25  # lines of message or diff that may stand between a failure and its first frame
_COMPILED = r"\d\)?: error"
_CHAINED = ("During handling of the above", "The above exception was")
#   ValueError: bad    shop.errors.OutOfStock    KeyboardInterrupt    socket.timeout: timed out
_RAISED = r"(?:[a-z_][\w.<>]*\.)?_?[A-Z][\w.]*(?:: |:?$)|[a-z_]\w*(?:\.\w+)+: "
_PARAGRAPH_LINES = 12
_REASON_WORDS = 5
# What makes a paragraph below a headline a part of it:
_PLACE = r"\w\.[A-Za-z]\w{0,9}['\"]?(?::|\(|,? (?:on |at )?line:? )\d"  # on main.tf line 9
_LABEL = r"\W{0,3}[A-Z][\w ]{2,30}:$"  # * Where:
_SENTENCE = r"[A-Z\"'`]\S*+(?: +\S+){3,}[.?]$"
_REASON_LABEL = r"(?i)\W{0,3}(?:what went wrong|reason|cause|caused by|details?):$"
_ADVICE = r"\W{0,3}(?:Try|Usage|Run|See|For more|Learn more|Get more|Please report)\b"


def failure_start(lines: list[str], index: int, floor: int) -> int:
    """Step back to the file or test that Node, ESLint, bundlers and test runners name above the message."""
    if content(lines[index]).startswith("--- FAIL: "):
        return _start_of_go_test(lines, index, floor)
    pointed = False
    for at in range(index - 1, max(index - 6, floor - 1), -1):
        line = content(lines[at]).strip()
        pointed = pointed or line.startswith("^")
        if (pointed or at == index - 1) and re.fullmatch(r"(?:file://|\.?/|[A-Z]:\\).*\.\w+(?::\d+){0,2}", line):
            return at
        if line.endswith("━━━") and re.match(rf"\S*{_PLACE}", line):  # a linter's ruled heading
            return at
        if re.match(r".{1,2}\)", line):  # 1) Cart totals
            return at if line[0].isdigit() else index
    return index


def _start_of_go_test(lines: list[str], index: int, floor: int) -> int:
    """With -v, Go prints what a test said above its verdict."""
    opening = ["===", "RUN", *content(lines[index]).split()[2:3]]
    above = range(index - 1, max(index - _LOOKAHEAD, floor) - 1, -1)
    return next((at for at in above if content(lines[at]).split() == opening), index)


def failure_end(lines: list[str], index: int, start: int) -> int:
    """Return the index of the first line after the failure that is announced at `index`, under a title at `start`."""
    head = content(lines[index])
    limit = min(len(lines), index + _MAX_LINES)
    if re.match(PYTEST_HEADING, head):
        return _end_of_pytest_section(lines, index, limit)
    if _opens_traceback(head):
        return _end_of_traceback(lines, index, limit)
    depth, framed, unbroken = min(_indent(head), _indent(content(lines[start]))), False, True
    end = index + 2 if _announces_panic(head) else index + 1
    for at in range(end, limit):
        line = content(lines[at])
        if not line:
            continue
        if re.match(NEW_RECORD, line) or at - end > _LOOKAHEAD or line.lstrip().startswith("● "):
            break
        if at == end and not framed and _opens_traceback(line):
            return _end_of_traceback(lines, at, limit)
        if re.match(FRAME, line) or (at == end and line[:2] == head[:2] == "E "):
            end, framed, unbroken = at + 1, True, True
        elif unbroken and _continues(line, depth, adjacent=at == end, framed=framed):
            end = at + 1
        elif at == index + 2 and line.strip() == "^":  # javac does not indent the code above this.
            end, unbroken = at + 1, True
        elif at == index + 1 and re.search(EXCEPTION, line) and not re.search(f"{EXCEPTION}|{_COMPILED}", head):
            end = at + 1  # a logger's line, then what it caught
        elif not framed and head.lstrip().startswith("Failure/Error:") and _indent(line) == depth:
            end = at + 1  # RSpec quotes the code, then names the error
        elif framed or starts_failure(line):
            break
        else:
            unbroken = False
    is_record = re.match(NEW_RECORD, head) and not head.startswith("ERROR")
    if framed or is_record or re.match(SUMMARY, head):
        return min(end, len(lines))
    return _end_of_explanation(lines, index, min(end, len(lines)))


def _end_of_explanation(lines: list[str], index: int, end: int) -> int:
    """Take in the paragraphs below a headline that give its place or its reason, as build tools print them."""
    below = [content(line) for line in lines[end : end + _LOOKAHEAD]]
    has_place = any(re.search(_PLACE, content(line)) for line in lines[index + 1 : end])
    taken = 0
    for first, paragraph in _paragraphs(below):
        is_labelled = re.match(_LABEL, paragraph[0]) is not None
        own = paragraph if is_labelled else list(takewhile(lambda line: not starts_failure(line), paragraph))
        if not own or re.match(_ADVICE, own[0]):
            break
        if is_labelled or any(re.search(_PLACE, line) for line in own[:3]):
            taken, has_place = first + len(own), True
            if own == paragraph:
                continue
        elif first > 0 and (sentences := _sentences(own)):
            taken = first + len(sentences)
        elif first > 0 and has_place and _is_wordy(own[0]):  # Below the place, it need not be a proper sentence.
            taken = first + len(own)
        break
    return end + taken


def _is_wordy(line: str) -> bool:
    return line[0].isalpha() and sum(word.strip(",.:\"'").isalpha() for word in line.split()) >= _REASON_WORDS


def _sentences(paragraph: list[str]) -> list[str]:
    """Return the first lines of a paragraph, as far as they are whole sentences."""
    for length in range(len(paragraph), 0, -1):
        if re.match(_SENTENCE, " ".join(paragraph[:length]).strip()):
            return paragraph[:length]
    return []


def _paragraphs(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield each run of lines with its index, until the log goes on to something else."""
    related = takewhile(lambda line: not re.match(NEW_RECORD, line) and not re.match(SUMMARY, line), lines)
    first = 0
    for has_words, run in groupby(related, key=lambda line: bool(line.strip(" │╷╵"))):
        paragraph = list(run)
        if has_words:
            yield first, paragraph[:_PARAGRAPH_LINES]
        first += len(paragraph)


def _continues(line: str, depth: int, *, adjacent: bool, framed: bool) -> bool:
    word = line.lstrip()
    # After a trace and a blank line, indented text is a test runner's next subject.
    indented = _indent(line) > depth and (adjacent or not framed)
    return indented or bool(re.match(RESUMPTION, word) or (adjacent and re.match(CONTINUATION, word)))


def _end_of_traceback(lines: list[str], index: int, limit: int) -> int:
    """Follow a Python traceback to what it raised, and on through the exceptions chained to it."""
    depth, end, raised = _indent(content(lines[index])), index + 1, False
    for at in range(end, limit):
        line = content(lines[at])
        word = line.lstrip(" \t|+")
        if re.match(NEW_RECORD, line):
            break
        if not word:
            continue
        if word.startswith(_CHAINED) or (raised and _indent(line) > depth and _opens_traceback(line) and "|" in line):
            raised = False
        elif not raised:
            raised = (_indent(line) <= depth or "|" in line[:8]) and bool(re.match(_RAISED, word))
        elif at > end or not _continues_message(lines, at, depth):
            break
        end = at + 1
    return end


def _continues_message(lines: list[str], at: int, depth: int) -> bool:
    """An exception's message may go on with a diff, or with the name of a field above what is wrong with it."""
    line, below = content(lines[at]), content("".join(lines[at + 1 : at + 2]))
    word = line.lstrip(" \t|+")
    is_field = " " not in word and _indent(below) > depth
    return is_field or _indent(line) > depth or word[:2] in ("- ", "? ") or bool(re.match(CONTINUATION, word))


def _end_of_pytest_section(lines: list[str], index: int, limit: int) -> int:
    end = index + 1
    for at in range(end, limit):
        line = content(lines[at])
        is_next = line.startswith(("___", "===", "```")) or re.match(PYTEST_HEADING, line)
        if is_next or (line.startswith("---") and " Captured " in line):
            break
        if line:
            end = at + 1
    return end


def message_of(body: list[str]) -> str:
    """Return the one line of a failure that says what went wrong, or "" if nothing did."""
    head = body[0].strip()
    if marked := [line[1:].strip() for line in body if line.startswith("E  ")]:  # pytest
        return next((line for line in marked[::-1] if re.search(EXCEPTION, line)), marked[0])
    if any(map(_opens_traceback, body)):
        depth = min(map(_indent, filter(None, body)))
        raised = [line.strip() for line in body[1:] if _indent(line) == depth and re.match(_RAISED, line.lstrip())]
        if raised:
            return next((line for line in raised[::-1] if not line.startswith(("DETAIL", "HINT"))), head)
    if _announces_panic(head):
        return " ".join(body[:2]).strip()
    said = [line.strip() for line in body[1:4] if line]
    if head.startswith("Failure/Error:") and said and said[0].endswith(":"):  # RSpec's error has two lines.
        return " ".join(said[:2])
    if head.endswith("Failure:"):  # Minitest names the test, then what it expected.
        return " ".join(said) or head
    if head.startswith("══") or head.lower() == "unhandled exception:":  # Flutter and Dart say it below a banner.
        return " ".join(takewhile(lambda line: not re.match(FRAME, line), said)) or head
    if reason := _reason(body):
        return f"{head.rstrip('.:')}: {reason}"
    named = (line.strip() for line in body[:4] if re.search(EXCEPTION, line) and not re.match(FRAME, line))
    if head.endswith(":") and said and not said[0].endswith(":") and not re.match(FRAME, said[0]):
        head = f"{head} {said[0]}"
    # pytest heads the output of passing tests in the same way as a failure.
    return next(named, "" if head.startswith("___") and len(body) < 3 else head)


def _reason(body: list[str]) -> str:
    """Return what a paragraph below the headline says is wrong, unless a trace or an exception says more."""
    if any(re.match(FRAME, line) for line in body) or re.match(PYTEST_HEADING, body[0]):
        return ""
    for first, paragraph in _paragraphs(body[:_LOOKAHEAD]):
        said = [line.strip(" >") for line in paragraph]
        if re.match(_REASON_LABEL, said[0]):
            return " ".join(said[1:])
        is_prose = re.match(_SENTENCE, " ".join(said)) or _is_wordy(paragraph[0])
        if first > 0 and is_prose and not re.search(_PLACE, said[0]):
            return " ".join(said)
    return ""


def _opens_traceback(line: str) -> bool:
    return "Traceback (most recent call last)" in line or line.lstrip().startswith('File "')


def _announces_panic(line: str) -> bool:
    """Rust puts the message under the line that announces it."""
    return "panicked at" in line and line.endswith(":")


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
