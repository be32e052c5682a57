"""What `init` writes for Kiro: hooks in three formats, as each engine reads only its own.

The IDE shows a card for every run of a hook, so Kiro gets hooks for edits only where paths are protected.
"""

from typing import Any

from context_harness.assistants.setup import ANY, Hook, HookFile, Setup, TextFile, UserFolder, matching

_SHELL = "execute_bash|execute_pwsh|shell|execute_cmd|control_bash_process|control_pwsh_process"
_EDIT = "fs_write|fs_append|str_replace|delete_file|write"


def _entry(hook: Hook) -> dict[str, Any]:
    return {
        "name": f"context-harness-{hook.event}",
        "trigger": hook.event,
        **matching(hook),
        "action": {"type": "command", "command": hook.line},
        "timeout": hook.seconds,
        "enabled": True,
    }


_IDE_1_AND_CLI_V3 = HookFile(
    ".kiro/hooks/context-harness.json",
    {
        "UserPromptSubmit": {"prompt": ANY},
        "PreToolUse": {"commands": _SHELL, "protected": _EDIT},
        "PostToolUse": {"journal": _SHELL},
        "Stop": {"journal": ANY},
    },
    _entry,
    required={"version": "v1"},
    event_key="trigger",
)
_RESOURCES = ["file://.kiro/steering/**/*.md", "skill://.kiro/skills/*/SKILL.md"]
_CLI_V2 = HookFile(
    ".kiro/agents/harness.json",
    {
        "userPromptSubmit": {"prompt": ANY},
        # This engine's matcher is one tool name or a glob, not a regular expression.
        "preToolUse": {"commands": "execute_*", "protected": ANY},
        "postToolUse": {"journal": "execute_*"},
        "stop": {"journal": ANY},
    },
    lambda hook: {"command": hook.line, **matching(hook), "timeout_ms": hook.seconds * 1000},
    defaults={
        "name": "harness",
        "description": "Kiro's own tools, with Context Harness.",
        "tools": ["*"],
        "includeMcpJson": True,
        "resources": _RESOURCES,
    },
    user_defaults={"resources": [*_RESOURCES, "file://~/.kiro/steering/*.md", "skill://~/.kiro/skills/*/SKILL.md"]},
    names_event=True,
)
_IDE_0 = (
    TextFile(".kiro/hooks/context-harness-prompt.kiro.hook", "kiro.hook", "0.x hook", event="promptSubmit"),
    TextFile(".kiro/hooks/context-harness-stop.kiro.hook", "kiro.hook", "0.x hook", "journal", event="agentStop"),
)

SETUP = Setup(
    hook_files=(_IDE_1_AND_CLI_V3, _CLI_V2),
    texts=(
        *(text._replace(is_for_user=False) for text in _IDE_0),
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
