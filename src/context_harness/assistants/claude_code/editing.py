# SHIM
from context_harness.assistants.claude_code.sculpt import ClaudeHistory as ClaudeHistory

__all__ = ["ClaudeHistory"]
