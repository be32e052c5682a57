import json
import os
import shutil
import subprocess
import sys

import pytest
from support.installed import hooks, line_of, path_with_git_only, run_line, snapshot
from support.project import CHECKOUT

from context_harness import __version__

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
LAUNCHER = CHECKOUT / "scripts/harness-cli.py"
PYTHON = os.path.realpath(sys._base_executable)  # outside any environment


def run(project, *command, env=None):
    return subprocess.run(command, cwd=project.root, env=project.env | (env or {}), capture_output=True, text=True)


def test_the_launcher_runs_the_program_and_uninstall_removes_it(project):
    project.run("init", "--launcher", LAUNCHER)

    assert __version__ in run(project, PYTHON, "scripts/harness-cli.py", "--version").stdout
    assert run(project, PYTHON, "scripts/harness-cli.py", "no-such-command").returncode == 2
    assert run(project, PYTHON, "scripts/harness-cli.py", "uninstall").returncode == 0
    assert snapshot(project) == {}


def test_for_a_teammate_without_the_program_the_launcher_says_how_to_get_it(project):
    project.run("init", "--launcher", LAUNCHER)

    done = run(project, PYTHON, "scripts/harness-cli.py", "doctor", env={"PATH": path_with_git_only(project)})

    assert done.returncode == 1
    assert "install-harness.sh" in done.stderr


def test_in_a_checkout_the_launcher_runs_that_checkouts_code_and_is_never_removed(project):
    shutil.copytree(CHECKOUT / "src", project.root / "src", ignore=shutil.ignore_patterns("__pycache__"))
    package = "src/context_harness/__init__.py"
    project.write({package: project.read(package).replace(__version__, "9.9.9")})
    project.write({"scripts/harness-cli.py": LAUNCHER.read_text()})

    assert "9.9.9" in run(project, PYTHON, "scripts/harness-cli.py", "--version").stdout
    assert project.run("init", "--launcher", LAUNCHER).stderr == ""
    project.run("uninstall")
    assert project.read("scripts/harness-cli.py") == LAUNCHER.read_text()


@pytest.mark.parametrize("arguments", [["--dry-run"], ["missing"], [".", "--dry-run"]])
def test_wrong_usage_of_the_script_installs_nothing(project, arguments):
    done = run(project, "bash", CHECKOUT / "scripts/install-harness.sh", *arguments)

    assert done.returncode == 2
    assert not (project.home / ".local").exists()


@pytest.mark.real
def test_the_two_commands_work_on_a_fresh_machine_with_spaces_in_its_paths(project):
    project.commit({"cart.py": "def average_price(prices):\n    return sum(prices) / len(prices)\n"})
    before = snapshot(project)
    home = project.home / "o'neil é"
    home.mkdir()
    index = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    for setting in index.splitlines():  # The way to the package index is all that this machine passes on.
        name, _, value = setting.partition("=")
        project.env["PIP_" + name.rpartition(".")[2].replace("-", "_").upper()] = value.strip("'")
    project.env |= {name: value for name, value in os.environ.items() if name.upper().endswith(("_PROXY", "_FILE"))}
    project.env |= {"HOME": str(home), "PATH": f"{os.path.dirname(PYTHON)}:/usr/bin:/bin"}

    installed = run(project, "bash", CHECKOUT / "scripts/install-harness.sh", ".")
    doctor = run(project, "python3", "scripts/harness-cli.py", "doctor")

    assert installed.returncode == 0, installed.stderr
    assert "personal" in installed.stderr
    assert doctor.stdout.endswith("0 failures, 0 warnings.\n"), doctor.stdout + doctor.stderr
    outside = {path.relative_to(home).as_posix() for pattern in ("*", ".local/*/*") for path in home.glob(pattern)}
    assert outside == {".local", ".local/bin/harness-cli", ".local/share/context-harness"}
    payload = {"hook_event_name": "UserPromptSubmit", "cwd": str(project.root), "prompt": "/harness average_price"}
    line = line_of(hooks(project, ".claude/settings.json")["UserPromptSubmit"])
    assert b"sum(prices)" in run_line(project, line, json.dumps(payload).encode()).stdout

    (home / ".codex").mkdir()
    for_user = run(project, "bash", CHECKOUT / "scripts/install-harness.sh")
    assert "export PATH=" in for_user.stderr
    assert not (home / ".kiro").exists()
    line = line_of(json.loads((home / ".codex/hooks.json").read_bytes())["hooks"]["UserPromptSubmit"])
    assert (
        b"sum(prices)" in run_line(project, line, json.dumps(payload | {"prompt": "$harness prices"}).encode()).stdout
    )

    project.env["PATH"] += f":{home}/.local/bin"
    again = run(project, "bash", CHECKOUT / "scripts/install-harness.sh", ".")
    assert "fit to commit" in again.stdout, again.stderr
    assert str(home) not in project.read(".claude/settings.json")

    run(project, "python3", "scripts/harness-cli.py", "uninstall", "--purge")
    assert snapshot(project) == before
