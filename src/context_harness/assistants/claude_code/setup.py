"""What `init` writes for Claude Code."""

from context_harness.assistants.setup import ANY, HookFile, Setup, TextFile, UserFolder, grouped_entry

_SHELL = "Bash|PowerShell"
_PLANS = "TodoWrite|TaskCreate|TaskUpdate"

SETUP = Setup(
    hook_files=(
        HookFile(
            ".claude/settings.json",
            {
                "UserPromptSubmit": {"prompt": ANY},
                "SessionStart": {"journal": "compact", "warm-up": ANY},
                "PreToolUse": {"commands": _SHELL},
                "PostToolUse": {"journal": f"{_SHELL}|Read|Edit|MultiEdit|Write|NotebookEdit|{_PLANS}|Task|Agent"},
                "PostToolUseFailure": {"journal": _SHELL},
                "Stop": {"journal": ANY},
            },
            grouped_entry,
        ),
    ),
    # A command, not a skill: Cursor loads .claude/skills too, and would list /harness twice.
    texts=(TextFile(".claude/commands/harness.md", "skill.md", "command"),),
    instructions=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
    approval="Start it in the project's root folder and trust that folder. Then type /harness and a task.",
    off_switches=(
        (".claude/settings.json", ("disableAllHooks",), True),
        (".claude/settings.local.json", ("disableAllHooks",), True),
    ),
    windows_shell="sh",
    user_folder=UserFolder("~/.claude", "CLAUDE_CONFIG_DIR"),
)
