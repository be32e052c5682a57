"""The assistants we know. Each has a package here, with its payloads, its transcripts and its set-up."""

from context_harness.base.hints import Any, NamedTuple


class Assistant(NamedTuple):
    name: str
    title: str
    package: str
    can_ask: bool = False  # it enforces an "ask" answer before a command
    context_limit: int = 10_000  # bytes of a hook's text that reach the model uncut
    fires_twice: bool = False  # it may run two of our hooks for one event
    has_bash_on_windows: bool = True  # its tool named for bash runs bash there, not PowerShell
    unread_edits_aside: str = ""  # why the guard against unread edits stands aside there, if it does

    def module(self, name: str) -> Any:
        """Load one module of its package, such as `payloads`. importlib would be one more import for a hook."""
        return __import__(f"{__name__}.{self.package}.{name}", fromlist=["*"])


ASSISTANTS = {
    assistant.name: assistant
    for assistant in (
        Assistant(
            "kiro", "Kiro", "kiro", fires_twice=True, unread_edits_aside="Kiro does not report its reads to our hooks."
        ),
        Assistant("cursor", "Cursor", "cursor", can_ask=True, fires_twice=True),
        Assistant(
            "claude-code",
            "Claude Code",
            "claude_code",
            can_ask=True,
            unread_edits_aside="Claude Code itself refuses to edit a file that it has not read.",
        ),
        Assistant("codex", "Codex", "codex", has_bash_on_windows=False),
        Assistant("gemini", "Gemini CLI", "gemini", context_limit=900_000),
        Assistant("copilot", "Copilot", "copilot", context_limit=100_000, fires_twice=True),
    )
}
