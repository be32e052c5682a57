"""The git refs under which `sculpt` keeps the work that a rollback undid. `uninstall --purge` deletes them."""

import os

from context_harness.base import git
from context_harness.base.workspace import FOLDER, REFS, Workspace


def refs(workspace: Workspace) -> dict[str, str]:
    """Return each ref with its commit."""
    if not workspace.has_git:
        return {}
    try:
        listed = git.run(workspace.root, "for-each-ref", "--format=%(refname) %(objectname:short)", REFS)
    except git.GitError:  # A repository that git cannot read must not stop the rest of the uninstall.
        return {}
    return dict(os.fsdecode(line).split(" ") for line in listed.splitlines())


def other_user(workspace: Workspace) -> str:
    """Return another work tree that still has sessions, or "". All work trees of a repository share its refs."""
    listed = os.fsdecode(git.run(workspace.root, "worktree", "list", "--porcelain")).splitlines()
    roots = (os.path.realpath(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))
    others = (root for root in roots if root != workspace.root)
    return next((root for root in others if os.path.isdir(os.path.join(root, FOLDER, "sessions"))), "")


def delete(workspace: Workspace, ref: str) -> None:
    git.run(workspace.root, "update-ref", "--no-deref", "-d", ref)
