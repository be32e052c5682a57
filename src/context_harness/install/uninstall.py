"""`uninstall`: undo `init`. In .context-harness/, anything that we do not know by name is the user's, and stays."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from glob import glob

from context_harness.assistants import ASSISTANTS
from context_harness.base import git, state
from context_harness.base.files import write_atomic
from context_harness.base.workspace import FOLDER, PARENTS, REFS, Workspace, user_folder
from context_harness.config import LOCAL_FILE, TEAM_FILE, config_despite_mistakes
from context_harness.install import team_config
from context_harness.install.init import parts_of, set_up_in
from context_harness.install.parts import Part
from context_harness.install.plan import InstallPlan, UserPlan
from context_harness.install.texts import IGNORE_FILE, launcher_part, remove_ignore_rules
from context_harness.record import Record, files
from context_harness.record.forgotten import FORGOTTEN

_BUSY_SECONDS = 5


def uninstall_project(plan: InstallPlan, assistants: Collection[str], purge: bool) -> list[str]:
    """Return the record, if it stays although no assistant is set up any more."""
    workspace = plan.workspace
    if not plan.dry_run and not purge:
        Record(config_despite_mistakes(workspace)[0])  # An earlier release's journals must leave the work tree.
    none_left = _remove_assistants(plan, assistants)
    if none_left:
        _remove(launcher_part(plan, ""))
        with plan.reporting(TEAM_FILE):
            team_config.remove(plan)
        with plan.reporting(IGNORE_FILE):
            remove_ignore_rules(plan)
    plan.apply()

    if none_left and not plan.problems:  # Otherwise the next run needs the receipt.
        # Once our ignore rules are gone, a package built here would include the views.
        views = [os.path.join(workspace.root, FOLDER, name) for name in files.VIEWS]
        for path in (workspace.state("cache"), *plan.receipt_places, *views):
            _delete(plan, workspace, path)
    if purge:
        _purge(plan, workspace)
    if not plan.dry_run:
        _delete_unused_folders(workspace)
        if none_left:
            _keep_local_config_ignored(workspace)
    if none_left and workspace.has_git and set_up_in(UserPlan()):
        opt_out = f'To opt out, put {{"user_hooks": false}} in {LOCAL_FILE}.'
        plan.notes.append(f"`init --user` serves this project too. {opt_out}")
    if none_left and not purge and _has_record(workspace):
        return [workspace.record]
    return []


def uninstall_user(plan: InstallPlan, assistants: Collection[str], purge: bool) -> list[str]:
    """Return the records that stay although no assistant is set up any more."""
    none_left = _remove_assistants(plan, assistants)
    projects = {workspace.record: workspace for workspace in files.listed_projects() if _has_record(workspace)}
    left, names = [], []  # The names are of what goes from the user's folder.
    if purge:
        for record in sorted(projects):
            _purge(plan, projects[record])
        names = ["conversations", "rules.md", "rules.md.lock", "folders", "mark"]
        # A parent folder may have become a repository, and left its record behind.
        names += [name for name in glob(f"{PARENTS}/*/*", root_dir=user_folder()) if not name.endswith(FORGOTTEN)]
    elif none_left:
        left, names = sorted(projects), ["conversations"]
    if none_left and not left and not plan.problems:
        names.append("projects")
    for name in names:
        _delete(plan, plan.workspace, os.path.join(user_folder(), name))
    plan.apply()
    [receipt] = plan.receipt_places
    if none_left and not plan.problems and not plan.dry_run and os.path.exists(receipt):
        plan.unlink(receipt)
    return left


def _has_record(workspace: Workspace) -> bool:
    return any(os.path.basename(path) in ("journals", "runs") for _, path in files.private_places(workspace))


def _remove_assistants(plan: InstallPlan, named: Collection[str]) -> bool:
    """Plan to remove the named assistants, or all. Return whether none is left."""
    assistants = dict.fromkeys(named or ASSISTANTS)
    others = set(set_up_in(plan)).difference(assistants)
    for assistant in assistants:
        for part in parts_of(assistant, plan):
            _remove(part)
    return not others


def _remove(part: Part) -> None:
    if part.has_our_marks():
        with part.plan.reporting(part.path):
            part.remove()
            part.plan.notes += [f"{problem} It was kept." for _, problem in part.problems(())]


def _purge(plan: InstallPlan, workspace: Workspace) -> None:
    """Delete a repository's record, and every copy of its words in any work tree."""
    for tree, path in files.private_places(workspace):
        # The list of what was forgotten holds only hashes. Without it, the text would return from transcripts.
        if os.path.basename(path) != FORGOTTEN:
            _delete(plan, tree, path)
    if not workspace.has_git:
        _delete(plan, workspace, os.path.dirname(workspace.rules_file()))
    for ref, commit in _sculpt_refs(workspace).items():
        plan.deleted.append(f"{ref} (was {commit})")
        if not plan.dry_run:
            git.run(workspace.root, "update-ref", "--no-deref", "-d", ref)
    if not plan.dry_run:
        for tree in [*workspace.other_trees, workspace]:
            _delete_unused_folders(tree)


def _delete(plan: InstallPlan, tree: Workspace, path: str) -> None:
    """Delete a file or folder of ours. Windows refuses while a program has a file open, so wait a little."""
    if not os.path.lexists(path):
        return
    deadline = time.monotonic() + _BUSY_SECONDS
    while not plan.dry_run:
        try:
            files.delete(tree, path)
            break
        except OSError as error:
            if time.monotonic() > deadline or not isinstance(error, PermissionError):
                plan.problems.append(f"{error.filename} is read-only or in use, perhaps until indexing ends.")
                return
            time.sleep(0.1)
    if os.path.lexists(path) and not plan.dry_run:
        plan.notes.append(f"Kept the links, and the files that git tracks, in {path}.")
    elif plan.is_for_user:
        plan.deleted.append(path)
    else:
        plan.deleted.append(plan.workspace.relative(path) or path)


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
