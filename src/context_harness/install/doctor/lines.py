"""Do an assistant's installed hook lines reach this program? Each is run with a payload that records nothing."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

from context_harness import __version__
from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import Setup, Shell
from context_harness.base.findings import Finding
from context_harness.base.text import count, decode, json_object, shorten
from context_harness.install.lines import NAME, WINDOWS, Program, find_program, own_program, program_of, shell_of
from context_harness.install.plan import InstallPlan

_SECONDS = 20
_DESKTOP_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"  # what macOS gives a program that is started from the Dock


def check_lines(plan: InstallPlan, assistant: str, lines: list[str], init: str) -> Iterator[Finding]:
    """`init` is the command that would write the lines afresh."""
    paths = [path for path in map(program_of, lines) if os.path.isabs(path)]
    if gone := [path for path in paths if not os.path.exists(path)]:
        yield Finding(assistant, "fail", f"Its hooks run {gone[0]}, which does not exist.", f"Run {init}.")
        return
    # In a project, any other line may be a cloned repository's own command.
    programs = [Program(NAME), own_program()]
    if plan.is_for_user:
        programs += map(Program, paths)
    elif paths and not find_program().is_personal:
        message = f"Its files name {paths[0]}, so they work only on this machine."
        yield Finding(assistant, "warn", message, f"Run {init}, now that {NAME} is on PATH.")
    setup = plan.setup(assistant)
    if runnable := [line for line in lines if any(program.runs_alone(line, setup) for program in programs)]:
        yield _try_lines(plan, assistant, runnable, init)
    elif lines:
        message = f"Did not run `{lines[0]}`: this program would not write that line."
        yield Finding(assistant, "warn", message, f"Test it yourself, or run {init}.")


def check_desktop_path() -> Iterator[Finding]:
    """An IDE that is started from the desktop does not inherit this terminal's PATH."""
    if shutil.which(NAME) and not shutil.which(NAME, path=_desktop_path()):
        folder = os.path.dirname(shutil.which(NAME) or "")
        where = "the Path of your account" if WINDOWS else "PATH in your login profile (~/.zprofile or ~/.profile)"
        message = f"An IDE started from the desktop may not find {NAME} on its PATH, and would then run no hook."
        yield Finding("hooks", "warn", message, f"Run `{NAME} init --user`, or add {folder} to {where}.")


def check_version(assistant: str, setup: Setup) -> Iterator[Finding]:
    row = ASSISTANTS[assistant]
    program = shutil.which(row.launch[0])
    if not program or not setup.major_version:
        return
    printed, _ = _run([program, "--version"], dict(os.environ))
    found = re.search(r"(\d+)\.\d+[\w.-]*", printed)
    if not found or int(found[1]) > setup.major_version:
        version = found[0] if found else "of unknown version"
        message = f"{row.title} {version} is not supported, so nothing may be guarded or recorded there."
        yield Finding(assistant, "warn", message, f"Use {row.title} {setup.major_version}, or upgrade context-harness.")


def _try_lines(plan: InstallPlan, assistant: str, lines: list[str], init: str) -> Finding:
    shell = shell_of(plan.setup(assistant))
    start = _shell_command(shell)
    if start is None:
        missing = "Neither Git Bash nor PowerShell was" if shell == "sh" else "PowerShell was not"
        return Finding(assistant, "warn", f"{missing} found, so its hook lines were not tried.", "Put it on PATH.")
    folder = plan.workspace.root
    # Without the second variable, Windows would prefer a harness-cli that came with the repository.
    env = os.environ | {"HARNESS_HOOK_TEST": "1", "NoDefaultCurrentDirectoryInExePath": "1"}
    for line in lines:
        program = shutil.which(program_of(line))
        # The exit code says nothing: `exit 0` hides a missing program.
        answer, complaint = _run([*start, line] if start else line, env, folder, json.dumps({"cwd": folder}))
        version = (json_object(answer) or {}).get("harness")
        if not version:
            message = f"`{line}` did not answer ({complaint or 'it printed no error'})."
            fix = f"Run {init}. If that changes nothing, install context-harness again."
            if not program:
                message, fix = f"{message} {NAME} is not on PATH.", f"Put it on PATH, or run {init}."
            return Finding(assistant, "fail", message, fix)
        if version != __version__:
            message = f"Its hooks run release {version}, and this is {__version__}."
            return Finding(assistant, "warn", message, f"Upgrade or remove {program}.")
    return Finding(assistant, "ok", f"Ran {count(len(lines), 'hook line')} with a test payload.")


def _shell_command(shell: Shell) -> list[str] | None:
    """Return the words that come before a line: none for the system's own shell, and None if the shell is missing."""
    if not WINDOWS or shell == "cmd":
        return []
    if shell == "sh":  # A plain `bash` may be the WSL launcher, so take the one that comes with git.
        git = shutil.which("git")
        beside_git = git and shutil.which("sh", path=os.path.join(os.path.dirname(git), "..", "bin"))
        if sh := beside_git or shutil.which("sh"):
            return [sh, "-c"]
    powershell = shutil.which("pwsh") or shutil.which("powershell")
    return [powershell, "-NoProfile", "-Command"] if powershell else None


def _desktop_path() -> str:
    """Return the PATH of a program that no terminal started: the registry's, or else that of a login shell."""
    if sys.platform == "win32":
        import winreg

        machine = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
        folders = []
        for hive, name in ((winreg.HKEY_LOCAL_MACHINE, machine), (winreg.HKEY_CURRENT_USER, "Environment")):
            with suppress(OSError), winreg.OpenKey(hive, name) as key:
                folders.append(os.path.expandvars(winreg.QueryValueEx(key, "Path")[0]))
        return os.pathsep.join(folders)
    kept = {name: os.environ[name] for name in ("HOME", "USER", "LOGNAME", "SHELL", "ZDOTDIR") if name in os.environ}
    printed, _ = _run([kept.get("SHELL", "/bin/sh"), "-l", "-c", "/usr/bin/env"], kept | {"PATH": _DESKTOP_PATH})
    paths: list[str] = re.findall(r"^PATH=(.*)", printed, re.MULTILINE)
    return paths[-1] if paths else _DESKTOP_PATH


def _run(command: str | list[str], env: dict[str, str], folder: str = "~", stdin: str = "") -> tuple[str, str]:
    """Return what a program or a shell line printed, and its last error."""
    try:
        done = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=stdin.encode(),
            cwd=os.path.expanduser(folder),
            env=env,
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return "", f"stopped after {_SECONDS} s"
    except OSError as error:
        return "", str(error.strerror)
    return decode(done.stdout), shorten(decode(done.stderr).strip().rpartition("\n")[2], 200)
