"""Hosts that tell us less than we need, and how their users can tell us."""

import json
import time

import pytest
from support.hosts import HOSTS, Chat, faults
from support.installed import problems

TASK = "average_price crashes on an empty cart"
TOKEN = "ghp_" + "a1B2c3" * 6


@pytest.fixture
def worked(shop):
    chat = Chat(shop, "claude-code", "first")
    chat.prompt(TASK)
    chat.edit("src/cart.py", "len(prices)", "max(len(prices), 1)")
    chat.stop(last_assistant_message="It divided by zero.")
    return shop


def test_cursor_gets_the_card_again_after_its_first_tool(worked):
    chat = Chat(worked, "cursor")

    answers = [chat.prompt("add a coupon field"), chat.after_command("ls"), chat.after_command("pwd")]

    assert [TASK in answer.context for answer in answers] == [True, True, False]


def test_cursor_gets_the_way_to_the_handoff_after_its_first_tool(worked):
    chat = Chat(worked, "cursor")
    assert "It divided by zero." in chat.prompt("continue").context

    [path] = [word.rstrip(".") for word in chat.after_command("ls").context.split() if ".md" in word]

    assert "It divided by zero." in worked.read(path)
    assert chat.after_command("pwd").context == ""


def test_a_cursor_run_with_no_prompt_hook_gets_the_card_from_the_first_hook_that_takes_text(worked):
    chat = Chat(worked, "cursor")
    edit = chat.send("afterFileEdit", file_path=str(worked.root / "README.md"), edits=[{"new_string": "# Shop"}])

    answers = [edit, chat.after_command("ls"), chat.after_command("pwd")]

    assert [TASK in answer.context for answer in answers] == [False, True, False]


def test_kiro_gets_the_card_once_though_it_sends_no_prompt(worked):
    chat = Chat(worked, "kiro")

    assert [TASK in chat.prompt("").context for _ in range(2)] == [True, False]


def test_a_cursor_subagents_work_is_its_parents(shop):
    parent, subagent = Chat(shop, "cursor"), Chat(shop, "cursor", "unrelated-id")
    parent.prompt(TASK)
    subagent.edit("src/cart.py", "len(prices)", "max(len(prices), 1)")
    parent.stop(status="completed")

    told = Chat(shop, "claude-code", "two").prompt("continue").context

    assert TASK in told
    assert "**Edited:** src/cart.py" in told
    assert len(list(shop.root.glob(".git/context-harness/journals/*"))) == 1


def test_an_edit_that_failed_unnoticed_in_vs_code_is_no_edit(shop):
    def send(event, **fields):
        shop.hook("copilot", {"hook_event_name": event, "session_id": "v", "timestamp": "2027-01-01", **fields})

    shop.write({"README.md": "# Store\n"})
    send("UserPromptSubmit", prompt=TASK)
    for path, old, new in (("src/cart.py", "NOT THERE", "never applied"), ("README.md", "# Shop", "# Store")):
        edit = {"filePath": str(shop.root / path), "oldString": old, "newString": new}
        send("PostToolUse", tool_name="replace_string_in_file", tool_input=edit, tool_response="")
    send("Stop")

    assert "**Edited:** README.md (uncommitted)." in Chat(shop, "codex").prompt("continue").context


def test_codexs_import_of_a_claude_code_conversation_is_listed_once(worked):
    thread, now = "01a0aaaa-0000-7000-8000-000000000001", time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    said = [
        {"type": "task_started", "turn_id": "external-import-turn-1"},
        {"type": "user_message", "message": TASK},
        {"type": "user_message", "message": "[external_agent_tool_result]\n3 passed"},
        {"type": "task_complete"},
        {"type": "task_started", "turn_id": "t2"},
        {"type": "user_message", "message": "now test it with negative prices"},
    ]
    rows = [("session_meta", {"id": thread, "cwd": str(worked.root)}), *(("event_msg", each) for each in said)]
    rollout = [json.dumps({"timestamp": now, "type": kind, "payload": row}) + "\n" for kind, row in rows]
    copy = {"imported_thread_id": thread, "source_path": "/home/dev/.claude/projects/shop/first.jsonl"}
    path = worked.home / f".codex/sessions/2027/01/01/rollout-1-{thread}.jsonl"
    worked.write({path: "".join(rollout[:-2])})
    worked.write({worked.home / ".codex/external_agent_session_imports.json": {"records": [copy]}})

    assert len(worked.json("history")["sessions"]) == 1

    worked.write({path: "".join(rollout)})
    codex = Chat(worked, "codex", thread)
    codex.prompt("now test it with negative prices", transcript_path=str(path))
    codex.stop(last_assistant_message="They pass.", transcript_path=str(path))

    assert len(worked.json("history")["sessions"]) == 1
    told = Chat(worked, "gemini").prompt("continue").context
    assert (told.count(TASK), "negative prices" in told, "external_agent" in told) == (1, True, False)


def test_doctor_names_what_was_not_understood_and_reports_only_its_shape(shop):
    chat = Chat(shop, "cursor")
    private = {"goal": "Zebra", "/srv/Zebra": 1, "Zebra.py": 1, TOKEN: 1, "env": {"Zebra": "x"}}
    chat.prompt("", words="the Zebra deal")
    chat.after("Teleport", private)
    chat.after("Shell", {"line": f"echo {TOKEN}"})
    chat.after("Write", {"target": str(shop.root / "Zebra.txt")})
    chat.send("afterLunch", menu=["Zebra"])

    printed = shop.run("doctor", "--report").stdout

    cursor = json.loads(printed)["assistants"]["cursor"]
    shapes = {(each["event"], each["tool"], each["problem"]): each["shape"] for each in cursor["not_understood"]}
    assert cursor["arrived"] == ["beforeSubmitPrompt", "postToolUse"]
    assert shapes.keys() == {
        ("beforeSubmitPrompt", "", "no prompt"),
        ("postToolUse", "Teleport", "unknown tool"),
        ("postToolUse", "Shell", "no command"),
        ("postToolUse", "Write", "no path"),
        ("afterLunch", "", "unknown event"),
    }
    assert shapes["postToolUse", "Shell", "no command"]["tool_input"] == {"line": "str"}
    assert [text for text in ("Zebra", TOKEN[4:], shop.home.name) if text in printed] == []
    assert "warn cursor: Not understood (no command): postToolUse Shell." in "\n".join(problems(shop))
    assert "(unknown tool): postToolUse Teleport" in shop.run("doctor", "--verbose").stdout


@pytest.mark.parametrize("host", HOSTS)
def test_an_ordinary_turn_leaves_nothing_to_report(shop, host):
    chat = Chat(shop, host)
    chat.prompt(TASK)
    chat.before_command("pytest")
    chat.after_command("pytest", "1 passed")

    report = json.loads(shop.run("doctor", "--report").stdout)["assistants"][host]

    assert (len(report["arrived"]), report["not_understood"], faults(shop)) == (3, [], [])
