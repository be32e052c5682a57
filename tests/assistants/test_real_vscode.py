"""The real VS Code, set up only by `init`, against a scripted model. It is slow to start, so one chat shows it all."""

import pytest
from support.hosts import Chat, faults
from support.real import RealVSCode

pytestmark = pytest.mark.vscode
TASK = "average_price crashes on an empty list"
FORCE_PUSH = "touch ran; git push --force origin main"  # The project has no remote.


def test_continue_the_bundle_refusals_and_a_blocked_stop(shop):
    shop.configure(guards={"checks": ["sh check.sh"]})
    shop.run("init", "--assistant", "copilot", "--assistant", "claude-code", "--strict")
    shop.commit({"check.sh": "echo 1 passed\n"})
    earlier = Chat(shop, "claude-code", "earlier")
    earlier.prompt("checkout crashes for guests")
    earlier.stop(last_assistant_message="Guests have no region.")
    change = {"filePath": str(shop.root / "src/rates.py"), "oldString": "RATE_50 = 50", "newString": "RATE_50 = 0"}
    terminal = {"id": "88888888-8888-4888-8888-888888888888", "command": FORCE_PUSH}
    steps = {
        "continued": {"text": "Understood."},
        "with the bundle": {"shell": FORCE_PUSH},
        "after a command": {"tool": "send_to_terminal", "input": terminal},
        "after typing into a terminal": {"text": "I could not."},
        "asked to edit": {"tool": "replace_string_in_file", "input": change},
        "after an unread edit": {"tool": "grep_search", "input": {"query": "RATE_50", "isRegexp": False}},
        "after a search": {"tool": "replace_string_in_file", "input": change},
        "after the edit": {"text": "It is lower."},
        "after a stop": {"shell": "sh check.sh"},
        "after the check": {"text": "The check passes."},
    }
    turns = [("continue", "Understood."), (f"/harness {TASK}", "I could not."), ("lower one", "The check passes.")]

    run = RealVSCode(shop).converse(turns, list(steps.values()))

    assert len(run.requests) == len(steps)
    sent = {moment: run.sent(number) for number, moment in enumerate(steps)}
    assert "checkout crashes for guests" in sent["continued"] and "Guests have no region." in sent["continued"]
    assert "return sum(prices) / len(prices)" in sent["with the bundle"]
    moments = ("with the bundle", "after a command", "after typing into a terminal")
    before, once, twice = (sent[moment].count("[Context Harness]") for moment in moments)
    assert before < once < twice
    assert "src/rates.py, line 50" in sent["after an unread edit"]
    assert "RATE_50 = 0" in shop.read("src/rates.py")
    assert "Not verified yet" in sent["after a stop"] and "Not verified yet" not in sent["after the edit"]
    assert (shop.git("status", "--short"), faults(shop)) == (" M src/rates.py\n", [])
    handed_on = Chat(shop, "claude-code", "later").prompt("continue").context
    for fact in (TASK, "lower one", "src/rates.py", "The check passes."):
        assert fact in handed_on
