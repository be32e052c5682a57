"""Collect the failures in the prompt and in logs. Of a large log, only what was appended is scanned again."""

import math
import os
import re
import stat
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from typing import BinaryIO, NamedTuple
from zlib import crc32

from context_harness import __version__
from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.text import decode, shorten, size
from context_harness.base.workspace import Workspace
from context_harness.collect.failures import Failure, merge, readable, scan
from context_harness.collect.files import ignore_filter
from context_harness.config.settings import Config
from context_harness.config.trust import leaves_project
from context_harness.redact import env_values, is_secret_file, redact

PROMPT = "prompt"
_RUNS_SECONDS = 24 * 3600
_HURRIED_SECONDS = 0.7
_MAX_LOGS = 20
_MAX_FAILURES = 40
_COUNTED_BYTES = 100_000
_ENDING_BYTES, _ENDING_LINE_BYTES = 1500, 240  # of a log in which no failure is recognised
_NOT_SEARCHED = ("node_modules", "venv", "site-packages", "__pycache__")

_FORMAT = 4  # of the saved progress: raise it when failures are found or redacted differently
WINDOW = 50 * 1024 * 1024
_STEP = 1_000_000  # Progress is saved after each.
_HURRIED_END = 300_000
_OPEN_END = 32_000  # always scanned again, as a failure there may be half written
_WORTH_SAVING = 100_000
_SAMPLE = 4096
_UTF_16 = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


class Logs(NamedTuple):
    failures: tuple[Failure, ...] = ()
    size: int = 0  # bytes collected, each log counted up to 100,000
    skipped: tuple[str, ...] = ()  # one sentence for each log that could not be used


def collect_logs(config: Config, extra_logs: Sequence[str], prompt: str, hurry: bool = False) -> Logs:
    """Return the likeliest failures of every log, with no frames yet.

    A missing one of `extra_logs`, which the user typed, is an error. With `hurry`, a prompt is waiting, so large
    logs that are new to us are read only in part.
    """
    workspace, now = config.workspace, time.time()
    deadline = time.monotonic() + (_HURRIED_SECONDS if hurry else math.inf)
    requested = [_typed_path(workspace, name) for name in extra_logs]
    skipped: list[str] = []
    found = _configured_logs(config, skipped, now)
    if len(found) > _MAX_LOGS:
        skipped.append(f"Skipped {len(found) - _MAX_LOGS} older logs: only the newest {_MAX_LOGS} are read.")

    known = env_values(workspace)
    pasted = scan(readable(prompt), PROMPT, now, known)
    failures = [failure._replace(requested=True, time=now) for failure in pasted]
    collected = 0
    sources = {path: workspace.relative(path) or path for path in [*requested, *found[:_MAX_LOGS]]}
    for path, source in sources.items():
        named = path in requested or _is_named(source, prompt)
        try:
            if is_secret_file(source):
                raise OSError(0, "it holds secrets")
            scanned = read_failures(workspace, path, source, deadline, known)
            file = os.stat(path)
        except OSError as error:
            skipped.append(f"Skipped the log {source}: {(error.strerror or 'unreadable').lower()}.")
            continue
        collected += min(file.st_size, _COUNTED_BYTES)
        if scanned.unread:
            skipped.append(f"{scanned.unread / 1e6:.1f} MB of {source} are unread. The next bundle reads on.")
        is_known_to_fail = named or os.path.dirname(path) == workspace.state("runs")
        if not is_known_to_fail or not all(failure.is_summary for failure in scanned.failures):
            failures += [failure._replace(requested=named) for failure in scanned.failures]
        elif lines := _last_lines(redact(scanned.ending, known=known), scanned.failures):
            failures.append(Failure(lines[-1], "\n".join(lines), (), source, 0, 1, file.st_mtime, requested=named))
            if named:
                skipped.append(f"No failure was recognised in {source}, so its end is shown.")
        else:
            skipped.append(f"The log {source} is empty.")
    _forget_deleted_logs(workspace, sources.values())
    return Logs(tuple(_likeliest(failures, prompt)), collected, tuple(dict.fromkeys(skipped)))


def _is_named(source: str, prompt: str) -> bool:
    """`app.logger` does not name app.log."""
    return re.search(rf"(?<![\w-]){re.escape(source)}(?![\w-]|\.\w)", prompt) is not None


def _last_lines(ending: str, summaries: list[Failure]) -> list[str]:
    """Return the end of a log, or what leads up to a verdict such as "exit code 1": a CI job tidies up after that."""
    if summaries:
        before, verdict, _ = ending.rpartition(summaries[-1].text.partition("\n")[0])
        ending = before + verdict or ending
    kept: list[str] = []
    for line in reversed(ending.strip().splitlines()):
        kept.insert(0, shorten(line, _ENDING_LINE_BYTES))
        if size("\n".join(kept)) > _ENDING_BYTES:
            return kept[1:]
    return kept


def _likeliest(failures: list[Failure], prompt: str) -> list[Failure]:
    """Bound the work on frames: keep the newest failures, and those that share most words with the prompt."""
    if len(failures) <= _MAX_FAILURES:
        return failures
    words = set(re.findall(r"\w{4,}", prompt[:2000].lower())[:40])
    newest = sorted(failures, key=lambda f: (f.requested, "\n" in f.text, f.time, -f.line), reverse=True)
    closest = sorted(newest, key=lambda failure: -sum(map(failure.text[:3000].lower().__contains__, words)))
    kept = {*newest[: _MAX_FAILURES // 2], *closest[: _MAX_FAILURES // 2]}
    return [failure for failure in failures if failure in kept]


def _typed_path(workspace: Workspace, name: str) -> str:
    for path in (os.path.abspath(os.path.expanduser(name)), workspace.path(name)):
        if os.path.lexists(path):
            return os.path.realpath(path)
    raise HarnessError(f"The log {name} does not exist. Check its path, or leave it out.")


def _configured_logs(config: Config, skipped: list[str], now: float) -> list[str]:
    """Return the logs that the settings name, and those of recent failed runs, newest first."""
    workspace = config.workspace
    written = {
        workspace.state(f"runs/{name}"): file.st_mtime
        for name, file in state.files(workspace, "runs").items()
        if name.endswith(".log") and now - file.st_mtime < _RUNS_SECONDS
    }
    is_ignored = ignore_filter(workspace)
    for pattern in config.context_sources.error_logs:
        for path in _expand(workspace.root, os.path.expanduser(pattern).replace("\\", "/")):
            name = os.path.relpath(path, workspace.root).replace(os.sep, "/") if not leaves_project(pattern) else path
            inside = workspace.relative(path)
            if inside and (is_ignored(inside) or is_ignored(name)):
                continue
            if not inside and not leaves_project(pattern):
                skipped.append(f"Skipped the log {name}: it is a link out of the project.")
                continue
            try:
                written[os.path.realpath(path)] = os.path.getmtime(path)
            except OSError:
                skipped.append(f"Skipped the log {name}: it is a link that leads nowhere.")
    return sorted(written, key=lambda path: (-written[path], path))


def _expand(folder: str, pattern: str) -> Iterator[str]:
    """Yield what a glob matches. Unlike the standard one, `**` enters no link, hidden folder or dependency."""
    if os.path.lexists(os.path.join(folder, pattern)):
        yield os.path.join(folder, pattern)
        return
    if not (wild := re.search(r"[*?\[]", pattern)):
        return
    fixed = pattern.rfind("/", 0, wild.start()) + 1
    folder = os.path.join(folder, pattern[:fixed])
    part, _, rest = pattern[fixed:].partition("/")
    if part == "**":
        yield from _expand(folder, rest or "*")
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if part == "**":
            if is_folder and not entry.name.startswith(".") and entry.name not in _NOT_SEARCHED:
                yield from _expand(entry.path, pattern[fixed:])
        elif fnmatch(entry.name, part) and is_folder == bool(rest):
            yield from _expand(entry.path, rest) if rest else [entry.path]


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


def _forget_deleted_logs(workspace: Workspace, in_use: Collection[str]) -> None:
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
        self.encoding = _UTF_16.get(self.head[:2], "utf-8")
        controls = len(self.head) - len(self.head.translate(None, bytes([*range(1, 7), *range(14, 27)])))
        if self.encoding == "utf-8" and controls > len(self.head) / 50:
            raise OSError(0, "not a text file")

    def read(self, start: int, end: int) -> bytes:
        self.file.seek(start)
        return self.file.read(end - start)

    def boundary(self, offset: int) -> int:
        """Return the start of a line soon after `offset`, where possible one that no trace continues on."""
        offset -= offset % 2
        ahead = self.read(offset, offset + _SAMPLE)
        width = len("\n".encode(self.encoding))
        for start in ("\n20", "\n[", '\n{"', "\nINFO", "\nTraceback", "\n"):
            at = ahead.find(start.encode(self.encoding))
            if at >= 0 and at % width == 0:
                return offset + at + width
        return offset

    def text(self, start: int, end: int) -> str:
        text = decode(self.read(start, end), self.encoding)
        return text.replace("\0", "")  # Rotating a log in place pads it with zeros.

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
            holds_secret = any(value in row[1] for row in rows for value in self.known)  # added to .env since
            if only_grown and not holds_secret and saved["fingerprint"] == self._fingerprint(offset):
                return _Progress(offset, lines, tuple(Failure(*row)._replace(frames=()) for row in rows))
        except (OSError, ValueError, TypeError, LookupError):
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
