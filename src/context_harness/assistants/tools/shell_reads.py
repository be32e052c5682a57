"""The lines that a pipeline such as `nl -ba cart.py | sed -n 10,40p` puts on the screen."""

import re

from context_harness.assistants.tools.place import Place, join
from context_harness.assistants.tools.reads import WHOLE, quoted_reads, search_reads
from context_harness.events import Event
from context_harness.shell.steps import UNKNOWN, Step

_PRINTERS = frozenset({"cat", "nl", "bat", "less", "more", "type", "gc", "get-content"})
_SEARCHERS = frozenset({"grep", "egrep", "fgrep", "rg", "ag"})
_FILTERS = frozenset({"head", "tail", "sed", "awk", "select-object"})
READERS = _PRINTERS | _SEARCHERS | _FILTERS
_MAX_FILES = 50
_MAX_RANGES = 50


def program(step: Step) -> str:
    words = step.words[1:] if step.words[:2] == ["git", "grep"] else step.words
    return words[0].rpartition("/")[2].lower() if words else ""


def named_files(words: list[str], cwd: str, place: Place) -> list[str]:
    """Return the project files among a program's arguments, with simple wildcards expanded."""
    files = []
    for word in words[:_MAX_FILES]:
        if word.startswith("-") or UNKNOWN in word or not (path := place.relative(word, cwd)):
            continue
        if file := place.file(path):
            files.append(file)
        elif path.count("*") == 1 and " " not in path:
            from glob import glob

            files += filter(None, map(place.file, sorted(glob(path, root_dir=place.workspace.root))[:_MAX_FILES]))
    return list(dict.fromkeys(files))


def pipeline_reads(steps: list[Step], cwd: str, output: str, place: Place, alone: bool) -> list[Event]:
    """Return what a pipeline showed. `alone` says that no other search wrote into the same output."""
    if not all(program(step) in READERS for step in steps) or not {">", ">>"}.isdisjoint(steps[-1].redirects):
        return []
    first = steps[0]
    files = named_files([*first.words[1:], first.redirects.get("<", "-")], cwd, place)
    if any(is_search(step) for step in steps):
        return _searched(files, cwd, output, place, alone)
    reads = []
    for path in files:
        if all(program(step) in _PRINTERS and len(step.words) <= len(files) + 1 for step in steps):
            reads.append(Event("read", path=path))
        else:
            reads += _filtered(path, steps, output, place)
    return reads


def is_search(step: Step) -> bool:
    return program(step) in _SEARCHERS


def _searched(files: list[str], cwd: str, output: str, place: Place, alone: bool) -> list[Event]:
    only_file = files[0] if len(files) == 1 else None
    reads = search_reads(output, place, join(cwd, "."), only_file if alone else None)
    if only_file and not any(read.path == only_file for read in reads):
        return quoted_reads(re.sub(r"(?m)^\d+[:-]", "", output), only_file, place)
    return reads


def _filtered(path: str, steps: list[Step], output: str, place: Place) -> list[Event]:
    """Apply each step to the file's line numbers. Where one is too clever, look for the output in the file."""
    total = len(place.lines(path))
    shown = [range(1, total + 1)]
    for step in steps:
        cuts = _cuts(program(step), step.words[1:]) if len(shown) == 1 else None
        if cuts is None:
            return quoted_reads(output, path, place)
        shown = [shown[0][cut] for cut in cuts[:_MAX_RANGES]]
    spans = [WHOLE if len(lines) == total else (lines[0], lines[-1]) for lines in shown if lines]
    return [Event("read", path=path, start=start, end=end) for start, end in spans]


def _cuts(name: str, words: list[str]) -> list[slice] | None:
    line = " ".join(words)[:2_000]
    if name == "sed":
        return _sed_cuts(words)
    if name == "awk":
        #   awk 'NR>=10 && NR<=20'      awk 'NR==10,NR==20'
        found = re.match(r"NR *(>=?|==) *(\d{1,9}) *(?:&&|,) *NR *(<=?|==) *(\d{1,9})", line)
        if not found:
            return None
        return [slice(max(int(found[2]) - (found[1] != ">"), 0), max(int(found[4]) - (found[3] == "<"), 0))]
    if name in ("head", "tail"):
        return _end_cuts(name, line)
    #   Get-Content cart.py -TotalCount 20      Select-Object -Skip 10 -First 20
    options = {key: int(value) for key, value in re.findall(r"(?<!\S)-(\w+) (\d{1,9})\b", line.lower())}
    if last := options.get("tail") or options.get("last"):
        return [slice(-last, None)]
    skip, count = options.get("skip", 0), options.get("first") or options.get("head") or options.get("totalcount")
    return [slice(skip, skip + count if count else None)] if options or name in _PRINTERS else None


def _end_cuts(name: str, line: str) -> list[slice] | None:
    if re.search(r"(?<!\S)(?:-c|--bytes)", line):
        return None
    found = re.search(r"(?<!\S)(?:-n ?|--lines[= ]|-|(?=\+))([+-]?)(\d{1,9})\b", line)
    sign, count = (found[1], int(found[2])) if found else ("", 10)
    if name == "head":
        return [slice(-count if sign == "-" else count)]
    return [slice(max(count - 1, 0), None)] if sign == "+" else [slice(-count, None)] if count else []


def _sed_cuts(words: list[str]) -> list[slice] | None:
    if {"-n", "-ne", "--quiet", "--silent"}.isdisjoint(words):
        return None
    cuts = []
    for script in (part.strip() for word in words[:_MAX_RANGES] for part in word.split(";")):
        #   12p      12,40p      12,$p      12,+5p
        if found := re.fullmatch(r"(\d{1,9})(?:, *(?:(\+?)(\d{1,9})|(\$)))? *p", script):
            start = max(int(found[1]), 1)
            end = int(found[3]) + (start if found[2] else 0) if found[3] else start
            cuts.append(slice(start - 1, None if found[4] else max(start, end)))
    return cuts or None
