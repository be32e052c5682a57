"""The code where the work stopped: the failing place, the diff in progress, or else the lines that were being read."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile

from context_harness.base import git
from context_harness.base.text import fence, shorten, size
from context_harness.base.workspace import Workspace
from context_harness.collect.source import Unusable, read_source
from context_harness.events import Edit, Event, Read, Reply, Request, Thought
from context_harness.handoff.fit import Room
from context_harness.record.watch import uncommitted_in
from context_harness.wording import only_goes_on
from context_harness.work import Work
from context_harness.work.evidence import Evidence

_HEADING = "## Code"
_LEAST_BYTES = 300
_AROUND_A_FRAME = 6  # lines
_MOST_LINES = 100  # of one read; of a longer one, only the places that were then spoken of are quoted
_LONGEST_READ = 220  # The start of a longer one would only fill the room.
_AFTER_A_NAME = 40
_DIFFED_FILES, _DIFF_BYTES = 3, 2_500
_RECENT_READS = 8
_RECENT_WORDS = 4
_LINE_BYTES = 300
_DEFINITION = r"\b(?:def|class|function|func|fn) (?:\(.*?\) )?(\w+)"


class Code:
    def __init__(self, workspace: Workspace, work: Work, evidence: Evidence, status: git.Status | None) -> None:
        self._workspace, self._evidence, self._status = workspace, evidence, status
        since_request = takewhile(lambda e: not isinstance(e, Request) or only_goes_on(e.text), reversed(work.events))
        self._turn: list[Event] = list(since_request)  # the newest first
        self._task, self._edited = work.task, work.edited
        self._edited_last = list(dict.fromkeys(event.path for event in self._turn if isinstance(event, Edit)))
        self._files: dict[str, list[str]] = {}
        self._quoted: dict[str, set[int]] = {}
        self._diffs: list[str] = []

    def add_failing_place(self, room: Room) -> None:
        for path, line in self._failing_places():
            self._quote(path, line - _AROUND_A_FRAME, line + _AROUND_A_FRAME, room)

    def add_work_in_progress(self, room: Room) -> None:
        if room.free < _LEAST_BYTES:
            return
        self._add_diffs(self._edited_last, room)
        for path, start, end in self._last_reads():
            self._quote(path, start, end, room)

    def add_earlier_edits(self, room: Room) -> None:
        if room.free >= _LEAST_BYTES:
            self._add_diffs([path for path in self._edited if path not in self._edited_last], room)

    def _add_diffs(self, paths: list[str], room: Room) -> None:
        for diff in self._uncommitted_diffs(paths):
            before = self._size()
            self._diffs.append(diff)
            if sum(map(size, self._diffs)) > _DIFF_BYTES or not room.take(self._size() - before):
                self._diffs.pop()

    @property
    def snippets(self) -> list[tuple[str, int, int]]:
        found: list[tuple[str, int, int]] = []
        for path, numbers in self._quoted.items():
            starts = sorted(number for number in numbers if number - 1 not in numbers)
            ends = sorted(number for number in numbers if number + 1 not in numbers)
            found += [(path, start, end) for start, end in zip(starts, ends, strict=True)]
        return found

    def sections(self) -> list[str]:
        quotes = []
        for path, start, end in self.snippets:
            lines = "\n".join(self._files[path][start - 1 : end])
            quotes.append(f"`{path}:{start}-{end}`\n{fence(lines)}")
        return [_HEADING, *self._diffs, *quotes] if quotes or self._diffs else []

    def _size(self) -> int:
        return sum(size(section) + 2 for section in self.sections())

    def _quote(self, path: str, start: int, end: int, room: Room) -> None:
        """Quote some lines, or as many of their first as fit."""
        before, bytes_before = self._quoted.get(path, set()), self._size()
        start, end = max(start, 1), min(end, len(self._lines(path)))
        while end - start >= min(_AROUND_A_FRAME, len(self._lines(path)) - 1) and end >= start:
            self._quoted[path] = before | set(range(start, end + 1))
            if room.take(self._size() - bytes_before):
                return
            end -= _AROUND_A_FRAME
        self._quoted[path] = before

    def _lines(self, path: str) -> list[str]:
        if path not in self._files:
            try:
                text = read_source(self._workspace, path) if self._may_travel(path) else ""
            except Unusable:
                text = ""
            self._files[path] = [shorten(line, _LINE_BYTES) for line in text.removesuffix("\n").split("\n") if text]
        return self._files[path]

    def _may_travel(self, path: str) -> bool:
        """An assistant may read any file, but a handoff goes to another: only what no rule ignores."""
        workspace = self._workspace
        if workspace.relative(path) != path or (workspace.has_git and not self._status):
            return False
        if not workspace.has_git or os.path.isfile(workspace.path(".harnessignore")):
            from context_harness.collect.files import ignore_filter, list_files

            if ignore_filter(workspace)(path) or (not workspace.has_git and path not in list_files(workspace, None)):
                return False
        if not self._status or path in uncommitted_in(self._status):
            return True
        return bool(git.paths_from(workspace, "ls-files", "-z", "--", path))

    def _failing_places(self) -> Iterator[tuple[str, int]]:
        for run in self._evidence.failures[:1]:
            from context_harness.collect.failures import find_failures
            from context_harness.collect.files import list_files
            from context_harness.collect.frames import PathResolver

            resolver = PathResolver(lambda: list_files(self._workspace, self._status), self._workspace)
            for failure in find_failures(run.event.output, "output", resolver)[:1]:
                yield from [(frame.path, frame.line) for frame in failure.frames if frame.path and frame.line][:2]

    def _uncommitted_diffs(self, edited: list[str]) -> Iterator[str]:
        changed = self._status.changed if self._status and self._status.head else ()
        if paths := [path for path in edited if path in changed and self._may_travel(path)][:_DIFFED_FILES]:
            from context_harness.collect.diffs import DiffReader

            files = {file.path: file for file in DiffReader(self._workspace).between("HEAD", paths=paths)}
            for path in paths:
                if path in files and files[path].size <= _DIFF_BYTES and (hunks := files[path].read_hunks()):
                    yield f"`{path}`, uncommitted:\n" + fence("\n".join(hunk.text for hunk in hunks), "diff")

    def _last_reads(self) -> Iterator[tuple[str, int, int]]:
        """Yield the places that were being studied when the work stopped, the likeliest first.

        Work that has come to edit the project's own files stopped there, and the lines that it read have moved.
        """
        from context_harness.base.kinds import is_test

        new = set(self._status.untracked) if self._status else set()  # such as a script that shows the fault
        if any(isinstance(event, Edit) and event.path not in new and self._lines(event.path) for event in self._turn):
            return
        reads = [
            event for event in self._turn if isinstance(event, Read) and not event.search and event.path not in new
        ]
        reads = sorted(reads[:_RECENT_READS], key=lambda read: is_test(read.path))
        spans = [(read.path, max(read.start, 1), read.end or len(self._lines(read.path))) for read in reads]
        said = [event.text[-3_000:] for event in self._turn if isinstance(event, Reply | Thought)][:_RECENT_WORDS]
        said.append(self._task[:3_000])
        for path, start, end in spans:
            if end - start < _MOST_LINES:
                yield path, start, end
            else:
                for line in _spoken_of(self._lines(path), start, end, said):
                    yield path, line - _AROUND_A_FRAME, line + _AFTER_A_NAME
        yield from [(path, start, end) for path, start, end in spans[:2] if end - start < _LONGEST_READ]


def _spoken_of(lines: list[str], start: int, end: int, said: list[str]) -> list[int]:
    """Return the lines that were named by number, quoted, or that define a name which was."""
    found, doubtful = [], []
    shown = range(start, min(end, len(lines)) + 1)
    for text in said:
        found += [int(number) for number in re.findall(r"(?i)\blines? (\d{1,6})", text)]
        for quote in dict.fromkeys(re.findall(r"`([^`\n]{4,120})`|\b(\w*[a-z](?:_|[A-Z])\w+)", text)):
            name = "".join(quote).removesuffix("()")
            if re.fullmatch(r"[\w.]+", name):
                name = name.rpartition(".")[2] or name
            uses = [number for number in shown if name in lines[number - 1]]
            defining = [number for number in uses if name in re.findall(_DEFINITION, lines[number - 1])]
            if len(defining or uses) == 1:
                found += defining or uses
            elif len(uses) <= 3:
                doubtful += uses
    return [number for number in dict.fromkeys([*found, *doubtful]) if number in shown][:4]
