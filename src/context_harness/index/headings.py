"""The sections of a Markdown or reStructuredText file, which are to prose what definitions are to code."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_MARKDOWN = (".md", ".mdx", ".markdown")
_UNDERLINED = (".rst", ".txt")
_LONGEST_TITLE = 120


class Section(NamedTuple):
    title: str
    start: int
    end: int  # with its subsections
    depth: int


def sections(path: str, text: str) -> list[Section]:
    """Return the file's sections, outer before inner; none if it is not prose."""
    if not path.lower().endswith(_MARKDOWN + _UNDERLINED):
        return []
    lines = text.split("\n")
    found: list[Section] = []
    unfinished: list[tuple[int, int]] = []  # level, and place in `found`
    for line, level, title in (_marked if path.lower().endswith(_MARKDOWN) else _underlined)(lines):
        while unfinished and unfinished[-1][0] >= level:
            place = unfinished.pop()[1]
            found[place] = found[place]._replace(end=line - 1)
        found.append(Section(title[:_LONGEST_TITLE], line, len(lines), len(unfinished)))
        unfinished.append((level, len(found) - 1))
    return found


def _marked(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    fence = ""
    for number, line in enumerate(lines, 1):
        if fence:
            fence = "" if line.lstrip().startswith(fence) else fence
        elif line.lstrip().startswith(("```", "~~~")):
            opening = line.lstrip()
            fence = opening[: len(opening) - len(opening.lstrip(opening[0]))]
        elif line.startswith("#"):
            marks, _, title = line.partition(" ")
            if not marks.strip("#") and title.strip():
                yield number, len(marks), title.strip()


def _underlined(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """A level is set by the order in which its underline first appears."""
    levels: dict[str, int] = {}
    for number, (title, rule) in enumerate(pairwise(lines), 1):
        if rule.startswith(("===", "---", "~~~", "^^^")) and not rule.rstrip().strip(rule[0]) and title.strip():
            yield number, levels.setdefault(rule[0], len(levels)), title.strip()
