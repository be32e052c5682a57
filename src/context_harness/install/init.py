"""`init`: which parts each assistant gets, and setting them up in one project or for all of the user's."""

import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from glob import glob

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import Feature
from context_harness.base.errors import HarnessError
from context_harness.collect.files import LAUNCHER
from context_harness.config import TEAM_FILE
from context_harness.install import team_config, texts
from context_harness.install.hook_entries import Hooks
from context_harness.install.lines import NAME, Program, find_program, own_program
from context_harness.install.parts import Part
from context_harness.install.plan import InstallPlan


def install(plan: InstallPlan, assistants: Collection[str], minimal: bool, strict: bool, launcher: str) -> list[str]:
    """Return the assistants for which something changed. `launcher` is the source of scripts/harness-cli.py, or ""."""
    if plan.workspace.is_home and not plan.is_for_user:  # There, our files would be the settings for every project.
        root = plan.workspace.root
        raise HarnessError(
            f"{root} is not a project. Run this in your project's folder, or add --user for every project."
        )
    features = team_config.features(plan, minimal, strict)
    if plan.is_for_user:
        program = own_program()  # by its full path, which works whatever PATH an IDE has
    else:
        program = find_program()
        with plan.reporting(TEAM_FILE):
            team_config.sync(plan, strict)
        with plan.reporting(texts.IGNORE_FILE):
            texts.add_ignore_rules(plan)

    changed = []
    claimed = set()
    for assistant in dict.fromkeys(assistants):
        changes = plan.changes
        for part in parts_of(assistant, plan, program):
            with plan.reporting(part.path):
                if plan.resolve(part.path) not in claimed:  # Through a link, two assistants can share one file.
                    claimed.add(plan.resolve(part.path))
                    _sync(part, features)
        if plan.changes != changes:
            changed.append(assistant)
    with plan.reporting(LAUNCHER):
        if launcher and plan.read(LAUNCHER) != launcher:  # In our own checkout, it is the source.
            _sync(texts.launcher_part(plan, launcher), features)
    if program.is_personal and not plan.is_for_user:
        plan.notes.append(
            f"harness-cli is not on PATH, so these files name {program.path} and are personal: do not commit them. "
            "To share them, put that program on PATH and run `harness-cli init` again."
        )
    plan.save_receipt()
    plan.apply()
    return changed


def _sync(part: Part, features: Collection[Feature]) -> None:
    part.sync(features)
    for _, problem in part.problems(features):
        part.plan.notes.append(f"{problem} It was kept. To get ours, remove it and run this again.")


def parts_of(assistant: str, plan: InstallPlan, program: Program | None = None) -> list[Part]:
    """Return an assistant's entries in JSON files, the files that are wholly ours, and our paragraph in the user's."""
    setup = plan.setup(assistant)
    program = program or Program(NAME)
    parts: list[Part] = [Hooks(plan, file.path, "hooks", file, assistant, program) for file in setup.hook_files]
    for file in setup.texts:
        wanted = texts.render_stamped(
            file.template,
            assistant=assistant,
            program=program.word,
            for_user=plan.is_for_user,
            event=file.event,
            line_as_json=json.dumps(program.line(assistant, setup, file.event)),
            command_as_json=json.dumps(program.command(assistant, setup)),
        )
        parts.append(texts.OwnFile(plan, file.path, file.role, file, wanted))
    return [*parts, *texts.paragraphs(setup.instructions, plan, program.word)]


def likely_assistants(plan: InstallPlan) -> list[str]:
    return [name for name in ASSISTANTS if _is_in_use(plan, name) or _is_set_up(plan, name)]


def _is_in_use(plan: InstallPlan, assistant: str) -> bool:
    """A project is set up for the team, and so for some assistants that this machine lacks."""
    row, setup = ASSISTANTS[assistant], plan.setup(assistant)
    if shutil.which(row.launch[0]):
        return True
    if any(glob(mark[2:], root_dir=os.path.expanduser("~")) for mark in setup.marks if mark.startswith("~/")):
        return True
    if plan.is_for_user:
        return any(map(os.path.isdir, setup.user_folder.paths))
    return row.always_set_up or any(glob(mark, root_dir=plan.workspace.root) for mark in setup.marks)


def set_up_in(plan: InstallPlan) -> list[str]:
    return [name for name in ASSISTANTS if _is_set_up(plan, name)]


def _is_set_up(plan: InstallPlan, assistant: str) -> bool:
    """Tell whether an assistant has a hook of ours, or a text just as we installed it."""
    for part in parts_of(assistant, plan):
        with suppress(HarnessError):
            if part.has_our_marks() and (isinstance(part, Hooks) or part.states(()) == {"": "unneeded"}):
                return True
    return False
