"""What a project says of itself: its README, its manifests and dependencies, and where a name is used."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from context_harness.base.hints import NamedTuple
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
_OWN_MODULE = r"""(?:from|import|require)[ (]+["'](?:\.|[~@#]+/)"""  # from "./cart"     from "@/cart"


class Uses(NamedTuple):
    name: str
    lines: dict[str, list[int]]  # by path, source files first
    unread: int = 0  # further files that may use it
    how: str = "in"  # as in "`total` is in 3 files"
    longer: tuple[tuple[str, str, int], ...] = ()  # other names that hold it, each with its first path and line


def project_name(workspace: Workspace) -> str:
    """Return the name in the first manifest that has one. Every report uses it, so it points at no file."""
    found = (re.search(_NAME, optional_text(workspace, manifest)) for manifest in _NAMING_MANIFESTS)
    return next((match[1].lower() for match in found if match), "")


def manifests_among(paths: Sequence[str]) -> list[str]:
    """Return the project's own manifests, the outermost first."""
    found = [path for path in paths if declares_dependencies(path) and kind_of(path) in (CONFIG, SOURCE, DATA)]
    return sorted(found, key=lambda path: (path.count("/"), path))[:_READ_MANIFESTS]


def find_dependency(workspace: Workspace, manifests: Sequence[str], words: Sequence[str]) -> Uses | None:
    """Return where the dependency that the words name is declared. Two words go before one: "react query", "react"."""
    texts = {path: optional_text(workspace, path).lower().replace("_", "-") for path in manifests}
    words = [word.lower().replace("_", "-") for word in words]
    for name in [*map("-".join, pairwise(words)), *words]:
        declared = [(path, *found) for path, text in texts.items() for found in _declarations(text, name)]
        exact = [entry for entry in declared if name in (entry[2], *entry[2].lstrip("@").split("/"))]
        # "spring boot" also means spring-boot-starter-web, but "user" does not mean user-event.
        in_part = [entry for entry in declared if "-" in name and name in entry[2].replace(".", "-")]
        if found := {entry[:2] for entry in exact or in_part}:
            found.update((path, number) for path, text in texts.items() for number in _version_lines(text, name))
            lines: dict[str, list[int]] = {}
            for path, number in sorted(found):
                lines.setdefault(path, []).append(number)
            return Uses(name, lines)
    return None


def _declarations(manifest: str, name: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the full name of each dependency whose line holds `name`."""
    for number, line in enumerate(manifest.split("\n"), 1):
        if name in line or name in line.replace(".", "-"):
            for pattern in _DECLARATIONS:
                for match in re.finditer(pattern, line[:500], re.IGNORECASE):
                    yield number, match[match.lastindex or 0]


def _version_lines(manifest: str, name: str) -> Iterator[int]:
    """Maven and Gradle often set the version apart, as in <lumen.version>2.1</lumen.version>."""
    words = [*name.split("-"), "version"]
    return (number for number, line in enumerate(manifest.split("\n"), 1) if all(word in line for word in words))


def name_parts(name: str) -> list[str]:
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+", name) or [re.escape(name)]


def find_uses(workspace: Workspace, name: str, candidates: Sequence[str], most: int) -> Uses:
    """Find an identifier in any style: `full_name` is also `getFullName`, and plain `phone` is also in `phoneBook`."""
    parts = name_parts(name)
    if len(parts) == 1 and name.isalpha():
        within = rf"(?:(?<![A-Za-z])(?:{name.lower()}|{name.upper()})|{name.capitalize()}|\b{name})s?(?![a-z])"
        whole = within
    else:
        within = rf"(?i){'[_-]?'.join(parts)}"
        whole = rf"(?i)\b(?:get|set|is|has)?_*{'[_-]?'.join(parts)}_*\b"
    lines: dict[str, list[int]] = {}
    longer: dict[str, tuple[str, str, int]] = {}
    for path, number, line in _matching_lines(workspace, within, candidates, most):
        if re.search(whole, line):
            lines.setdefault(path, []).append(number)
        for word in re.findall(r"\w+", line[:500]):
            if re.search(within, word) and not re.search(whole, word):
                longer.setdefault(word, (word, path, number))
    return Uses(name, lines, max(len(candidates) - most, 0), longer=tuple(longer.values()))


def find_imports(workspace: Workspace, name: str, candidates: Sequence[str], most: int) -> Uses:
    """Find the lines that import a dependency, even spring-boot as org.springframework.boot."""
    spelled = "[a-z]*[-_./]?".join(map(re.escape, name.split("-")))
    pattern = rf"(?i)(?<![\w-]){spelled}" + ("(?![a-z])" if "-" in name else r"(?![\w-])")
    lines: dict[str, list[int]] = {}
    for path, number, line in _matching_lines(workspace, pattern, candidates, most):
        if re.search(_IMPORT, line[:500]) and not re.search(_OWN_MODULE, line[:500]):
            lines.setdefault(path, []).append(number)
    return Uses(name, lines, max(len(candidates) - most, 0), "imported in")


def _matching_lines(
    workspace: Workspace, pattern: str, candidates: Sequence[str], most: int
) -> Iterator[tuple[str, int, str]]:
    """Yield each line with its path and number, from the source files first."""
    search = re.compile(pattern).search
    for path in sorted(candidates, key=lambda path: (kind_of(path), path))[:most]:
        numbered = enumerate(optional_text(workspace, path).split("\n"), 1)
        yield from ((path, number, line) for number, line in numbered if search(line))
