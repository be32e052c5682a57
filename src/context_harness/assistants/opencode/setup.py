"""What `init` writes for OpenCode, whose hooks are a JavaScript plug-in."""

from context_harness.assistants.setup import Setup, TextFile, UserFolder

SETUP = Setup(
    hook_files=(),
    texts=(
        TextFile(".opencode/plugins/context-harness.js", "opencode-plugin.js", "plug-in", is_plug_in=True),
        TextFile(".opencode/commands/harness.md", "skill.md", "command"),
    ),
    approval="Start it again if it is running. Then type /harness and a task.",
    windows_shell="cmd",
    user_folder=UserFolder("~/.config/opencode", "XDG_CONFIG_HOME", "opencode"),
    marks=(".opencode", "opencode.json", "opencode.jsonc", "~/.config/opencode"),
    major_version=2,
)
