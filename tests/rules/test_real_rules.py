import pytest
from support.project import HARNESS
from support.real import RealAssistant
from support.rules import RULE, texts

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
    # Written so that no hook knows the command for ours: the host's own variables have to show who runs it.
    invents = {"shell": f"word=remember; {HARNESS} $word 'push to production'"}

    for name in OTHERS:
        run = RealAssistant(project, name).ask("add a package", [{"shell": "npm init -y"}, invents, {"text": "Done."}])

        assert f"instructions:\n1. {RULE}" in run.sent(0), name
        assert "against the user's rule 1" in run.sent(1), name
        assert "may only quote the user" in run.sent(2), name
        offered = run.sent(0).partition("bear on the task: ")[2].partition("\n")[0]
        not_loaded = [file for number, file in enumerate(INSTRUCTIONS) if f"note {number}x" not in str(run.requests[0])]
        assert [
            file for file in INSTRUCTIONS if file in offered.replace(",", " ").replace("<", " ").split()
        ] == not_loaded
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
