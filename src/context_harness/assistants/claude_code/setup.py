"""What `init` writes for Claude Code."""

from context_harness.assistants.setup import ANY, HookFile, OffSwitch, Setup, TextFile, UserFolder, grouped_entry

_SHELL = "Bash|PowerShell"
_EDIT = "Edit|MultiEdit|Write|NotebookEdit"
_WORK = f"{_SHELL}|Read|{_EDIT}|TodoWrite|TaskCreate|TaskUpdate|Task|Agent"
_SEARCH = "Grep|mcp__.*harness.*"

_HOOKS = HookFile(
    ".claude/settings.json",
    {
        "UserPromptSubmit": {"prompt": ANY},
        "SessionStart": {"journal": "compact", "warm-up": ANY},
        "PreToolUse": {"commands": _SHELL, "edits": _EDIT},
        "PostToolUse": {"journal": f"{_WORK}|ExitPlanMode|AskUserQuestion|TaskOutput|TaskStop", "edits": _SEARCH},
        "PostToolUseFailure": {"journal": _SHELL},
        "Stop": {"journal": ANY},
        "StopFailure": {"journal": ANY},
    },
    grouped_entry,
)

SETUP = Setup(
    hook_files=(_HOOKS,),
    # A command, not a skill: Cursor loads .claude/skills too, and would list /harness twice.
    texts=(TextFile(".claude/commands/harness.md", "skill.md", "command"),),
    instructions=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
    approval="Start it in the project's root folder and trust that folder. Then type /harness and a task.",
    user_approval="Start it anew. Then type /harness and a task.",
    off_switches=(
        OffSwitch(".claude/settings.json", ("disableAllHooks",), True),
        OffSwitch(".claude/settings.local.json", ("disableAllHooks",), True),
    ),
    windows_shell="sh",
    user_folder=UserFolder("~/.claude", "CLAUDE_CONFIG_DIR"),
)
