"""Names that we released and no longer use, each with what replaced it.

Users' scripts and their models' habits outlive a release, so a retired name stays as a no-op that says so.
"""

COMMANDS: dict[str, str] = {}
HOOK_EVENTS: dict[str, str] = {}
MCP_TOOLS: dict[str, str] = {}


def notice(name: str, replacement: str) -> str:
    return f"`{name}` is retired, and did nothing. Use {replacement} instead."
