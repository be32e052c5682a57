"""Read a log file of any size, scanning only what was appended since the last time."""

import math
import os
import re
import stat
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple
from zlib import crc32

from context_harness import __version__
from context_harness.base import state
from context_harness.base.text import decode
from context_harness.base.workspace import Workspace
from context_harness.collect.failures import merge, readable, scan
from context_harness.collect.records import Failure

_FORMAT = 3  # of the saved progress: raise it when failures are found or redacted differently
WINDOW = 50 * 1024 * 1024
_STEP = 1_000_000  # Progress is saved after each.
_HURRIED_END = 300_000
_OPEN_END = 32_000  # always scanned again, as a failure there may be half written
_WORTH_SAVING = 100_000
_SAMPLE = 4096
_UTF_16 = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


class _Progress(NamedTuple):
    """The part of a log that has been scanned for good."""

    offset: int = 0
    lines: int | None = 0  # None where a part of the log was skipped
    failures: tuple[Failure, ...] = ()


class Scanned(NamedTuple):
    failures: list[Failure]  # oldest first
    unread: int  # the bytes that were passed over for lack of time
    ending: str  # as it would look in a terminal, and not yet redacted


def read_failures(
    workspace: Workspace, path: str, source: str, deadline: float = math.inf, known: Sequence[str] = ()
) -> Scanned:
    """Return the failures in the last 50 MB of a log. Raise OSError if it is no text file.

    Past the deadline, by the monotonic clock, only the log's end is read. The next scan gets further.
    """
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file")
    with open(path, "rb") as file:
        log = _Log(workspace, file, source, status, known)
        progress = log.saved_progress()
        if status.st_size - progress.offset > WINDOW + _SAMPLE:
            progress = _Progress(log.boundary(status.st_size - WINDOW - _SAMPLE), None)
        unread = 0
        while status.st_size - progress.offset > _WORTH_SAVING + _OPEN_END:
            if time.monotonic() > deadline and status.st_size - progress.offset > _HURRIED_END:
                resumed = log.boundary(status.st_size - _HURRIED_END)
                unread, progress = resumed - progress.offset, _Progress(resumed, None, progress.failures)
                break
            progress = log.advance(progress, log.boundary(min(progress.offset + _STEP, status.st_size - _OPEN_END)))
            log.save(progress)
        failures = log.advance(progress, status.st_size).failures
        last_part = log.boundary(status.st_size - _OPEN_END) if status.st_size > _OPEN_END else 0
        ending = readable(log.text(last_part, status.st_size))
    dated = [failure._replace(time=min(failure.time or status.st_mtime, status.st_mtime)) for failure in failures]
    return Scanned(dated, unread, ending)


def forget_deleted_logs(workspace: Workspace, in_use: Collection[str]) -> None:
    """Remove the saved progress of each log that is gone. It holds the log's failures."""
    needed = set(map(_cache_name, in_use))
    for name in state.files(workspace, "cache").keys() - needed:
        if re.fullmatch(r"log-[a-f\d]{8}\.json", name):
            saved = state.load_cache(workspace, name)
            source = saved.get("source") if isinstance(saved, dict) else None
            if not isinstance(source, str) or not os.path.isfile(workspace.path(source)):
                with suppress(OSError):
                    state.remove(workspace, f"cache/{name}")


def _cache_name(source: str) -> str:
    return f"log-{crc32(os.fsencode(source)):08x}.json"


class _Log:
    def __init__(
        self, workspace: Workspace, file: BinaryIO, source: str, status: os.stat_result, known: Sequence[str]
    ) -> None:
        self.workspace, self.file, self.source, self.status = workspace, file, source, status
        self.known = known
        self.cache_name = _cache_name(source)
        self.head = file.read(_SAMPLE)
        self.mark = self.head[:2] if self.head[:2] in _UTF_16 else b""
        controls = len(self.head) - len(self.head.translate(None, bytes([*range(1, 7), *range(14, 27)])))
        if not self.mark and controls > len(self.head) / 50:
            raise OSError(0, "not a text file")

    def read(self, start: int, end: int) -> bytes:
        self.file.seek(start)
        return self.file.read(end - start)

    def boundary(self, offset: int) -> int:
        """Return the start of a line soon after `offset`, where possible one that no trace continues on."""
        offset -= offset % 2
        ahead = self.read(offset, offset + _SAMPLE)
        encoding = _UTF_16.get(self.mark, "ascii")
        for start in ("\n20", "\n[", '\n{"', "\nINFO", "\nTraceback", "\n"):
            at = ahead.find(start.encode(encoding))
            if at >= 0 and not (self.mark and at % 2):
                return offset + at + len("\n".encode(encoding))
        return offset

    def text(self, start: int, end: int) -> str:
        # Only the first part of a UTF-16 log has the mark that says how to read it.
        data = (self.mark if start else b"") + self.read(start, end)
        return decode(data).replace("\0", "")  # Rotating a log in place pads it with zeros.

    def advance(self, progress: _Progress, end: int) -> _Progress:
        text = self.text(progress.offset, end)
        found = scan(readable(text), self.source, self.status.st_mtime, self.known)
        before = progress.lines
        found = [failure._replace(line=0 if before is None else before + failure.line) for failure in found]
        lines = None if before is None else before + text.count("\n")
        return _Progress(end, lines, tuple(merge([*progress.failures, *found]) if progress.failures else found))

    def _fingerprint(self, offset: int) -> list[object]:
        """Return what tells a log that has only grown from one that was rotated or written anew."""
        scanned = self.read(max(offset - _SAMPLE, 0), offset)
        return [_FORMAT, __version__, self.source, self.status.st_ino, crc32(self.head), crc32(scanned)]

    def saved_progress(self) -> _Progress:
        if self.status.st_size <= _WORTH_SAVING + _OPEN_END:
            return _Progress()
        try:
            saved = state.load_cache(self.workspace, self.cache_name)
            offset, lines, rows = saved["progress"]
            only_grown = self.status.st_size > saved["size"] or self.status.st_mtime_ns == saved["written"]
            if only_grown and saved["fingerprint"] == self._fingerprint(offset):
                return _Progress(offset, lines, tuple(Failure(*row)._replace(frames=()) for row in rows))
        except (OSError, ValueError, TypeError, KeyError):
            pass
        return _Progress()

    def save(self, progress: _Progress) -> None:
        saved = {
            "source": self.source,
            "size": self.status.st_size,
            "written": self.status.st_mtime_ns,
            "fingerprint": self._fingerprint(progress.offset),
            "progress": progress,
        }
        state.save_cache(self.workspace, self.cache_name, saved)
