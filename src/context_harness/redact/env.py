"""The secret values in the project's .env files, so that they can be removed wherever they turn up."""

import os
import time
from collections.abc import Iterator
from functools import lru_cache
from zlib import crc32

from context_harness.base import state
from context_harness.base.files import read_bytes
from context_harness.base.text import decode
from context_harness.base.workspace import Workspace
from context_harness.redact.assigned import kind_of_name
from context_harness.redact.phrases import phrased_secrets
from context_harness.redact.values import is_mixed, is_placeholder, is_random, pattern

_QUICK_FOLDERS = 100  # Every hook that records something searches this many.
_FULL_SEARCH_SECONDS = 1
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


def _env_files(workspace: Workspace) -> set[str]:
    """Search the top of the project now, and take the rest of a large one from a recent full search."""
    found: set[str] = set()
    for searched, entries in enumerate(_folders(workspace.root)):
        if searched == _QUICK_FOLDERS:
            return found | _deep_env_files(workspace)
        found.update(entry.path for entry in entries if _is_env_file(entry.name))
    return found


def _deep_env_files(workspace: Workspace) -> set[str]:
    """Return where .env files are, and where one may soon be made: beside a manifest or a sample."""
    from context_harness.base.kinds import manifest_language

    cache = f"env-files-{crc32(os.fsencode(workspace.root)):08x}.json"
    match state.load_cache(workspace, cache):
        case {"time": float(searched_at), "paths": list(paths)} if 0 <= time.time() - searched_at < _FULL_SEARCH_LASTS:
            return set(map(str, paths))

    found: set[str] = set()
    deadline = time.monotonic() + _FULL_SEARCH_SECONDS
    for entries in _folders(workspace.root):
        for entry in entries:
            if _is_env_file(entry.name):
                found.add(entry.path)
            if entry.name.startswith(".env") or manifest_language(entry.name):
                found.update(os.path.join(os.path.dirname(entry.path), name) for name in _USUAL_NAMES)
        if time.monotonic() > deadline:
            break
    state.save_cache(workspace, cache, {"time": time.time(), "paths": sorted(found)})
    return found


def _folders(root: str) -> "Iterator[list[os.DirEntry[str]]]":
    """Yield the entries of each folder, the shallowest first."""
    folders = [root]
    for folder in folders:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        yield entries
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
    is_opaque = is_mixed(value) and len(value) >= 10 and not pattern(_ORDINARY).match(value)
    if (is_random(value) or is_opaque) and len(value.split()) == 1:
        return [value]
    return []


def is_distinctive(password: str) -> bool:
    """A password such as `postgres` is also a word of the project's code and logs."""
    return len(password) >= 12 or (len(password) >= 6 and is_mixed(password))
