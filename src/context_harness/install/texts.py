"""The texts that we install: files of our own, a paragraph in the user's CLAUDE.md, and rules in .gitignore.

The first two carry a stamp, which tells an outdated text from one that the user changed, in any clone.
"""

import os
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from context_harness.assistants.setup import Feature
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.templating import render_template
from context_harness.base.workspace import FOLDER
from context_harness.install.hook_entries import lines_in
from context_harness.install.jsonc import loads, newline_of
from context_harness.install.lines import Program
from context_harness.install.plan import InstallPlan, State

_REVISION = 2  # of the stamp's form; the checksum alone tells one text from another
PLACEHOLDER = "@stamp@"
_STAMP = re.compile(r"context-harness revision (\d{1,6}), checksum ([0-9a-f]{8})")
_COMMAND = re.compile(r'\[\s*"(?:[^"\\\n]|\\.)*",\s*"hook"(?:,\s*"[\w-]+")+,?\s*\]')  # ["harness-cli", "hook", ...]
_BEGIN = "<!-- context-harness: begin -->"
_END = re.compile(r"<!-- context-harness: end[^>]{0,100}-->")
IGNORE_FILE = ".gitignore"
_IGNORE_RULES = f"# context-harness: only the team's settings are shared\n/{FOLDER}/*\n!/{FOLDER}/config.json"
_SHARED = "AGENTS.md"  # Claude Code reads it only while there is no CLAUDE.md.


def stamp(text: str) -> str:
    """Fill in the placeholder of a rendered template."""
    return text.replace(PLACEHOLDER, f"context-harness revision {_REVISION}, checksum {_checksum(text)}")


def render_stamped(template: str, **values: object) -> str:
    return stamp(render_template(f"install/{template}", stamp=PLACEHOLDER, **values))


def _text_states(text: str | None, wanted: str, is_needed: bool) -> dict[str, State]:
    """Compare an installed text with the one that is wanted. The result is empty if it is neither ours nor needed."""
    found = _STAMP.search(text or "")
    if not found and not is_needed:
        return {}
    if text is None:
        return {"": "missing"}
    if not found:
        return {"": "foreign"}
    if not _is_unchanged(text):
        return {"": "changed"}
    if not is_needed:
        return {"": "unneeded"}
    if found[0] not in wanted:
        return {"": "outdated"}
    return {"": "current"}


def _is_unchanged(text: str) -> bool:
    found = _STAMP.search(text)
    return found is not None and found[2] == _checksum(text.replace(found[0], PLACEHOLDER))


def _checksum(text: str) -> str:
    """White space does not count: git and formatters change it without anyone meaning to."""
    words = "".join(text.removeprefix("\ufeff").split())
    return f"{zlib.crc32(words.encode('utf-8', 'surrogateescape')):08x}"


class OwnFile(NamedTuple):
    path: str
    role: str
    text: str  # stamped
    feature: Feature = "prompt"
    is_hook: bool = False
    is_plug_in: bool = False

    def states(self, plan: InstallPlan, features: Collection[Feature]) -> dict[str, State]:
        return _text_states(plan.read(self.path), self.text, self.feature in features)

    def is_installed(self, plan: InstallPlan) -> bool:
        return _is_unchanged(plan.read(self.path) or "")

    def lines(self, plan: InstallPlan) -> list[str]:
        text = plan.read(self.path)
        if text and self.is_plug_in and (found := _COMMAND.search(text)):
            path, *arguments = loads(found[0])
            return [" ".join([Program(path).word, *arguments])]
        if text and self.is_hook:
            return lines_in(loads(text))
        return []

    def sync(self, plan: InstallPlan, features: Collection[Feature]) -> None:
        state = self.states(plan, features).get("")
        if state in ("missing", "outdated"):
            plan.write(self.path, self.text.replace("\n", newline_of(plan.read(self.path) or "")))
        elif state == "unneeded":
            plan.write(self.path, None)

    def remove(self, plan: InstallPlan) -> None:
        self.sync(plan, ())


class Paragraph(NamedTuple):
    path: str
    program: str
    is_wanted: bool  # True for one instruction file only
    role: str = "steering"

    def states(self, plan: InstallPlan, features: Collection[Feature]) -> dict[str, State]:
        _, ours, _ = _split(plan, self.path)
        states = _text_states(ours, self._text(plan), self.is_wanted and "journal" in features)
        if ours and not _STAMP.search(ours):
            return {"": "changed"}
        return states

    def is_installed(self, plan: InstallPlan) -> bool:
        _, ours, _ = _split(plan, self.path)
        return _is_unchanged(ours or "")

    def lines(self, plan: InstallPlan) -> list[str]:
        return []

    def sync(self, plan: InstallPlan, features: Collection[Feature]) -> None:
        state = self.states(plan, features).get("")
        before, ours, after = _split(plan, self.path)
        newline = newline_of(before + (ours or ""))
        text = self._text(plan).replace("\n", newline)
        if state == "missing":
            plan.receipt.files[self.path] = plan.read(self.path) is not None
            plan.write(self.path, _appended(before, text, newline))
        elif state == "outdated":
            plan.write(self.path, before + text + after)
        elif state == "unneeded":
            _write_rest(plan, self.path, _joined(before, after, newline), _BEGIN)

    def remove(self, plan: InstallPlan) -> None:
        self.sync(plan, ())

    def _text(self, plan: InstallPlan) -> str:
        """A file that we create imports AGENTS.md, so as not to hide one that comes later."""
        _, ours, _ = _split(plan, self.path)
        imports = plan.read(self.path) is None or f"@{_SHARED}" in (ours or "")
        imports = imports and plan.resolve(self.path) != _SHARED
        return render_stamped("instructions.md", program=self.program, import_agents=imports, for_user=False).rstrip()


def paragraphs(paths: tuple[str, ...], plan: InstallPlan, program: str) -> list[Paragraph]:
    """Choose the first of the user's files, because creating one that comes earlier would hide it."""
    if not paths:
        return []
    workspace = plan.workspace
    existing = [path for path in paths if os.path.lexists(workspace.path(path))]
    theirs = [path for path in existing if not _is_our_creation(plan, path)]
    if theirs:
        chosen = theirs[0]
    elif _has_nested_instructions(plan):
        chosen = _SHARED
    else:
        chosen = paths[0]
    others = [path for path in existing if workspace.relative(path) not in (None, workspace.relative(chosen))]
    return [Paragraph(path, program, path == chosen) for path in (chosen, *others)]


def _is_our_creation(plan: InstallPlan, path: str) -> bool:
    with suppress(HarnessError):
        before, ours, after = _split(plan, path)
        return f"@{_SHARED}" in (ours or "") and not (before + after).strip()
    return False


def _has_nested_instructions(plan: InstallPlan) -> bool:
    with suppress(git.GitError):
        listed = ("--cached", "--others", "--exclude-standard")
        return bool(git.run(plan.workspace.root, "ls-files", *listed, "--", f":(glob)*/**/{_SHARED}"))
    return False


def _split(plan: InstallPlan, path: str) -> tuple[str, str | None, str]:
    """Return the text before our paragraph, the paragraph, and the text after it."""
    text = plan.read(path) or ""
    start = text.find(_BEGIN)
    if start < 0:
        return text, None, ""
    end = _END.search(text, start)
    if not end:
        return text[:start], text[start:], ""
    return text[:start], text[start : end.end()], text[end.end() :]


def add_ignore_rules(plan: InstallPlan) -> None:
    """Keep our folder's private files out of git, and out of packages: Hatchling reads no other ignore file."""
    before = plan.read(IGNORE_FILE)
    text = before or ""
    if not ignores_our_folder(text):
        newline = newline_of(text)
        plan.write(IGNORE_FILE, _appended(text, _IGNORE_RULES.replace("\n", newline), newline))
        plan.receipt.files[IGNORE_FILE] = before is not None


def ignores_our_folder(rules: str) -> bool:
    return any(line.strip().strip("/") in (FOLDER, f"{FOLDER}/*") for line in rules.splitlines())


def remove_ignore_rules(plan: InstallPlan) -> None:
    try:
        text = plan.read(IGNORE_FILE) or ""
    except HarnessError:  # Then `init` could not add them either.
        return
    newline = newline_of(text)
    before, ours, after = text.partition(_IGNORE_RULES.replace("\n", newline))
    if ours:
        _write_rest(plan, IGNORE_FILE, _joined(before, after, newline), f"/{FOLDER}/*")


def _write_rest(plan: InstallPlan, path: str, rest: str, mark: str) -> None:
    """Write what is left of a file without our text, or delete one that held nothing else. `mark` finds our text."""
    existed = plan.receipt.files.get(path)
    if not rest and existed is None:
        existed = plan.committed_without(path, lambda text: mark in text) is not None
    if rest or existed:
        plan.write(path, rest)
    else:
        plan.write(path, None)


def _appended(text: str, paragraph: str, newline: str) -> str:
    """A file that ends without a line break still does so afterwards: that is how `_joined` knows."""
    if not text:
        return paragraph + newline
    if text.endswith("\n"):
        return text + newline + paragraph + newline
    return text + newline * 2 + paragraph


def _joined(before: str, after: str, newline: str) -> str:
    """Close the gap that a paragraph leaves, taking the line breaks that came with it."""
    if not after:
        return before.removesuffix(newline).removesuffix(newline)
    if before.endswith("\n" + newline):
        before = before.removesuffix(newline)
    return before + after.removeprefix(newline)
