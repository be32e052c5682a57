"""The secret values in the project's .env files, so that they can be removed wherever they turn up."""

import os
import sys
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from zlib import crc32

from context_harness.base import background, state
from context_harness.base.files import read_bytes
from context_harness.base.text import decode
from context_harness.base.workspace import Workspace
from context_harness.redact.assigned import kind_of_name
from context_harness.redact.phrases import phrased_secrets
from context_harness.redact.values import is_mixed, is_placeholder, is_random, pattern

_TOP_FOLDERS = 100  # Every hook that records something checks this many for changes.
_CLOCK_TICK = 2  # seconds, on the coarsest file systems
_FULL_SEARCH_SECONDS, _BACKGROUND_SECONDS = 1, 10
_SEARCH = f"import sys; from {__name__} import print_env_files; print_env_files(sys.argv[1])"
_FOUND_LATER = "cache/env-files-found"  # what searches in the background have printed
_SHORTEST_OPAQUE = 10
_LONG_WORD = rf"[A-Za-z\d!@#$%^&*+?~-]{{{_SHORTEST_OPAQUE},}}"  # Code's dots and brackets end a word.
_FULL_SEARCH_LASTS = 600  # seconds
_USUAL_NAMES = (".env", ".env.local")
_HIDDEN_BUT_SEARCHED = (".devcontainer", ".docker", ".config")
_MAX_BYTES = 100_000
_NOT_SEARCHED = ("node_modules", "venv", "vendor", "dist", "build", "target", "__pycache__")
_SAMPLES = ("example", "sample", "template", "dist", "defaults")
#   export TOKEN="a b"    TOKEN='a'    TOKEN=a  # a comment    TOKEN: a
_SETTING = r"""(?m)^[ \t#]*(?:export +)?([\w.-]+) *[=:] *(?:"([^"]*)"|'([^']*)'|(\S+))"""
#   https://a.example/b    ./data/a.db    ada@example.com    db1.example.com:5432    us-east-1    gpt-4o-mini
_ORDINARY = r"\w+://|[.~]*/|[\w.+-]+@[\w-]+\.[a-z.]+$|[a-z\d]{1,12}(?:[._:/-][a-z\d]{1,12})+$"
_Folder = tuple[str, float, list[str]]


@lru_cache(maxsize=1)  # Each command or request has a Workspace of its own, and so looks afresh.
def env_values(workspace: Workspace) -> tuple[str, ...]:
    """Return the values that look secret. `development` and `3000` do not, and would blot out ordinary text."""
    values: set[str] = set()
    for path in _env_files(workspace):
        if not os.path.isfile(path) or not workspace.contains(path):
            continue
        try:
            data = read_bytes(path, _MAX_BYTES)
        except OSError:
            continue
        for name, *spellings in pattern(_SETTING).findall(decode(data)):
            values.update(_secret_parts(name, "".join(spellings)))
    return tuple(sorted(values))


def search_again(workspace: Workspace) -> None:
    """Have the next search go through the whole project, as a .env file may have been made."""
    try:
        state.remove(workspace, f"cache/{_cache_name(workspace)}")
        state.remove(workspace, _FOUND_LATER)
    except OSError:  # Where nothing can be written, no search is kept either.
        pass


def search_before_prompt(workspace: Workspace, prompt: str) -> None:
    """The person may have made a .env file. The prompt waits for the search only if it could hold a value of it."""
    long_words = pattern(_LONG_WORD).findall(prompt[:_MAX_BYTES])
    if ".env" in prompt or any(map(_is_opaque, long_words)):
        search_again(workspace)


def search_after_prompt(workspace: Workspace) -> None:
    """Search a large project in the background, for the hooks that follow. Any earlier, it would slow the answer."""
    match state.load_cache(workspace, _cache_name(workspace)):
        case [_, _, dict(top)] if len(top) == _TOP_FOLDERS:
            try:
                with state.open_to_append(workspace, _FOUND_LATER) as file:
                    command = [sys.executable, "-P", "-c", _SEARCH, workspace.root]
                    background.start_brief(command, file.fileno(), os.environ)
            except OSError:  # The next full search finds it.
                pass


def print_env_files(root: str) -> None:
    deadline = time.monotonic() + _BACKGROUND_SECONDS
    for folder, _, names in _folders(root):
        for name in filter(_is_env_file, names):
            os.write(1, os.fsencode(os.path.join(folder, name)) + b"\0")
        if time.monotonic() > deadline:
            return


def _cache_name(workspace: Workspace) -> str:
    return f"env-files-{crc32(os.fsencode(workspace.root)):08x}.json"


def _env_files(workspace: Workspace) -> set[str]:
    """Search the whole project now and then. In between, search its top folders whenever one has changed."""
    try:
        found = set(os.fsdecode(state.read(workspace, _FOUND_LATER)).split("\0")[:-1])
    except OSError:
        found = set()
    match state.load_cache(workspace, _cache_name(workspace)):
        case [float(searched), list(paths), dict(top)] if 0 <= time.time() - searched < _FULL_SEARCH_LASTS:
            found.update(map(str, paths))
            if all(_changed_at(folder) == known for folder, known in top.items()):
                return found
            folders: Iterator[_Folder] = islice(_folders(workspace.root), _TOP_FOLDERS)
        case _:
            search_again(workspace)
            searched, folders = time.time(), _folders(workspace.root)

    top = {}
    deadline = time.monotonic() + _FULL_SEARCH_SECONDS
    for folder, changed_at, names in folders:
        if len(top) < _TOP_FOLDERS:
            # A folder's time may not move for a second change within the same tick of the disk's clock.
            top[folder] = changed_at if time.time() - changed_at > _CLOCK_TICK else None
        elif time.monotonic() > deadline:
            break
        elif _may_get_an_env_file(names):
            names += _USUAL_NAMES
        found.update(os.path.join(folder, name) for name in names if _is_env_file(name))
    state.save_cache(workspace, _cache_name(workspace), [searched, sorted(found), top])
    return found


def _may_get_an_env_file(names: list[str]) -> bool:
    from context_harness.base.kinds import manifest_language

    return any(name.startswith(".env") or manifest_language(name) for name in names)


def _changed_at(folder: str) -> float:
    try:
        return os.stat(folder).st_mtime
    except OSError:
        return 0


def _folders(root: str) -> Iterator[_Folder]:
    """Yield each folder, its time and the names in it, the shallowest first."""
    folders = [root]
    for folder in folders:
        changed_at = _changed_at(folder)
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        yield folder, changed_at, [entry.name for entry in entries]
        folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False) and _is_searched(entry.name)]


def _is_searched(folder: str) -> bool:
    return folder in _HIDDEN_BUT_SEARCHED or not (folder.startswith(".") or folder in _NOT_SEARCHED)


def _is_env_file(name: str) -> bool:
    name = name.lower()
    is_env = name.startswith((".env", ".dev.vars", ".flaskenv")) or name.endswith(".env")
    return is_env and not name.endswith(_SAMPLES)


def _secret_parts(name: str, value: str) -> list[str]:
    """Return the lines of a secret value, or the password and the keys inside an address."""
    if "://" in value:
        passwords = [
            value[start:end] for start, end in phrased_secrets(value, value.encode("ascii", "replace").lower())
        ]
        keys = [word for word in pattern(r"[\w-]{20,}").findall(value) if is_random(word)]
        return [part for part in passwords if is_distinctive(part)] + keys
    if is_placeholder(value):
        return []
    if kind_of_name(name) in ("password", "credential"):
        return [line for line in value.splitlines() if is_distinctive(line) and not line.startswith("-----")]
    if _is_opaque(value) and len(value.split()) == 1:
        return [value]
    return []


def _is_opaque(value: str) -> bool:
    if is_random(value):
        return True
    return len(value) >= _SHORTEST_OPAQUE and is_mixed(value) and not pattern(_ORDINARY).match(value)


def is_distinctive(password: str) -> bool:
    """A password such as `postgres` is also a word of the project's code and logs."""
    return len(password) >= 12 or (len(password) >= 6 and is_mixed(password))
