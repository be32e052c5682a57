"""The files that we put in a project, which are neither candidates nor changes.

A plain list, so that a bundle need not load the installer. A test compares it with what `init` writes.
"""

from context_harness.base.workspace import FOLDER

_WRITTEN_BY_INIT = frozenset(
    {
        ".claude/CLAUDE.md",
        ".claude/commands/harness.md",
        ".claude/settings.json",
        ".codex/hooks.json",
        ".codex/skills/harness/SKILL.md",
        ".cursor/hooks.json",
        ".cursor/rules/context-harness.mdc",
        ".cursor/skills/harness/SKILL.md",
        ".gemini/commands/harness.toml",
        ".gemini/settings.json",
        ".github/hooks/context-harness.json",
        ".github/skills/harness/SKILL.md",
        ".kiro/agents/harness.json",
        ".kiro/hooks/context-harness-prompt.kiro.hook",
        ".kiro/hooks/context-harness-stop.kiro.hook",
        ".kiro/hooks/context-harness.json",
        ".kiro/skills/harness/SKILL.md",
        ".kiro/steering/context-harness.md",
        "AGENTS.md",  # This and the next are mostly the user's, but assistants load them anyway.
        "CLAUDE.md",
        "scripts/harness-cli.py",
    }
)


def is_own_file(path: str) -> bool:
    return path in _WRITTEN_BY_INIT or path.startswith(FOLDER + "/")
