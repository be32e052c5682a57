"""What is set up already, and which assistants are in use. Nothing is changed."""

import os
import re
import shutil
from contextlib import suppress
from glob import glob

from context_harness.assistants import ASSISTANTS
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.install.lines import NAME, Program
from context_harness.install.parts import Part, parts_of
from context_harness.install.plan import MAX_BYTES, InstallPlan, UserPlan

_MARKS = re.compile(rb"context-harness(?:: begin| revision)|harness-cli\S{0,8} hook", re.IGNORECASE)


def chosen_by_default(plan: InstallPlan) -> list[str]:
    return [name for name in ASSISTANTS if _is_likely(plan, name) or is_set_up(plan, name)]


def _is_likely(plan: InstallPlan, assistant: str) -> bool:
    """A project is set up for the team, and so for some assistants that this machine lacks."""
    row, setup = ASSISTANTS[assistant], plan.setup(assistant)
    if shutil.which(row.launch[0]):
        return True
    if any(glob(mark[2:], root_dir=os.path.expanduser("~")) for mark in setup.marks if mark.startswith("~/")):
        return True
    if isinstance(plan, UserPlan):
        return any(map(os.path.isdir, setup.user_folder.paths))
    return row.always_set_up or any(glob(mark, root_dir=plan.workspace.root) for mark in setup.marks)


def set_up_in(plan: InstallPlan) -> list[str]:
    return [name for name in ASSISTANTS if is_set_up(plan, name)]


def is_set_up(plan: InstallPlan, assistant: str) -> bool:
    """Tell whether an assistant has a hook of ours, or a text just as we installed it."""
    for part in parts_of(assistant, plan, Program(NAME)):
        with suppress(HarnessError):
            if holds_ours(plan, part) and part.is_installed(plan):
                return True
    return False


def holds_ours(plan: InstallPlan, part: Part) -> bool:
    """Look for our marks in the bytes, which works even if the file can no longer be parsed."""
    try:
        data = read_bytes(plan.workspace.path(plan.resolve(part.path)), MAX_BYTES)
    except (OSError, HarnessError):
        return False
    return bool(_MARKS.search(data.replace(b"\0", b"")))
