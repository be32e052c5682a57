"""What `init` writes for Codex. It asks for approval again whenever an entry changes, so entries must not."""

from typing import Any

from context_harness.assistants.setup import ANY, Hook, HookFile, Setup, TextFile, UserFolder, grouped_entry

_INTERRUPT_SECONDS = 3  # Codex warns of a longer time at every start.


def _entry(hook: Hook) -> dict[str, Any]:
    if hook.event == "Interrupt":
        hook = hook._replace(seconds=_INTERRUPT_SECONDS)
    return grouped_entry(hook)


SETUP = Setup(
    hook_files=(
        HookFile(
            ".codex/hooks.json",
            {
                "UserPromptSubmit": {"prompt": ANY},
                "SessionStart": {"journal": "compact", "warm-up": ANY},
                "PreToolUse": {"commands": "Bash", "edits": "apply_patch"},
                "PostToolUse": {"journal": "Bash|apply_patch|update_plan", "edits": "mcp__.*harness.*"},
                "Stop": {"journal": ANY},
                "Interrupt": {"journal": ANY},
            },
            _entry,
        ),
    ),
    # Not .agents/skills, which Cursor, Gemini CLI and Copilot would list beside their own.
    texts=(TextFile(".codex/skills/harness/SKILL.md", "skill.md", "skill"),),
    approval='Trust the folder and approve each hook at "Hooks need review": it skips the others silently. '
    "Then type $harness and a task.",
    windows_shell="powershell",
    user_folder=UserFolder("~/.codex", "CODEX_HOME"),
    marks=(".codex", "~/.codex"),
)
