"""`init` and `uninstall` for a whole project."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import Feature, load_setup
from context_harness.errors import HarnessError
from context_harness.install import team_config
from context_harness.install.lines import NAME, Program
from context_harness.install.parts import OwnFile, Part, parts_of
from context_harness.install.plan import Plan
from context_harness.install.receipt import Receipt
from context_harness.install.stamps import PLACEHOLDER, State, stamp
from context_harness.workspace import Workspace

LAUNCHER = "scripts/harness-cli.py"


def refuse_home(workspace: Workspace) -> None:
    """In the home folder, a project's files would be the assistants' settings for every project."""
    if workspace.root in (os.path.realpath(os.path.expanduser("~")), os.path.dirname(workspace.root)):
        raise HarnessError(f"{workspace.root} is not a project. Go to your project's folder, and run this there.")


def chosen_by_default(plan: Plan) -> list[str]:
    """Return the assistants that are always set up, and any other that this machine or project shows signs of."""

    def is_found(assistant: str) -> bool:
        setup = load_setup(assistant)
        marks = (plan.workspace.path(os.path.expanduser(mark)) for mark in setup.marks)
        return not setup.program or bool(shutil.which(setup.program)) or any(map(os.path.exists, marks))

    return [assistant for assistant in ASSISTANTS if is_found(assistant) or is_set_up(plan, assistant)]


def is_set_up(plan: Plan, assistant: str) -> bool:
    """Tell whether any file holds something that we installed for an assistant."""
    for part in parts_of(assistant, plan, Program(NAME)):
        try:
            if part.states(plan, ()):
                return True
        except HarnessError:
            continue
    return False


def plan_init(
    plan: Plan, receipt: Receipt, assistants: Collection[str], program: Program, features: Collection[Feature]
) -> None:
    claimed: set[str] = set()
    for assistant in assistants:
        for part in parts_of(assistant, plan, program):
            with reporting(plan, part.path):
                # Through a link, two assistants can share one file. It cannot be both texts.
                if isinstance(part, OwnFile) and plan.resolve(part.path) in claimed:
                    continue
                claimed.add(plan.resolve(part.path))
                _sync(plan, receipt, part, features)


def plan_launcher(plan: Plan, receipt: Receipt, source: str) -> None:
    with reporting(plan, LAUNCHER):
        if plan.read(LAUNCHER) != source:  # In our own checkout, it is the source.
            _sync(plan, receipt, _launcher(source), ["prompt"])


def plan_uninstall(plan: Plan, receipt: Receipt, assistants: Collection[str]) -> bool:
    """Plan to remove the assistants. Return whether none is left, in which case the config and launcher go too."""
    for assistant in assistants:
        for part in parts_of(assistant, plan, Program(NAME)):
            _remove(plan, receipt, part)
    if any(is_set_up(plan, assistant) for assistant in ASSISTANTS if assistant not in assistants):
        return False
    _remove(plan, receipt, _launcher(""))
    with reporting(plan, team_config.PATH):
        team_config.remove(plan, receipt)
    return not plan.problems


def explain(part: Part, event: str, state: State) -> str:
    """Say what a state means, for a sentence that starts with the part's path."""
    what = f"the {event} hook" if event else f"the {part.role}"
    return {
        "missing": f"{what} is missing",
        "outdated": f"{what} is outdated",
        "unneeded": f"{what} is no longer needed",
        "changed": f"{what} was changed by hand",
        "newer": f"{what} comes from a newer release",
        "foreign": "this file is not ours",
    }[state]


@contextmanager
def reporting(plan: Plan, path: str) -> Iterator[None]:
    """Let one file's trouble stop the work on that file only."""
    try:
        yield
    except HarnessError as error:
        plan.problems.append(f"{path} was left alone: {error}.")


def _sync(plan: Plan, receipt: Receipt, part: Part, features: Collection[Feature]) -> None:
    part.sync(plan, receipt, features)
    for event, state in part.states(plan, features).items():
        if state != "current":
            advice = "" if state == "newer" else " To get ours, remove it and run this again."
            plan.notes.append(f"{part.path}: {explain(part, event, state)}, so it was kept.{advice}")


def _remove(plan: Plan, receipt: Receipt, part: Part) -> None:
    if not plan.workspace.contains(part.path):  # We never write through such a link, so nothing there is ours.
        return
    with reporting(plan, part.path):
        part.remove(plan, receipt)
        if part.role != "hooks" and part.states(plan, ()):
            plan.notes.append(f"{part.path}: {explain(part, '', 'changed')}, so it was kept.")


def _launcher(source: str) -> OwnFile:
    return OwnFile(LAUNCHER, "launcher", stamp(f"{source}\n# {PLACEHOLDER}\n"))
