"""Which files a project has, and which of them may be candidates."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.text import decode
from context_harness.base.workspace import FOLDER, Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILES = 200_000
IGNORE_FILE = ".harnessignore"
# Without git there may be no ignore file to keep these out.
_NEVER_WALKED = {".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".cache", FOLDER}


def list_files(workspace: Workspace, status: git.Status | None) -> list[str]:
    """Return every file that neither git nor `.harnessignore` ignores."""
    if status:
        tracked = git.split_paths(git.run(workspace.root, "ls-files", "-z", "--recurse-submodules"))
        paths: Iterable[str] = dict.fromkeys([*tracked, *status.untracked])
    else:
        paths = _walk(workspace, "", [])
    ignored, found = ignore_filter(workspace), []
    for path in paths:
        if path.isprintable() and not ignored(path):
            found.append(path)
        if len(found) > MAX_FILES:
            raise HarnessError(
                f"{workspace.root} has more than {MAX_FILES:,} files. Run this inside one project, "
                "or list the folders that do not matter in .harnessignore."
            )
    return found


def optional_text(workspace: Workspace, name: str) -> str:
    """Return a small file's text, or "" if there is none to read."""
    try:
        return decode(read_bytes(workspace.path(name), 1_000_000)) if workspace.contains(name) else ""
    except OSError:
        return ""


def ignore_filter(workspace: Workspace) -> Callable[[str], bool]:
    """Return a test for the paths that `.harnessignore` names, in any letter case."""
    rules = optional_text(workspace, IGNORE_FILE)
    if not rules.strip():
        return lambda path: False
    spec = _spec(rules.lower().splitlines(), IGNORE_FILE)
    return lambda path: spec.match_file(path.lower())


def glob_filter(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a test for the paths that `source_files` selects: all of them, if it is empty."""
    if not patterns:
        return lambda path: True
    lines = [line for pattern in patterns for line in _expand(pattern.replace("\\", "/").removeprefix("./"))]
    spec = _spec([line.lower() for line in lines], "context_sources.source_files")
    return lambda path: spec.match_file(path.lower())


def _expand(pattern: str) -> list[str]:
    """Turn `*.{ts,tsx}` into two patterns."""
    before, _, rest = pattern.partition("{")
    choices, closed, after = rest.partition("}")
    if not closed or pattern.count(",") > 20:
        return [pattern]
    return [before + choice.strip() + tail for choice in choices.split(",") for tail in _expand(after)]


def _spec(lines: list[str], source: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines)
    except ValueError as error:
        raise HarnessError(f"{source}: {error}. Correct or remove that pattern.") from error


def _walk(workspace: Workspace, folder: str, rules: list[tuple[str, "GitIgnoreSpec"]]) -> Iterator[str]:
    if text := optional_text(workspace, folder + ".gitignore"):
        rules = [(folder, _spec(text.splitlines(), folder + ".gitignore")), *rules]
    try:
        entries = sorted(os.scandir(workspace.path(folder)), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        path = f"{folder}{entry.name}/" if is_folder else folder + entry.name
        verdicts = (spec.check_file(path[len(base) :]).include for base, spec in rules)
        if entry.name in _NEVER_WALKED or next((verdict for verdict in verdicts if verdict is not None), False):
            continue
        yield from _walk(workspace, path, rules) if is_folder else [path]
