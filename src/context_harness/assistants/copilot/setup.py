"""What `init` writes for Copilot. VS Code reads the same file as the CLI, and ignores its matchers."""

from typing import Any

from context_harness.assistants.setup import ANY, Hook, HookFile, Setup, TextFile, UserFolder, matching

_SHELL = "bash|powershell"
_EDIT = "edit|create|apply_patch"
_WORK = f"{_SHELL}|{_EDIT}|view|update_todo"
_SEARCH = "grep|rg|.*harness.*"


def _entry(hook: Hook) -> dict[str, Any]:
    return {
        "type": "command",
        **matching(hook),
        "bash": hook.line,
        "powershell": hook.line,
        "timeoutSec": hook.seconds,
    }


_HOOKS = HookFile(
    ".github/hooks/context-harness.json",
    {
        "userPromptSubmitted": {"prompt": ANY},
        "sessionStart": {"warm-up": ANY},
        "preToolUse": {"commands": _SHELL, "edits": _EDIT},
        "postToolUse": {"journal": f"{_WORK}|read_bash|read_powershell|ask_user|exit_plan_mode", "edits": _SEARCH},
        "agentStop": {"journal": ANY},
    },
    _entry,
    required={"version": 1},
    names_event=True,
)

SETUP = Setup(
    hook_files=(_HOOKS,),
    texts=(TextFile(".github/skills/harness/SKILL.md", "skill.md", "skill"),),
    approval="Trust the folder. Then type /harness and a task.",
    windows_shell="powershell",
    user_folder=UserFolder("~/.copilot", "COPILOT_HOME"),
    marks=(".github/copilot-instructions.md", ".github/hooks", "~/.copilot", "~/.vscode*/extensions/github.copilot*"),
)
