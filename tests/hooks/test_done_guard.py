import pytest
from support.hosts import Chat

EDIT = ("src/cart.py", "    return sum(items)", "    return sum(items, 0)")


def edited(project, host="claude-code", **guards):
    project.configure(guards={"done": "block", "checks": ["sh check.sh"]} | guards)
    chat = Chat(project, host)
    chat.prompt("fix the total")
    chat.edit(*EDIT)
    return chat


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini", "copilot", "cursor"])
def test_the_stop_is_blocked_once_and_our_follow_up_is_no_prompt(shop, host):
    chat = edited(shop, host)

    blocked = chat.stop()
    chat.prompt(blocked.reason)
    chat.edit("src/cart.py", "    return sum(items, 0)", "    return sum(items, 1)")

    assert blocked.decision == "block"
    assert "`sh check.sh`" in blocked.reason
    assert [chat.stop().decision, chat.stop().decision] == ["", ""]
    assert [event["text"] for event in shop.journal() if event["kind"] == "prompt"] == ["fix the total"]
    assert [event["action"] for event in shop.journal() if event["kind"] == "verdict"][-1] == "warn"


@pytest.mark.parametrize(
    ("host", "command", "output", "exit_code", "decision"),
    [
        ("claude-code", "sh check.sh", "", 0, ""),
        ("claude-code", "pytest -q", "3 passed in 0.1s", 0, ""),
        ("claude-code", "sh check.sh", "", 1, "block"),
        ("claude-code", "pytest | tail", "1 failed, 2 passed in 0.1s", 0, "block"),
        ("claude-code", "sh check.sh || true", "", 0, "block"),
        ("claude-code", "echo 3 passed", "3 passed", 0, "block"),
        ("cursor", "pytest", "1 failed, 2 passed in 0.1s", None, "block"),
        ("cursor", "pytest", "3 passed in 0.1s", None, ""),
        ("cursor", "sh check.sh", "finished", None, ""),
    ],
)
def test_only_a_recorded_result_is_evidence(shop, host, command, output, exit_code, decision):
    chat = edited(shop, host)
    chat.after_command(command, output, exit_code)

    assert chat.stop(last_assistant_message="All tests pass.").decision == decision


def test_a_pass_before_the_last_edit_is_no_evidence_but_names_the_check(shop):
    chat = edited(shop, checks=[])
    chat.after_command("pytest -q", "3 passed")
    chat.edit("src/rates.py", "RATE_1 = 1", "RATE_1 = 2")

    assert "Run `pytest -q`" in chat.stop().reason


def test_a_project_with_no_check_is_not_blocked(shop):
    assert edited(shop, checks=[]).stop().done.stdout == ""


def test_later_turns_with_no_edits_docs_or_a_removed_scratch_file_are_not_blocked(shop):
    chat = edited(shop)
    chat.stop()
    chat.prompt("now only explain it")
    chat.edit("README.md", "Shop", "The shop")
    chat.after("Write", {"file_path": str(shop.root / "gone.py"), "content": "print(1)"})

    assert chat.stop().done.stdout == ""


def test_warn_tells_the_user_and_the_handoff_and_costs_no_turn(shop):
    answer = edited(shop, done="warn").stop()

    assert list(answer.json) == ["systemMessage"]
    assert "unverified" in shop.run("handoff").stdout.lower()


@pytest.mark.parametrize("fields", [{"status": "aborted"}, {"status": "error"}, {"loop_count": 1}])
def test_a_turn_that_was_cut_short_or_already_continued_is_not_blocked(shop, fields):
    assert edited(shop, "cursor").stop(**fields).json == {}


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini", "copilot"])
def test_warn_tells_the_model_once_after_its_next_tool_call(shop, host):
    chat = edited(shop, host, done="warn")
    chat.stop()

    assert chat.prompt("go on").context == ""
    assert Chat(shop, host, "another").after_command("ls").context == ""
    assert "the turn edited src/cart.py" in chat.after_command("ls").context
    assert chat.after_command("pwd").context == ""
