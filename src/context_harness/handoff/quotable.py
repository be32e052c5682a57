"""An assistant may read any file, but a handoff travels, so it quotes only what a bundle could."""

from collections.abc import Iterable

from context_harness.base import git
from context_harness.base.workspace import Workspace
from context_harness.collect.files import ignore_filter, list_files


def quotable(workspace: Workspace, paths: Iterable[str]) -> list[str]:
    """Return those of a few paths that neither git nor `.harnessignore` ignores. If git cannot say, none."""
    inside = [path for path in paths if workspace.relative(path) == path]
    if not inside:
        return []
    if not workspace.has_git:
        listed = set(list_files(workspace, None))
        return [path for path in inside if path in listed]
    only_ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
    try:
        by_git = git.split_paths(git.run(workspace.root, "--literal-pathspecs", *only_ignored, *inside, seconds=2))
    except git.GitError:
        return []
    by_us = ignore_filter(workspace)
    return [path for path in inside if path not in by_git and not by_us(path)]
