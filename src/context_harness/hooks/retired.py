"""Hook events that a release installed and we no longer use, each with what replaced it."""

RETIRED_EVENTS: dict[str, str] = {}
