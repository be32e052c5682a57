"""Which lines of which files a tool's output showed."""

import re
from collections.abc import Iterable, Iterator

from context_harness.assistants.tools.call import Json, as_list, as_number
from context_harness.assistants.tools.place import Place
from context_harness.events import Read

WHOLE = (0, 0)
_MAX_HITS = 2_000
_MAX_RUNS = 200


def asked_lines(arguments: Json, path: str, place: Place) -> tuple[int, int]:
    """Return the lines that a read tool was asked for. Negative numbers count from the end of the file."""
    bounds = as_list(arguments.get("range"))
    first, last = bounds if len(bounds) == 2 else (arguments.get("start"), arguments.get("end"))
    start, end, count = as_number(first) or 1, as_number(last) or -1, as_number(arguments.get("count")) or 0
    if (start, end) == (1, -1) and count <= 0:
        return WHOLE
    if start < 0:
        start = max(len(place.lines(path)) + start + 1, 1)
    if end < 0:
        end = start + count - 1 if count > 0 else len(place.lines(path)) + end + 1
    return start, max(start, end)


def listed_lines(output: str) -> tuple[int, int] | None:
    """Return the first and last line numbers of a numbered listing."""
    #      12→    return total        (or a tab, or a bar, after the number)
    numbers = re.findall(r"(?m)^ {0,8}(\d{1,9})(?:[→\t|]|$)", output)
    return (int(numbers[0]), int(numbers[-1])) if numbers and int(numbers[0]) <= int(numbers[-1]) else None


def search_reads(output: str, place: Place, cwd: str, only_file: str | None = None) -> list[Read]:
    """Return the lines in the numbered output of grep or ripgrep. Lines with no path belong to `only_file`."""
    hits: dict[str, list[int]] = {}
    for path, number in _hits(output.split("\n", _MAX_HITS)[:_MAX_HITS]):
        if file := (path and place.file(path, cwd)) or only_file:
            hits.setdefault(file, []).append(number)
    return [event for path, numbers in hits.items() for event in _runs(path, numbers)][:_MAX_RUNS]


def quoted_reads(output: str, path: str, place: Place) -> list[Read]:
    """Return the lines of a file that an output without line numbers quotes, found in the file as it is now."""
    lines = place.lines(path)
    positions: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        positions[line] = 0 if line in positions else number  # a repeated line can only continue a run
    numbers, last = [], 0
    for line in output.splitlines()[:_MAX_HITS]:
        last = last + 1 if last and lines[last : last + 1] == [line] else positions.get(line, 0)
        numbers.append(last)
    return _runs(path, numbers)[:_MAX_RUNS]


def _hits(lines: list[str]) -> Iterator[tuple[str, int]]:
    #   src/cart.py:12:match      src/cart.py-13-context      12:match under a heading, or in the only file
    bare, named = re.compile(r" *(\d{1,9})[:-]"), re.compile(r"((?:\w:)?[^:]{1,400}):(\d{1,9}):")
    heading = matched = ""
    waiting: list[str] = []
    for line in lines:
        found = named.match(line)
        if found and not bare.match(found[1] + ":") and not (matched and line.startswith(matched + "-")):
            matched = found[1]
            yield matched, int(found[2])
            # Context before a file's first match can be told from a name with dashes only now.
            context, waiting = waiting, []
        elif found := bare.match(line):
            yield heading, int(found[1])
            continue
        elif matched and line.startswith(matched + "-"):
            context = [line]
        else:
            heading = line.strip() if line.strip("- ") else heading
            waiting.append(line)
            continue
        for text in context:
            if text.startswith(matched + "-") and (found := bare.match(text, len(matched) + 1)):
                yield matched, int(found[1])


def _runs(path: str, numbers: Iterable[int]) -> list[Read]:
    runs: list[list[int]] = []
    for number in sorted(set(numbers) - {0}):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return [Read(path=path, start=start, end=end, search=True) for start, end in runs]
