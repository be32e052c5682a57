"""`uninstall`: undo `init`. In .context-harness/, anything that we do not know by name is the user's, and stays."""

import os
import time
from collections.abc import Collection
from typing import NamedTuple

from context_harness.assistants import ASSISTANTS
from context_harness.base import git, state
from context_harness.base.files import write_atomic
from context_harness.base.workspace import FOLDER, REFS, Workspace
from context_harness.config import LOCAL_FILE, TEAM_FILE
from context_harness.install import team_config
from context_harness.install.detect import holds_ours, is_set_up, set_up_in
from context_harness.install.lines import NAME, Program
from context_harness.install.parts import Part, launcher_part, parts_of, problems_of
from context_harness.install.plan import RECEIPT, Plan, UserPlan
from context_harness.install.texts import IGNORE_FILE, remove_ignore_rules

_VIEWS = ("session.json", "active-bundle.md")  # With our ignore rules gone, a package would take them along.
_REBUILDABLE = ("cache", RECEIPT, *_VIEWS)
_SESSIONS = ("sessions", "runs", *_VIEWS)
_BUSY_SECONDS = 5


class Uninstalled(NamedTuple):
    plan: Plan
    deleted: list[str]  # from our own folder, and from git's refs
    sessions_stay: bool  # though no assistant is left


def uninstall_project(workspace: Workspace, assistants: Collection[str], *, purge: bool, dry_run: bool) -> Uninstalled:
    plan = Plan(workspace)
    none_left = _remove_assistants(plan, assistants)
    if none_left:
        _remove(plan, launcher_part(""))
        with plan.reporting(TEAM_FILE):
            team_config.remove(plan)
        with plan.reporting(IGNORE_FILE):
            remove_ignore_rules(plan)
    refs = _refs_to_delete(plan) if purge else {}
    if not dry_run:
        plan.apply()

    names: list[str] = []
    if none_left and not plan.problems:  # Otherwise the next run needs the receipt.
        names += _REBUILDABLE
    if purge:
        names += _SESSIONS
    if os.path.islink(workspace.state()):
        names = []
    names = [name for name in dict.fromkeys(names) if os.path.lexists(workspace.state(name))]
    if not dry_run:
        names = [name for name in names if _delete(plan, name)]
        _delete_folder_if_unused(workspace)
        if none_left:
            _keep_local_config_ignored(workspace)
        for ref in refs:
            git.run(workspace.root, "update-ref", "--no-deref", "-d", ref)
    if none_left and workspace.has_git and set_up_in(UserPlan()):
        plan.notes.append(
            f'`init --user` serves this project too. To opt out, put {{"user_hooks": false}} in {LOCAL_FILE}.'
        )
    deleted = [f"{FOLDER}/{name}" for name in names] + [f"{ref} (was {commit})" for ref, commit in refs.items()]
    return Uninstalled(plan, deleted, none_left and not purge and os.path.isdir(workspace.state("sessions")))


def uninstall_user(assistants: Collection[str], *, dry_run: bool) -> Uninstalled:
    plan = UserPlan()
    none_left = _remove_assistants(plan, assistants)
    if not dry_run:
        plan.apply()
        if none_left and not plan.problems:
            plan.remove_receipt()
    return Uninstalled(plan, [], sessions_stay=none_left and bool(plan.changes))


def _remove_assistants(plan: Plan, named: Collection[str]) -> bool:
    """Plan to remove the named assistants, or all. Return whether none is left."""
    assistants = dict.fromkeys(named or ASSISTANTS)
    for assistant in assistants:
        for part in parts_of(assistant, plan, Program(NAME)):
            _remove(plan, part)
    return not any(is_set_up(plan, assistant) for assistant in ASSISTANTS if assistant not in assistants)


def _remove(plan: Plan, part: Part) -> None:
    if not holds_ours(plan, part):
        return
    with plan.reporting(part.path):
        part.remove(plan)
        plan.notes += [f"{problem} It was kept." for _, problem in problems_of(part, part.states(plan, ()))]


def _delete(plan: Plan, name: str) -> bool:
    """Delete a file or folder of ours, and tell whether it is gone. Windows refuses while a program has it open."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            state.remove_tree(plan.workspace, name)
            break
        except PermissionError as error:
            if time.monotonic() > deadline:
                plan.problems.append(
                    f"{error.filename} is read-only or in use, perhaps by indexing that will soon end."
                )
                return False
            time.sleep(0.1)
    is_left = os.path.lexists(plan.workspace.state(name))
    if is_left:
        plan.notes.append(f"Kept the links, and the files that git tracks, in {FOLDER}/{name}.")
    return not is_left


def _delete_folder_if_unused(workspace: Workspace) -> None:
    if os.path.islink(workspace.state()) or not os.path.isdir(workspace.state()):
        return
    if set(os.listdir(workspace.state())) <= {".gitignore", "config.json"}:
        state.remove(workspace, ".gitignore")
    if not os.listdir(workspace.state()):
        os.rmdir(workspace.state())


def _keep_local_config_ignored(workspace: Workspace) -> None:
    """The rules in the root .gitignore did that until now."""
    rules = workspace.path(f"{FOLDER}/.gitignore")
    is_there = workspace.relative(LOCAL_FILE) == LOCAL_FILE and os.path.exists(workspace.path(LOCAL_FILE))
    if is_there and not os.path.lexists(rules):
        write_atomic(rules, "*\n!/config.json\n")


def _refs_to_delete(plan: Plan) -> dict[str, str]:
    """Return the refs under which `sculpt` keeps the work that a rollback undid, each with its commit."""
    if not plan.workspace.has_git:
        return {}
    try:
        listed = git.run(plan.workspace.root, "for-each-ref", "--format=%(refname) %(objectname:short)", REFS)
        other = _other_tree_with_sessions(plan.workspace) if listed else ""
    except git.GitError:  # A repository that git cannot read must not stop the rest of the uninstall.
        return {}
    if other:
        plan.notes.append(f"Kept {REFS}, which the work tree {other} shares. Purge that one too.")
        return {}
    return dict(os.fsdecode(line).split(" ") for line in listed.splitlines())


def _other_tree_with_sessions(workspace: Workspace) -> str:
    listed = os.fsdecode(git.run(workspace.root, "worktree", "list", "--porcelain")).splitlines()
    roots = (os.path.realpath(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree "))
    others = (root for root in roots if root != workspace.root)
    return next((root for root in others if os.path.isdir(os.path.join(root, FOLDER, "sessions"))), "")
