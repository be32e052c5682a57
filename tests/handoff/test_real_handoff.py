import uuid

import pytest
from support.real import RealAssistant
from support.work import CART, NEW, OLD, fix_the_cart

TASK = "the cart total crashes on an empty basket"
TEST = """import unittest
from cart import total

class Totals(unittest.TestCase):
    def test_empty(self):
        self.assertIsNone(total([]))
"""
# Any path or command that follows the work's quoted goal on the card.
WAY = rf'(?<="{TASK}"\. )[^`\s,]+|(?<="{TASK}"\. `)[^`]+'


@pytest.mark.real
@pytest.mark.parametrize(
    ("name", "follow"),
    [
        ("claude-code", {"tool": "Read", "input": {"file_path": "{found}"}}),
        ("codex", {"shell": "cat {found}"}),
        ("gemini", {"shell": "{found}"}),
    ],
)
def test_under_default_approvals_the_card_leads_a_new_conversation_to_the_work(project, name, follow):
    project.run("init", "--assistant", "claude-code", "--assistant", name)
    finding, prompt = "The divisor is the number of prices, which can be zero.", "write a haiku about rain"
    fix_the_cart(project).reply(finding)
    assistant = RealAssistant(project, name, approve=False)
    script = [follow | {"find": WAY}, {"text": "I have read it."}]

    if name == "gemini":  # It asks before any command, and has no shell tool when nobody is there to answer.
        run = assistant.converse([(prompt, "Allow once"), ("1", "I have read it.")], script)
    else:
        run = assistant.ask(prompt, script)

    assert "Recent work here" in run.sent(0)
    assert finding not in run.sent(0)
    assert finding in run.sent(1)


@pytest.mark.real
def test_claude_code_stops_halfway_and_codex_then_gemini_carry_on(project):
    project.write({"cart.py": CART, "test_cart.py": TEST, ".gitignore": "__pycache__\n"})
    project.run("init", "--assistant", "claude-code", "--assistant", "codex", "--assistant", "gemini")
    project.commit()
    cart = str(project.root / "cart.py")
    halfway = [
        {"tool": "Read", "input": {"file_path": cart}},
        {"tool": "Edit", "input": {"file_path": cart, "old_string": OLD, "new_string": NEW}},
        {"shell": "python -m unittest test_cart"},
        {"text": "One test is still red."},
    ]
    RealAssistant(project, "claude-code").ask(TASK, halfway)

    codex = RealAssistant(project, "codex").ask("continue", [{"text": "The cause is that an empty basket gives zero."}])
    gemini = RealAssistant(project, "gemini").ask("continue", [{"text": "Understood."}])

    for fact in (TASK, "python -m unittest test_cart", "cart.py (uncommitted)", NEW):
        assert fact in codex.sent(0)
        assert fact in gemini.sent(0)
    assert "an empty basket gives zero" in gemini.sent(0)
    assert project.json("status")["assistantsUsed"] == ["claude-code", "codex", "gemini"]


@pytest.mark.real
def test_a_dozen_turns_end_at_a_limit_codex_goes_on_and_claude_code_hears_of_it(project):
    project.write({"cart.py": CART, "test_cart.py": TEST, ".gitignore": "__pycache__\n"})
    project.run("init", "--assistant", "claude-code", "--assistant", "codex")
    project.commit()
    claude, conversation = RealAssistant(project, "claude-code"), str(uuid.uuid4())
    rule, first_thought, change_of_mind = "never add a dependency", "return 0 for it", "no, return None instead of 0"
    chatter = [f"what does step {number} of the checkout do?" for number in range(7)]
    diagnosis = "The cause is that total divides by the number of prices."

    claude.ask(TASK, [{"text": "I will look."}], "--session-id", conversation)
    for prompt in (rule, first_thought, *chatter, change_of_mind):
        claude.ask(prompt, [{"text": "Understood."}], "--resume", conversation)
    look = {"text": diagnosis, "shell": "python -m unittest test_cart"}
    limit = {"status": 429, "error": "Come back later", "forever": True}
    claude.ask("now make the test pass", [look, limit], "--resume", conversation, exit_code=1)

    fix = "sed -i 's/return sum/return None if not prices else sum/' cart.py"
    codex = RealAssistant(project, "codex").ask(
        "continue", [{"shell": fix}, {"text": "An empty basket now gives None."}]
    )
    back = claude.ask("I am back. Anything left?", [{"text": "No."}], "--resume", conversation)

    told = codex.sent(0)
    for fact in (rule, change_of_mind, diagnosis, "stopped by a usage limit", "ZeroDivisionError", OLD):
        assert fact in told
    assert told.index("now make the test pass") < told.index(rule) < told.index(first_thought)
    news = back.sent(0).partition("since your last turn")[2]
    for fact in ("Codex", "cart.py (uncommitted)", "An empty basket now gives None."):
        assert fact in news
