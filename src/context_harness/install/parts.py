"""The three things that we install, and which assistants have them or should.

They are entries in a JSON file, a file of our own, and a paragraph in the user's.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from glob import glob
from typing import NamedTuple

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import Feature, TextFile
from context_harness.base.errors import HarnessError
from context_harness.base.files import read_bytes
from context_harness.collect.own_files import LAUNCHER
from context_harness.install.hook_entries import HookEntries, Outline, lines_in, outline, removed, synced
from context_harness.install.lines import NAME, Program
from context_harness.install.plan import MAX_BYTES, InstallPlan, State, UserPlan
from context_harness.install.texts import PLACEHOLDER, OwnFile, Paragraph, paragraphs, render_stamped, stamp

_MEANINGS: dict[State, str] = {
    "missing": "is missing",
    "outdated": "is outdated",
    "unneeded": "is no longer needed",
    "changed": "was changed by hand",
    "foreign": "there is not ours",
}
_MARKS = re.compile(rb"context-harness(?:: begin| revision)|harness-cli\S{0,8} hook", re.IGNORECASE)


class Hooks(NamedTuple):
    entries: HookEntries
    role: str = "hooks"

    @property
    def path(self) -> str:
        return self.entries.file.path

    def states(self, plan: InstallPlan, features: Collection[Feature]) -> dict[str, State]:
        return self.entries.states(plan.read(self.path) or "", features)

    def is_installed(self, plan: InstallPlan) -> bool:
        return True

    def lines(self, plan: InstallPlan) -> list[str]:
        return lines_in([found.entry for found in self.entries.found(plan.read(self.path) or "")])

    def sync(self, plan: InstallPlan, features: Collection[Feature]) -> None:
        text = plan.read(self.path)
        if set(self.states(plan, features).values()) <= {"current", "changed"}:
            return
        before = outline(text)
        if self.lines(plan):
            before = self._before(plan)
        plan.write(self.path, synced(self.entries, text or "", features, before))
        plan.receipt.files[self.path] = before

    def remove(self, plan: InstallPlan) -> None:
        text = plan.read(self.path)
        if text and self.lines(plan):
            plan.write(self.path, removed(self.entries, text, self._before(plan)))

    def _before(self, plan: InstallPlan) -> Outline:
        noted = plan.receipt.files.get(self.path)
        if self.path in plan.receipt.files and isinstance(noted, list | None):
            return noted
        try:
            return outline(plan.committed_without(self.path, lambda text: " hook --assistant " in text))
        except HarnessError:
            return None


# Each has the same methods, which raise HarnessError, with the cause, for a file that they have to leave alone:
#   states        the state of each hook event, or of the whole part under the key ""
#   is_installed  whether a file that bears our marks shows that its assistant is set up
#   lines         the installed commands that run our hook
#   sync, remove  plan the changes
Part = Hooks | OwnFile | Paragraph


def parts_of(assistant: str, plan: InstallPlan, program: Program) -> list[Part]:
    setup = plan.setup(assistant)

    def own_file(text: TextFile) -> OwnFile:
        rendered = render_stamped(
            text.template,
            assistant=assistant,
            program=program.word,
            for_user=isinstance(plan, UserPlan),
            event=text.event,
            line_as_json=json.dumps(program.line(assistant, setup, text.event)),
            command_as_json=json.dumps(program.command(assistant, setup)),
        )
        return OwnFile(text.path, text.role, rendered, text.feature, bool(text.event), text.is_plug_in)

    return [
        *(Hooks(HookEntries(assistant, setup, file, program)) for file in setup.hook_files),
        *map(own_file, setup.texts),
        *paragraphs(setup.instructions, plan, program.word),
    ]


def launcher_part(source: str) -> OwnFile:
    return OwnFile(LAUNCHER, "launcher", stamp(f"{source}\n# {PLACEHOLDER}\n"))


def problems_of(part: Part, states: Mapping[str, State]) -> Iterator[tuple[State, str]]:
    """Return a sentence for each state that is not as it should be."""
    for state, meaning in _MEANINGS.items():
        if events := [event for event in states if states[event] == state]:
            what = f"the {part.role}"
            if any(events):
                what = f"the hook for {', '.join(events)}"
            yield state, f"{part.path}: {what} {meaning}."


def is_likely(plan: InstallPlan, assistant: str) -> bool:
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
