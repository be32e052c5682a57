"""How hooks note the working tree's state, without waiting for git.

After each prompt, and each command that may write, `git status` is started and left to print into a file. The next hook
adds what it listed to the watched files. Every hook then notes on its event the checksums of those that have changed.
"""

import os
import stat
import time
import zlib
from collections.abc import Iterable

from context_harness.assistants.hook_log import call_start, key_of, paths_in, written
from context_harness.base import git, state
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.text import decode
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.events import Command, Edit, Event, Request, may_have_written

HEAD = "HEAD"  # among the checksums, the start of the commit's id as a number
WRITTEN = "@"  # after a file's key: when it was written, in milliseconds, if it has changed or is newly watched
FOUND = "<"  # after a file's key: the same as a call that names it began; negative if it was missing then
UNWATCHED = "="  # after a file's key: its checksum at a check, if it was uncommitted but is not watched
MOST_AT_A_CHECK = 1_000
_WATCHED = "watched.json"
_LISTINGS = "cache/listings"  # each named for its time in nanoseconds and, if it began a turn, its conversation
_KEPT_TURNS = 100
_MOST_FILES = 150
_MOST_LISTED = 50  # of changed files, and of untracked ones: the files that were edited must keep their place
_LARGEST_BYTES = 1_000_000
TEXT_BYTES = 2_000_000  # that are read of a file
_LISTING_BYTES = 300_000
_LISTING_SECONDS = 30  # A slow git is not started again before this.


def observe(workspace: Workspace, conversation: str, events: list[Event]) -> list[Event]:
    """Return a hook's events with checksums: all of them for a request or a check, else those that changed."""
    if not any(isinstance(event, Request | Edit | Command) for event in events):
        return events
    owner, head, known = _load(workspace)
    listing = _latest_listing(workspace)
    edited = [event.path for event in events if isinstance(event, Edit)]
    listed = [*listing.changed[:_MOST_LISTED], *listing.untracked[:_MOST_LISTED]] if listing else []
    paths = [path for path in dict.fromkeys([*edited, *listed, *known]) if path and not path.startswith(FOLDER + "/")]
    files = {path: _look_at(workspace, path, known.get(path)) for path in paths[:_MOST_FILES]}
    head_now = int(listing.head[:12], 16) if listing and listing.head else head

    changed = [path for path, facts in files.items() if known.get(path, [None])[0] != facts[0]]
    # When a file was written tells whose change it is. Later writes would hide that.
    tree = {key_of(path) + WRITTEN: int(written(workspace, path) * 1000) for path in changed}
    everything = tree | {key_of(path): facts[0] for path, facts in files.items()} | {HEAD: head_now}
    tree |= {key_of(path): files[path][0] for path in changed}
    if (conversation, head_now, files) != (owner, head, known):
        state.save_cache(workspace, _WATCHED, [conversation, head_now, files])

    noted = []
    for event in events:
        if isinstance(event, Request):
            event = event.replace(checksums=everything)
        elif isinstance(event, Command) and event.purpose == "check":
            event = event.replace(checksums=everything | _unwatched(workspace, files))
        elif event is events[-1]:
            event = event.replace(checksums=tree if owner == conversation else everything)
        elif isinstance(event, Command):  # An empty note still shows that a hook looked.
            event = event.replace(checksums={})
        noted.append(event)
    return _with_start(workspace, conversation, noted)


def _unwatched(workspace: Workspace, watched: Iterable[str]) -> dict[str, int]:
    """Return the checksums of the other uncommitted files: a check speaks for them too."""
    paths = sorted(uncommitted_in(_latest_listing(workspace)).difference(watched))[:MOST_AT_A_CHECK]
    return {key_of(path) + UNWATCHED: checksum(workspace, path) for path in paths}


def _with_start(workspace: Workspace, conversation: str, events: list[Event]) -> list[Event]:
    """Give the events of a call that may have written one time, and what its before-tool hook saw."""
    if not any(map(may_have_written, events)):
        return events
    started, found = call_start(workspace, conversation)
    timed = []
    for event in events:
        paths = []
        if isinstance(event, Edit):
            paths = [event.path]
        elif isinstance(event, Command) and found:
            paths = paths_in(workspace, event.text, workspace.path(event.cwd))
        keys = [key_of(path) for path in paths if os.path.isfile(workspace.path(path))]
        if before := {key + FOUND: found[key] for key in keys if key in found}:
            event = event.replace(checksums=(event.checksums or {}) | before)
        timed.append(event.replace(started=round(started, 3), time=events[-1].time))
    return timed


def text_of_file(workspace: Workspace, path: str) -> str:
    """Return a project file with its secrets still in it; nothing if it cannot be read."""
    try:
        return decode(read_bytes(workspace.path(path), TEXT_BYTES)) if workspace.contains(path) else ""
    except OSError:
        return ""


def uncommitted_in(status: git.Status | None) -> set[str]:
    return {*status.changed, *status.untracked} if status else set()


def watched_paths(workspace: Workspace) -> list[str]:
    return list(_load(workspace)[2])


def checksum(workspace: Workspace, path: str) -> int:
    return _look_at(workspace, path, None)[0]


def _look_at(workspace: Workspace, path: str, known: list[int] | None) -> list[int]:
    """Return a file's checksum, size and times. It is read only if those differ from what is known; 0 is no file."""
    from context_harness.redact import is_secret_file

    try:
        status = os.lstat(workspace.path(path))
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if known and known[1:] == stamp:
            return known
        is_plain = stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_BYTES
        # A short password could be guessed from its checksum.
        if is_plain and not is_secret_file(path) and workspace.contains(path):
            return [zlib.crc32(read_bytes(workspace.path(path)), 1), *stamp]
        return [zlib.crc32(repr(stamp).encode()), *stamp]
    except (OSError, ValueError):
        return [0]


def _load(workspace: Workspace) -> tuple[str, int, dict[str, list[int]]]:
    """Return the conversation that looked last, the commit and the files that it saw."""
    match state.load_cache(workspace, _WATCHED):
        case [str(owner), int(head), dict(files)]:
            return owner, head, {path: facts for path, facts in files.items() if facts and isinstance(facts, list)}
        case _:
            return "", 0, {}


def list_after_command(workspace: Workspace, command: Command) -> None:
    if "git " not in command.text and not command.may_edit:
        return
    names = _listing_names(workspace)
    last = state.stat(workspace, f"{_LISTINGS}/{names[-1]}") if names else None
    is_still_running = last and not last.st_size and 0 <= time.time() - last.st_mtime < _LISTING_SECONDS
    if not is_still_running:
        _start_listing(workspace, "", b"")


def list_at_turn(workspace: Workspace, conversation: str, printed: bytes = b"") -> None:
    """Keep what is uncommitted as a turn begins. `printed` is from a `git status` that has just run anyway."""
    _start_listing(workspace, f"-{key_of(conversation)}", printed)


def turn_listings(workspace: Workspace, conversation: str) -> dict[float, str]:
    """Return, by the time at which each of a conversation's turns began, the name of its listing."""
    names = [name for name in _listing_names(workspace) if name.endswith(f"-{key_of(conversation)}")]
    return {_time_of(name) / 1e9: name for name in names}


def read_listing(workspace: Workspace, name: str, limit: int = -1) -> git.Status | None:
    """Return what a `git status` listed, if it has finished. Even in a clean tree, it names the branch."""
    try:
        printed = state.read(workspace, f"{_LISTINGS}/{name}", limit)
    except OSError:
        return None
    return git.parse_status(printed) if printed.startswith(b"# branch.") else None


def _latest_listing(workspace: Workspace) -> git.Status | None:
    names = _listing_names(workspace)
    return read_listing(workspace, names[-1], _LISTING_BYTES) if names else None


def _start_listing(workspace: Workspace, suffix: str, printed: bytes) -> None:
    if not workspace.has_git:
        return
    try:
        with state.open_to_append(workspace, f"{_LISTINGS}/{time.time_ns():020}{suffix}") as file:
            if printed:
                file.write(printed)
            else:
                git.start_into(file.fileno(), workspace.root, *git.STATUS)
        _forget_old_listings(workspace)
    except (OSError, HarnessError):  # Without git or a disk, the files' times must do, and the guard asks more often.
        return


def _forget_old_listings(workspace: Workspace) -> None:
    """Keep the latest and those of the last turns. One from before the clock was set back would pass as the latest."""
    names = _listing_names(workspace)
    now = time.time_ns()
    past = [name for name in names if _time_of(name) <= now]
    turns = [name for name in past if "-" in name]
    for name in set(names) - {*past[-1:], *turns[-_KEPT_TURNS:]}:
        state.remove(workspace, f"{_LISTINGS}/{name}")


def _listing_names(workspace: Workspace) -> list[str]:
    return sorted(name for name in state.names(workspace, _LISTINGS) if name.partition("-")[0].isdecimal())


def _time_of(listing: str) -> int:
    return int(listing.partition("-")[0])
