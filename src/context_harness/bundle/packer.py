"""Fill a budget with the parts that are worth most for their size."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from context_harness.base.text import size
from context_harness.bundle.parts import Block, Excerpt
from context_harness.bundle.quotes import Snippet, Sources, quote, runs_of

HEADINGS = {
    "handoff": "## Handoff",
    "errors": "## Errors",
    "changes": "## Changes",
    "code": "## Code",
}
_GAP = 2  # the blank line before each part
_LINE_BYTES = 40  # a guess, until the file has been read
_MOST_EXCERPTS = 400
_LEAST_LINES = 5


class Packed(NamedTuple):
    sections: dict[str, list[str]]  # in the bundle's order
    snippets: list[Snippet]


def pack(blocks: Sequence[Block], excerpts: Sequence[Excerpt], sources: Sources, room: int, max_files: int) -> Packed:
    """Place what is essential, then what is pinned, then the rest by value per byte."""
    packer = _Packer(sources, room, max_files)
    for place, block in sorted(enumerate(blocks), key=lambda pair: -pair[1].value):
        if block.essential:
            packer.add_block(place, block, block.short or block.text)
    for place, block in enumerate(blocks):
        if block.section == "errors" and block.value >= 0.5 and size(block.short or block.text) < packer.room // 3:
            packer.add_block(place, block, block.short or block.text)
            break
    for excerpt in excerpts:
        if excerpt.pinned:
            packer.add_part_of(excerpt, packer.room // 2)
    best = heapq.nlargest(_MOST_EXCERPTS, excerpts, key=lambda excerpt: excerpt.value)
    _compete(packer, blocks, best)
    if best and not packer.quotes:
        packer.add_part_of(best[0], packer.room)
    return packer.result(blocks, best)


def _compete(packer: "_Packer", blocks: Sequence[Block], excerpts: list[Excerpt]) -> None:
    """An excerpt's true cost is known only once its file is read and its neighbours placed, so it may queue again."""
    offers: list[tuple[Excerpt | Block, int, str]] = [(excerpt, 0, "") for excerpt in excerpts]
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
            if part.path in packer.chosen or part.size < packer.room:  # Reading a file is the dear part.
                packer.add_excerpt(part, packer.room)
        elif cost := packer.estimate(part):
            heapq.heappush(queue, (-part.value / cost, number, True))


class _Packer:
    def __init__(self, sources: Sources, room: int, max_files: int) -> None:
        self.sources, self.room, self.max_files = sources, room, max_files
        self.blocks: dict[int, str] = {}
        self.chosen: dict[str, set[int]] = {}
        self.quotes: dict[str, str] = {}
        self.opened: set[str] = set()

    def add_block(self, place: int, block: Block, text: str) -> None:
        if size(text) > size(self.blocks.get(place, "")) and self._pay(block.section, self.blocks.get(place), text):
            self.blocks[place] = text

    def estimate(self, excerpt: Excerpt) -> int:
        """Return about how many bytes an excerpt takes, or 0 if it cannot be added."""
        is_new = excerpt.path not in self.chosen
        if is_new and (len(self.chosen) >= self.max_files or self.room < 4 * _LINE_BYTES):
            return 0
        cost = excerpt.size or len("\n".join(self.sources[excerpt.path][excerpt.start - 1 : excerpt.end]))
        return cost and cost + _LINE_BYTES * (1 + is_new + len(excerpt.signatures))

    def add_excerpt(self, excerpt: Excerpt, limit: int) -> bool:
        path, lines = excerpt.path, self.sources[excerpt.path]
        known = self.chosen.get(path, set())
        wanted = set(range(max(excerpt.start, 1), min(excerpt.end, len(lines)) + 1))
        if not wanted or (not known and len(self.chosen) >= self.max_files):
            return False
        wanted.update(number for number in excerpt.signatures if 1 <= number <= len(lines))
        if sum(len(lines[number - 1]) for number in wanted - known) > limit:
            return False
        text = quote(path, lines, runs_of(lines, known | wanted))
        if not self._pay("code", self.quotes.get(path), text):
            return False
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
        cost += 0 if section in self.opened else size(HEADINGS[section]) + _GAP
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
        sections = {
            section: [text for place, text in sorted(self.blocks.items()) if blocks[place].section == section]
            for section in HEADINGS
        } | {"code": [self.quotes[path] for path in paths]}
        snippets = [Snippet(path, *run) for path in paths for run in runs_of(self.sources[path], self.chosen[path])]
        return Packed({section: parts for section, parts in sections.items() if parts}, snippets)
