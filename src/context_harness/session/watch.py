"""How hooks note the working tree's state, without waiting for git.

After each prompt, and each command that may write, `git status` is started and left to print into a file. The next hook
adds what it listed to the watched files. Every hook then notes on its event the checksums of those that have changed.
"""

import os
import stat
import time
import zlib

from context_harness.base import git, state
from context_harness.base.files import read_bytes
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.events import REQUESTS, Event
from context_harness.redact import is_secret_file

HEAD = "HEAD"  # among the checksums, the start of the commit's id as a number
FIRST_TIME = "@"  # after a file's key: its time in milliseconds when it was first watched
_WATCHED = "watched.json"
_LISTING = "cache/uncommitted"
_MOST_FILES = 150
_MOST_LISTED = 50  # of changed files, and of untracked ones: the files that were edited must keep their place
_LARGEST_BYTES = 1_000_000
_LISTING_BYTES = 100_000
_LISTING_SECONDS = 30  # A slow git is not started again before this.
_GIT_WRITES = frozenset({"apply", "am", "cherry-pick", "revert", "mv", "rm"})  # The rest only move finished work about.


def observe(workspace: Workspace, conversation: str, events: list[Event]) -> list[Event]:
    """Return a hook's events, with the tree's state on the last. A request gets all of it, the others what is new."""
    if not any(event.kind in (*REQUESTS, "edit", "command") for event in events):
        return events
    owner, head, known = _load(workspace)
    is_request = any(event.kind in REQUESTS for event in events)
    listing = _read_listing(workspace)
    edited = [event.path for event in events if event.kind == "edit"]
    listed = [*listing.changed[:_MOST_LISTED], *listing.untracked[:_MOST_LISTED]] if listing else []
    paths = [path for path in dict.fromkeys([*edited, *listed, *known]) if path and not path.startswith(FOLDER + "/")]
    files = {path: _look_at(workspace, path, known.get(path)) for path in paths[:_MOST_FILES]}
    head_now = int(listing.head[:12], 16) if listing and listing.head else head

    # When a file that git has just listed was changed tells which command did it. Later writes would hide that.
    new = [path for path in files if path not in known and path not in edited]
    tree = {key_of(path) + FIRST_TIME: files[path][2] // 1_000_000 for path in new if files[path][0]}
    if is_request or owner != conversation:
        known, head = {}, 0
    tree |= {key_of(path): facts[0] for path, facts in files.items() if known.get(path, [None])[0] != facts[0]}
    if head_now != head:
        tree[HEAD] = head_now
    if files != known or head_now != head:
        state.save_cache(workspace, _WATCHED, [conversation, head_now, files])
    if is_request or any(event.kind == "command" and _may_change_files(event.text) for event in events):
        _start_listing(workspace, is_finished=bool(listing))
    # An empty note still shows that a hook looked.
    earlier = [_with_note(event, {}) if event.kind == "command" else event for event in events[:-1]]
    return [*earlier, _with_note(events[-1], tree)]


def watched_paths(workspace: Workspace) -> list[str]:
    return list(_load(workspace)[2])


def key_of(path: str) -> str:
    """Return what stands for a path in the journal, which must not name the files that the user keeps out of it."""
    return f"{zlib.crc32(path.encode('utf-8', 'replace')):08x}"


def checksum(workspace: Workspace, path: str) -> int:
    return _look_at(workspace, path, None)[0]


def may_edit(command: str) -> bool:
    """Tell whether files that changed while a command ran are its work, and not the user's or a test's by-products."""
    from context_harness.shell import parse_options, runners
    from context_harness.shell.steps import steps_of

    for step in steps_of(command):
        words = runners.unwrap(step.typed) or ["true"]
        if words[0] == "git":
            writes = not _GIT_WRITES.isdisjoint(parse_options(words, "-C -c", interspersed=False).operands[:1])
        else:
            in_place = words[0] in ("sed", "awk") and parse_options(words).has("-i", "--in-place")
            passes_on = words[0] in ("xargs", "tee") or "-exec" in words
            writes = in_place or passes_on or not (runners.browses(words) or runners.runs_tests(words))
        targets = {step.redirects.get(">"), step.redirects.get(">>")} - {None, "/dev/null"}
        if writes or (targets and not runners.runs_tests(words)):
            return True
    return False


def _with_note(event: Event, tree: dict[str, int]) -> Event:
    return event._replace(data={**event.data, "tree": tree})


def _may_change_files(command: str) -> bool:
    return "git " in command or may_edit(command)


def _look_at(workspace: Workspace, path: str, known: list[int] | None) -> list[int]:
    """Return a file's checksum, size and times. It is read only if those differ from what is known; 0 is no file."""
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


def _read_listing(workspace: Workspace) -> git.Status | None:
    """Return what the last `git status` listed, if it has finished."""
    try:
        printed = state.read(workspace, _LISTING, _LISTING_BYTES)
    except OSError:
        return None
    return git.parse_status(printed) if printed else None


def _start_listing(workspace: Workspace, is_finished: bool) -> None:
    earlier = None if is_finished else state.stat(workspace, _LISTING)
    if not workspace.has_git or (earlier and 0 <= time.time() - earlier.st_mtime < _LISTING_SECONDS):
        return
    try:
        state.remove(workspace, _LISTING)
        with state.open_to_append(workspace, _LISTING) as file:
            git.start_into(file.fileno(), workspace.root, *git.STATUS)
    except OSError:  # Without git or a disk, the files' times must do.
        return
