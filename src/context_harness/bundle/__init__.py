"""The parts of a bundle: `sections.py` makes the blocks, `file_map.py` the map and `excerpts.py` the excerpts.

`pack.py` fits them to the budget for `render.py`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Block(NamedTuple):
    """Finished Markdown, with quoted material already fenced. Blocks of a section keep the order they came in."""

    section: str  # its heading, in lower case
    text: str
    value: float  # roughly the chance that the reader needs it
    short: str = ""  # a smaller form, used where `text` does not fit
    essential: bool = False  # placed before all else, in its smaller form at least


class Excerpt(NamedTuple):
    """Lines to quote from today's file. The packer reads, redacts, merges and heads them."""

    path: str
    start: int
    end: int
    value: float
    signatures: tuple[int, ...] = ()  # lines that open the definitions around it, quoted too
    pinned: bool = False  # placed before the map, and cut if need be
    focus: int = 0  # the line to keep if only a part fits
    omitted: tuple[range, ...] = ()  # lines within it that are cut, such as a long docstring


class FileMap(NamedTuple):
    """The likely files, best first. The packer keeps as many rows as fit."""

    rows: Mapping[str, str]  # by path
    remarks: Sequence[str] = ()  # what stands above the rows, such as the similar commit
    legend: str = ""
    share: float = 0  # of the room, which it gets before the code


class Briefing(NamedTuple):
    """What the work so far adds to a bundle."""

    task: str = ""  # the session's task, for a bundle that was asked for without one
    blocks: tuple[Block, ...] = ()
    query: str = ""  # further words to rank by, such as the last findings
    authors: Mapping[str, str] = {}  # by path, the title of the assistant whose work changed it, where that is known
