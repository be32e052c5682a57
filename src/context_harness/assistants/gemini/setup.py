"""What `init` writes for Gemini CLI."""

from context_harness.assistants.setup import ANY, HookFile, OffSwitch, Setup, TextFile, UserFolder, grouped_entry

_WORK = "run_shell_command|replace|write_file|read_file|read_many_files|write_todos"
_SEARCH = "grep_search|search_file_content|mcp_.*harness.*"

_HOOKS = HookFile(
    ".gemini/settings.json",
    {
        "BeforeAgent": {"prompt": ANY},
        "SessionStart": {"warm-up": ANY},
        "BeforeTool": {"commands": "run_shell_command", "edits": "replace|write_file"},
        "AfterTool": {"journal": f"{_WORK}|ask_user|exit_plan_mode", "edits": _SEARCH},
        "AfterAgent": {"journal": ANY},
    },
    lambda hook: grouped_entry(hook, ticks_per_second=1000),
)

SETUP = Setup(
    hook_files=(_HOOKS,),
    texts=(TextFile(".gemini/commands/harness.toml", "gemini-command.toml", "command"),),
    approval="Start it in the project's root folder and trust that folder. Then type /harness and a task.",
    user_approval="Start it anew, and trust the folder. Then type /harness and a task.",
    off_switches=(OffSwitch(".gemini/settings.json", ("hooksConfig", "enabled"), False),),
    windows_shell="powershell",
    user_folder=UserFolder("~/.gemini", "GEMINI_CLI_HOME", ".gemini"),
    marks=(".gemini", "GEMINI.md", "~/.gemini/settings.json"),
)
