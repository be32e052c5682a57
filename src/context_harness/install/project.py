"""`init` and `uninstall` for a whole project."""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import Feature, load_setup
from context_harness.errors import HarnessError
from context_harness.files import read_bytes
from context_harness.install import team_config
from context_harness.install.lines import NAME, Program
from context_harness.install.parts import Hooks, OwnFile, Part, parts_of
from context_harness.install.plan import MAX_BYTES, Plan
from context_harness.install.receipt import Receipt
from context_harness.install.stamps import PLACEHOLDER, State, stamp
from context_harness.workspace import Workspace

LAUNCHER = "scripts/harness-cli.py"
_MARKS = re.compile(rb"context-harness(?:: begin| revision)|harness-cli\S{0,8} hook", re.IGNORECASE)
_MEANINGS: dict[State, str] = {
    "missing": "is missing",
    "outdated": "is outdated",
    "unneeded": "is no longer needed",
    "changed": "was changed by hand",
    "newer": "comes from a newer release",
    "foreign": "there is not ours",
}


def is_home(workspace: Workspace) -> bool:
    """Tell whether we are in the home folder or at the root of the disk, neither of which is a project."""
    return workspace.root in (os.path.realpath(os.path.expanduser("~")), os.path.dirname(workspace.root))


def chosen_by_default(plan: Plan) -> list[str]:
    """Return the assistants that are always set up, and any other that this machine or project shows signs of."""

    def is_found(assistant: str) -> bool:
        setup = load_setup(assistant)
        marks = (plan.workspace.path(os.path.expanduser(mark)) for mark in setup.marks)
        return not setup.program or bool(shutil.which(setup.program)) or any(map(os.path.exists, marks))

    return [assistant for assistant in ASSISTANTS if is_found(assistant) or is_set_up(plan, assistant)]


def is_set_up(plan: Plan, assistant: str) -> bool:
    """Tell whether an assistant has a hook of ours, or a text just as we installed it."""
    for part in parts_of(assistant, plan, Program(NAME)):
        with suppress(HarnessError):
            if _holds_ours(plan, part) and (isinstance(part, Hooks) or part.states(plan, ()) == {"": "unneeded"}):
                return True
    return False


def plan_init(
    plan: Plan, receipt: Receipt, assistants: Collection[str], program: Program, features: Collection[Feature]
) -> list[str]:
    """Plan to set the assistants up. Return those for which something changes."""
    touched, claimed = [], set()
    for assistant in assistants:
        changes = plan.changes
        for part in parts_of(assistant, plan, program):
            with reporting(plan, part.path):
                if plan.resolve(part.path) not in claimed:  # Through a link, two assistants can share one file.
                    claimed.add(plan.resolve(part.path))
                    _sync(plan, receipt, part, features)
        if plan.changes != changes:
            touched.append(assistant)
    return touched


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


def problems_of(part: Part, states: Mapping[str, State]) -> Iterator[tuple[State, str]]:
    """Return a sentence for each state that is not as it should be."""
    for state, meaning in _MEANINGS.items():
        if events := [event for event in states if states[event] == state]:
            what = f"the hook for {', '.join(events)}" if events[0] else f"the {part.role}"
            yield state, f"{part.path}: {what} {meaning}."


@contextmanager
def reporting(plan: Plan, path: str) -> Iterator[None]:
    """Let one file's trouble stop the work on that file only."""
    try:
        yield
    except HarnessError as error:
        plan.problems.append(f"{path} was left alone: {error}.")


def _sync(plan: Plan, receipt: Receipt, part: Part, features: Collection[Feature]) -> None:
    part.sync(plan, receipt, features)
    for state, problem in problems_of(part, part.states(plan, features)):
        advice = "" if state == "newer" else " To get ours, remove it and run this again."
        plan.notes.append(f"{problem} It was kept.{advice}")


def _remove(plan: Plan, receipt: Receipt, part: Part) -> None:
    if not _holds_ours(plan, part):
        return
    with reporting(plan, part.path):
        part.remove(plan, receipt)
        plan.notes += [f"{problem} It was kept." for _, problem in problems_of(part, part.states(plan, ()))]


def _holds_ours(plan: Plan, part: Part) -> bool:
    """Look for our marks in the bytes, which works even if the file can no longer be parsed."""
    try:
        data = read_bytes(plan.workspace.path(plan.resolve(part.path)), MAX_BYTES)
    except (OSError, HarnessError):
        return False
    return bool(_MARKS.search(data.replace(b"\0", b"")))


def _launcher(source: str) -> OwnFile:
    return OwnFile(LAUNCHER, "launcher", stamp(f"{source}\n# {PLACEHOLDER}\n"))
