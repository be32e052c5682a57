"""The assistants we know. Each has a package here, with its payloads, its transcripts and its set-up."""

from typing import NamedTuple


class Assistant(NamedTuple):
    name: str
    title: str
    package: str
    can_ask: bool  # it enforces an "ask" answer before a command


ASSISTANTS = {
    assistant.name: assistant
    for assistant in (
        Assistant("kiro", "Kiro", "kiro", can_ask=False),
        Assistant("cursor", "Cursor", "cursor", can_ask=True),
        Assistant("claude-code", "Claude Code", "claude_code", can_ask=True),
        Assistant("codex", "Codex", "codex", can_ask=False),
        Assistant("gemini", "Gemini CLI", "gemini", can_ask=False),
        Assistant("copilot", "Copilot", "copilot", can_ask=False),
    )
}
