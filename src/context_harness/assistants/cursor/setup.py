"""What `init` writes for Cursor."""

from context_harness.assistants.setup import ANY, HookFile, Setup, TextFile, UserFolder, matching

SETUP = Setup(
    hook_files=(
        HookFile(
            ".cursor/hooks.json",
            {
                "beforeSubmitPrompt": {"prompt": ANY},
                "sessionStart": {"warm-up": ANY},
                "beforeShellExecution": {"commands": ANY},
                "preToolUse": {"edits": "Write"},
                "postToolUse": {"journal": "Read", "edits": "Grep|Write"},
                "afterShellExecution": {"journal": ANY},
                "afterFileEdit": {"journal": ANY},
                "afterAgentResponse": {"journal": ANY},
                "preCompact": {"journal": ANY},
                "stop": {"journal": ANY},
            },
            lambda hook: {"command": hook.line, **matching(hook), "timeout": hook.seconds},
            required={"version": 1},
        ),
    ),
    texts=(
        TextFile(".cursor/skills/harness/SKILL.md", "skill.md", "skill"),
        TextFile(".cursor/rules/context-harness.mdc", "cursor-rule.mdc", "rule", "journal"),
    ),
    approval="Trust the workspace. Then type /harness and a task.",
    windows_shell="powershell",
    user_folder=UserFolder("~/.cursor"),
    shell_syntax=False,
)
