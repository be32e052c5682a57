"""`init`: set the assistants up, in one project or for all of the user's."""

from collections.abc import Collection
from typing import NamedTuple, get_args

from context_harness.assistants.setup import Feature
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.collect.own_files import LAUNCHER
from context_harness.config import TEAM_FILE
from context_harness.install import team_config
from context_harness.install.lines import Program, find_program, own_program
from context_harness.install.parts import Part, chosen_by_default, launcher_part, parts_of, problems_of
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
    program = find_program()
    chosen = list(dict.fromkeys(options.assistants)) or chosen_by_default(plan)
    features = team_config.features(workspace, options.strict)
    if options.minimal:
        features = {"prompt"}

    with plan.reporting(TEAM_FILE):
        team_config.sync(plan, options.strict)
    with plan.reporting(IGNORE_FILE):
        add_ignore_rules(plan)
    changed = _set_up(plan, chosen, program, features)
    if options.launcher:
        _add_launcher(plan, options.launcher)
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
    chosen = list(dict.fromkeys(options.assistants)) or chosen_by_default(plan)
    features = set(get_args(Feature))  # Any project may switch any of them on.
    if options.minimal:
        features = {"prompt"}
    changed = _set_up(plan, chosen, program, features)
    if not options.dry_run:
        plan.save_receipt()
        plan.apply()
    return Installed(plan, program, chosen, changed)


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


def _add_launcher(plan: InstallPlan, source: str) -> None:
    with plan.reporting(LAUNCHER):
        if plan.read(LAUNCHER) != source:  # In our own checkout, it is the source.
            _sync(plan, launcher_part(source), ["prompt"])


def _sync(plan: InstallPlan, part: Part, features: Collection[Feature]) -> None:
    part.sync(plan, features)
    for _, problem in problems_of(part, part.states(plan, features)):
        plan.notes.append(f"{problem} It was kept. To get ours, remove it and run this again.")
