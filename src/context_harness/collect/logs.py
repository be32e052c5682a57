"""Collect the failures in the project's logs, in logs that the user names, and in the prompt."""

import os
import re
import time as clock
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch

from context_harness.base import state
from context_harness.base.errors import HarnessError
from context_harness.base.text import shorten, size
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.collect.failures import located, readable, scan
from context_harness.collect.frames import PathResolver
from context_harness.collect.log_files import forget_deleted_logs, read_failures
from context_harness.collect.records import Failure, Logs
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


def collect_logs(
    config: Config, extra_logs: Sequence[str], prompt: str, resolver: PathResolver, hurry: bool = False
) -> Logs:
    """Return the likeliest failures of every log. A missing one of `extra_logs`, which the user typed, is an error.

    With `hurry`, a prompt is waiting, so large logs that are new to us are read only in part.
    """
    workspace, now = config.workspace, clock.time()
    deadline = clock.monotonic() + (_HURRIED_SECONDS if hurry else float("inf"))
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
        named = path in requested or source in prompt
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
        is_known_to_fail = named or source.startswith(f"{FOLDER}/runs/")
        if not is_known_to_fail or not all(failure.is_summary for failure in scanned.failures):
            failures += [failure._replace(requested=named) for failure in scanned.failures]
        elif lines := _last_lines(redact(scanned.ending, known=known), scanned.failures):
            failures.append(Failure(lines[-1], "\n".join(lines), (), source, 0, 1, file.st_mtime, requested=named))
            if named:
                skipped.append(f"No failure was recognised in {source}, so its end is shown.")
        else:
            skipped.append(f"The log {source} is empty.")
    forget_deleted_logs(workspace, sources.values())
    return Logs(
        tuple(located(failure, resolver) for failure in _likeliest(failures, prompt)), collected, tuple(skipped)
    )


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
        workspace.state("runs", name): file.st_mtime
        for name, file in state.files(workspace, "runs").items()
        if name.endswith(".log") and now - file.st_mtime < _RUNS_SECONDS
    }
    for pattern in config.context_sources.error_logs:
        for path in _expand(workspace.root, os.path.expanduser(pattern).replace("\\", "/")):
            name = os.path.relpath(path, workspace.root).replace(os.sep, "/") if not leaves_project(pattern) else path
            if not leaves_project(pattern) and not workspace.contains(path):
                skipped.append(f"Skipped the log {name}: it is a link out of the project.")
                continue
            try:
                written[os.path.realpath(path)] = os.path.getmtime(path)
            except OSError:
                skipped.append(f"Skipped the log {name}: it is a link that leads nowhere.")
    skipped[:] = dict.fromkeys(skipped)
    return sorted(written, key=lambda path: (-written[path], path))


def _expand(folder: str, pattern: str) -> Iterator[str]:
    """Yield what a glob matches. Unlike the standard one, `**` enters no link, hidden folder or dependency."""
    wild = re.search(r"[*?\[]", pattern)
    if not wild or os.path.lexists(os.path.join(folder, pattern)):
        if os.path.lexists(os.path.join(folder, pattern)):
            yield os.path.join(folder, pattern)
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
