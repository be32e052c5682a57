"""What `init` writes for Gemini CLI."""

from context_harness.assistants.setup import ANY, HookFile, Setup, TextFile, UserFolder, grouped_entry

SETUP = Setup(
    hook_files=(
        HookFile(
            ".gemini/settings.json",
            {
                "BeforeAgent": {"prompt": ANY},
                "SessionStart": {"warm-up": ANY},
                "BeforeTool": {"commands": "run_shell_command", "edits": "replace|write_file"},
                "AfterTool": {
                    "journal": "run_shell_command|replace|write_file|read_file|read_many_files|write_todos",
                    "edits": "grep_search|search_file_content|mcp_.*harness.*",
                },
                "AfterAgent": {"journal": ANY},
            },
            lambda hook: grouped_entry(hook, ticks_per_second=1000),
        ),
    ),
    texts=(TextFile(".gemini/commands/harness.toml", "gemini-command.toml", "command"),),
    approval="Start it in the project's root folder and trust that folder. Then type /harness and a task.",
    off_switches=((".gemini/settings.json", ("hooksConfig", "enabled"), False),),
    windows_shell="powershell",
    user_folder=UserFolder("~/.gemini", "GEMINI_CLI_HOME", ".gemini"),
    program="gemini",
    marks=(".gemini", "GEMINI.md", "~/.gemini/settings.json"),
)
