"""Read one git diff, and those of the submodules in it, as files and hunks with their secrets removed."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from context_harness.base import git
from context_harness.base.hints import NamedTuple
from context_harness.base.text import decode, shorten
from context_harness.base.workspace import Workspace
from context_harness.collect.files import optional_text
from context_harness.collect.source import Unusable, is_generated, read_source, reason_to_skip
from context_harness.redact import env_values, redact

_SECONDS = 5
_DIFF_BYTES, _MEASURED_DIFF_BYTES = 400_000, 4_000_000
_FILE_BYTES = 60_000
_LINE_BYTES = 1000
_SUBMODULE_MODE = "160000"
_STATES = {"A": "new", "D": "deleted", "U": "in conflict"}
# Git's plumbing heeds none of the user's settings for how a diff looks, and runs no external diff program.
_SETTINGS = ("-c", "core.bigFileThreshold=1m", "-c", "core.safecrlf=false", "-c", "diff.suppressBlankEmpty=false")
_NAMES = ("--raw", "-z", "--no-abbrev", "--ignore-submodules=none")
_PATCH = ("--patch", "--find-renames", "-l100", "--no-ext-diff", "--no-textconv")
#   :100644 100644 1a2b… 3c4d… M␀cart.py␀        :100644 100644 1a2b… 3c4d… R087␀old.py␀new.py␀
_ENTRY = (
    r"(?<![^\0]):\d+ (?P<mode>\d+) (?P<old>\w+) (?P<new>\w+) "
    r"(?:R\d+\0(?P<was>[^\0]+)|(?P<state>\w))\0(?P<path>[^\0]+)"
)
#   3→1→cart.py␀        3→1→␀old.py␀new.py␀        -→-→logo.png␀
_SIZE = r"(?<=\0)(?P<added>\d+|-)\t(?P<removed>\d+|-)\t(?:\0[^\0]+\0)?(?P<path>[^\0]+)"
#   +    "total = df.sum()\n",      A cell's lines are indented by four or eight spaces, and outputs by more or less.
_CELL_LINE = rb'[-+ ](?: {4}| {8})"(?:[^"\\]|\\.)*+",?\r?$'


class Hunk(NamedTuple):
    path: str
    start: int  # its lines in the file after the change
    end: int
    text: str  # from the @@ line on


class ChangedFile(NamedTuple):
    path: str
    state: str = ""  # such as "new" or "deleted"; empty for a plain edit
    lines: tuple[int, int] | None = None  # added and removed, where they were counted
    size: int = 0  # of its patch, in bytes
    read_hunks: Callable[[], list[Hunk]] = list  # Removing secrets takes time, and few files are shown.
    was: str = ""  # its path before it was renamed


class DiffReader:
    """Reads diffs within limits. Where git fails or is slow it gives the files' names, and notes why in `gaps`."""

    def __init__(self, workspace: Workspace, count_lines: bool = False) -> None:
        self.workspace = workspace
        self.count_lines = count_lines  # Git must then compare every file before it prints anything.
        self.limit = _MEASURED_DIFF_BYTES if count_lines else _DIFF_BYTES
        self.gaps: list[str] = []
        self.has_more = False  # A diff had so many files that not even their names were all read.

    def between(self, old: str, new: str = "", paths: Sequence[str] = (), folder: str = "") -> list[ChangedFile]:
        """Compare two commits or, without `new`, one with the working tree. `folder` is a submodule's, with its "/"."""
        command = ("diff-tree", "-r", old, new) if new else ("diff-index", old)
        sizes = ("--numstat",) if self.count_lines else ()
        try:
            output = self._output(folder, *command, *_NAMES, *sizes, *_PATCH, "--", *paths)
        except git.GitError as error:
            self.gaps.append(str(error))
            return self._names_only(old, new or "HEAD", folder)
        listing, _, patches = output.partition(b"\0diff --git ")
        is_cut = len(output) >= self.limit
        if is_cut and not patches:
            self.has_more = True
            listing = listing.rpartition(b"\0")[0]
        bodies = _patch_bodies(patches, is_cut)
        counted = {found["path"]: found for found in re.finditer(_SIZE, os.fsdecode(listing))}
        files = []
        for entry in re.finditer(_ENTRY, os.fsdecode(listing)):
            name = entry["path"]
            if entry["mode"] == _SUBMODULE_MODE:
                files += self._submodule(folder + name, entry["old"], entry["new"] if new else "")
            elif name in counted or self.has_more or not self.count_lines:  # A file that was only touched has no count.
                files.append(self._file(folder, entry, counted.get(name), bodies.get(name, b"")))
        return files

    def untracked(self, path: str) -> ChangedFile:
        """Describe a file that git does not know yet."""
        try:
            is_small = os.path.getsize(self.workspace.path(path)) <= _FILE_BYTES
            text = read_source(self.workspace, path) if is_small or self.count_lines else ""
        except (OSError, Unusable):
            text = ""
        if not text.strip():
            return ChangedFile(path, "new")
        lines = text.removesuffix("\n").split("\n")
        body = "".join(f"\n+{shorten(line, _LINE_BYTES)}" for line in lines) if is_small else ""
        hunk = Hunk(path, 1, len(lines), f"@@ -0,0 +1,{len(lines)} @@{body}")
        hunks = [hunk] if is_small and not is_generated(text) else []
        return ChangedFile(path, "new", (len(lines), 0), len(text), hunks.copy)

    def _file(self, folder: str, entry: re.Match[str], counted: re.Match[str] | None, body: bytes) -> ChangedFile:
        path = folder + entry["path"]
        was = folder + entry["was"] if entry["was"] else ""
        lines = (int(counted["added"]), int(counted["removed"])) if counted and counted["added"] != "-" else None
        if path.endswith(".ipynb"):
            body = _without_outputs(body)
        if len(body) > _FILE_BYTES or reason_to_skip(path) or reason_to_skip(was):
            body = b""
        state = _STATES.get(entry["state"], "")
        return ChangedFile(path, state, lines, len(body), partial(self._hunks, path, body), was)

    def _submodule(self, path: str, old: str, new: str) -> list[ChangedFile]:
        """Return the files that changed in a submodule, or only its name if it is new or not checked out."""
        files = []
        if old.strip("0") and self.workspace.contains(path) and os.path.exists(self.workspace.path(f"{path}/.git")):
            files = self.between(old, new, folder=f"{path}/")
            if not new:
                files += (self.untracked(f"{path}/{name}") for name in self._untracked_in(path))
        return files or [ChangedFile(path, "submodule")]

    def _untracked_in(self, folder: str) -> list[str]:
        try:
            return git.split_paths(self._output(folder, "ls-files", "-z", "--others", "--exclude-standard"))[:100]
        except git.GitError as error:
            self.gaps.append(str(error))
            return []

    def _names_only(self, old: str, new: str, folder: str) -> list[ChangedFile]:
        """Names need no file's content, so they are quick, and a clone without blobs has them."""
        try:
            listing = os.fsdecode(self._output(folder, "diff-tree", "-r", old, new, *_NAMES, "--"))
        except git.GitError:
            return []
        return [self._file(folder, entry, None, b"") for entry in re.finditer(_ENTRY, listing)]

    def _output(self, folder: str, *arguments: str) -> bytes:
        call = git.Call(self.workspace.path(folder), *_SETTINGS, "--literal-pathspecs", *arguments)
        return call.beginning(self.limit, _SECONDS)

    def _hunks(self, path: str, body: bytes) -> list[Hunk]:
        if not body or is_generated(optional_text(self.workspace, path, 600)):
            return []
        parts = decode(body + b"\n").rstrip("\n").split("\n@@ ")
        # To git, all of a file with CR line ends is one line.
        return [self._hunk(path, part) for part in parts if all(line.count("\r") < 2 for line in part.split("\n"))]

    def _hunk(self, path: str, text: str) -> Hunk:
        header, *lines = text.split("\n")
        ranges, _, context = header.partition(" @@")
        start, _, length = ranges.partition("+")[2].partition(",")
        # Git's guess at the enclosing definition is any earlier line, cut short: it could be a part of a secret.
        definition = re.match(r" (?:[\w*&<>:\[\]]+ )*(?:\w+(?=\()|(?:class|struct|impl|interface|func) \w+)", context)
        # Without its sign, each line reads as it does in the file.
        cleaned = redact("\n".join(line[1:] for line in lines), path, env_values(self.workspace)).split("\n")
        body = (
            line[:1] + shorten(clean.lstrip("\ufeff"), _LINE_BYTES) for line, clean in zip(lines, cleaned, strict=False)
        )
        first = max(int(start), 1)
        title = f"@@ {ranges} @@{redact(definition[0]) if definition else ''}"
        return Hunk(path, first, first + max(int(length or 1), 1) - 1, "\n".join([title, *body]))


def _without_outputs(body: bytes) -> bytes:
    """Return the hunks of a notebook's patch that change a cell, with only the cells' own lines."""
    hunks = []
    for hunk in body.split(b"\n@@ "):
        header, *lines = hunk.split(b"\n")
        kept = [header]
        for is_cell, run in groupby(lines, key=lambda line: bool(re.match(_CELL_LINE, line))):
            kept += run if is_cell else [b" [outputs and metadata cut]"]
        if any(line.startswith((b"+", b"-")) for line in kept[1:]):
            hunks.append(b"\n".join(kept))
    return b"\n@@ ".join(hunks)


def _patch_bodies(patches: bytes, is_cut: bool) -> dict[str, bytes]:
    """Return each file's hunks, from after the first "@@ ", by the file's latest name."""
    each = patches.split(b"\ndiff --git ")
    if is_cut:
        each.pop()
    bodies = {}
    for patch in each:
        header, _, body = patch.partition(b"\n@@ ")
        if sides := re.findall(rb"\n(?:--- a|\+\+\+ b)/([^\t\n]+)", header):
            bodies[os.fsdecode(sides[-1])] = body
    return bodies
