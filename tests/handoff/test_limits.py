"""What a handoff keeps back, and what it still gives on a bad day."""

import os
import subprocess

import pytest
from support.project import HARNESS
from support.work import Chat, fix_the_cart


@pytest.mark.parametrize("kind", ["project", "folder"])
@pytest.mark.parametrize("rules", [".gitignore", ".harnessignore"])
def test_an_ignored_file_is_not_quoted_though_an_assistant_edited_it(request, kind, rules):
    project = request.getfixturevalue(kind)
    project.write({rules: "private/\n", "private/pay.py": "RATE = 'one'\n", "cart.py": "TAX = 'one'\n"})
    if kind == "project":
        project.commit()
    chat = Chat(project)
    chat.prompt("raise the rate and the tax")
    chat.edit("cart.py", "one", "OKAPI")
    chat.edit("private/pay.py", "one", "ZEBRA")

    for text in (Chat(project, "two", "codex").prompt("continue"), project.run("handoff").stdout):
        assert "private/pay.py" in text and "OKAPI" in text
        assert "ZEBRA" not in text


def test_the_short_handoff_says_whose_a_note_is(project):
    fix_the_cart(project)
    project.run("note", "--assistant", "claude-code", "drop the old rounding")

    assert "Note from Claude Code: drop the old rounding" in Chat(project, "two", "codex").prompt("continue")


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_on_a_full_disk_the_recorded_work_is_still_handed_off(project):
    fix_the_cart(project)

    command = ["sh", "-c", 'ulimit -f 0; exec "$0" handoff', HARNESS]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, encoding="utf-8")

    assert done.returncode == 0, done.stderr
    assert "only what was recorded earlier" in done.stderr
    assert "empty basket" in done.stdout and "cart.py (uncommitted)" in done.stdout
