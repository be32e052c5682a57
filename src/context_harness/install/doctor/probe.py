"""Run an installed hook line as its assistant would, with a test payload that records nothing."""

import json
import os
import shutil
import subprocess

from context_harness.assistants.setup import Shell
from context_harness.base.errors import HarnessError
from context_harness.base.text import shorten
from context_harness.base.workspace import Workspace
from context_harness.install.lines import WINDOWS

_SECONDS = 20


def answering_version(workspace: Workspace, line: str, shell: Shell) -> str:
    """Return the release that answers the line. Its exit code says nothing: `|| true` hides a missing program."""
    command = _command(line, shell)
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=json.dumps({"cwd": workspace.root}).encode(),
            cwd=workspace.root,
            # Without the second, Windows would prefer a harness-cli that came with the repository.
            env=os.environ | {"HARNESS_HOOK_TEST": "1", "NoDefaultCurrentDirectoryInExePath": "1"},
            capture_output=True,
            timeout=_SECONDS,
        )
        return str(json.loads(done.stdout)["harness"])
    except subprocess.TimeoutExpired:
        raise HarnessError(f"gave no answer within {_SECONDS} s") from None
    except OSError as error:
        raise HarnessError(f"could not be started ({error.strerror})") from error
    except (ValueError, TypeError, KeyError):
        complaint = shorten(done.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2], 200)
        raise HarnessError(f"did not answer ({complaint})" if complaint else "did not answer") from None


def _command(line: str, shell: Shell) -> str | list[str]:
    if not WINDOWS or shell == "cmd":
        return line
    if shell == "powershell":
        return ["powershell", "-NoProfile", "-Command", line]
    # A plain `bash` may be the WSL launcher, so take the one that comes with git.
    folder = os.path.dirname(shutil.which("git") or "")
    return [shutil.which("sh") or os.path.join(folder, "..", "bin", "sh.exe"), "-c", line]
