"""Every file in which we keep someone's words, in all work trees: what `forget` searches and a purge deletes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from context_harness.base import git, state
from context_harness.base.files import read_bytes
from context_harness.base.workspace import FOLDER, RECORD, Workspace, user_folder

VIEWS = ("session.json", "active-bundle.md", "last-run.txt")
# What we may have put in .context-harness/: as an earlier release, or outside git. All else there is the user's.
_OURS = (*VIEWS, "sessions", "journals", "work", "conversations", "runs", "cache", "expiry.json")
_OUR_PATTERNS = ("*.hashes", "*.sqlite*", "*.lock", "*.tmp")


def private_places(workspace: Workspace) -> list[tuple[Workspace, str]]:
    """Return each of our top-level files and folders, with its work tree. Settings and receipts are not among them."""
    places = {}
    for tree in [workspace, *workspace.other_trees]:
        for name in _listed(tree.path(FOLDER)):
            if name in _OURS or any(fnmatchcase(name, pattern) for pattern in _OUR_PATTERNS):
                places[os.path.join(tree.root, FOLDER, name)] = tree
    folders = []
    if workspace.has_git or workspace.is_parent:
        folders.append(workspace.record)
    if workspace.has_git:
        # Git may still keep the folder of a work tree that was deleted by hand.
        linked = os.path.join(workspace.common_folder, "worktrees")
        folders += [os.path.join(linked, name, RECORD) for name in _listed(linked)]
    for folder in folders:
        places |= {os.path.join(folder, name): workspace for name in _listed(folder) if name != "install.json"}
    return [(tree, path) for path, tree in places.items()]


def listed_projects() -> list[Workspace]:
    """Return each project in which we have begun a record."""
    notes = _plain_files(os.path.join(user_folder(), "projects"))
    return [Workspace(os.fsdecode(read_bytes(note))) for note in notes]


def own_files(tree: Workspace, path: str) -> list[str]:
    """Return the files at or under one of our paths, but for what a clone could bring: links, and what git tracks."""
    folder = tree.path(FOLDER)
    found = list(_plain_files(path))
    if not found or not path.startswith(folder):
        return found
    is_linked = os.path.realpath(path) != os.path.normpath(path)
    if is_linked or os.path.lexists(os.path.join(folder, ".git")):  # or a submodule
        return []
    if not tree.has_git:
        return found
    try:
        listed = git.split_paths(git.run(tree.root, "ls-files", "-z", "--", f":(icase){FOLDER}"))
    except git.GitError:
        return []
    tracked = {os.path.normpath(tree.path(name)).lower() for name in listed}
    return [file for file in found if tracked.isdisjoint((folder.lower(), os.path.normpath(file).lower()))]


def delete(tree: Workspace, path: str) -> None:
    """Delete our own files at or under a path, and the folders that this leaves empty."""
    for file in own_files(tree, path):
        with suppress(FileNotFoundError):
            os.unlink(file)
    remove_empty_folders(path)


def remove_empty_folders(path: str) -> None:
    if _listed(os.path.dirname(path)) and not os.path.islink(path):
        for folder, _, _ in os.walk(path, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)


def _plain_files(path: str) -> Iterator[str]:
    for name in _listed(path):
        yield from _plain_files(os.path.join(path, name))
    if os.path.isfile(path) and not os.path.islink(path):
        yield path


def _listed(folder: str) -> list[str]:
    """Return the names in a folder; none if it is a link."""
    try:
        state.require_plain(folder, is_folder=True)
        return sorted(os.listdir(folder))
    except OSError:
        return []
