"""The assistants we know: a row of facts each, a set-up in setup.py, and a folder with the code for their formats.

| Module in the folder | Holds                                  | Whose shape is in                  |
|----------------------|----------------------------------------|------------------------------------|
| hooks.py             | HOOKS, TOOLS                           | hooks.py, tools/                   |
| transcript.py        | TRANSCRIPTS                            | transcripts/history.py             |
| sculpt.py            | HEADLESS, if the row says `can_sculpt` | sculpt.py                          |
"""

import os
from types import ModuleType

from context_harness.base.hints import Literal, NamedTuple

FOLLOW_UP = "[Context Harness]"  # starts what we say to a model, which a host may hand back as a prompt
# Cursor's Build button sends the plan's title, then this.
BUILD_BUTTON = "Implement the plan as specified, it is attached for your reference."


class Assistant(NamedTuple):
    name: str
    title: str
    launch: tuple[str, ...]  # starts it for the user, with a first prompt as one more argument
    files: tuple[str, ...]  # what `init` writes for it alone, which stays out of bundles
    # Signs that it has saved conversations here: a folder under ~, a variable that moves it, or a desktop application.
    history: tuple[str, ...]
    loads: tuple[str, ...] = ()  # the project's instruction files that it reads itself; of "A or B", the first there
    shell_variables: tuple[str, ...] = ()  # what it sets for the commands that its model runs
    always_set_up: bool = False  # `init` need not find it first
    can_sculpt: bool = False
    can_ask: bool = False  # it enforces an "ask" answer before a command
    context_limit: int = 10_000  # bytes of a hook's text that reach the model uncut
    fires_twice: bool = False  # it may run two of our hooks for one event
    reads_our_files: bool = True  # its read tool opens a file in git's folder
    hides_subagents_parent: bool = False  # a subagent has a conversation id of its own, and names no other
    may_drop_context: bool = False  # some releases ignore our answer to a prompt, or fire no hook for one
    has_bash_on_windows: bool = True  # its tool named for bash runs bash there, not PowerShell
    unread_edits_aside: str = ""  # why the guard against unread edits stands aside there, if it does
    guard_limits: tuple[tuple[str, str], ...] = ()  # a guard that is on, and where it still may not protect
    launch_agent: tuple[str, ...] = ()  # one of `files`, then the options that make a launch use it

    @property
    def short_name(self) -> str:
        """What people call it in a prompt."""
        return self.name.partition("-")[0]

    @property
    def package(self) -> str:
        return self.name.replace("-", "_")

    def load(self, part: Literal["hooks", "transcript", "sculpt"]) -> ModuleType:
        """Import one module of its folder, so that a hook loads no other assistant's code."""
        return __import__(f"{__name__}.{self.package}.{part}", fromlist=["*"])


_ROWS = (
    Assistant(
        "kiro",
        "Kiro",
        launch=("kiro-cli", "chat"),
        files=(
            ".kiro/agents/harness.json",
            ".kiro/hooks/context-harness-prompt.kiro.hook",
            ".kiro/hooks/context-harness-stop.kiro.hook",
            ".kiro/hooks/context-harness.json",
            ".kiro/skills/harness/SKILL.md",
            ".kiro/steering/context-harness.md",
        ),
        history=("~/.kiro/sessions", "$KIRO_HOME", "Kiro", "kiro-cli"),
        loads=("AGENTS.md", ".kiro/steering"),
        always_set_up=True,
        fires_twice=True,
        unread_edits_aside="Kiro does not report its reads to our hooks.",
        guard_limits=(
            ("commands", "Kiro IDE 0.x does not name its commands, and on Windows Kiro may ignore a refusal."),
            ("commands", "Kiro may block every command while harness-cli is not on its PATH."),
            ("done", "Kiro's IDE ignores a blocked stop, so there the verdict is only recorded."),
        ),
        launch_agent=(".kiro/agents/harness.json", "--agent", "harness"),
    ),
    Assistant(
        "cursor",
        "Cursor",
        launch=("cursor-agent",),
        files=(".cursor/hooks.json", ".cursor/rules/context-harness.mdc", ".cursor/skills/harness/SKILL.md"),
        history=("~/.cursor/projects", "$CURSOR_DATA_DIR", "Cursor"),
        loads=("AGENTS.md", "CLAUDE.md", ".cursor/rules", ".cursorrules"),
        shell_variables=("CURSOR_AGENT",),
        always_set_up=True,
        fires_twice=True,
        hides_subagents_parent=True,
        may_drop_context=True,
        unread_edits_aside="Cursor does not say which lines it read, and reads a file as part of every edit.",
        guard_limits=(("done", "`cursor-agent -p` fires no stop hook."),),
    ),
    Assistant(
        "claude-code",
        "Claude Code",
        launch=("claude",),
        files=(".claude/CLAUDE.md", ".claude/commands/harness.md", ".claude/settings.json"),
        history=("~/.claude/projects", "$CLAUDE_CONFIG_DIR"),
        loads=("CLAUDE.md or .claude/CLAUDE.md or AGENTS.md", ".claude/CLAUDE.md", ".claude/rules"),
        shell_variables=("CLAUDE_CODE_SESSION_ID",),  # Its IDE extensions set CLAUDECODE in the person's terminal too.
        always_set_up=True,
        can_sculpt=True,
        can_ask=True,
    ),
    Assistant(
        "codex",
        "Codex",
        launch=("codex",),
        files=(".codex/hooks.json", ".codex/skills/harness/SKILL.md"),
        history=("~/.codex/sessions", "~/.codex/archived_sessions", "$CODEX_HOME"),
        loads=("AGENTS.md",),
        shell_variables=("CODEX_THREAD_ID",),
        fires_twice=True,  # Its /import copies our hooks for Claude Code.
        can_sculpt=True,
        has_bash_on_windows=False,
        guard_limits=(("commands", "Text that Codex sends to a running shell with `write_stdin` fires no hook."),),
    ),
    Assistant(
        "gemini",
        "Gemini CLI",
        launch=("gemini", "--prompt-interactive"),
        files=(".gemini/commands/harness.toml", ".gemini/settings.json"),
        history=("~/.gemini/tmp", "$GEMINI_CLI_HOME"),
        loads=("GEMINI.md",),
        shell_variables=("GEMINI_CLI",),
        can_sculpt=True,
        context_limit=900_000,
        reads_our_files=False,
    ),
    Assistant(
        "copilot",
        "Copilot",
        launch=("copilot", "--interactive"),
        files=(".github/hooks/context-harness.json", ".github/skills/harness/SKILL.md"),
        history=("~/.copilot/session-state", "$COPILOT_HOME", "Code", "Code - Insiders"),
        loads=("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", ".github/instructions"),
        shell_variables=("COPILOT_CLI",),
        context_limit=100_000,
        fires_twice=True,
        guard_limits=(
            ("commands", "VS Code's tasks do not pass through the command guard."),
            ("edits", "VS Code does not say which open files it showed to the model, so they count as unread."),
            ("edits", "VS Code does not say what a search found, so the guard stands aside after one."),
        ),
    ),
    Assistant(
        "opencode",
        "OpenCode",
        launch=("opencode", "--prompt"),
        files=(".opencode/commands/harness.md", ".opencode/plugins/context-harness.js"),
        history=("~/.local/share/opencode", "$XDG_DATA_HOME", "$OPENCODE_DB"),
        loads=("AGENTS.md or CLAUDE.md",),
        shell_variables=("OPENCODE",),
        context_limit=100_000,
        guard_limits=(
            ("done", "Version 1's `opencode run` exits at the first stop, so the verdict is only recorded."),
        ),
    ),
)
ASSISTANTS = {assistant.name: assistant for assistant in _ROWS}


def title_of(assistant: str) -> str:
    if assistant in ASSISTANTS:
        return ASSISTANTS[assistant].title
    return " ".join(assistant.split())[:40] or "Terminal"


def is_in_models_shell() -> bool:
    """Tell whether a host has marked this process as one of its model's commands."""
    return any(os.environ.get(name) for assistant in ASSISTANTS.values() for name in assistant.shell_variables)
