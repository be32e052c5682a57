"""What a project already holds of ours, and which assistants it is likely to use. Nothing is changed."""

import os
import re
import shutil
from contextlib import suppress

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import load_setup
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.install.lines import NAME, Program
from context_harness.install.parts import Hooks, Part, parts_of
from context_harness.install.plan import MAX_BYTES, Plan

_MARKS = re.compile(rb"context-harness(?:: begin| revision)|harness-cli\S{0,8} hook", re.IGNORECASE)


def chosen_by_default(plan: Plan) -> list[str]:
    """Return the assistants that are always set up, and any other that this machine or project shows signs of."""
    return [
        name for name, row in ASSISTANTS.items() if row.always_set_up or _is_found(plan, name) or is_set_up(plan, name)
    ]


def _is_found(plan: Plan, assistant: str) -> bool:
    setup = load_setup(assistant)
    marks = (plan.workspace.path(os.path.expanduser(mark)) for mark in setup.marks)
    return bool(shutil.which(setup.program)) or any(map(os.path.exists, marks))


def is_set_up(plan: Plan, assistant: str) -> bool:
    """Tell whether an assistant has a hook of ours, or a text just as we installed it."""
    for part in parts_of(assistant, plan, Program(NAME)):
        with suppress(HarnessError):
            if holds_ours(plan, part) and (isinstance(part, Hooks) or part.states(plan, ()) == {"": "unneeded"}):
                return True
    return False


def holds_ours(plan: Plan, part: Part) -> bool:
    """Look for our marks in the bytes, which works even if the file can no longer be parsed."""
    try:
        data = read_bytes(plan.workspace.path(plan.resolve(part.path)), MAX_BYTES)
    except (OSError, HarnessError):
        return False
    return bool(_MARKS.search(data.replace(b"\0", b"")))
