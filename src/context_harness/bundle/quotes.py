"""The Code section: chosen lines of today's files, under headings that say exactly which they are."""

from collections.abc import Collection
from typing import NamedTuple

from context_harness.base.text import fence
from context_harness.base.workspace import Workspace
from context_harness.collect.files import ignore_filter
from context_harness.collect.source import Unusable, read_source
from context_harness.index.languages import language_of

_BRIDGED_BYTES = 24  # Quoting a gap this small is shorter than marking it.
_LABELS = {"javascript": "js", "typescript": "ts", "python": "py", "c_sharp": "cs"}


class Snippet(NamedTuple):
    path: str
    start: int
    end: int


class Sources(dict[str, list[str]]):
    """Each file's lines, read once. A file that may not be quoted has none."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.is_ignored = ignore_filter(workspace)

    def __missing__(self, path: str) -> list[str]:
        try:
            text = "" if self.is_ignored(path) else read_source(self.workspace, path)
        except Unusable:
            text = ""
        self[path] = text.removesuffix("\n").split("\n") if text else []
        return self[path]


def runs_of(lines: list[str], chosen: Collection[int]) -> list[tuple[int, int]]:
    """Return the unbroken runs that cover the chosen line numbers."""
    runs: list[tuple[int, int]] = []
    for number in sorted(chosen):
        gap = number - runs[-1][1] - 1 if runs else -1
        if gap == 0 or (0 < gap < 4 and len("".join(lines[number - 1 - gap : number - 1])) <= _BRIDGED_BYTES):
            runs[-1] = (runs[-1][0], number)
        else:
            runs.append((number, number))
    return runs


def quote(path: str, lines: list[str], runs: list[tuple[int, int]]) -> str:
    """Return one file's part of the Code section. Each cut is marked with the line that follows it."""
    ranges = ", ".join(f"{start}-{end}" if end > start else str(start) for start, end in runs)
    pieces = [f"⋮ {start}\n" * (start > runs[0][0]) + "\n".join(lines[start - 1 : end]) for start, end in runs]
    language = language_of(path)
    return f"### {path}:{ranges}\n" + fence("\n".join(pieces), _LABELS.get(language, language))
