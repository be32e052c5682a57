"""`uninstall`: undo `init`. In .context-harness/, anything that we do not know by name is the user's, and stays."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from glob import glob
from typing import NamedTuple

from context_harness.assistants import ASSISTANTS
from context_harness.base import git, state
from context_harness.base.files import write_atomic
from context_harness.base.workspace import FOLDER, PARENTS, REFS, Workspace, user_folder
from context_harness.config import LOCAL_FILE, TEAM_FILE, config_despite_mistakes
from context_harness.install import team_config
from context_harness.install.lines import NAME, Program
from context_harness.install.parts import Part, holds_ours, is_set_up, launcher_part, parts_of, problems_of, set_up_in
from context_harness.install.plan import RECEIPT, InstallPlan, UserPlan
from context_harness.install.texts import IGNORE_FILE, remove_ignore_rules
from context_harness.record import Record, files
from context_harness.record.forgotten import FORGOTTEN

_BUSY_SECONDS = 5


class Uninstalled(NamedTuple):
    plan: InstallPlan
    deleted: list[str]  # our own files and folders, and git's refs
    records_left: list[str]  # records that stay although no assistant is set up any more


def uninstall_project(workspace: Workspace, assistants: Collection[str], *, purge: bool, dry_run: bool) -> Uninstalled:
    if not dry_run and not purge:
        Record(config_despite_mistakes(workspace)[0])  # An earlier release's journals must leave the work tree.
    plan = InstallPlan(workspace)
    none_left = _remove_assistants(plan, assistants)
    if none_left:
        _remove(plan, launcher_part(""))
        with plan.reporting(TEAM_FILE):
            team_config.remove(plan)
        with plan.reporting(IGNORE_FILE):
            remove_ignore_rules(plan)
    if not dry_run:
        plan.apply()

    deleted = []
    if none_left and not plan.problems:  # Otherwise the next run needs the receipt.
        # Once our ignore rules are gone, a package built here would include the views.
        in_tree = [os.path.join(workspace.root, FOLDER, name) for name in (RECEIPT, *files.VIEWS)]
        paths = dict.fromkeys([workspace.state("cache"), workspace.state(RECEIPT), *in_tree])
        deleted += _delete(plan, [(workspace, path) for path in paths], dry_run)
    if purge:
        deleted += _purge(plan, workspace, dry_run)
    if not dry_run:
        _delete_unused_folders(workspace)
        if none_left:
            _keep_local_config_ignored(workspace)
    if none_left and workspace.has_git and set_up_in(UserPlan()):
        plan.notes.append(
            f'`init --user` serves this project too. To opt out, put {{"user_hooks": false}} in {LOCAL_FILE}.'
        )
    left = []
    if none_left and not purge and _has_record(workspace):
        left = [workspace.record]
    return Uninstalled(plan, list(dict.fromkeys(deleted)), left)


def uninstall_user(assistants: Collection[str], *, purge: bool, dry_run: bool) -> Uninstalled:
    plan = UserPlan()
    none_left = _remove_assistants(plan, assistants)
    by_record = {workspace.record: workspace for workspace in files.listed_projects() if _has_record(workspace)}
    projects = [by_record[record] for record in sorted(by_record)]
    deleted, left = [], []
    if purge:
        for workspace in projects:
            deleted += _purge(plan, workspace, dry_run)
    elif none_left:
        left = [workspace.record for workspace in projects]
    notes = []
    if none_left or purge:
        notes.append("conversations")
    if none_left and not left and not plan.problems:
        notes.append("projects")
    if purge:
        notes += ["rules.md", "rules.md.lock", "folders"]
        # A parent folder may have become a repository, and left its record behind.
        kept = glob(f"{PARENTS}/*/*", root_dir=user_folder())
        notes += [name for name in kept if os.path.basename(name) != FORGOTTEN]
    deleted += _delete(plan, [(plan.workspace, os.path.join(user_folder(), name)) for name in notes], dry_run)
    if not dry_run:
        plan.apply()
        if none_left and not plan.problems:
            plan.remove_receipt()
    return Uninstalled(plan, list(dict.fromkeys(deleted)), left)


def _has_record(workspace: Workspace) -> bool:
    return any(os.path.basename(path) in ("journals", "runs") for _, path in files.private_places(workspace))


def _remove_assistants(plan: InstallPlan, named: Collection[str]) -> bool:
    """Plan to remove the named assistants, or all. Return whether none is left."""
    assistants = dict.fromkeys(named or ASSISTANTS)
    for assistant in assistants:
        for part in parts_of(assistant, plan, Program(NAME)):
            _remove(plan, part)
    return not any(is_set_up(plan, assistant) for assistant in ASSISTANTS if assistant not in assistants)


def _remove(plan: InstallPlan, part: Part) -> None:
    if not holds_ours(plan, part):
        return
    with plan.reporting(part.path):
        part.remove(plan)
        plan.notes += [f"{problem} It was kept." for _, problem in problems_of(part, part.states(plan, ()))]


def _purge(plan: InstallPlan, workspace: Workspace, dry_run: bool) -> list[str]:
    """Delete a repository's record, and every copy of its words in any work tree. Return what went."""
    # The list of what was forgotten holds only hashes, and stays: without it, the text would return from transcripts.
    places = [(tree, path) for tree, path in files.private_places(workspace) if os.path.basename(path) != FORGOTTEN]
    if not workspace.has_git:
        places.append((workspace, os.path.dirname(workspace.rules_file())))
    deleted = _delete(plan, places, dry_run)
    for ref, commit in _sculpt_refs(workspace).items():
        deleted.append(f"{ref} (was {commit})")
        if not dry_run:
            git.run(workspace.root, "update-ref", "--no-deref", "-d", ref)
    if not dry_run:
        for tree in [*workspace.other_trees, workspace]:
            _delete_unused_folders(tree)
    return deleted


def _delete(plan: InstallPlan, places: list[tuple[Workspace, str]], dry_run: bool) -> list[str]:
    """Delete files and folders of ours, and return the names of those that went."""
    gone = [path for tree, path in places if os.path.lexists(path) and (dry_run or _try_to_delete(plan, tree, path))]
    if isinstance(plan, UserPlan):
        return gone
    return [plan.workspace.relative(path) or path for path in gone]


def _try_to_delete(plan: InstallPlan, tree: Workspace, path: str) -> bool:
    """Windows refuses while a program has a file open."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            files.delete(tree, path)
            break
        except OSError as error:
            if time.monotonic() > deadline or not isinstance(error, PermissionError):
                plan.problems.append(
                    f"{error.filename} is read-only or in use, perhaps by indexing that will soon end."
                )
                return False
            time.sleep(0.1)
    is_left = os.path.lexists(path)
    if is_left:
        plan.notes.append(f"Kept the links, and the files that git tracks, in {path}.")
    return not is_left


def _delete_unused_folders(tree: Workspace) -> None:
    folder = tree.path(FOLDER)
    with suppress(OSError):
        state.require_plain(folder, is_folder=True)
        if set(os.listdir(folder)) <= {".gitignore", "config.json"}:
            files.delete(tree, os.path.join(folder, ".gitignore"))
    for unused in (folder, tree.own, tree.record):
        with suppress(OSError):
            state.require_plain(unused, is_folder=True)
            os.rmdir(unused)


def _keep_local_config_ignored(workspace: Workspace) -> None:
    """Give our folder a .gitignore of its own, now that our rules in the root's are gone."""
    rules = workspace.path(f"{FOLDER}/.gitignore")
    is_there = workspace.relative(LOCAL_FILE) == LOCAL_FILE and os.path.exists(workspace.path(LOCAL_FILE))
    if is_there and not os.path.lexists(rules):
        write_atomic(rules, "*\n!/config.json\n")


def _sculpt_refs(workspace: Workspace) -> dict[str, str]:
    """Return the refs under which `sculpt` keeps the work that a rollback undid, each with its commit."""
    if not workspace.has_git:
        return {}
    try:
        listed = git.run(workspace.root, "for-each-ref", "--format=%(refname) %(objectname:short)", REFS)
    except git.GitError:  # A repository that git cannot read must not stop the rest of the uninstall.
        return {}
    return dict(os.fsdecode(line).split(" ") for line in listed.splitlines())
