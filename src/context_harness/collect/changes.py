"""Collect the work that is not yet committed or, on a clean tree, the last commit."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from threading import Thread

from context_harness.base import git
from context_harness.base.files import read_bytes
from context_harness.base.text import decode, shorten, size
from context_harness.base.workspace import Workspace
from context_harness.collect.files import ignore_filter
from context_harness.collect.own_files import is_own_file
from context_harness.collect.records import Changes, Hunk
from context_harness.collect.source import Unusable, is_generated, read_source, reason_to_skip
from context_harness.config.settings import Config
from context_harness.redact import is_secret_file, redact

_MAX_FILES = 60  # that get hunks; the others are only named
_MAX_NEW_FILES = 20
_MAX_BYTES = 400_000
_MAX_FILE_BYTES = 60_000
_MINIFIED_LINE = 2000
_COUNTED_BYTES = 100_000
_SECONDS = 5
# Git's plumbing heeds none of the user's settings for how a diff looks, and runs no external diff program.
_SETTINGS = ("-c", "core.bigFileThreshold=1m", "-c", "core.safecrlf=false", "-c", "diff.suppressBlankEmpty=false")
_PATCH = ("--patch", "--find-renames", "-l100", "--no-ext-diff", "--no-textconv", "--ignore-submodules")


class PendingChanges:
    """Collects the changes in a thread, so that git works on another core meanwhile."""

    def __init__(self, config: Config, status: git.Status | None) -> None:
        self._config = config
        self._status = status
        self._changes: Changes | None = None
        self._thread = Thread(target=self._collect, daemon=True)
        self._thread.start()

    def result(self, named: Collection[str]) -> Changes:
        """Return the changes, with those to our own files that the task has turned out to name."""
        self._thread.join()
        if self._status and (self._changes is None or any(map(is_own_file, named))):
            return collect_changes(self._config, self._status, named)
        return self._changes or Changes()

    def _collect(self) -> None:
        try:
            self._changes = collect_changes(self._config, self._status) if self._status else None
        except Exception:  # `result` tries again, where the caller can hear of it.
            pass


def collect_changes(config: Config, status: git.Status, named: Collection[str] = ()) -> Changes:
    """Return the changes, with one git process at most. Our own files count only if they are in `named`."""
    if not config.context_sources.recent_diffs:
        return Changes()
    workspace = config.workspace
    ignored = ignore_filter(workspace)

    def counts(path: str) -> bool:
        noise = path.endswith((".log", ".pyc", ".DS_Store")) or (is_own_file(path) and path not in named)
        return path.isprintable() and not (noise or is_secret_file(path) or ignored(path))

    changed, untracked = list(filter(counts, status.changed)), list(filter(counts, status.untracked))
    if not status.head:
        changed, untracked = [], changed + untracked
    if changed or untracked:
        changes = _uncommitted(workspace, changed, untracked, counts, named)
    else:
        changes = _last_commit(workspace, counts) if status.head else Changes()
    return changes._replace(size=min(sum(size(hunk.text) for hunk in changes.hunks), _COUNTED_BYTES))


def _uncommitted(
    workspace: Workspace,
    changed: list[str],
    untracked: list[str],
    counts: Callable[[str], bool],
    named: Collection[str],
) -> Changes:
    def likeliest(paths: list[str], limit: int) -> list[str]:
        usable = [path for path in paths[:2000] if not reason_to_skip(path)]
        return sorted(usable, key=lambda path: (path not in named, -_written(workspace, path)))[:limit]

    hunks: list[Hunk] = []
    if paths := likeliest(changed, _MAX_FILES):
        output = _diff(workspace, "--literal-pathspecs", "diff-index", *_PATCH, "HEAD", "--", *paths)
        hunks += _hunks(workspace, output, counts)
    for path in likeliest(untracked, _MAX_NEW_FILES):
        hunks += _new_file(workspace, path)
    return Changes("uncommitted", False, tuple(dict.fromkeys([*changed, *untracked])), tuple(hunks))


def _last_commit(workspace: Workspace, counts: Callable[[str], bool]) -> Changes:
    """A commit with no parent, as at the edge of a shallow clone, prints nothing: all of a project is no change."""
    options = ("--raw", "--abbrev=8", "--diff-merges=first-parent", "--format=%h: %s", "--encoding=UTF-8")
    output = _diff(workspace, "diff-tree", *_PATCH, *options, "HEAD", "--")
    title, *listing = os.fsdecode(output.partition(b"\ndiff --git ")[0].rpartition(b"\n")[0]).split("\n")
    paths = tuple(filter(counts, (line.rpartition("\t")[2] for line in listing if line.startswith(":"))))
    if not paths:
        return Changes()
    return Changes(f"last commit {shorten(redact(title), 100)}", True, paths, tuple(_hunks(workspace, output, counts)))


def _diff(workspace: Workspace, *arguments: str) -> bytes:
    return git.Call(workspace.root, *_SETTINGS, *arguments).beginning(_MAX_BYTES, _SECONDS)


def _hunks(workspace: Workspace, output: bytes, counts: Callable[[str], bool]) -> Iterator[Hunk]:
    patches = (b"\n" + output).split(b"\ndiff --git ")[1:]
    for patch in patches[: -1 if len(output) == _MAX_BYTES else None][:_MAX_FILES]:
        header, _, body = patch.partition(b"\n@@ ")
        sides = [os.fsdecode(name) for name in re.findall(rb"\n(?:--- a|\+\+\+ b)/([^\t\n]+)", header)]
        if not sides or not all(map(counts, sides)) or reason_to_skip(sides[-1]) or len(body) > _MAX_FILE_BYTES:
            continue
        text = decode(body + b"\n")
        if not _is_generated_file(workspace, sides[-1]) and all(map(_is_readable, text.split("\n"))):
            yield from (_hunk(sides[-1], part) for part in text.rstrip("\n").split("\n@@ "))


def _is_readable(line: str) -> bool:
    """To git, all of a file with CR line ends is one line."""
    return len(line) < _MINIFIED_LINE and line.count("\r") < 2


def _hunk(path: str, text: str) -> Hunk:
    header, *lines = text.split("\n")
    ranges, _, context = header.partition(" @@")
    start, _, length = ranges.partition("+")[2].partition(",")
    # Git's guess at the enclosing definition is any earlier line, cut short: it could be a part of a secret.
    definition = re.match(r" (?:[\w*&<>:\[\]]+ )*(?:\w+(?=\()|(?:class|struct|impl|interface|func) \w+)", context)
    # Without its sign, each line reads as it does in the file.
    cleaned = redact("\n".join(line[1:] for line in lines), path).split("\n")
    body = (line[:1] + clean.lstrip("\ufeff") for line, clean in zip(lines, cleaned, strict=False))
    first = max(int(start), 1)
    title = f"@@ {ranges} @@{redact(definition[0]) if definition else ''}"
    return Hunk(path, first, first + max(int(length or 1), 1) - 1, "\n".join([title, *body]))


def _new_file(workspace: Workspace, path: str) -> list[Hunk]:
    try:
        text = read_source(workspace, path) if os.path.getsize(workspace.path(path)) <= _MAX_FILE_BYTES else ""
    except (OSError, Unusable):
        return []
    if not text.strip() or is_generated(text):
        return []
    lines = text.removesuffix("\n").split("\n")
    return [Hunk(path, 1, len(lines), "\n+".join([f"@@ -0,0 +1,{len(lines)} @@", *lines]))]


def _is_generated_file(workspace: Workspace, path: str) -> bool:
    try:
        return workspace.contains(path) and is_generated(decode(read_bytes(workspace.path(path), 600)))
    except OSError:
        return False


def _written(workspace: Workspace, path: str) -> float:
    try:
        return os.lstat(workspace.path(path)).st_mtime
    except OSError:
        return 0
