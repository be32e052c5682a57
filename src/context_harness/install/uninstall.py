"""`uninstall`: undo `init`. In .context-harness/, anything that we do not know by name is the user's, and stays."""

import os
import shutil
from collections.abc import Collection
from typing import NamedTuple

from context_harness.assistants import ASSISTANTS
from context_harness.base import git
from context_harness.base.workspace import FOLDER, REFS, Workspace
from context_harness.config import TEAM_FILE
from context_harness.install import team_config
from context_harness.install.detect import holds_ours, is_set_up
from context_harness.install.lines import NAME, Program
from context_harness.install.parts import Part, launcher_part, parts_of, problems_of
from context_harness.install.plan import RECEIPT, Plan

_REBUILDABLE = ("cache", RECEIPT)
_SESSIONS = ("sessions", "session.json", "active-bundle.md", "runs")


class Uninstalled(NamedTuple):
    plan: Plan
    deleted: list[str]  # from our own folder, and from git's refs
    sessions_stay: bool  # though no assistant is left


def uninstall_project(workspace: Workspace, assistants: Collection[str], *, purge: bool, dry_run: bool) -> Uninstalled:
    plan = Plan(workspace)
    none_left = _remove_assistants(plan, list(dict.fromkeys(assistants or ASSISTANTS)))
    names: list[str] = []
    if none_left:
        names += _REBUILDABLE
    if purge:
        names += _SESSIONS
    names = [name for name in names if os.path.lexists(workspace.state(name)) and not os.path.islink(workspace.state())]
    refs = _refs_to_delete(plan) if purge else {}

    if not dry_run:
        plan.apply()
        _delete_from_our_folder(workspace, names)
        for ref in refs:
            git.run(workspace.root, "update-ref", "--no-deref", "-d", ref)
    deleted = [f"{FOLDER}/{name}" for name in names] + [f"{ref} (was {commit})" for ref, commit in refs.items()]
    return Uninstalled(plan, deleted, none_left and not purge and os.path.isdir(workspace.state("sessions")))


def _remove_assistants(plan: Plan, assistants: list[str]) -> bool:
    """Plan to remove the assistants. Return whether none is left, in which case the config and launcher go too."""
    for assistant in assistants:
        for part in parts_of(assistant, plan, Program(NAME)):
            _remove(plan, part)
    if any(is_set_up(plan, assistant) for assistant in ASSISTANTS if assistant not in assistants):
        return False
    _remove(plan, launcher_part(""))
    with plan.reporting(TEAM_FILE):
        team_config.remove(plan)
    return not plan.problems


def _remove(plan: Plan, part: Part) -> None:
    if not holds_ours(plan, part):
        return
    with plan.reporting(part.path):
        part.remove(plan)
        plan.notes += [f"{problem} It was kept." for _, problem in problems_of(part, part.states(plan, ()))]


def _delete_from_our_folder(workspace: Workspace, names: list[str]) -> None:
    """Delete the files and folders, and then our folder itself unless it still holds something."""
    for path in map(workspace.state, names):
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
    if os.path.islink(workspace.state()) or not os.path.isdir(workspace.state()):
        return
    left = set(os.listdir(workspace.state()))
    if ".gitignore" in left and left <= {".gitignore", "config.json"} and not _is_tracked(workspace, ".gitignore"):
        os.unlink(workspace.state(".gitignore"))
    if not os.listdir(workspace.state()):
        os.rmdir(workspace.state())


def _is_tracked(workspace: Workspace, name: str) -> bool:
    try:
        return git.is_tracked(workspace, f"{FOLDER}/{name}")
    except git.GitError:
        return False


def _refs_to_delete(plan: Plan) -> dict[str, str]:
    """Return the refs under which `sculpt` keeps the work that a rollback undid, each with its commit."""
    if not plan.workspace.has_git:
        return {}
    try:
        listed = git.run(plan.workspace.root, "for-each-ref", "--format=%(refname) %(objectname:short)", REFS)
    except git.GitError:  # A repository that git cannot read must not stop the rest of the uninstall.
        return {}
    if listed and (other := _other_tree_with_sessions(plan.workspace)):
        plan.notes.append(f"Kept {REFS}, which the work tree {other} shares. Purge that one too.")
        return {}
    return dict(os.fsdecode(line).split(" ") for line in listed.splitlines())


def _other_tree_with_sessions(workspace: Workspace) -> str:
    listed = os.fsdecode(git.run(workspace.root, "worktree", "list", "--porcelain")).splitlines()
    roots = (os.path.realpath(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))
    others = (root for root in roots if root != workspace.root)
    return next((root for root in others if os.path.isdir(os.path.join(root, FOLDER, "sessions"))), "")
