"""Which host is really calling a hook, and where it put the payload. The only place that tells hosts apart."""

import os
from collections.abc import Callable

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.payloads import Host, Payload

_SILENCE_SECONDS = 1.0
_SHORT_SILENCE_SECONDS = 0.15


def host_of(assistant: str) -> Host:
    host: Host = ASSISTANTS[assistant].module("payloads")
    return host


def receive(named: str, event: str, read_stdin: Callable[[float], Payload | None]) -> Payload | None:
    """Return the payload. Kiro 0.x puts it in the environment, and leaves stdin open and silent."""
    if named == "kiro":
        from context_harness.assistants.kiro.payloads import payload_from_environment

        if payload := payload_from_environment(event):
            return payload if event else read_stdin(_SHORT_SILENCE_SECONDS) or payload
    return read_stdin(_SILENCE_SECONDS)


def true_caller(named: str, payload: Payload) -> str:
    """Cursor and Copilot also run the hooks in Claude Code's settings, so that name on the line proves nothing."""
    if "cursor_version" in payload:
        return "cursor"
    # An assistant that was started from another one inherits its variables.
    if named != "claude-code" or os.environ.get("CLAUDE_CODE_SESSION_ID", 0) == payload.get("session_id"):
        return named
    if "CURSOR_VERSION" in os.environ and "session_id" not in payload:
        return "cursor"
    is_copilots = "COPILOT_CLI" in os.environ or ("timestamp" in payload and "prompt_id" not in payload)
    return "copilot" if is_copilots else named
