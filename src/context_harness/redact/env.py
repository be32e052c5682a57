"""The secret values in the project's .env files, so that they can be removed wherever they turn up."""

import os
from functools import lru_cache

from context_harness.base.files import read_bytes
from context_harness.base.text import decode
from context_harness.base.workspace import Workspace
from context_harness.redact.assigned import kind_of_name
from context_harness.redact.phrases import phrased_secrets
from context_harness.redact.values import is_mixed, is_placeholder, is_random, pattern

_DEPTH = 2  # as deep as apps/web/.env
_MAX_FOLDERS = 100  # Every hook that records something looks.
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
    for path in _env_files(workspace.root):
        try:
            data = read_bytes(path, _MAX_BYTES) if workspace.contains(path) else b""
        except OSError:
            continue
        for name, *spellings in pattern(_SETTING).findall(decode(data)):
            values.update(_secret_parts(name, "".join(spellings)))
    return tuple(sorted(values))


def _env_files(root: str) -> list[str]:
    found = []
    folders = [(root, 0)]
    for folder, depth in folders:
        try:
            entries = list(os.scandir(folder))
        except OSError:
            continue
        for entry in entries:
            name = entry.name.lower()
            if name.startswith((".env", ".dev.vars", ".flaskenv")) or name.endswith(".env"):
                if not name.endswith(_SAMPLES):
                    found.append(entry.path)
            elif depth < _DEPTH and len(folders) < _MAX_FOLDERS and _is_searched(entry):
                folders.append((entry.path, depth + 1))
    return found


def _is_searched(entry: "os.DirEntry[str]") -> bool:
    return entry.is_dir(follow_symlinks=False) and entry.name[0] != "." and entry.name not in _NOT_SEARCHED


def _secret_parts(name: str, value: str) -> list[str]:
    """Return the lines of a secret value, or the password and the keys inside an address."""
    if "://" in value:
        passwords = [
            value[start:end] for start, end in phrased_secrets(value, value.encode("ascii", "replace").lower())
        ]
        keys = [word for word in pattern(r"[\w-]{20,}").findall(value) if is_random(word)]
        return [part for part in passwords if _is_distinctive(part)] + keys
    if is_placeholder(value):
        return []
    if kind_of_name(name) in ("password", "credential"):
        return [line for line in value.splitlines() if _is_distinctive(line) and not line.startswith("-----")]
    is_opaque = is_mixed(value) and len(value) >= 10 and not pattern(_ORDINARY).match(value)
    return [value] if (is_random(value) or is_opaque) and len(value.split()) == 1 else []


def _is_distinctive(password: str) -> bool:
    """A password such as `postgres` is also a word of the project's code and logs."""
    return len(password) >= 12 or (len(password) >= 6 and is_mixed(password))
