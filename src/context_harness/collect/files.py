"""Which files a project has, and which of them may be candidates."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from context_harness.assistants import ASSISTANTS
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.base.hints import TYPE_CHECKING
from context_harness.base.text import decode
from context_harness.base.workspace import FOLDER, Workspace
from context_harness.config import is_opted_out

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_FILES = 200_000
_TEXT_BYTES = 1_000_000
IGNORE_FILE = ".harnessignore"
LAUNCHER = "scripts/harness-cli.py"
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")  # These are mostly the user's, but assistants load them anyway.
_WRITTEN_BY_INIT = {LAUNCHER, *_INSTRUCTIONS, *(path for assistant in ASSISTANTS.values() for path in assistant.files)}
# Controls, line separators, marks that reverse the text, and bytes that are not UTF-8.
_UNSHOWABLE = "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
# Without git there may be no ignore file to keep these out.
_NEVER_WALKED = {".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".cache", FOLDER}


def list_files(workspace: Workspace, status: git.Status | None) -> list[str]:
    """Return every file that neither git nor `.harnessignore` ignores."""
    ignored, found = ignore_filter(workspace), []
    for path in _unignored_by_git(workspace, status):
        if is_plain_name(path) and not ignored(path):
            found.append(path)
        if len(found) > MAX_FILES:
            raise HarnessError(
                f"{workspace.root} has more than {MAX_FILES:,} files. Run this inside one project, "
                "or list the folders that do not matter in .harnessignore."
            )
    return found


def is_own_file(path: str) -> bool:
    """Tell whether we put a file in the project. Such a file is not searched."""
    return path in _WRITTEN_BY_INIT or path.startswith(FOLDER + "/")


def is_plain_name(path: str) -> bool:
    """Tell whether a path can be shown on one line as it is. Wide spaces and joiners can."""
    return path.isprintable() or not re.search(_UNSHOWABLE, path)


def optional_text(workspace: Workspace, name: str, limit: int = _TEXT_BYTES) -> str:
    """Return the start of a project file's text, or "" if there is none to read."""
    path = workspace.path(name)
    return _text_of(path, limit) if os.path.exists(path) and workspace.contains(name) else ""


def ignore_filter(workspace: Workspace) -> Callable[[str], bool]:
    """Return a test for the paths that `.harnessignore` names, in any letter case."""
    is_ignored = _own_ignore_filter(workspace)
    if not workspace.is_parent:
        return is_ignored

    @cache
    def filter_of(prefix: str) -> Callable[[str], bool]:
        repository = Workspace(workspace.path(prefix))
        if is_opted_out(repository):
            return lambda path: True
        return _own_ignore_filter(repository)

    def is_ignored_by_its_repository(path: str) -> bool:
        return any(filter_of(prefix)(path.removeprefix(prefix)) for prefix in prefixes if path.startswith(prefix))

    prefixes = [f"{workspace.way_to(root)}/" for root in workspace.repositories]
    return lambda path: is_ignored(path) or is_ignored_by_its_repository(path)


def _own_ignore_filter(workspace: Workspace) -> Callable[[str], bool]:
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


def _unignored_by_git(workspace: Workspace, status: git.Status | None) -> Iterable[str]:
    if status:
        with suppress(git.GitError):
            tracked = git.split_paths(git.run(workspace.root, "ls-files", "-z", "--recurse-submodules"))
            return dict.fromkeys([*tracked, *_untracked(workspace, status)])
    return _walk(workspace, "", [])


def _untracked(workspace: Workspace, status: git.Status) -> Iterator[str]:
    """Git reports a submodule with new files only as changed."""
    yield from status.untracked
    for path in status.changed:
        folder = workspace.path(path)
        if os.path.exists(os.path.join(folder, ".git")) and not os.path.islink(folder):
            submodule = Workspace(folder)
            if inner := git.status_if_any(submodule):
                yield from (f"{path}/{name}" for name in _untracked(submodule, inner))


def _private_rules(repository: Workspace) -> str:
    """Return what git ignores here for this user alone: by their global ignore file, and by info/exclude."""
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    files = [os.path.join(settings, "git", "ignore")]
    with suppress(git.GitError):  # Git can often still read its settings.
        files.append(os.fsdecode(git.run(repository.root, "config", "--path", "core.excludesFile")).strip())
    files.append(os.path.join(repository.common_folder, "info", "exclude"))
    return "\n".join(map(_text_of, files))


def _text_of(path: str, limit: int = _TEXT_BYTES) -> str:
    try:
        return decode(read_bytes(path, limit))
    except OSError:
        return ""


def _walk(workspace: Workspace, folder: str, rules: list[tuple[str, "GitIgnoreSpec"]]) -> Iterator[str]:
    """List files as git would. `rules` are those of the folders above, innermost first."""
    text = optional_text(workspace, folder + ".gitignore")
    if os.path.exists(workspace.path(folder + ".git")):
        text = f"{_private_rules(Workspace(workspace.path(folder)))}\n{text}"
    if text.strip():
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
