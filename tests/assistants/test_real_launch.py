"""`handoff --launch` starts each real assistant's interactive screen."""

import pytest
from support.project import HARNESS
from support.real import TERMINAL, RealAssistant

pytestmark = pytest.mark.real


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "copilot", "opencode", "opencode-2"])
def test_the_launched_assistant_starts_on_the_handoff(project, name):
    project.commit({"src/cart.py": "def total(): ...\n"})
    project.run("note", "keep the old rounding")
    command = [*TERMINAL, "[]", HARNESS, "handoff", "--to", name.removesuffix("-2")]
    script = [{"shell": "cat .context-harness/active-bundle.md"}, {"text": "Done.", "signal": "SIGTERM"}]

    run = RealAssistant(project, name).run([*command, "--launch"], script, cwd="src", exit_code=-15, timeout=120)

    assert "Continue the work handed off in .context-harness/active-bundle.md" in run.sent(0)
    assert "keep the old rounding" in run.sent()
