import os
import subprocess
import sys

import pytest
from support.demo import DEMO_TASK, stage_demo
from support.project import CHECKOUT

import context_harness


def test_version(folder):
    assert folder.run("--version").stdout == f"harness-cli, version {context_harness.__version__}\n"


@pytest.mark.real
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(project, tmp_path, route):
    source = f"git+{CHECKOUT.as_uri()}"
    if route == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path / "dist", CHECKOUT], check=True)
        (source,) = (tmp_path / "dist").glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([scripts / "pip", "install", "-q", "--no-compile", source], check=True)
    stage_demo(project)

    def run(*arguments):
        return subprocess.check_output(
            [scripts / "harness-cli", *arguments], cwd=project.root, env=project.env
        ).decode()

    assert "users.map(" in run("orchestrate", "--prompt", DEMO_TASK)
    assert ".claude/settings.json" in run("init")
