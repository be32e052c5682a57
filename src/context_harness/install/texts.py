"""The texts that we install: files of our own, a paragraph in the user's CLAUDE.md, and rules in .gitignore.

The first two carry a stamp, which tells an outdated text from one that the user changed, in any clone.
"""

import os
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from context_harness.assistants.setup import Feature, TextFile
from context_harness.base import git
from context_harness.base.errors import HarnessError
from context_harness.base.templating import render_template
from context_harness.base.workspace import FOLDER
from context_harness.collect.files import LAUNCHER
from context_harness.install.jsonc import loads, newline_of
from context_harness.install.lines import Program, lines_in
from context_harness.install.parts import Part, State
from context_harness.install.plan import InstallPlan

PLACEHOLDER = "@stamp@"
_STAMP = re.compile(r"context-harness revision \d{1,6}, checksum ([0-9a-f]{8})")
_COMMAND = re.compile(r'\[\s*"(?:[^"\\\n]|\\.)*",\s*"hook"(?:,\s*"[\w-]+")+,?\s*\]')  # ["harness-cli", "hook", ...]
_BEGIN = "<!-- context-harness: begin -->"
_PARAGRAPH = re.compile(rf"{_BEGIN}.*?(?:<!-- context-harness: end[^>]{{0,100}}-->|\Z)", re.DOTALL)
IGNORE_FILE = ".gitignore"
_IGNORE_RULES = f"# context-harness: only the team's settings are shared\n/{FOLDER}/*\n!/{FOLDER}/config.json"
_SHARED = "AGENTS.md"  # Claude Code reads it only while there is no CLAUDE.md.


def stamp(text: str) -> str:
    """Fill in the placeholder of a rendered template. The checksum, not the revision, tells one text from another."""
    return text.replace(PLACEHOLDER, f"context-harness revision 2, checksum {_checksum(text)}")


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
    if found[1] != _checksum(text.replace(found[0], PLACEHOLDER)):
        return {"": "changed"}
    if not is_needed:
        return {"": "unneeded"}
    if found[0] not in wanted:
        return {"": "outdated"}
    return {"": "current"}


def _checksum(text: str) -> str:
    """White space does not count: git and formatters change it without anyone meaning to."""
    words = "".join(text.removeprefix("\ufeff").split())
    return f"{zlib.crc32(words.encode('utf-8', 'surrogateescape')):08x}"


@dataclass
class OwnFile(Part):
    file: TextFile
    wanted: str  # stamped

    def states(self, features: Collection[Feature]) -> dict[str, State]:
        return _text_states(self.plan.read(self.path), self.wanted, self.file.feature in features)

    def sync(self, features: Collection[Feature]) -> None:
        state = self.states(features).get("")
        if state in ("missing", "outdated"):
            self.plan.write(self.path, self.wanted.replace("\n", newline_of(self.text)))
        elif state == "unneeded":
            self.plan.write(self.path, None)

    def lines(self) -> list[str]:
        if self.file.is_plug_in and (found := _COMMAND.search(self.text)):
            path, *arguments = loads(found[0])
            return [" ".join([Program(path).word, *arguments])]
        if self.file.event and self.text:
            return lines_in(loads(self.text))
        return []


def launcher_part(plan: InstallPlan, source: str) -> OwnFile:
    file = TextFile(LAUNCHER, "", "launcher")
    return OwnFile(plan, file.path, file.role, file, stamp(f"{source}\n# {PLACEHOLDER}\n"))


@dataclass
class Paragraph(Part):
    program: str
    is_wanted: bool  # True for one instruction file only

    def states(self, features: Collection[Feature]) -> dict[str, State]:
        _, ours, _ = _split(self.text)
        if ours and not _STAMP.search(ours):
            return {"": "changed"}
        return _text_states(ours or None, self._wanted(), self.is_wanted and "journal" in features)

    def sync(self, features: Collection[Feature]) -> None:
        state = self.states(features).get("")
        before, _, after = _split(self.text)
        if state == "missing":
            _append(self.plan, self.path, self._wanted())
        elif state == "outdated":
            self.plan.write(self.path, before + self._wanted().replace("\n", newline_of(self.text)) + after)
        elif state == "unneeded":
            _close_gap(self.plan, self.path, before, after, _BEGIN)

    def _wanted(self) -> str:
        """A file that we create imports AGENTS.md, so as not to hide one that comes later."""
        _, ours, _ = _split(self.text)
        imports = self.plan.read(self.path) is None or f"@{_SHARED}" in ours
        imports = imports and self.plan.resolve(self.path) != _SHARED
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
    return [Paragraph(plan, path, "steering", program, path == chosen) for path in (chosen, *others)]


def _is_our_creation(plan: InstallPlan, path: str) -> bool:
    with suppress(HarnessError):
        before, ours, after = _split(plan.read(path) or "")
        return f"@{_SHARED}" in ours and not (before + after).strip()
    return False


def _has_nested_instructions(plan: InstallPlan) -> bool:
    with suppress(git.GitError):
        listed = ("--cached", "--others", "--exclude-standard")
        return bool(git.run(plan.workspace.root, "ls-files", *listed, "--", f":(glob)*/**/{_SHARED}"))
    return False


def _split(text: str) -> tuple[str, str, str]:
    """Return the text before our paragraph, the paragraph, and the text after it."""
    if found := _PARAGRAPH.search(text):
        return text.partition(found[0])
    return text, "", ""


def add_ignore_rules(plan: InstallPlan) -> None:
    """Keep our folder's private files out of git, and out of packages: Hatchling reads no other ignore file."""
    if not ignores_our_folder(plan):
        _append(plan, IGNORE_FILE, _IGNORE_RULES)


def ignores_our_folder(plan: InstallPlan) -> bool:
    rules = plan.read(IGNORE_FILE) or ""
    return any(line.strip().strip("/") in (FOLDER, f"{FOLDER}/*") for line in rules.splitlines())


def remove_ignore_rules(plan: InstallPlan) -> None:
    try:
        text = plan.read(IGNORE_FILE) or ""
    except HarnessError:  # Then `init` could not add them either.
        return
    before, ours, after = text.partition(_IGNORE_RULES.replace("\n", newline_of(text)))
    if ours:
        _close_gap(plan, IGNORE_FILE, before, after, f"/{FOLDER}/*")


def _append(plan: InstallPlan, path: str, paragraph: str) -> None:
    """A file that ends without a line break still does so afterwards: that is how `_close_gap` knows."""
    text = plan.read(path)
    if not text:
        added = f"{paragraph}\n"
    elif text.endswith("\n"):
        added = f"\n{paragraph}\n"
    else:
        added = f"\n\n{paragraph}"
    plan.write(path, (text or "") + added.replace("\n", newline_of(text or "")))
    plan.receipt[path] = text is not None


def _close_gap(plan: InstallPlan, path: str, before: str, after: str, mark: str) -> None:
    """Join what stood around our text, or delete a file that held nothing else. `mark` finds our text in a commit."""
    newline = newline_of(plan.read(path) or "")
    if not after:
        before = before.removesuffix(newline).removesuffix(newline)
    elif before.endswith("\n" + newline):
        before = before.removesuffix(newline)
    rest = before + after.removeprefix(newline)
    existed = plan.receipt.get(path)
    if not rest and existed is None:
        existed = plan.committed_without(path, mark) is not None
    if rest or existed:
        plan.write(path, rest)
    else:
        plan.write(path, None)
