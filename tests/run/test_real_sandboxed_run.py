"""Codex's sandbox cannot write under .git, where the logs are."""

import pytest
from support.project import HARNESS
from support.real import RealAssistant

pytestmark = pytest.mark.real


def test_the_log_can_be_read_and_the_failure_is_handed_on(project):
    project.run("init", "--assistant", "codex")
    project.configure(guards={"checks": ["sh check.sh"]})
    project.commit({"check.sh": "seq 5000 | sed 's/^/fixture /'; echo 'AssertionError: no zone'; exit 1\n"})
    commands = [f"{HARNESS} run -- sh check.sh", "grep 'fixture 250.$' .context-harness/last-run.txt"]
    script = [*({"shell": command} for command in commands), {"text": "It fails."}]

    run = RealAssistant(project, "codex").ask("run the check", script, "--sandbox", "workspace-write")

    assert "lines): .context-harness/last-run.txt" in run.sent(1)
    assert "not added" not in run.sent(1)
    assert ["fixture 2501" in run.sent(number) for number in (1, 2)] == [False, True]
    assert "AssertionError: no zone" in project.run("handoff").stdout.partition("**Still failing:**")[2]
