"""Fit blocks, the map of files and excerpts into a budget, the most needed first."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from context_harness.base.hints import NamedTuple
from context_harness.base.kinds import extension_of
from context_harness.base.text import count, fence, shorten, size
from context_harness.base.workspace import Workspace
from context_harness.bundle import Block, Excerpt, FileMap
from context_harness.collect.files import ignore_filter
from context_harness.collect.source import Unusable, read_source
from context_harness.index.outline import language_of

_LONGEST_LINE = 1500  # characters; a longer one is data, and is quoted only by its start
_CUT_LINE_BYTES = 200
_GAP = 2  # the blank line before each part
_LEAST_LINES = 5
_BRIDGED_BYTES = 24  # Quoting a gap this small is shorter than marking it.
_LABELS = {"javascript": "js", "typescript": "ts", "python": "py", "c_sharp": "cs"}  # of a fence, by the grammar
_OWN_LABELS = {"ipynb": "py", "vue": "vue", "svelte": "svelte"}  # by the extension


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
        text = ""
        if not self.is_ignored(path):
            with suppress(Unusable):
                text = read_source(self.workspace, path)
        self[path] = lines = text.removesuffix("\n").split("\n") if text else []
        for place, line in enumerate(lines):
            if len(line) > _LONGEST_LINE:
                lines[place] = shorten(line, _CUT_LINE_BYTES)
        return lines


class Packed(NamedTuple):
    sections: dict[str, list[str]]  # in the bundle's order
    snippets: list[Snippet]


def heading(section: str) -> str:
    return f"## {section.capitalize()}"


def pack(
    blocks: Sequence[Block], files: FileMap, excerpts: Sequence[Excerpt], lines: FileLines, room: int, max_files: int
) -> Packed:
    """Return what fits in `room` bytes. The excerpts come best first; only a pinned one, or the best, is ever cut."""
    packer = _Packer(lines, room, max_files)
    by_value = sorted(enumerate(blocks), key=lambda pair: -pair[1].value)
    for place, block in by_value:
        if block.essential:
            packer.add_block(place, block, block.short or block.text)
    for excerpt in excerpts:
        if excerpt.pinned:
            packer.add_part_of(excerpt, packer.room // 2)

    packer.add_map(files, int(packer.room * files.share))
    for place, block in by_value:
        packer.add_block(place, block, block.short or block.text)
    if excerpts and not packer.quotes:
        packer.add_part_of(excerpts[0], packer.room)
    for place, block in by_value:
        if block.essential:
            packer.add_block(place, block, block.text)
    for excerpt in excerpts:
        packer.add_excerpt(excerpt, packer.room)

    for place, block in by_value:
        packer.add_block(place, block, block.text)
    packer.add_map(files, size(packer.map) + packer.room)
    return packer.result(blocks, list(files.rows))


class _Packer:
    def __init__(self, lines: FileLines, room: int, max_files: int) -> None:
        self.lines = lines
        self.room = room
        self.max_files = max_files
        self.blocks: dict[int, str] = {}  # by their place in the bundle
        self.map = ""
        self.quoted_lines: dict[str, set[int]] = {}
        self.quotes: dict[str, str] = {}
        self.opened_sections: set[str] = set()

    def add_block(self, place: int, block: Block, text: str) -> None:
        before = self.blocks.get(place, "")
        if size(text) > size(before) and self._pay(block.section, before, text):
            self.blocks[place] = text

    def add_map(self, files: FileMap, limit: int) -> None:
        """Add as many of the first rows as fit in `limit` bytes, and count the rest."""
        rows = list(files.rows.values())
        for length in range(len(rows), 0, -1):
            shown = [*files.remarks, *rows[:length]]
            if length < len(rows):
                shown.append(f"[… {count(len(rows) - length, 'more file')}]")
            if sum(map(len, shown)) > limit:
                continue
            text = f"{files.legend}\n" + fence("\n".join(shown))
            if size(text) <= limit and self._pay("files", self.map, text):
                self.map = text
                return

    def add_excerpt(self, excerpt: Excerpt, limit: int) -> bool:
        """Add all of an excerpt, unless its new lines come to more than `limit` bytes."""
        path = excerpt.path
        known = self.quoted_lines.get(path, set())
        if not known and len(self.quotes) >= self.max_files:
            return False
        lines = self.lines[path]
        wanted = set(range(max(excerpt.start, 1), min(excerpt.end, len(lines)) + 1)).difference(*excerpt.omitted)
        if not wanted:
            return False
        wanted.update(number for number in excerpt.signatures if 1 <= number <= len(lines))
        if sum(len(lines[number - 1]) for number in wanted - known) > limit:
            return False
        text = _quote(path, lines, _runs_of(lines, known | wanted))
        if not self._pay("code", self.quotes.get(path, ""), text):
            return False
        self.quoted_lines[path] = known | wanted
        self.quotes[path] = text
        return True

    def add_part_of(self, excerpt: Excerpt, limit: int) -> None:
        """Add an excerpt, closing in on its line of interest until it fits."""
        start, end = excerpt.start, excerpt.end
        focus = excerpt.focus or excerpt.start
        while not self.add_excerpt(excerpt._replace(start=start, end=end), limit) and end > start:
            start = (start + focus + 1) // 2
            end = (end + focus) // 2
            if end - start < _LEAST_LINES:
                limit = self.room

    def _pay(self, section: str, before: str, text: str) -> bool:
        """Take the room for `text` in place of `before`, if there is enough."""
        cost = size(text) - size(before)
        if not before:
            cost += _GAP
        if section not in self.opened_sections:
            cost += size(heading(section)) + _GAP
        if cost > self.room:
            return False
        self.room -= cost
        self.opened_sections.add(section)
        return True

    def result(self, blocks: Sequence[Block], order: list[str]) -> Packed:
        """The quotes follow the `order` of the map, after those of files that it lacks."""
        paths = [path for path in self.quotes if path not in order] + [path for path in order if path in self.quotes]
        sections: dict[str, list[str]] = {}
        for place, text in sorted(self.blocks.items()):
            sections.setdefault(blocks[place].section, []).append(text)
        if self.map:
            sections["files"] = [self.map]
        if self.quotes:
            sections["code"] = [self.quotes[path] for path in paths]
        snippets: list[Snippet] = []
        for path in paths:
            snippets += (Snippet(path, *run) for run in _runs_of(self.lines[path], self.quoted_lines[path]))
        return Packed(sections, snippets)


def _runs_of(lines: list[str], chosen: Collection[int]) -> list[tuple[int, int]]:
    """Return the unbroken runs that cover the chosen line numbers."""
    runs: list[tuple[int, int]] = []
    for number in sorted(chosen):
        gap = lines[runs[-1][1] : number - 1] if runs else []
        if runs and len(gap) < 4 and len("".join(gap)) <= _BRIDGED_BYTES:
            runs[-1] = (runs[-1][0], number)
        else:
            runs.append((number, number))
    return runs


def line_range(start: int, end: int) -> str:
    if end > start:
        return f"{start}-{end}"
    return str(start)


def _quote(path: str, lines: list[str], runs: list[tuple[int, int]]) -> str:
    """Return one file's part of the Code section. Each cut is marked with the line that follows it."""
    ranges = ", ".join(line_range(start, end) for start, end in runs)
    pieces: list[str] = []
    for start, end in runs:
        if pieces:
            pieces.append(f"⋮ {start}")
        pieces += lines[start - 1 : end]
    language = language_of(path)
    label = _OWN_LABELS.get(extension_of(path)) or _LABELS.get(language, language)
    return f"### {path}:{ranges}\n" + fence("\n".join(pieces), label)
