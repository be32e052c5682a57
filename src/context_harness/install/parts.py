"""The three things that we install: entries in a JSON file, a file of our own, and a paragraph in the user's."""

import json
import os
import re
from collections.abc import Collection
from typing import NamedTuple, Protocol

from context_harness import git
from context_harness.assistants.setup import Feature, Text, load_setup
from context_harness.errors import HarnessError
from context_harness.install import jsonc
from context_harness.install.hook_files import HookEntries, Outline, lines_in, outline
from context_harness.install.lines import Program, mentions_us, shell_of
from context_harness.install.plan import Plan
from context_harness.install.receipt import Receipt, committed_without
from context_harness.install.stamps import PLACEHOLDER, State, stamp, state_of
from context_harness.templating import render_template

_BEGIN = "<!-- context-harness: begin -->"
_END = re.compile(r"<!-- context-harness: end[^>\n]{0,100}-->")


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
        plan.write(self.path, self.entries.synced(text or "", features, before))
        receipt.files[self.path] = before

    def remove(self, plan: Plan, receipt: Receipt) -> None:
        text = plan.read(self.path)
        if text and mentions_us(text.replace("\\", "")) and self.lines(plan):
            plan.write(self.path, self.entries.removed(text, self._before(plan, receipt)))
            plan.notes += [f"{self.path} still runs us, in a command of yours: {line}" for line in self.lines(plan)]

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

    def states(self, plan: Plan, features: Collection[Feature]) -> dict[str, State]:
        return _text_states(plan.read(self.path), self.text if self.feature in features else None)

    def lines(self, plan: Plan) -> list[str]:
        text = plan.read(self.path)
        return lines_in(jsonc.loads(text)) if text and self.role == "hook" else []

    def sync(self, plan: Plan, receipt: Receipt, features: Collection[Feature]) -> None:
        state = self.states(plan, features).get("")
        if state in ("missing", "outdated"):
            plan.write(self.path, self.text.replace("\n", jsonc.newline_of(plan.read(self.path) or "")))
        elif state == "unneeded":
            plan.write(self.path, None)

    def remove(self, plan: Plan, receipt: Receipt) -> None:
        self.sync(plan, receipt, ())


class Paragraph(NamedTuple):
    path: str
    program: str
    is_preferred: bool  # False for the instruction files that the assistant does not read first
    role: str = "steering"

    def states(self, plan: Plan, features: Collection[Feature]) -> dict[str, State]:
        before, ours, after = self._split(plan)
        wanted = self._text(before + after, ours) if self.is_preferred and "journal" in features else None
        return {"": "changed"} if ours and state_of(ours, wanted) == "foreign" else _text_states(ours, wanted)

    def lines(self, plan: Plan) -> list[str]:
        return []

    def sync(self, plan: Plan, receipt: Receipt, features: Collection[Feature]) -> None:
        state = self.states(plan, features).get("")
        before, ours, after = self._split(plan)
        newline = jsonc.newline_of(before + (ours or ""))
        text = self._text(before + after, ours).replace("\n", newline)
        if state == "missing":
            receipt.files[self.path] = plan.read(self.path) is not None
            # A file that ends without a line break still does so afterwards: that is how removal knows.
            unfinished = before and not before.endswith("\n")
            plan.write(
                self.path, before + (newline * 2 + text if unfinished else newline * bool(before) + text + newline)
            )
        elif state == "outdated":
            plan.write(self.path, before + text + after)
        elif state == "unneeded":
            rest = _joined(before, after)
            plan.write(self.path, rest if rest or self._existed(plan, receipt) else None)

    def remove(self, plan: Plan, receipt: Receipt) -> None:
        self.sync(plan, receipt, ())

    def _split(self, plan: Plan) -> tuple[str, str | None, str]:
        """Return the text before our paragraph, the paragraph, and the text after it."""
        text = plan.read(self.path) or ""
        start = text.find(_BEGIN)
        if start < 0:
            return text, None, ""
        end = found.end() if (found := _END.search(text, start)) else len(text)
        return text[:start], text[start:end], text[end:]

    def _text(self, users_text: str, ours: str | None) -> str:
        # A CLAUDE.md that we create must not hide an AGENTS.md that comes later.
        imports = self.path != "AGENTS.md" and ("@AGENTS.md" in ours if ours else not users_text)
        return _render("instructions.md", program=self.program, import_agents=imports).rstrip()

    def _existed(self, plan: Plan, receipt: Receipt) -> bool:
        if self.path in receipt.files:
            return bool(receipt.files[self.path])
        return committed_without(plan.workspace, plan.resolve(self.path), lambda text: _BEGIN in text) is not None


def parts_of(assistant: str, plan: Plan, program: Program) -> list[Part]:
    setup = load_setup(assistant)
    word = program.word(shell_of(setup))

    def own_file(text: Text) -> OwnFile:
        line = json.dumps(program.line(assistant, setup, text.event))
        rendered = _render(text.template, assistant=assistant, program=word, event=text.event, line_as_json=line)
        return OwnFile(text.path, text.role, rendered, text.feature)

    return [
        *(Hooks(HookEntries(assistant, setup, file, program)) for file in setup.hook_files),
        *map(own_file, setup.texts),
        *_paragraphs(setup.instructions, plan, word),
    ]


def _paragraphs(paths: tuple[str, ...], plan: Plan, program: str) -> list[Paragraph]:
    """Prefer the first file that exists: creating an earlier one would hide it from the assistant."""
    if not paths:
        return []
    workspace = plan.workspace
    existing = [path for path in paths if os.path.lexists(workspace.path(path))]
    preferred = existing[0] if existing else paths[-1] if _is_in_a_subfolder(plan, paths[-1]) else paths[0]
    others = [path for path in existing if workspace.relative(path) not in (None, workspace.relative(preferred))]
    return [Paragraph(path, program, path == preferred) for path in (preferred, *others)]


def _is_in_a_subfolder(plan: Plan, name: str) -> bool:
    try:
        return bool(git.run(plan.workspace.root, "ls-files", "--", f":(glob)**/{name}"))
    except git.GitError:
        return False


def _render(template: str, **values: object) -> str:
    return stamp(render_template(f"install/{template}", stamp=PLACEHOLDER, **values))


def _text_states(text: str | None, wanted: str | None) -> dict[str, State]:
    if text is None:
        return {"": "missing"} if wanted else {}
    state = state_of(text, wanted)
    return {} if state == "foreign" and not wanted else {"": state}


def _joined(before: str, after: str) -> str:
    """Close the gap that a paragraph leaves, taking the two line breaks that came with it."""
    newline = jsonc.newline_of(before or after)
    if not after:
        return before.removesuffix(newline).removesuffix(newline)
    return (before.removesuffix(newline) if before.endswith("\n" + newline) else before) + after.removeprefix(newline)
