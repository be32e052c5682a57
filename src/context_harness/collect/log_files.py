"""Read a log file of any size, scanning only what was appended since the last time."""

import math
import os
import stat
import time
from typing import BinaryIO, NamedTuple
from zlib import crc32

from context_harness import __version__
from context_harness.base.text import decode
from context_harness.base.workspace import Workspace
from context_harness.collect.failures import merge, readable, scan
from context_harness.collect.records import Failure

_FORMAT = 2  # of the saved progress: raise it when failures are found or redacted differently
WINDOW = 50 * 1024 * 1024
_STEP = 2_000_000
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


def read_failures(workspace: Workspace, path: str, source: str, deadline: float = math.inf) -> Scanned:
    """Return the failures in the last 50 MB of a log. Raise OSError if it is no text file.

    Past the deadline, by the monotonic clock, only the log's end is read. The next scan gets further.
    """
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file")
    with open(path, "rb") as file:
        log = _Log(workspace, file, source, status)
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
    return Scanned([f._replace(time=min(f.time or status.st_mtime, status.st_mtime)) for f in failures], unread)


class _Log:
    def __init__(self, workspace: Workspace, file: BinaryIO, source: str, status: os.stat_result) -> None:
        self.workspace, self.file, self.source, self.status = workspace, file, source, status
        self.cache_name = f"log-{crc32(os.fsencode(source)):08x}.json"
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

    def advance(self, progress: _Progress, end: int) -> _Progress:
        # Only the first part of a UTF-16 log has the mark that says how to read it.
        data = (self.mark if progress.offset else b"") + self.read(progress.offset, end)
        text = decode(data).replace("\0", "")  # Rotating a log in place pads it with zeros.
        found = scan(readable(text), self.source, self.status.st_mtime)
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
            saved = self.workspace.load_cache(self.cache_name)
            offset, lines, rows = saved["progress"]
            only_grown = self.status.st_size > saved["size"] or self.status.st_mtime_ns == saved["written"]
            if only_grown and saved["fingerprint"] == self._fingerprint(offset):
                return _Progress(offset, lines, tuple(Failure(*row)._replace(frames=()) for row in rows))
        except (OSError, ValueError, TypeError, KeyError):
            pass
        return _Progress()

    def save(self, progress: _Progress) -> None:
        saved = {
            "size": self.status.st_size,
            "written": self.status.st_mtime_ns,
            "fingerprint": self._fingerprint(progress.offset),
            "progress": progress,
        }
        self.workspace.save_cache(self.cache_name, saved)
