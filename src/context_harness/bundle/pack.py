"""Fill a budget with the parts that are worth most for their size."""

import heapq
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from context_harness.base.kinds import extension_of
from context_harness.base.text import fence, shorten, size
from context_harness.base.workspace import Workspace
from context_harness.bundle import Block, Excerpt, Part
from context_harness.collect.files import ignore_filter
from context_harness.collect.source import Unusable, read_source
from context_harness.index.languages import language_of

LONGEST_LINE = 1500  # characters; a longer one is data, and is quoted only by its start
_CUT_LINE_BYTES = 200
_GAP = 2  # the blank line before each part
_LINE_BYTES = 40  # a guess, until the file has been read
_MOST_EXCERPTS = 400
_LEAST_LINES = 5
_LISTED_SHARE = 5  # The list of further files takes at most one part in this many.
_BRIDGED_BYTES = 24  # Quoting a gap this small is shorter than marking it.
_LABELS = {
    "javascript": "js",
    "typescript": "ts",
    "python": "py",
    "c_sharp": "cs",
    "ipynb": "py",
    "vue": "vue",
    "svelte": "svelte",
}


class Snippet(NamedTuple):
    path: str
    start: int
    end: int


class FileLines(dict[str, list[str]]):
    """Each file's lines, read once. A file that may not be quoted has none."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.is_ignored = ignore_filter(workspace)

    def __missing__(self, path: str) -> list[str]:
        try:
            text = "" if self.is_ignored(path) else read_source(self.workspace, path)
        except Unusable:
            text = ""
        lines = text.removesuffix("\n").split("\n") if text else []
        self[path] = [line if len(line) <= LONGEST_LINE else shorten(line, _CUT_LINE_BYTES) for line in lines]
        return self[path]


class Packed(NamedTuple):
    sections: dict[str, list[str]]  # in the bundle's order
    snippets: list[Snippet]


def heading(section: str) -> str:
    return f"## {section.capitalize()}"


def pack(parts: Sequence[Part], lines: FileLines, room: int, max_files: int, listed: Mapping[str, int]) -> Packed:
    """Place what is essential, then what is pinned, then the rest by value per byte.

    `listed` holds the bytes to keep free for naming each likely file, unless it is quoted.
    """
    blocks = [part for part in parts if isinstance(part, Block)]
    excerpts = [part for part in parts if isinstance(part, Excerpt)]
    packer = _Packer(lines, room, max_files)
    by_value = sorted(enumerate(blocks), key=lambda pair: -pair[1].value)
    for place, block in by_value:
        if block.essential or block.whole:
            packer.add_block(place, block, block.short or block.text)
    for place, block in by_value:
        if block.whole:
            packer.add_block(place, block, block.text)
    for excerpt in excerpts:
        if excerpt.pinned:
            packer.add_part_of(excerpt, packer.room // 2)
    packer.keep_free(listed)
    best = heapq.nlargest(_MOST_EXCERPTS, excerpts, key=lambda excerpt: excerpt.value)
    _compete(packer, blocks, best)
    if best and not packer.quotes:
        packer.add_part_of(best[0], packer.room)
    return packer.result(blocks, best)


def _compete(packer: "_Packer", blocks: Sequence[Block], excerpts: list[Excerpt]) -> None:
    """An excerpt's true cost is known only once its file is read and its neighbours placed, so it may queue again."""
    offers: list[tuple[Part, int, str]] = [(excerpt, 0, "") for excerpt in excerpts]
    queue = [(-e.value / ((e.end - e.start + 1) * _LINE_BYTES / 2), n, False) for n, e in enumerate(excerpts)]
    for place, block in enumerate(blocks):
        # The short form has most of a block's worth; the long form must earn its extra bytes.
        short = block.short or block.text
        forms = [(short, block.value / max(size(short), 1))]
        if short != block.text:
            forms.append((block.text, min(forms[0][1], block.value / 2 / max(size(block.text) - size(short), 1))))
        for text, density in forms:
            queue.append((-density, len(offers), True))
            offers.append((block, place, text))
    heapq.heapify(queue)
    while queue and packer.room > _LINE_BYTES:
        _, number, priced = heapq.heappop(queue)
        part, place, text = offers[number]
        if isinstance(part, Block):
            packer.add_block(place, part, text)
        elif priced:
            if part.path in packer.chosen or part.size < packer.room:  # Read no file that cannot fit.
                packer.add_excerpt(part, packer.room)
        elif cost := packer.estimate(part):
            heapq.heappush(queue, (-part.value / cost, number, True))


class _Packer:
    def __init__(self, lines: FileLines, room: int, max_files: int) -> None:
        self.lines = lines
        self.room = room
        self.max_files = max_files
        self.blocks: dict[int, str] = {}
        self.chosen: dict[str, set[int]] = {}
        self.quotes: dict[str, str] = {}
        self.opened: set[str] = set()
        self.kept_free: dict[str, int] = {}

    def keep_free(self, listed: Mapping[str, int]) -> None:
        most = self.room // _LISTED_SHARE
        for path, cost in listed.items():
            if path not in self.chosen and cost <= most:
                most -= cost
                self.room -= cost
                self.kept_free[path] = cost

    def add_block(self, place: int, block: Block, text: str) -> None:
        if size(text) > size(self.blocks.get(place, "")) and self._pay(block.section, self.blocks.get(place), text):
            self.blocks[place] = text

    def estimate(self, excerpt: Excerpt) -> int:
        """Return about how many bytes an excerpt takes, or 0 if it cannot be added."""
        is_new = excerpt.path not in self.chosen
        if is_new and (len(self.chosen) >= self.max_files or self.room < 4 * _LINE_BYTES):
            return 0
        cost = excerpt.size or len("\n".join(self.lines[excerpt.path][excerpt.start - 1 : excerpt.end]))
        marks = 2 if is_new else 1  # a cut's mark, and a new file's heading
        return cost + _LINE_BYTES * (marks + len(excerpt.signatures)) if cost else 0

    def add_excerpt(self, excerpt: Excerpt, limit: int) -> bool:
        path, lines = excerpt.path, self.lines[excerpt.path]
        known = self.chosen.get(path, set())
        wanted = set(range(max(excerpt.start, 1), min(excerpt.end, len(lines)) + 1))
        if not wanted or (not known and len(self.chosen) >= self.max_files):
            return False
        wanted.update(number for number in excerpt.signatures if 1 <= number <= len(lines))
        if sum(len(lines[number - 1]) for number in wanted - known) > limit:
            return False
        text = _quote(path, lines, _runs_of(lines, known | wanted))
        if not self._pay("code", self.quotes.get(path), text):
            return False
        self.room += self.kept_free.pop(path, 0)
        self.chosen[path], self.quotes[path] = known | wanted, text
        return True

    def add_part_of(self, excerpt: Excerpt, limit: int) -> None:
        """Add an excerpt, closing in on its line of interest until it fits."""
        start, end, focus = excerpt.start, excerpt.end, excerpt.focus or excerpt.start
        while not self.add_excerpt(excerpt._replace(start=start, end=end), limit) and end > start:
            start, end = (start + focus + 1) // 2, (end + focus) // 2
            limit = self.room if end - start < _LEAST_LINES else limit

    def _pay(self, section: str, before: str | None, text: str) -> bool:
        cost = size(text) + (_GAP if before is None else -size(before))
        cost += 0 if section in self.opened else size(heading(section)) + _GAP
        if cost > self.room:
            return False
        self.room -= cost
        self.opened.add(section)
        return True

    def result(self, blocks: Sequence[Block], excerpts: list[Excerpt]) -> Packed:
        worth = dict.fromkeys(self.chosen, 0.0)
        for excerpt in excerpts:
            if excerpt.path in worth:
                worth[excerpt.path] += excerpt.value
        paths = sorted(worth, key=lambda path: -worth[path])
        sections: dict[str, list[str]] = {}
        for place, text in sorted(self.blocks.items()):
            sections.setdefault(blocks[place].section, []).append(text)
        if paths:
            sections["code"] = [self.quotes[path] for path in paths]
        snippets = [Snippet(path, *run) for path in paths for run in _runs_of(self.lines[path], self.chosen[path])]
        return Packed(sections, snippets)


def _runs_of(lines: list[str], chosen: Collection[int]) -> list[tuple[int, int]]:
    """Return the unbroken runs that cover the chosen line numbers."""
    runs: list[tuple[int, int]] = []
    for number in sorted(chosen):
        gap = number - runs[-1][1] - 1 if runs else -1
        if gap == 0 or (0 < gap < 4 and len("".join(lines[number - 1 - gap : number - 1])) <= _BRIDGED_BYTES):
            runs[-1] = (runs[-1][0], number)
        else:
            runs.append((number, number))
    return runs


def _quote(path: str, lines: list[str], runs: list[tuple[int, int]]) -> str:
    """Return one file's part of the Code section. Each cut is marked with the line that follows it."""
    ranges = ", ".join(f"{start}-{end}" if end > start else str(start) for start, end in runs)
    pieces: list[str] = []
    for start, end in runs:
        if pieces:
            pieces.append(f"⋮ {start}")
        pieces += lines[start - 1 : end]
    language = language_of(path)
    label = _LABELS.get(extension_of(path)) or _LABELS.get(language, language)
    return f"### {path}:{ranges}\n" + fence("\n".join(pieces), label)
