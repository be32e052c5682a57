"""Our paragraph in one of the user's instruction files, such as CLAUDE.md."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from context_harness.assistants.setup import Feature
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.install.jsonc import newline_of
from context_harness.install.plan import Plan
from context_harness.install.receipt import Receipt, committed_without
from context_harness.install.stamps import State, render_stamped, text_states

_BEGIN = "<!-- context-harness: begin -->"
_END = re.compile(r"<!-- context-harness: end[^>]{0,100}-->")
_SHARED = "AGENTS.md"  # Claude Code reads it only while there is no CLAUDE.md.


class Paragraph(NamedTuple):
    path: str
    program: str
    is_wanted: bool  # True for one instruction file only
    role: str = "steering"

    def states(self, plan: Plan, features: Collection[Feature]) -> dict[str, State]:
        _, ours, _ = _split(plan, self.path)
        states = text_states(ours, self._text(plan) if self.is_wanted and "journal" in features else None)
        has_lost_its_stamp = ours and states.get("", "foreign") == "foreign"
        return {"": "changed"} if has_lost_its_stamp else states

    def lines(self, plan: Plan) -> list[str]:
        return []

    def sync(self, plan: Plan, receipt: Receipt, features: Collection[Feature]) -> None:
        state = self.states(plan, features).get("")
        before, ours, after = _split(plan, self.path)
        newline = newline_of(before + (ours or ""))
        text = self._text(plan).replace("\n", newline)
        if state == "missing":
            receipt.files[self.path] = plan.read(self.path) is not None
            plan.write(self.path, _appended(before, text, newline))
        elif state == "outdated":
            plan.write(self.path, before + text + after)
        elif state == "unneeded":
            rest = _joined(before, after, newline)
            plan.write(self.path, rest if rest or self._existed(plan, receipt) else None)

    def remove(self, plan: Plan, receipt: Receipt) -> None:
        self.sync(plan, receipt, ())

    def _text(self, plan: Plan) -> str:
        """A file that we create imports AGENTS.md, so as not to hide one that comes later."""
        _, ours, _ = _split(plan, self.path)
        imports = f"@{_SHARED}" in ours if ours else plan.read(self.path) is None
        imports = imports and plan.resolve(self.path) != _SHARED
        return render_stamped("instructions.md", program=self.program, import_agents=imports).rstrip()

    def _existed(self, plan: Plan, receipt: Receipt) -> bool:
        if self.path in receipt.files:
            return bool(receipt.files[self.path])
        return committed_without(plan.workspace, plan.resolve(self.path), lambda text: _BEGIN in text) is not None


def paragraphs(paths: tuple[str, ...], plan: Plan, program: str) -> list[Paragraph]:
    """Choose the first of the user's files, because creating one that comes earlier would hide it."""
    if not paths:
        return []
    workspace = plan.workspace
    existing = [path for path in paths if os.path.lexists(workspace.path(path))]
    theirs = [path for path in existing if not _is_our_creation(plan, path)]
    chosen = theirs[0] if theirs else _SHARED if _has_nested_instructions(plan) else paths[0]
    others = [path for path in existing if workspace.relative(path) not in (None, workspace.relative(chosen))]
    return [Paragraph(path, program, path == chosen) for path in (chosen, *others)]


def _is_our_creation(plan: Plan, path: str) -> bool:
    with suppress(HarnessError):
        before, ours, after = _split(plan, path)
        return f"@{_SHARED}" in (ours or "") and not (before + after).strip()
    return False


def _has_nested_instructions(plan: Plan) -> bool:
    with suppress(git.GitError):
        listed = ("--cached", "--others", "--exclude-standard")
        return bool(git.run(plan.workspace.root, "ls-files", *listed, "--", f":(glob)*/**/{_SHARED}"))
    return False


def _split(plan: Plan, path: str) -> tuple[str, str | None, str]:
    """Return the text before our paragraph, the paragraph, and the text after it."""
    text = plan.read(path) or ""
    start = text.find(_BEGIN)
    if start < 0:
        return text, None, ""
    end = found.end() if (found := _END.search(text, start)) else len(text)
    return text[:start], text[start:end], text[end:]


def _appended(text: str, paragraph: str, newline: str) -> str:
    """A file that ends without a line break still does so afterwards: that is how `_joined` knows."""
    if not text:
        return paragraph + newline
    return text + newline + paragraph + newline if text.endswith("\n") else text + newline * 2 + paragraph


def _joined(before: str, after: str, newline: str) -> str:
    """Close the gap that a paragraph leaves, taking the line breaks that came with it."""
    if not after:
        return before.removesuffix(newline).removesuffix(newline)
    return (before.removesuffix(newline) if before.endswith("\n" + newline) else before) + after.removeprefix(newline)
