"""What a project says of itself: its README, its manifests and dependencies, and where a name is used."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from context_harness.base.kinds import CONFIG, DATA, SOURCE, declares_dependencies, kind_of
from context_harness.base.workspace import Workspace
from context_harness.collect.files import optional_text

_NAMING_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "setup.py", "Cargo.toml", "composer.json")
_READ_MANIFESTS = 12
#   "name": "@acme/shop"     name = "shop"     name='shop',
_NAME = r"""(?m)^\s{0,12}"?name"?\s*[:=]\s*["']?@?([\w./-]+)"""
_DECLARATIONS = (
    # "zod": "^3.1"     serde = { version = "1" }     http: ^1.2     github.com/labstack/echo/v4 v4.1
    r'^\s*(?:require )?"?([@\w][\w./@-]+)"?'
    r"""(?:\s*[:=]\s*["']?(?:[\^~<>=*]|\d+\.|\d+["']|workspace:|catalog:)| = \{| v\d)""",
    r"""(?:^|["'])([\w.-]+)(?:\[[\w,-]*\])? ?(?:[<>=~!]=|<|>) ?\d""",  # "fastapi[standard]>=0.1"     requests==2.3
    r"""\{:(\w[\w-]*),|dependency[ (]["']([\w-]+)""",  # {:phoenix, "~> 1.7"}     add_dependency "rack"
    r"""^([\w.-]+)\s*$|^\s+"([\w.-]+)",\s*$""",  # a name alone on its line
    r"""(?:<artifactId>|\bgem ["']|Include="|\bid\(? ?["']|["'][\w.-]+:(?=\w)|url: "\w+://)([\w./-]+?)(?:\.git)?[<"':]""",
)
_IMPORT = (
    r"""^\s*(?:import|from|use|using|require|export|@import|#include)\b|require\(|\bfrom ["']"""
    r"""|^\s*(?:\w+ )?"[\w./-]+"$"""  # in one of Go's lists of imports
)


class Uses(NamedTuple):
    name: str
    lines: dict[str, list[int]]  # by path, source files first
    unread: int  # further files that may use it


class Dependency(NamedTuple):
    name: str  # as the task says it
    lines: dict[str, list[int]]  # where it is declared, by manifest


def project_name(workspace: Workspace) -> str:
    """Return the name in the first manifest that has one. Every report uses it, so it points at no file."""
    found = (re.search(_NAME, optional_text(workspace, manifest)) for manifest in _NAMING_MANIFESTS)
    return next((match[1].lower() for match in found if match), "")


def manifests_among(paths: Sequence[str]) -> list[str]:
    """Return the project's own manifests, the outermost first."""
    found = [path for path in paths if declares_dependencies(path) and kind_of(path) in (CONFIG, SOURCE, DATA)]
    return sorted(found, key=lambda path: (path.count("/"), path))[:_READ_MANIFESTS]


def find_dependency(workspace: Workspace, manifests: Sequence[str], words: Sequence[str]) -> Dependency | None:
    """Return the dependency that some of the words name. Two words name more than one: "react query", "react"."""
    texts = {path: optional_text(workspace, path).lower().replace("_", "-") for path in manifests}
    words = [word.lower().replace("_", "-") for word in words]
    for name in [*map("-".join, pairwise(words)), *words]:
        declared = [(path, *found) for path, text in texts.items() for found in _declarations(text, name)]
        exact = [entry for entry in declared if name in (entry[2], *entry[2].lstrip("@").split("/"))]
        # "spring boot" also means spring-boot-starter-web, but "user" does not mean user-event.
        in_part = [entry for entry in declared if "-" in name and name in entry[2].replace(".", "-")]
        lines: dict[str, list[int]] = {}
        for path, number in dict.fromkeys(entry[:2] for entry in exact or in_part):
            lines.setdefault(path, []).append(number)
        if lines:
            return Dependency(name, lines)
    return None


def _declarations(manifest: str, name: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the full name of each dependency whose line holds `name`."""
    if name not in manifest.replace(".", "-") and name not in manifest:
        return
    for number, line in enumerate(manifest.split("\n"), 1):
        if name in line or name in line.replace(".", "-"):
            for pattern in _DECLARATIONS:
                for match in re.finditer(pattern, line[:500], re.IGNORECASE):
                    yield number, match[match.lastindex or 0]


def find_uses(workspace: Workspace, name: str, candidates: Sequence[str], most: int) -> Uses:
    """Find an identifier in any style: `full_name` is also `fullName`, and plain `phone` is also in `getPhone`."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+", name) or [re.escape(name)]
    if len(parts) > 1 or not name.isalpha():
        pattern = rf"(?i)\b_*{'[_-]?'.join(parts)}_*\b"
    else:
        pattern = rf"(?:(?<![A-Za-z])(?:{name.lower()}|{name.upper()})|{name.capitalize()}|\b{name})s?(?![a-z])"
    return _matching_lines(workspace, name, pattern, candidates, most)


def find_imports(workspace: Workspace, name: str, candidates: Sequence[str], most: int) -> Uses:
    """Find the lines that import a dependency."""
    spelled = "[-_./]?".join(map(re.escape, name.split("-")))
    pattern = rf"(?i)(?<![\w-]){spelled}(?![\w-])"
    if "-" in name:  # spring-boot is imported as org.springframework.boot
        pattern = rf"(?i)(?<![\w-]){spelled.replace('[-_./]?', '[a-z]*[-_./]?')}(?![a-z])"
    return _matching_lines(workspace, name, pattern, candidates, most, only=_IMPORT)


def _matching_lines(
    workspace: Workspace, name: str, pattern: str, candidates: Sequence[str], most: int, only: str = ""
) -> Uses:
    search = re.compile(pattern).search
    lines = {}
    for path in sorted(candidates, key=lambda path: (kind_of(path), path))[:most]:
        numbered = enumerate(optional_text(workspace, path).split("\n"), 1)
        if found := [number for number, line in numbered if search(line) and re.search(only, line[:500])]:
            lines[path] = found
    return Uses(name, lines, max(len(candidates) - most, 0))
