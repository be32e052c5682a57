"""The three things that we install: entries in a JSON file, a file of our own, and a paragraph in the user's."""

import json
from collections.abc import Collection
from typing import NamedTuple, Protocol

from context_harness.assistants.setup import Feature, Text, load_setup
from context_harness.base.errors import HarnessError
from context_harness.install import jsonc
from context_harness.install.hook_edits import Outline, outline, removed, synced
from context_harness.install.hook_entries import HookEntries, lines_in
from context_harness.install.json_tree import loads
from context_harness.install.lines import Program, shell_of
from context_harness.install.paragraph import paragraphs
from context_harness.install.plan import Plan
from context_harness.install.receipt import Receipt, committed_without
from context_harness.install.stamps import State, render_stamped, text_states


class Part(Protocol):
    """Each method raises HarnessError, with the cause, for a file that it has to leave alone."""

    @property
    def path(self) -> str: ...

    @property
    def role(self) -> str: ...

    def states(self, plan: Plan, features: Collection[Feature]) -> dict[str, State]:
        """Return the state of each hook event, or of the whole part under the key ""."""

    def lines(self, plan: Plan) -> list[str]:
        """Return the installed commands that run our hook."""

    def sync(self, plan: Plan, receipt: Receipt, features: Collection[Feature]) -> None: ...

    def remove(self, plan: Plan, receipt: Receipt) -> None: ...


class Hooks(NamedTuple):
    entries: HookEntries
    role: str = "hooks"

    @property
    def path(self) -> str:
        return self.entries.file.path

    def states(self, plan: Plan, features: Collection[Feature]) -> dict[str, State]:
        return self.entries.states(plan.read(self.path) or "", features)

    def lines(self, plan: Plan) -> list[str]:
        return lines_in([found.entry for found in self.entries.found(plan.read(self.path) or "")])

    def sync(self, plan: Plan, receipt: Receipt, features: Collection[Feature]) -> None:
        text = plan.read(self.path)
        if set(self.states(plan, features).values()) <= {"current", "changed"}:
            return
        before = self._before(plan, receipt) if self.lines(plan) else outline(text)
        plan.write(self.path, synced(self.entries, text or "", features, before))
        receipt.files[self.path] = before

    def remove(self, plan: Plan, receipt: Receipt) -> None:
        text = plan.read(self.path)
        if text and self.lines(plan):
            plan.write(self.path, removed(self.entries, text, self._before(plan, receipt)))

    def _before(self, plan: Plan, receipt: Receipt) -> Outline:
        if isinstance(noted := receipt.files.get(self.path, False), list | None):
            return noted
        try:
            return outline(
                committed_without(plan.workspace, plan.resolve(self.path), lambda text: " hook --assistant " in text)
            )
        except HarnessError:
            return None


class OwnFile(NamedTuple):
    path: str
    role: str
    text: str  # stamped
    feature: Feature = "prompt"
    is_hook: bool = False

    def states(self, plan: Plan, features: Collection[Feature]) -> dict[str, State]:
        return text_states(plan.read(self.path), self.text if self.feature in features else None)

    def lines(self, plan: Plan) -> list[str]:
        text = plan.read(self.path)
        return lines_in(loads(text)) if text and self.is_hook else []

    def sync(self, plan: Plan, receipt: Receipt, features: Collection[Feature]) -> None:
        state = self.states(plan, features).get("")
        if state in ("missing", "outdated"):
            plan.write(self.path, self.text.replace("\n", jsonc.newline_of(plan.read(self.path) or "")))
        elif state == "unneeded":
            plan.write(self.path, None)

    def remove(self, plan: Plan, receipt: Receipt) -> None:
        self.sync(plan, receipt, ())


def parts_of(assistant: str, plan: Plan, program: Program) -> list[Part]:
    setup = load_setup(assistant)
    word = program.word(shell_of(setup))

    def own_file(text: Text) -> OwnFile:
        line = json.dumps(program.line(assistant, setup, text.event))
        rendered = render_stamped(text.template, assistant=assistant, program=word, event=text.event, line_as_json=line)
        return OwnFile(text.path, text.role, rendered, text.feature, bool(text.event))

    return [
        *(Hooks(HookEntries(assistant, setup, file, program)) for file in setup.hook_files),
        *map(own_file, setup.texts),
        *paragraphs(setup.instructions, plan, word),
    ]
