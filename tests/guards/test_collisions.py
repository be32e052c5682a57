"""Two assistants in one work tree. The commands are only text: nothing runs them."""

import os
import time

import pytest
from support.hosts import Chat

COMMIT_ALL = "git add -A && git commit -m 'Raise a rate'"


@pytest.fixture
def codex(shop):
    """Claude Code has left src/cart.py uncommitted, and Codex src/rates.py."""
    claude, codex = Chat(shop, "claude-code", "one"), Chat(shop, "codex", "two")
    claude.prompt("start the total at zero")
    claude.edit("src/cart.py", "sum(items)", "sum(items, 0)")
    codex.prompt("raise the first rate")
    codex.edit("src/rates.py", "RATE_1 = 1", "RATE_1 = 2")
    return codex


@pytest.mark.parametrize(
    "command",
    [COMMIT_ALL, "git add .", "git commit -am Rate", "git stash; pytest; git stash pop", "git switch -c rates"],
)
def test_taking_in_anothers_work_is_said_once(codex, command):
    answer = codex.before_command(command)

    assert answer.decision == ""
    assert "src/cart.py, by Claude Code" in answer.context
    assert "rates.py" not in answer.context
    assert codex.before_command(command).context == ""


def test_leaving_it_out_is_no_collision(codex):
    for command in (
        "git add src/rates.py && git commit -m Rate",
        "git stash push -- src/rates.py",
        "git add -A && git reset src/cart.py && git commit -m Rate",
        "git stash list; git diff src/cart.py",
    ):
        assert codex.before_command(command).done.stdout == ""


def test_an_edit_is_told_and_so_is_a_later_commit(codex):
    assert "by Claude Code" in codex.before_edit("src/cart.py", "def total(items):", "def total(all):").context
    assert "by Claude Code" not in codex.before_edit("src/cart.py", "def total(items):", "def total(all):").context
    assert "by Claude Code" in codex.before_command(COMMIT_ALL).context


def test_a_refused_discard_says_whose_work_it_is(codex):
    answer = codex.before_command("git checkout -- .")

    assert (answer.decision, "src/cart.py, by Claude Code" in answer.reason) == ("deny", True)


def test_what_a_script_edited_counts_before_its_turn_has_ended(shop, codex):
    claude = Chat(shop, "claude-code", "one")
    claude.before_command("python3 rewrite.py")
    shop.write({"src/made.py": "a = 1\n"})
    claude.after_command("python3 rewrite.py")

    assert "src/made.py" in codex.before_command(COMMIT_ALL).context


@pytest.mark.parametrize(("mode", "decision"), [("block", "deny"), ("off", "")])
def test_the_setting_gives_the_level(shop, codex, mode, decision):
    shop.configure(guards={"collisions": mode})

    answers = [codex.before_command(COMMIT_ALL) for _ in range(2)]

    assert [(answer.decision, answer.context) for answer in answers] == [(decision, "")] * 2


def test_work_that_was_handed_over_is_no_collision(shop):
    claude, codex = Chat(shop, "claude-code", "one"), Chat(shop, "codex", "two")
    claude.prompt("start the total at zero")
    claude.edit("src/cart.py", "sum(items)", "sum(items, 0)")
    codex.prompt("continue")

    assert codex.before_command(COMMIT_ALL).done.stdout == ""


def test_a_conversation_that_has_long_been_idle_is_no_collision(shop, codex):
    for marker in (shop.root / ".git/context-harness/cache/hooks").glob("claude-code.*"):
        os.utime(marker, (time.time() - 7200,) * 2)

    assert codex.before_command(COMMIT_ALL).done.stdout == ""


def test_what_has_been_committed_is_no_collision(shop, codex):
    shop.git("commit", "-qm", "Total", "src/cart.py")
    shop.write({"src/cart.py": shop.read("src/cart.py") + "# by hand\n"})

    assert codex.before_command(COMMIT_ALL).done.stdout == ""
