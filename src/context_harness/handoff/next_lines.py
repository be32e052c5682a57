"""Where the work was heading: the lines of today's files that the next step is most likely to need.

Lines that were read, edited or spoken of score higher, the more so the more recently. The best become excerpts.
"""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from context_harness.base import git
from context_harness.base.kinds import is_test
from context_harness.base.text import decode
from context_harness.base.workspace import Workspace
from context_harness.bundle import Excerpt
from context_harness.collect.failures import find_failures
from context_harness.collect.files import ignore_filter, list_files
from context_harness.collect.frames import PathResolver
from context_harness.events import REQUESTS, Event
from context_harness.handoff.nesting import Nesting
from context_harness.session.entrance import read_start
from context_harness.session.state import State
from context_harness.session.subject import only_goes_on

WEIGHTS = {
    "read": 1.0,  # in full for a read of up to _FOCUSED_LINES
    "search hit": 0.3,
    "edit": 0.5,
    "frame": 0.4,
    "line number": 0.8,
    "quoted code": 0.4,
    "named definition": 0.4,
    "shared names": 0.25,
    "imports": 0.25,
    "test file": 0.2,  # a factor, unless the work is on tests
    "own new file": 0.1,  # a factor: mostly a script that reproduces the problem
    "read decay": 0.7,
    "request decay": 0.6,  # a factor for each request since: the person has moved on
    "word decay": 0.75,
    "task": 0.4,
    "glance": 0.3,  # how much of a read's decay a search, or a look at a test, brings
    "one name": 1.5,  # at most, however often it was said
    "best excerpt": 0.6,  # its value beside the bundle's other parts
    "least excerpt": 0.04,  # of the best one's score
}
_FOCUSED_LINES = 40
_NUMBERED_LINES = 20
_IMPORTS_EXPONENT = 6  # Only the imports of the likeliest files count.
_RECENT_READS = 25
_REQUESTS_THAT_AGE = 6
_RECENT_WORDS = 10
_FILES = 8
_LEAST_SHARE = 0.02  # of the interest in the best file. Below this, no line of a file could earn its room.
_IMPORT_BYTES = 700  # More than these must earn their room.
_STRETCH = 6  # lines
_EXCERPTS = 60
_NAME = r"[A-Za-z_][A-Za-z0-9_]{2,}"
#   line 12     cart.py:12-20
_LINE_NUMBERS = r"(?i)(?:\bl[ií]nea?s? |(?<![\w.-])([\w.-]{1,80}+):)(\d{1,6})(?: ?[-–] ?(\d{1,6}))?"
_IMPORTS = ("import ", "from ", "use ", "using ", "#include")

_Visit = tuple[Event, float]  # a read or an edit, and its weight


class _File:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = text.split("\n")
        self.nesting = Nesting(self.lines)
        self.scores = [0.0] * (len(self.lines) + 1)
        head = takewhile(lambda number: not self.nesting.name_at(number), range(1, len(self.lines) + 1))
        imports = [number for number in head if self.lines[number - 1].startswith(_IMPORTS)]
        self.imports = range(imports[0], imports[-1] + 1) if imports else range(0)

    def lines_with(self, name: str) -> list[int]:
        """Return the numbers of the lines that use a name."""
        if name not in self.text:
            return []
        likely = ((number, line) for number, line in enumerate(self.lines, 1) if name in line)
        return [number for number, line in likely if name in re.findall(_NAME, line[:300])]

    def add_score(self, start: int, end: int, amount: float, reach: int = 4) -> None:
        """Add to the score of a range, and less and less to the lines around it."""
        for line in range(max(start - reach, 1), min(end + reach, len(self.lines)) + 1):
            self.scores[line] += amount * (1 - max(start - line, line - end, 0) / (reach + 1))


def next_lines(workspace: Workspace, state: State) -> list[Excerpt]:
    reads, edits = list(_visits(state.work.events, "read")), list(_visits(state.work.events, "edit"))
    said = _recent_words(state.work.events, state.work.task)
    interest = _file_interest([*reads, *edits], said)
    best = _quotable(workspace, sorted(interest, key=lambda path: -interest[path])[: 4 * _FILES])[:_FILES]
    best = [path for path in best if interest[path] >= _LEAST_SHARE * interest[best[0]]]
    files = {path: _File(path, decode(data)) for path in best if (data := read_start(workspace, path))}
    _score_reads(files, reads)
    _score_edits(files, edits)
    _score_frames(files, state, workspace)
    is_on_tests = all(is_test(path) for path in interest)
    created = {file.path for file in state.files if file.edits[0].data.get("whole") and file.fate == "new"}
    edited = {file.path for file in state.files}
    stretches = []
    for file in files.values():
        share = interest[file.path] / interest[best[0]]
        _score_mentions(file, said, math.sqrt(share))
        if file.path not in edited:
            _score_imports(file, share)
        factor = WEIGHTS["own new file"] if file.path in created else 1
        factor *= WEIGHTS["test file"] if is_test(file.path) and not is_on_tests else 1
        stretches += [(score * factor, file, start, end) for score, start, end in _stretches(file)]
    stretches.sort(key=lambda stretch: -stretch[0])
    most = stretches[0][0] if stretches else 0
    return [
        Excerpt(file.path, start, end, WEIGHTS["best excerpt"] * score / most, file.nesting.signatures(start))
        for score, file, start, end in stretches[:_EXCERPTS]
        if score > WEIGHTS["least excerpt"] * most
    ]


def _quotable(workspace: Workspace, paths: Iterable[str]) -> list[str]:
    """An assistant may read any file, but a handoff travels: return those that no rule ignores. If git fails, none."""
    inside = [path for path in paths if workspace.relative(path) == path]
    if not inside:
        return []
    if not workspace.has_git:
        listed = set(list_files(workspace, None))
        return [path for path in inside if path in listed]
    only_ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    try:
        by_git = git.split_paths(git.run(workspace.root, "--literal-pathspecs", *only_ignored, *inside, seconds=2))
    except git.GitError:
        return []
    by_us = ignore_filter(workspace)
    return [path for path in inside if path not in by_git and not by_us(path)]


def _recent_words(events: Sequence[Event], task: str) -> list[tuple[str, float]]:
    """Return what was last said, thought and planned, each with its weight."""
    kinds = ("reply", "thought", "note", "todo", "prompt")
    texts = [event.text[:4000] for event in events if event.kind in kinds and event.text != task][-_RECENT_WORDS:]
    return [(task[:4000], WEIGHTS["task"])] + [(t, WEIGHTS["word decay"] ** age) for age, t in enumerate(texts[::-1])]


def _visits(events: Sequence[Event], kind: str) -> Iterator[_Visit]:
    """Yield recent reads or edits, the newest first. The hits of one search share one weight and one age."""
    calls: dict[Hashable, list[Event]] = defaultdict(list)
    requests_since: dict[Hashable, int] = {}
    requests = 0
    for position, event in enumerate(reversed(events)):
        if event.kind in REQUESTS and requests < _REQUESTS_THAT_AGE and not only_goes_on(event.text):
            requests += 1
        elif event.kind == kind and event.path:
            key: Hashable = (event.id, event.time) if event.data.get("search") else position
            if len(calls) == _RECENT_READS and key not in calls:
                break
            calls[key].append(event)
            requests_since[key] = requests
    weight = 1.0
    for key, call in calls.items():
        is_search = bool(call[0].data.get("search"))
        share = WEIGHTS["search hit"] / math.sqrt(len(call)) if is_search else 1
        share *= WEIGHTS["request decay"] ** requests_since[key]
        for event in call[-50:]:
            yield event, weight * share
        weight *= WEIGHTS["read decay"] ** (WEIGHTS["glance"] if is_search or is_test(call[0].path) else 1)


def _file_interest(visits: Iterable[_Visit], said: Sequence[tuple[str, float]]) -> dict[str, float]:
    interest: dict[str, float] = defaultdict(float)
    for event, weight in visits:
        is_aside = event.data.get("whole") or is_test(event.path)
        interest[event.path] += weight * (WEIGHTS["test file"] if is_aside else 1)
    for path in interest:
        interest[path] += sum(weight for text, weight in said if path.rpartition("/")[2] in text)
    return interest


def _score_reads(files: dict[str, _File], reads: Iterable[_Visit]) -> None:
    for event, weight in reads:
        if file := files.get(event.path):
            start, end = max(event.start, 1), min(event.end or len(file.lines), len(file.lines))
            focus = min(_FOCUSED_LINES / max(end - start + 1, 1), 1)
            file.add_score(start, end, WEIGHTS["read"] * weight * focus)


def _score_edits(files: dict[str, _File], edits: Iterable[_Visit]) -> None:
    """Find each edit by its text: later edits have moved its lines."""
    for event, weight in edits:
        if file := files.get(event.path):
            places = [(file.text.find(text), text) for text in (event.new, event.old) if text.strip()]
            found = [(file.text.count("\n", 0, at) + 1, text.count("\n")) for at, text in places if at >= 0]
            start, length = found[0] if found else (event.start, event.end - event.start)
            if start > 0:
                file.add_score(
                    start, start + length, WEIGHTS["edit"] * weight * min(_FOCUSED_LINES / (abs(length) + 1), 1), 8
                )


def _score_frames(files: dict[str, _File], state: State, workspace: Workspace) -> None:
    resolver = PathResolver(lambda: files, workspace)
    for attempt in state.evidence.failures[:2]:
        for failure in find_failures(attempt.event.output, "output", resolver)[:3]:
            for depth, frame in enumerate(failure.frames[:4]):
                if frame.path in files and frame.line:
                    files[frame.path].add_score(frame.line, frame.line, WEIGHTS["frame"] / (depth + 1), 8)


def _score_mentions(file: _File, said: Sequence[tuple[str, float]], share: float) -> None:
    interest: dict[str, float] = defaultdict(float)
    for text, weight in said:
        for name in _code_names(text):
            interest[name] += weight * share
        for start, end in _line_numbers(text, file.path):
            file.add_score(
                start, end, WEIGHTS["line number"] * weight * share * min(_NUMBERED_LINES / (end - start + 1), 1), 6
            )
        for quote in _quotes(text):
            if 0 < (times := file.text.count(quote)) <= 3:
                for line in (number for number, line in enumerate(file.lines, 1) if quote in line):
                    file.add_score(line, line, WEIGHTS["quoted code"] * weight * share / times, 5)
    by_line: dict[int, float] = defaultdict(float)
    for name, weight in interest.items():
        lines = file.lines_with(name)
        _score_definitions(file, [number for number in lines if file.nesting.name_at(number) == name], weight)
        for number in lines:
            by_line[number] += min(weight, WEIGHTS["one name"]) / len(lines)
    for number, amount in by_line.items():
        if number not in file.imports:
            file.add_score(number, number, WEIGHTS["shared names"] * min(amount, 1))


def _score_imports(file: _File, share: float) -> None:
    """The first change to a file is often a new import."""
    if file.imports:
        length = sum(len(file.lines[number - 1]) + 1 for number in file.imports)
        file.add_score(
            file.imports[0],
            file.imports[-1],
            WEIGHTS["imports"] * share**_IMPORTS_EXPONENT * min(_IMPORT_BYTES / length, 1),
            2,
        )


def _score_definitions(file: _File, namesakes: list[int], weight: float) -> None:
    for start in namesakes:
        end = file.nesting.end_of(start)
        focus = min(_FOCUSED_LINES / (end - start + 1), 1)
        share = min(weight / len(namesakes), WEIGHTS["one name"])
        file.add_score(start, end, WEIGHTS["named definition"] * share * focus)


@lru_cache
def _code_names(text: str) -> set[str]:
    """Return the words that are written as code is: in backticks, as `a_b`, `aB` or `a(`, or "the a function"."""
    quoted = " ".join(re.findall("`([^`\n]+)`", text))
    shaped = (
        name for name in re.findall(_NAME + r"\(?", text) if "_" in name or name[-1] == "(" or not name[1:].islower()
    )
    called = re.findall(r"\b(\w{3,60}) (?:function|method|class|component|handler)\b", text)
    return {*called, *re.findall(_NAME, quoted), *(name.rstrip("(") for name in shaped)}


def _line_numbers(text: str, path: str) -> Iterator[tuple[int, int]]:
    name = path.rpartition("/")[2]
    has_numbers = f"{name}:" in text or "line" in text.lower() or "línea" in text.lower()
    found = re.findall(_LINE_NUMBERS, text) if has_numbers else []
    for start, end in [(start, end) for named, start, end in found if named in ("", name)][:10]:
        yield int(start), max(int(start), int(end or 0))


@lru_cache
def _quotes(text: str) -> list[str]:
    pieces = re.findall("`([^`\n]+)`", text) + [line for block in text.split("```")[1::2] for line in block.split("\n")]
    return list(dict.fromkeys(piece.strip() for piece in pieces if len(piece.strip()) >= 12))[:20]


def _stretches(file: _File) -> Iterator[tuple[float, int, int]]:
    """Cut a file into short runs of lines, each with its mean score. The packer joins neighbours again."""
    last = len(file.lines) if file.lines[-1] else len(file.lines) - 1
    for start in range(1, last + 1, _STRETCH):
        end = min(start + _STRETCH - 1, last)
        if score := sum(file.scores[start : end + 1]):
            yield score / (end - start + 1), start, end
