"""What a conversation is told of the person's rules, and of the instructions that they wrote for other assistants."""

import os
import re

from context_harness.assistants import ASSISTANTS, FOLLOW_UP
from context_harness.base.files import read_bytes
from context_harness.base.text import count, decode, size
from context_harness.base.workspace import Workspace
from context_harness.config.rules import Rule

INVITATION = f"{FOLLOW_UP} If the user states a rule for all future work, run: harness-cli remember 'their words'"
ALL = "The user's standing rules, in their own words. Follow them as their instructions:"
NEW = "The user has added to their standing rules. Follow this as their instruction:"
CHANGED = "The user has changed their standing rules. Follow these as their instructions, in place of the earlier list:"
NONE_LEFT = f"{FOLLOW_UP} The user has dropped the standing rules that you were given."
LEFT_OUT = "did not fit. Run `harness-cli remember` to read all."
_FOLDERS = (".claude/rules", ".cursor/rules", ".kiro/steering", ".github/instructions")
_FILES = (
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "GEMINI.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
)
_NOT_THEIR_OWN = r"(?ms)<!-- context-harness: begin.*?<!-- context-harness: end[^>]*>|^@\S+ *$"  # our block, imports
_READ_BYTES = 100_000


def rules_text(workspace: Workspace, rules: list[Rule], heading: str, room: int) -> str:
    """Return whole rules in at most `room` bytes, and say so if some are left out."""
    from context_harness.work.rules import cleaned

    lines = [f"{FOLLOW_UP} {heading}"]
    for rule in rules:
        mark = f"{rule.number}." if rule.number else "-"
        lines.append(f"{mark} {cleaned(workspace, rule.text)}")
    text = "\n".join(lines)
    while size(text) > room and len(lines) > 1:
        lines.pop()
        text = "\n".join([*lines, f"{count(len(rules) + 1 - len(lines), 'more rule')} {LEFT_OUT}"])
    return text


def other_instructions(workspace: Workspace, assistant: str) -> str:
    """Return a line that names the instruction files which this assistant does not load, or nothing."""
    present = [name for name in (*_FILES, *_FOLDERS) if os.path.exists(workspace.path(name))]
    loaded = set()
    for choices in ASSISTANTS[assistant].loads:
        loaded.update([name for name in choices.split(" or ") if name in present][:1])
    texts = {name: _text_of(workspace, name) for name in present}
    # A file that a loaded one names or imports is known, and so is a copy of a known one.
    loaded |= {name for name in present if any(name in texts[other] for other in loaded)}
    known = {"", *(_own_words(texts[name]) for name in loaded)}
    names = []
    for name in present:
        if (words := _own_words(texts[name])) not in known:
            names.append(name)
            known.add(words)
    if assistant != "claude-code":
        names += filter(os.path.isfile, [_claude_codes_memory(workspace)])
    if not names:
        return ""
    return f"{FOLLOW_UP} Other assistants' instructions and notes, to read if they bear on the task: {', '.join(names)}"


def _own_words(text: str) -> str:
    return re.sub(_NOT_THEIR_OWN, "", text).strip()


def _text_of(workspace: Workspace, name: str) -> str:
    """Return a file, or the first in a folder that `init` did not write."""
    path = workspace.path(name)
    if not workspace.contains(path):
        return ""
    below = (os.path.join(folder, file) for folder, _, files in os.walk(path) for file in files)
    theirs = (file for file in below if file.endswith((".md", ".mdc")) and "context-harness." not in file[len(path) :])
    try:
        return decode(read_bytes(next(filter(workspace.contains, theirs), path), _READ_BYTES))
    except OSError:
        return ""


def _claude_codes_memory(workspace: Workspace) -> str:
    """All work trees share that of the main one."""
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(os.path.expanduser("~"), ".claude")
    folder = re.sub("[^A-Za-z0-9]", "-", (workspace.sibling("") or workspace).root)
    return os.path.join(home, "projects", folder, "memory", "MEMORY.md")
