"""What `init` writes for Cursor. One event name that it does not know voids the whole file."""

from context_harness.assistants.setup import ANY, HookFile, Setup, TextFile, UserFolder, matching

_HOOKS = HookFile(
    ".cursor/hooks.json",
    {
        "beforeSubmitPrompt": {"prompt": ANY},
        "sessionStart": {"warm-up": ANY},
        "beforeShellExecution": {"commands": ANY},
        "preToolUse": {"edits": "Write|Delete"},
        "postToolUse": {"journal": "Read|Shell|Delete"},
        "postToolUseFailure": {"journal": "Shell"},
        "afterFileEdit": {"journal": ANY},
        "afterAgentResponse": {"journal": ANY},
        "preCompact": {"journal": ANY},
        "stop": {"journal": ANY},
    },
    lambda hook: {"command": hook.line, **matching(hook), "timeout": hook.seconds},
    required={"version": 1},
)

SETUP = Setup(
    hook_files=(_HOOKS,),
    texts=(
        TextFile(".cursor/skills/harness/SKILL.md", "skill.md", "skill"),
        TextFile(".cursor/rules/context-harness.mdc", "cursor-rule.mdc", "rule", "journal", is_for_user=False),
    ),
    approval="Trust the workspace. Then type /harness and a task.",
    windows_shell="powershell",
    user_folder=UserFolder("~/.cursor"),
    shell_syntax=False,
    takes_links=False,
)
