"""Start an assistant on the bundle. It gets a short prompt that names the file, never the bundle as an argument."""

import os
import shutil
import signal
import subprocess

from context_harness.assistants import ASSISTANTS
from context_harness.base.background import user_environment
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace, find_workspace
from context_harness.work.view import BUNDLE_VIEW, write_view

_PROMPT = (
    f"[Context Harness] Continue the work handed off in {BUNDLE_VIEW}. Read that file first. "
    "If your file tool refuses it because git ignores it, print it with the shell."
)


def launch_command(assistant: str) -> list[str]:
    """Return the command line, or say that the program is missing."""
    name, *options = ASSISTANTS[assistant].launch
    program = shutil.which(name)
    if not program:
        raise HarnessError(
            f"{ASSISTANTS[assistant].title} cannot be started: `{name}` is not on PATH. "
            "Install it, or leave out --launch and paste the handoff."
        )
    if ASSISTANTS[assistant].launch_agent:
        path, *choosing = ASSISTANTS[assistant].launch_agent
        if os.path.isfile(find_workspace().path(path)) or os.path.isfile(os.path.expanduser(f"~/{path}")):
            options += choosing
    return [program, *options, _PROMPT]


def launch(workspace: Workspace, command: list[str], handoff: str) -> int:
    """Hand over the terminal, in the project's root: some assistants load their hooks only there."""
    if not write_view(workspace, BUNDLE_VIEW, handoff):
        raise HarnessError(f'{BUNDLE_VIEW} cannot be written. Start the assistant yourself, and type "continue".')
    if os.name == "posix":
        os.chdir(workspace.root)
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the assistant's now.
    return subprocess.call(command, cwd=workspace.root, env=user_environment())
