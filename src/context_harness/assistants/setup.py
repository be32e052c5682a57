"""What is installed for each assistant. `init`, `uninstall` and `doctor` all work from these descriptions."""

import os
from collections.abc import Callable, Collection, Mapping
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

Feature = Literal[
    "prompt",  # /harness itself: all that --minimal keeps
    "journal",  # the record of the work, for handoffs and the "done" guard
    "commands",  # the command guard
    "edits",  # the guards against edits of unread and of protected files
    "protected",  # the second of those alone, where a hook for every edit is too intrusive to have by default
    "warm-up",  # loading a local model before the first prompt
]
# The shell that runs a hook on Windows. "sh" is Git Bash, or PowerShell on a machine that lacks it.
Shell = Literal["sh", "powershell", "cmd"]
ANY = ""  # the matcher that takes every tool


class Hook(NamedTuple):
    event: str
    matcher: str
    line: str
    seconds: int


class HookFile(NamedTuple):
    """A JSON file with our hooks under its "hooks" key, beside any of the user's own."""

    path: str
    events: Mapping[str, Mapping[Feature, str]]  # for each event, the features that need it and their matchers
    entry: Callable[[Hook], dict[str, Any]]
    required: Mapping[str, Any] = MappingProxyType({})  # other keys that the host needs
    defaults: Mapping[str, Any] = MappingProxyType({})  # other keys for a new file, never added to the user's
    user_defaults: Mapping[str, Any] = MappingProxyType({})  # those that differ in the user's own folder
    names_event: bool = False  # the line carries --event
    event_key: str = ""  # set where "hooks" is one list, and this key of an entry holds its event

    def matcher(self, event: str, features: Collection[Feature]) -> str | None:
        """Return the narrowest matcher that serves the features, or None if none needs the event."""
        needed = [matcher for feature, matcher in self.events.get(event, {}).items() if feature in features]
        if not needed:
            return None
        return ANY if ANY in needed else "|".join(needed)


class TextFile(NamedTuple):
    """A file that is wholly ours, rendered from templates/install/."""

    path: str
    template: str
    role: str  # what the host calls it: "skill", "rule"...
    feature: Feature = "prompt"
    event: str = ""  # set where the file is a single hook
    is_plug_in: bool = False  # the file is code that starts our hook itself, for every event
    is_for_user: bool = True  # the assistant also looks for it in the user's own folder


class UserFolder(NamedTuple):
    """Where an assistant keeps the user's own settings. It takes the place of the first folder in each of our paths."""

    default: str
    variable: str = ""  # the environment variable that moves it
    inside: str = ""  # its name in the folder that the variable names, unless it is that folder
    keeps_default: bool = False  # some of its programs ignore the variable, so both folders are in use

    @property
    def paths(self) -> list[str]:
        folders = []
        if self.variable and (moved := os.environ.get(self.variable)):
            folders.append(os.path.join(moved, self.inside))
        if self.keeps_default or not folders:
            folders.append(self.default)
        paths = [os.path.abspath(os.path.expanduser(folder)) for folder in folders]
        return list({os.path.realpath(path): path for path in paths}.values())  # One may be a link to the other.

    def places_of(self, project_path: str) -> list[str]:
        return [os.path.join(folder, *project_path.split("/")[1:]) for folder in self.paths]


class Setup(NamedTuple):
    hook_files: tuple[HookFile, ...]
    texts: tuple[TextFile, ...]
    approval: str  # what the user must still do in the assistant
    windows_shell: Shell
    user_folder: UserFolder
    user_approval: str = ""  # what is left to do after `init --user`, if that differs
    marks: tuple[str, ...] = ()  # signs that it is in use: glob patterns in the project, or under ~
    major_version: int = 0  # the latest that our files work with, where each major version needs its own
    shell_syntax: bool = True  # False where the exit code matters, or the line may run without a shell
    takes_links: bool = True  # it loads a project's hook file that is reached through a link
    instructions: tuple[str, ...] = ()  # the user's own instruction files, of which one gets our paragraph
    off_switches: tuple[tuple[str, str, bool], ...] = ()  # a file, and a setting and its value that stop all hooks
    flags: tuple[str, ...] = ()  # for each hook line

    def for_user(self) -> "Setup":
        """Return the set-up in the user's own folder, which serves every project."""
        places_of = self.user_folder.places_of
        files = [file._replace(defaults={**file.defaults, **file.user_defaults}) for file in self.hook_files]
        texts = [text for text in self.texts if text.is_for_user]
        return self._replace(
            hook_files=tuple(file._replace(path=path) for file in files for path in places_of(file.path)),
            texts=tuple(text._replace(path=path) for text in texts for path in places_of(text.path)),
            approval=self.user_approval or self.approval,
            instructions=(),  # They would go to the model in every folder, project or not.
            off_switches=tuple((path, key, off) for file, key, off in self.off_switches for path in places_of(file)),
            flags=("--user",),
        )


def _matching(hook: Hook) -> dict[str, str]:
    return {"matcher": hook.matcher} if hook.matcher else {}


def _grouped_entry(hook: Hook, ticks_per_second: int = 1) -> dict[str, Any]:
    """Return the entry that Claude Code, Codex and Gemini CLI share."""
    handler = {"type": "command", "command": hook.line, "timeout": hook.seconds * ticks_per_second}
    return {**_matching(hook), "hooks": [handler]}


def _claude_code() -> Setup:
    shell = "Bash|PowerShell"
    edit = "Edit|MultiEdit|Write|NotebookEdit"
    work = f"{shell}|Read|{edit}|TodoWrite|TaskCreate|TaskUpdate|Task|Agent"
    search = "Grep|mcp__.*harness.*"
    hooks = HookFile(
        ".claude/settings.json",
        {
            "UserPromptSubmit": {"prompt": ANY},
            "SessionStart": {"journal": "compact", "warm-up": ANY},
            "PreToolUse": {"commands": shell, "edits": edit},
            "PostToolUse": {"journal": f"{work}|ExitPlanMode|AskUserQuestion|TaskOutput|TaskStop", "edits": search},
            "PostToolUseFailure": {"journal": shell},
            "Stop": {"journal": ANY},
            "StopFailure": {"journal": ANY},
        },
        _grouped_entry,
    )
    return Setup(
        hook_files=(hooks,),
        # A command, not a skill: Cursor loads .claude/skills too, and would list /harness twice.
        texts=(TextFile(".claude/commands/harness.md", "skill.md", "command"),),
        instructions=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
        approval="Start it in the project's root folder and trust that folder. Then type /harness and a task.",
        user_approval="Start it anew. Then type /harness and a task.",
        off_switches=(
            (".claude/settings.json", "disableAllHooks", True),
            (".claude/settings.local.json", "disableAllHooks", True),
        ),
        windows_shell="sh",
        user_folder=UserFolder("~/.claude", "CLAUDE_CONFIG_DIR"),
    )


def _codex() -> Setup:
    """It asks for approval again whenever an entry changes, so entries must not."""

    def entry(hook: Hook) -> dict[str, Any]:
        if hook.event == "Interrupt":
            hook = hook._replace(seconds=3)  # Codex warns of a longer time at every start.
        return _grouped_entry(hook)

    hooks = HookFile(
        ".codex/hooks.json",
        {
            "UserPromptSubmit": {"prompt": ANY},
            "SessionStart": {"journal": "compact", "warm-up": ANY},
            "PreToolUse": {"commands": "Bash", "edits": "apply_patch"},
            "PostToolUse": {"journal": "Bash|apply_patch|update_plan", "edits": "mcp__.*harness.*"},
            "Stop": {"journal": ANY},
            "Interrupt": {"journal": ANY},
        },
        entry,
    )
    return Setup(
        hook_files=(hooks,),
        # Not .agents/skills, which Cursor, Gemini CLI and Copilot would list beside their own.
        texts=(TextFile(".codex/skills/harness/SKILL.md", "skill.md", "skill"),),
        approval='Trust the folder and approve each hook at "Hooks need review": it skips the others silently. '
        "Then type $harness and a task.",
        windows_shell="powershell",
        user_folder=UserFolder("~/.codex", "CODEX_HOME"),
        marks=(".codex", "~/.codex"),
    )


def _copilot() -> Setup:
    """VS Code reads the same file as the CLI, and ignores its matchers."""
    shell = "bash|powershell"
    edit = "edit|create|apply_patch"
    work = f"{shell}|{edit}|view|update_todo"
    search = "grep|rg|.*harness.*"

    def entry(hook: Hook) -> dict[str, Any]:
        return {
            "type": "command",
            **_matching(hook),
            "bash": hook.line,
            "powershell": hook.line,
            "timeoutSec": hook.seconds,
        }

    hooks = HookFile(
        ".github/hooks/context-harness.json",
        {
            "userPromptSubmitted": {"prompt": ANY},
            "sessionStart": {"warm-up": ANY},
            "preToolUse": {"commands": shell, "edits": edit},
            "postToolUse": {"journal": f"{work}|read_bash|read_powershell|ask_user|exit_plan_mode", "edits": search},
            "agentStop": {"journal": ANY},
        },
        entry,
        required={"version": 1},
        names_event=True,
    )
    return Setup(
        hook_files=(hooks,),
        texts=(TextFile(".github/skills/harness/SKILL.md", "skill.md", "skill"),),
        approval="Trust the folder. Then type /harness and a task.",
        windows_shell="powershell",
        user_folder=UserFolder("~/.copilot", "COPILOT_HOME"),
        marks=(
            ".github/copilot-instructions.md",
            ".github/hooks",
            "~/.copilot",
            "~/.vscode*/extensions/github.copilot*",
        ),
    )


def _cursor() -> Setup:
    """One event name that it does not know voids the whole file."""
    hooks = HookFile(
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
        lambda hook: {"command": hook.line, **_matching(hook), "timeout": hook.seconds},
        required={"version": 1},
    )
    return Setup(
        hook_files=(hooks,),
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


def _gemini() -> Setup:
    work = "run_shell_command|replace|write_file|read_file|read_many_files|write_todos"
    search = "grep_search|search_file_content|mcp_.*harness.*"
    hooks = HookFile(
        ".gemini/settings.json",
        {
            "BeforeAgent": {"prompt": ANY},
            "SessionStart": {"warm-up": ANY},
            "BeforeTool": {"commands": "run_shell_command", "edits": "replace|write_file"},
            "AfterTool": {"journal": f"{work}|ask_user|exit_plan_mode", "edits": search},
            "AfterAgent": {"journal": ANY},
        },
        lambda hook: _grouped_entry(hook, ticks_per_second=1000),
    )
    return Setup(
        hook_files=(hooks,),
        texts=(TextFile(".gemini/commands/harness.toml", "gemini-command.toml", "command"),),
        approval="Start it in the project's root folder and trust that folder. Then type /harness and a task.",
        user_approval="Start it anew, and trust the folder. Then type /harness and a task.",
        off_switches=((".gemini/settings.json", "hooksConfig.enabled", False),),
        windows_shell="powershell",
        user_folder=UserFolder("~/.gemini", "GEMINI_CLI_HOME", ".gemini"),
        marks=(".gemini", "GEMINI.md", "~/.gemini/settings.json"),
    )


def _kiro() -> Setup:
    """Hooks in three formats, as each engine reads only its own.

    The IDE shows a card for every run of a hook, so Kiro gets hooks for edits only where paths are protected.
    """
    shell = "execute_bash|execute_pwsh|shell|execute_cmd|control_bash_process|control_pwsh_process"
    edit = "fs_write|fs_append|str_replace|delete_file|write"

    def entry(hook: Hook) -> dict[str, Any]:
        return {
            "name": f"context-harness-{hook.event}",
            "trigger": hook.event,
            **_matching(hook),
            "action": {"type": "command", "command": hook.line},
            "timeout": hook.seconds,
            "enabled": True,
        }

    ide_1_and_cli_v3 = HookFile(
        ".kiro/hooks/context-harness.json",
        {
            "UserPromptSubmit": {"prompt": ANY},
            "PreToolUse": {"commands": shell, "protected": edit},
            "PostToolUse": {"journal": shell},
            "Stop": {"journal": ANY},
        },
        entry,
        required={"version": "v1"},
        event_key="trigger",
    )
    resources = ["file://.kiro/steering/**/*.md", "skill://.kiro/skills/*/SKILL.md"]
    cli_v2 = HookFile(
        ".kiro/agents/harness.json",
        {
            "userPromptSubmit": {"prompt": ANY},
            # This engine's matcher is one tool name or a glob, not a regular expression.
            "preToolUse": {"commands": "execute_*", "protected": ANY},
            "postToolUse": {"journal": "execute_*"},
            "stop": {"journal": ANY},
        },
        lambda hook: {"command": hook.line, **_matching(hook), "timeout_ms": hook.seconds * 1000},
        defaults={
            "name": "harness",
            "description": "Kiro's own tools, with Context Harness.",
            "tools": ["*"],
            "includeMcpJson": True,
            "resources": resources,
        },
        user_defaults={"resources": [*resources, "file://~/.kiro/steering/*.md", "skill://~/.kiro/skills/*/SKILL.md"]},
        names_event=True,
    )
    ide_0 = (
        TextFile(".kiro/hooks/context-harness-prompt.kiro.hook", "kiro.hook", "0.x hook", event="promptSubmit"),
        TextFile(".kiro/hooks/context-harness-stop.kiro.hook", "kiro.hook", "0.x hook", "journal", event="agentStop"),
    )
    return Setup(
        hook_files=(ide_1_and_cli_v3, cli_v2),
        texts=(
            *(text._replace(is_for_user=False) for text in ide_0),
            TextFile(".kiro/skills/harness/SKILL.md", "skill.md", "skill"),
            TextFile(".kiro/steering/context-harness.md", "kiro-steering.md", "steering", "journal"),
        ),
        approval="Trust the folder, and decline any offer to migrate our .kiro.hook files. "
        "On the CLI's V2 engine, start `kiro-cli chat --agent harness`. Then type /harness and a task.",
        user_approval="Trust the folder. On the CLI's V2 engine, start `kiro-cli chat --agent harness`. "
        "Then type /harness and a task.",
        windows_shell="cmd",
        user_folder=UserFolder("~/.kiro", "KIRO_HOME", keeps_default=True),  # The IDE ignores it.
        shell_syntax=False,
    )


def _opencode() -> Setup:
    """Its hooks are a JavaScript plug-in."""
    return Setup(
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


SETUPS = {
    "claude-code": _claude_code(),
    "codex": _codex(),
    "copilot": _copilot(),
    "cursor": _cursor(),
    "gemini": _gemini(),
    "kiro": _kiro(),
    "opencode": _opencode(),
}
