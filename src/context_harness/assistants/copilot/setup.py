"""What `init` writes for Copilot CLI."""

from typing import Any

from context_harness.assistants.setup import ANY, Hook, HookFile, Setup, TextFile, UserFolder, matching

_SHELL = "bash|powershell"
_EDIT = "edit|create|apply_patch"


def _entry(hook: Hook) -> dict[str, Any]:
    return {
        "type": "command",
        **matching(hook),
        "bash": hook.line,
        "powershell": hook.powershell_line,
        "timeoutSec": hook.seconds,
    }


SETUP = Setup(
    hook_files=(
        HookFile(
            ".github/hooks/context-harness.json",
            {
                "userPromptSubmitted": {"prompt": ANY},
                "sessionStart": {"warm-up": ANY},
                "preToolUse": {"commands": _SHELL, "edits": _EDIT},
                "postToolUse": {"journal": f"{_SHELL}|{_EDIT}|view|update_todo", "edits": "grep|rg|.*harness.*"},
                "agentStop": {"journal": ANY},
            },
            _entry,
            required={"version": 1},
            names_event=True,
        ),
    ),
    texts=(TextFile(".github/skills/harness/SKILL.md", "skill.md", "skill"),),
    approval="Trust the folder. Then type /harness and a task.",
    windows_shell="sh",  # it has a key of its own for PowerShell
    user_folder=UserFolder("~/.copilot", "COPILOT_HOME"),
    program="copilot",
    marks=(".github/copilot-instructions.md", ".github/hooks", "~/.copilot"),
)
