"""Codex's workspace-write sandbox cannot write under .git. Each command that we tell a model to run works there."""

import pytest
from support.project import HARNESS
from support.real import RealAssistant
from support.work import fix_the_cart

pytestmark = pytest.mark.real


def test_our_commands_work_in_codexs_sandbox_and_a_note_lasts(project):
    project.run("init", "--assistant", "codex")
    fix_the_cart(project).reply("It divides by zero.")
    project.orchestrate("the cart total")  # It builds the index.
    commands = {
        "touch .git/probe": "Read-only file system",
        "harness-cli orchestrate --prompt 'send_newsletter drops the address'": "def send_newsletter",
        "harness-cli history basket": "Goal: the cart total crashes",
        "harness-cli handoff": "It divides by zero.",
        "harness-cli note 'the cache is not the cause'": "Noted.",
        "harness-cli forget --text basket --yes": "not forgotten yet",
    }
    # Codex's login shell sets a PATH of its own.
    script = [*({"shell": command.replace("harness-cli", HARNESS)} for command in commands), {"text": "Done."}]

    run = RealAssistant(project, "codex").ask("look around", script, "--sandbox", "workspace-write")

    for number, expected in enumerate(commands.values()):
        assert run.sent(number + 1).count(expected) > run.sent(number).count(expected), run.sent(number + 1)[-2000:]
    assert "index cannot be used" not in run.sent()
    assert "the cache is not the cause" in project.run("handoff").stdout
