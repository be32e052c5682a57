"""The files that we put in a project, which are neither candidates nor changes."""

from context_harness.assistants import ASSISTANTS
from context_harness.base.workspace import FOLDER

LAUNCHER = "scripts/harness-cli.py"
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")  # These are mostly the user's, but assistants load them anyway.
_WRITTEN_BY_INIT = {LAUNCHER, *_INSTRUCTIONS, *(path for assistant in ASSISTANTS.values() for path in assistant.files)}


def is_own_file(path: str) -> bool:
    return path in _WRITTEN_BY_INIT or path.startswith(FOLDER + "/")
