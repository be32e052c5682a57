"""`init` and `uninstall` for a whole project."""

from collections.abc import Collection

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import Feature
from context_harness.config import TEAM_FILE
from context_harness.install import team_config
from context_harness.install.lines import NAME, Program
from context_harness.install.parts import OwnFile, Part, parts_of
from context_harness.install.plan import Plan
from context_harness.install.receipt import Receipt
from context_harness.install.stamps import PLACEHOLDER, stamp
from context_harness.install.survey import holds_ours, is_set_up, problems_of

LAUNCHER = "scripts/harness-cli.py"


def plan_init(
    plan: Plan, receipt: Receipt, assistants: Collection[str], program: Program, features: Collection[Feature]
) -> list[str]:
    """Plan to set the assistants up. Return those for which something changes."""
    touched, claimed = [], set()
    for assistant in assistants:
        changes = plan.changes
        for part in parts_of(assistant, plan, program):
            with plan.reporting(part.path):
                if plan.resolve(part.path) not in claimed:  # Through a link, two assistants can share one file.
                    claimed.add(plan.resolve(part.path))
                    _sync(plan, receipt, part, features)
        if plan.changes != changes:
            touched.append(assistant)
    return touched


def plan_launcher(plan: Plan, receipt: Receipt, source: str) -> None:
    with plan.reporting(LAUNCHER):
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
    with plan.reporting(TEAM_FILE):
        team_config.remove(plan, receipt)
    return not plan.problems


def _sync(plan: Plan, receipt: Receipt, part: Part, features: Collection[Feature]) -> None:
    part.sync(plan, receipt, features)
    for state, problem in problems_of(part, part.states(plan, features)):
        advice = "" if state == "newer" else " To get ours, remove it and run this again."
        plan.notes.append(f"{problem} It was kept.{advice}")


def _remove(plan: Plan, receipt: Receipt, part: Part) -> None:
    if not holds_ours(plan, part):
        return
    with plan.reporting(part.path):
        part.remove(plan, receipt)
        plan.notes += [f"{problem} It was kept." for _, problem in problems_of(part, part.states(plan, ()))]


def _launcher(source: str) -> OwnFile:
    return OwnFile(LAUNCHER, "launcher", stamp(f"{source}\n# {PLACEHOLDER}\n"))
