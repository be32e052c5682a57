import pytest
from support.real import RealAssistant
from support.work import CART, NEW, OLD

TASK = "the cart total crashes on an empty basket"
TEST = """import unittest
from cart import total

class Totals(unittest.TestCase):
    def test_empty(self):
        self.assertIsNone(total([]))
"""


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
