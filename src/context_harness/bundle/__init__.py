"""The parts that compete for room in a bundle. A part's value is roughly the chance that the reader needs it.

`sections.py` makes the blocks and `excerpts.py` the excerpts. `pack.py` fits them to the budget for `render.py`.
"""

from typing import NamedTuple


class Block(NamedTuple):
    """Finished Markdown, with quoted material already fenced. Blocks of a section keep the order they came in."""

    section: str  # its heading, in lower case
    text: str
    value: float
    short: str = ""  # a smaller form, used where `text` does not earn its room
    essential: bool = False  # placed before all else, in its smaller form at least
    whole: bool = False  # placed in full before any code, error or change, if it can fit at all


class Excerpt(NamedTuple):
    """Lines to quote from today's file. The packer reads, redacts, merges and heads them."""

    path: str
    start: int
    end: int
    value: float
    signatures: tuple[int, ...] = ()  # lines that open the definitions around it, quoted too
    pinned: bool = False  # placed before any competing part
    focus: int = 0  # the line to keep if only a part fits
    size: int = 0  # in characters, where that is known without reading the file


Part = Block | Excerpt


class Briefing(NamedTuple):
    """What the work so far adds to a bundle."""

    task: str = ""  # the session's task, for a bundle that was asked for without one
    blocks: tuple[Block, ...] = ()
    excerpts: tuple[Excerpt, ...] = ()  # where the work was heading
    query: str = ""  # further words to rank by, such as the last findings
    authors: dict[str, str] = {}  # noqa: RUF012
    ranker_weight: float = 1.0  # scales the ranker's own excerpts against `excerpts`; at 0 nothing is searched
    lead: str = ""  # finished Markdown that stands under "Task" in place of the task

    @property
    def knows_its_lines(self) -> bool:
        return self.ranker_weight < 1
