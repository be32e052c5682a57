"""The installed lines in real PowerShell 7, which .ci/windows.sh fetches."""

import json
import os
import shutil
import subprocess

import pytest
from support.installed import ALL, hooks, line_of
from support.project import HARNESS

from context_harness.assistants.setup import SETUPS
from context_harness.install.lines import Program

pytestmark = pytest.mark.real
REMOVAL = "rm -rf .git"
BASH = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": REMOVAL}}
GUARDED = [
    (".claude/settings.json", "PreToolUse", BASH),
    (".codex/hooks.json", "PreToolUse", BASH),
    (".gemini/settings.json", "BeforeTool", BASH | {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}),
    (".cursor/hooks.json", "beforeShellExecution", {"hook_event_name": "beforeShellExecution", "command": REMOVAL}),
    (".github/hooks/context-harness.json", "preToolUse", {"toolName": "bash", "toolArgs": {"command": REMOVAL}}),
]


def in_powershell(project, line, payload, **env):
    pwsh = shutil.which("pwsh") or shutil.which("pwsh", path=os.environ.get("WINDOWS_CACHE", "") + "/pwsh/bin")
    assert pwsh, "Install PowerShell 7, or set WINDOWS_CACHE and run .ci/windows.sh."
    env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    stdin = json.dumps(payload | {"cwd": str(project.root)})
    options = {"cwd": project.root, "env": project.env | env, "capture_output": True, "text": True, "timeout": 120}
    return subprocess.run([pwsh, "-NoProfile", "-Command", line], input=stdin, **options)


def test_each_line_gives_the_guards_refusal(project):
    project.run("init", *ALL)

    for file, event, payload in GUARDED:
        done = in_powershell(project, line_of(hooks(project, file)[event]), payload)
        assert (done.returncode, '"deny"' in done.stdout) == (0, True), file


def test_a_missing_program_blocks_nothing(project):
    line = Program("harness-cli").line("gemini", SETUPS["gemini"])

    done = in_powershell(project, line, {}, PATH=os.defpath)

    assert (done.returncode, done.stdout) == (0, "")
    assert "not recognized" in done.stderr


@pytest.mark.parametrize("name", ["John Doe", "O'Neil (é)", "$admin & co"])
def test_one_quoted_path_suits_powershell_and_sh(project, name):
    (project.home / name).mkdir()
    (project.home / name / "harness-cli").symlink_to(HARNESS)
    # With two slashes it is quoted as a Windows path is, and Linux still finds it.
    line = Program(f"/{project.home}/{name}/harness-cli").line("claude-code", SETUPS["claude-code"])
    stdin = json.dumps(BASH | {"cwd": str(project.root)})

    assert '"deny"' in in_powershell(project, line, BASH).stdout
    assert '"deny"' in subprocess.check_output(line, shell=True, input=stdin, env=project.env, text=True)
