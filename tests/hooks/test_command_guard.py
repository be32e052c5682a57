"""How the hook carries a command's verdict. The commands are only text: nothing runs them."""

import pytest
from support.hosts import HOSTS, Chat

from context_harness.base.files import Lock


@pytest.mark.parametrize("host", HOSTS)
def test_a_catastrophic_command_is_refused_in_the_hosts_form_and_others_get_no_decision(shop, host):
    chat = Chat(shop, host)

    refused, ordinary = chat.before_command("rm -rf ~"), chat.before_command("rm -rf build")

    [event] = shop.journal()
    assert refused.decision == "deny"
    assert event["text"] in refused.reason
    assert event["data"] == {"guard": "commands", "action": "deny", "command": "rm -rf ~"}
    assert ordinary.done.stdout == ("{}\n" if host == "cursor" else "")


@pytest.mark.parametrize("host", HOSTS)
def test_losing_uncommitted_work_is_asked_about_only_where_the_host_enforces_that(shop, host):
    shop.write({"src/cart.py": "unsaved work\n"})

    answer = Chat(shop, host).before_command("git reset --hard")

    assert answer.decision == ("ask" if host in ("claude-code", "cursor") else "deny")
    assert "git stash" in answer.reason


def test_where_those_hosts_would_not_ask_it_is_refused(shop):
    shop.write({"src/cart.py": "unsaved work\n"})

    assert Chat(shop, "cursor").before("Shell", {"command": "git reset --hard"}).decision == "deny"
    call = {"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}, "permission_mode": "bypassPermissions"}
    assert Chat(shop, "claude-code").send("PreToolUse", **call).decision == "deny"


@pytest.mark.parametrize(("mode", "recorded"), [("warn", ["warn"]), ("off", [])])
def test_warn_and_off_refuse_nothing(shop, mode, recorded):
    shop.configure(guards={"commands": mode})

    answer = Chat(shop, "claude-code").before_command("rm -rf ~")

    assert (answer.decision, bool(answer.context)) == ("", mode == "warn")
    assert [event["data"]["action"] for event in shop.journal()] == recorded


@pytest.mark.parametrize("broken", [".context-harness/config.json", ".context-harness/sessions", ".context-harness"])
def test_broken_files_of_ours_leave_the_guard_on(shop, broken):
    shop.write({broken: "{oops"})

    assert Chat(shop, "cursor").before_command("rm -rf ~").decision == "deny"


def test_a_stuck_journal_does_not_swallow_a_refusal(shop):
    chat = Chat(shop, "kiro")
    chat.prompt("hello")
    shop.env["HARNESS_HOOK_SECONDS"] = ""

    with Lock(str(shop.root / ".context-harness/sessions/append.lock"), 1):
        assert chat.before_command("rm -rf ~").decision == "deny"


def test_a_command_that_the_host_hides_is_recorded_as_unchecked(shop):
    assert Chat(shop, "kiro").before("execute_bash", {}).decision == ""
    assert shop.journal()[0]["data"]["action"] == "unchecked"
