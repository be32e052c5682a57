"""`init`: set the assistants up, in one project or for all of the user's."""

from collections.abc import Collection
from typing import NamedTuple, get_args

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import Feature
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.collect.own_files import LAUNCHER
from context_harness.config import TEAM_FILE
from context_harness.install import team_config
from context_harness.install.lines import Program, find_program, own_program
from context_harness.install.parts import Part, is_likely, is_set_up, launcher_part, parts_of, problems_of
from context_harness.install.plan import InstallPlan, UserPlan
from context_harness.install.texts import IGNORE_FILE, add_ignore_rules


class InitOptions(NamedTuple):
    assistants: Collection[str]  # none: those that we detect
    minimal: bool
    strict: bool
    dry_run: bool
    launcher: str = ""  # the source of scripts/harness-cli.py, if the project is to get a copy


class Installed(NamedTuple):
    plan: InstallPlan
    program: Program
    chosen: list[str]
    changed: list[str]  # the chosen assistants for which something changed


def init_project(workspace: Workspace, options: InitOptions) -> Installed:
    if workspace.is_home:  # There, our files would be the assistants' settings for every project.
        raise HarnessError(
            f"{workspace.root} is not a project. Run this in your project's folder, or add --user for every project."
        )
    plan = InstallPlan(workspace)
    program, chosen = find_program(), _chosen(plan, options)
    features = team_config.features(workspace, options.strict)
    if options.minimal:
        features = {"prompt"}

    with plan.reporting(TEAM_FILE):
        team_config.sync(plan, options.strict)
    with plan.reporting(IGNORE_FILE):
        add_ignore_rules(plan)
    changed = _set_up(plan, chosen, program, features)
    if options.launcher:
        with plan.reporting(LAUNCHER):
            if plan.read(LAUNCHER) != options.launcher:  # In our own checkout, it is the source.
                _sync(plan, launcher_part(options.launcher), ["prompt"])
    if program.is_personal:
        plan.notes.append(
            f"harness-cli is not on PATH, so these files name {program.path} and are personal: do not commit them. "
            "To share them, put that program on PATH and run `harness-cli init` again."
        )
    if not options.dry_run:
        plan.save_receipt()
        plan.apply()
    return Installed(plan, program, chosen, changed)


def init_user(options: InitOptions) -> Installed:
    plan = UserPlan()
    program = own_program()  # by its full path, which works whatever PATH an IDE has
    chosen = _chosen(plan, options)
    features = set(get_args(Feature))  # Any project may switch any of them on.
    if options.minimal:
        features = {"prompt"}
    changed = _set_up(plan, chosen, program, features)
    if not options.dry_run:
        plan.save_receipt()
        plan.apply()
    return Installed(plan, program, chosen, changed)


def _chosen(plan: InstallPlan, options: InitOptions) -> list[str]:
    likely = (name for name in ASSISTANTS if is_likely(plan, name) or is_set_up(plan, name))
    return list(dict.fromkeys(options.assistants or likely))


def _set_up(plan: InstallPlan, assistants: list[str], program: Program, features: Collection[Feature]) -> list[str]:
    """Plan each assistant's files. Return the assistants for which something changes."""
    changed = []
    claimed = set()
    for assistant in assistants:
        changes = plan.changes
        for part in parts_of(assistant, plan, program):
            with plan.reporting(part.path):
                if plan.resolve(part.path) not in claimed:  # Through a link, two assistants can share one file.
                    claimed.add(plan.resolve(part.path))
                    _sync(plan, part, features)
        if plan.changes != changes:
            changed.append(assistant)
    return changed


def _sync(plan: InstallPlan, part: Part, features: Collection[Feature]) -> None:
    part.sync(plan, features)
    for _, problem in problems_of(part, part.states(plan, features)):
        plan.notes.append(f"{problem} It was kept. To get ours, remove it and run this again.")
