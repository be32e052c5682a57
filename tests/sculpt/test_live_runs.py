"""The live loop, with a script in the assistant's place. test_real_runs.py has the real ones."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="The stand-in for the assistant is a shell script.")


@pytest.fixture
def sculpt(project):
    project.commit({"cart.py": "total = 1\n"})
    program = project.home / "bin/claude"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).with_name("scripted_claude.py")}" "$@"\n')
    program.chmod(0o755)

    def sculpt(commands, *arguments):
        env = {"PATH": f"{program.parent}{os.pathsep}{project.env['PATH']}", "SCRIPT": json.dumps(commands)}
        return project.json("sculpt", "--prompt", "fix the cart", "--assistant", "claude-code", *arguments, env=env)

    return sculpt


def test_the_run_ends_as_soon_as_the_check_passes(project, sculpt):
    report = sculpt(["echo looking", "echo 'total = 2' > cart.py"], "--check", "grep -q 2 cart.py")

    assert (report["outcome"], report["reason"], report["turns"]) == ("done", "The check now passes.", 2)
    assert project.read("cart.py") == "total = 2\n"
    last = project.json("status")["decisions"][-1]
    assert (last["action"], last["inner_tokens"]) == ("terminate", report["tokens"]["inner"])
    assert "The check now passes." in project.run("status").stdout


def test_a_loop_of_failures_is_rolled_back_and_the_assistant_resumed_with_the_lesson(sculpt):
    report = sculpt(["echo looking", *["echo AssertionError; exit 1"] * 3])

    transcript = Path(report["transcript"]).read_text()
    assert (report["actions"]["rollback"], report["reply"]) == (1, "I will look elsewhere.")
    assert "failed in the same way 3 times" in transcript
    assert transcript.count('"is_error"') == 2


def test_a_command_that_left_its_process_group_ends_with_the_run(project, sculpt):
    start = "import subprocess as s; print(s.Popen(['sleep', '60'], start_new_session=True).pid)"

    sculpt([f'"{sys.executable}" -c "{start}" > pid.txt 2>&1 && touch started'], "--check", "test -f started")

    number = int(project.read("pid.txt"))
    assert not psutil.pid_exists(number) or psutil.Process(number).status() == psutil.STATUS_ZOMBIE
