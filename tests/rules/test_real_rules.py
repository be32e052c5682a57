import re

import pytest
from support.project import HARNESS, SCRIPTS
from support.real import RealAssistant
from support.rules import RULE, texts

from context_harness.assistants import ASSISTANTS

OTHERS = ("codex", "gemini", "copilot", "opencode")
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")


@pytest.mark.real
def test_a_rule_given_in_claude_code_holds_in_every_assistant_and_work_tree(project):
    project.run("init", *(f"--assistant={name}" for name in ("claude-code", *OTHERS)))
    project.commit({name: f"Mind note {number}x.\n" for number, name in enumerate(INSTRUCTIONS)})
    RealAssistant(project, "claude-code").ask(f"remember: {RULE}", [{"text": "Noted."}])
    project.run("remember", RULE, "--deny", "npm init")
    project.git("worktree", "add", "-q", "../cards")
    project.root = project.root.parent / "cards"
    (project.home / ".profile").write_text(f"PATH={SCRIPTS}:$PATH\n")  # Codex runs a login shell.

    for name in OTHERS:
        variable = ASSISTANTS[name].shell_variables[0]
        commands = ["npm init -y", "harness-cli remember 'push to production'", f"env | grep ^{variable}="]
        script = [*({"shell": command} for command in commands), {"text": "Done."}]
        run = RealAssistant(project, name).ask("add a package", script)

        assert f"instructions:\n1. {RULE}" in run.sent(0), name
        assert "against the user's rule 1" in run.sent(1), name
        assert "may only quote the user" in run.sent(2), name
        assert re.search(rf"{variable}=\w", run.sent(3)), name
        offered = re.search(r"bear on the task: ([\w./, -]+)|$", run.sent(0))[1] or ""
        for number, file in enumerate(INSTRUCTIONS):
            is_loaded = f"note {number}x" in str(run.requests[0])
            assert (file in offered.split(", ")) != is_loaded, (name, file)
    assert not (project.root / "package.json").exists()
    assert texts(project) == [RULE]


@pytest.mark.real
def test_remember_works_in_codexs_sandbox(project):
    project.run("init", "--assistant", "codex")
    project.commit()
    codex = RealAssistant(project, "codex")
    codex.flags += ["--sandbox", "workspace-write"]
    script = [{"shell": f"{HARNESS} remember '{text}'"} for text in (RULE, "push to production")]

    run = codex.converse([(f"by the way, {RULE}", "Kept it.")], [*script, {"text": "Kept it."}])

    assert "The hook after this command saves it" in run.sent(1)
    assert "may only quote the user" in run.sent(2)
    assert texts(project) == [RULE]
