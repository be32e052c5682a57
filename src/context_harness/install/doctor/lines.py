"""Do an assistant's installed hook lines reach this program? Each is run with a payload that records nothing."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from itertools import product

from context_harness import __version__
from context_harness.assistants.setup import Shell, load_setup
from context_harness.base.errors import HarnessError
from context_harness.base.findings import Finding
from context_harness.base.text import count, shorten
from context_harness.base.workspace import Workspace
from context_harness.install.lines import NAME, WINDOWS, Program, find_program, own_program, program_of, shell_of

_SECONDS = 20


def check_lines(workspace: Workspace, assistant: str, lines: list[str], init: str) -> Iterator[Finding]:
    """`init` is the command that would write the lines afresh."""
    paths = [path for path in map(program_of, lines) if os.path.isabs(path)]
    if gone := [path for path in paths if not os.path.exists(path)]:
        yield Finding(assistant, "fail", f"Its hooks run {gone[0]}, which does not exist.", f"Run {init}.")
        return
    if paths and not find_program().is_personal:
        message = f"Its files name {paths[0]}, so they work only on this machine."
        yield Finding(assistant, "warn", message, f"Run {init}, now that {NAME} is on PATH.")
    # Any line that this program would not write may be a cloned repository's own command.
    if runnable := sorted(_own_lines(assistant).intersection(lines)):
        yield _run(workspace, assistant, runnable, init)
    elif lines:
        message = f"Did not run `{lines[0]}`: this program would not write that line."
        yield Finding(assistant, "warn", message, f"Test it yourself, or run {init}.")


def _run(workspace: Workspace, assistant: str, lines: list[str], init: str) -> Finding:
    on_path = shutil.which(NAME)
    for line in lines:
        try:
            version = _answering_version(workspace, line, shell_of(load_setup(assistant)))
        except HarnessError as error:
            if on_path:
                return Finding(assistant, "fail", f"`{line}` {error}.", "Install context-harness again.")
            fix = f"Put it on PATH, or run {init}."
            return Finding(assistant, "fail", f"`{line}` {error}. {NAME} is not on PATH.", fix)
        if version != __version__:
            message = f"Its hooks run release {version}, and this is {__version__}."
            return Finding(assistant, "warn", message, f"Upgrade or remove {on_path}.")
    return Finding(assistant, "ok", f"Ran {count(len(lines), 'hook line')} with a test payload.")


def _own_lines(assistant: str) -> set[str]:
    setup = load_setup(assistant)
    events = ["", *(event for file in setup.hook_files for event in file.events), *(text.event for text in setup.texts)]
    choices = product((Program(NAME), own_program()), events, (shell_of(setup), setup.windows_shell))
    return {program.line(assistant, setup, event, shell) for program, event, shell in choices}


def _answering_version(workspace: Workspace, line: str, shell: Shell) -> str:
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
