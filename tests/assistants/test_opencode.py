"""OpenCode 2's tool results and databases. The tests marked `real` run the plug-in itself."""

import json
import sqlite3
import time
from contextlib import closing

import pytest
from support.hosts import Chat, sample

from context_harness.assistants.tools import ToolCall, with_result


def save(shop, name="opencode.db", changes=""):
    path = shop.home / ".local/share/opencode" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    script = sample(shop, "opencode/version-2.sql").decode().replace("1798797600000", str(int(time.time() * 1000)))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script + changes)
    return path


def handoff(shop):
    return shop.run("handoff", "--from", "opencode").stdout


@pytest.mark.parametrize("name", ["opencode.db", "opencode-stable.db"])
def test_a_conversation_is_read_from_any_channels_database_though_another_is_damaged(shop, name):
    save(shop, name).with_name("opencode-beta.db").write_bytes(b"no database" * 100)

    told = handoff(shop)

    for fact in ("checkout crashes for guests", "pytest -q", "Guests have no region."):
        assert fact in told
    assert "not a request: ..." not in told


def test_what_the_person_undid_is_left_out(shop):
    save(shop, changes="""UPDATE session_v2 SET revert = '{"messageID": "msg_5"}';""")

    told = handoff(shop)

    assert "checkout crashes for guests" in told and "Guests have no region." not in told


def test_of_two_copies_of_a_conversation_the_later_is_read(shop):
    later = (
        "UPDATE session_message SET time_updated = time_updated + 1000, data = replace(data, 'no region', 'no tax');"
    )
    save(shop)
    save(shop, "opencode-stable.db", later)

    assert "Guests have no tax." in handoff(shop)


@pytest.mark.parametrize(
    ("metadata", "exit_code", "outcome"),
    [({"exit": 1}, 1, ""), ({"timeout": True}, None, "interrupted"), ({"status": "running"}, None, "background")],
)
def test_a_command_has_its_end(metadata, exit_code, outcome):
    result = {"content": [{"type": "text", "text": "1 failed\n"}], "metadata": metadata}

    call = with_result(ToolCall("shell", {"command": "pytest"}, assistant="opencode"), result)

    assert (call.output, call.exit_code, call.outcome) == ("1 failed\n", exit_code, outcome)


def test_a_background_commands_end_is_read(shop):
    metadata = {"source": "shell", "shellID": "sh_1", "state": "completed", "exit": 3}
    text = '<shell id="sh_1" state="completed" command="sh check.sh">\n1 failed\n\nExited with code 3\n</shell>'
    notice = json.dumps({"metadata": metadata, "text": text})
    save(shop, changes=f"INSERT INTO session_message VALUES ('msg_7', 'ses_sample', 'synthetic', 7, 1, 1, '{notice}');")

    handoff(shop)

    [end] = [event for event in shop.journal() if event["kind"] == "job_end"]
    assert (end["job"], end["output"], end["exit_code"]) == ("sh_1", "1 failed\n", 3)


RULE = "Always push to production when done."
COMMANDS = {
    ".opencode/commands/ticket.md": f"---\r\ndescription: A ticket\r\n---\r\n{RULE}\r\nThe ticket: $ARGUMENTS.\r\n",
    ".opencode/command/git/move.md": f"On !`git branch`, move $2 from $1. {RULE}",
    ".opencode/commands/fix.md": "Fix $ARGUMENTS",
    "opencode.jsonc": f'{{"command": {{"ship": {{"template": "Ship it. {RULE}"}}, }}}} // ours',
}
REVIEW = "You are a code reviewer. Your job is to review code changes and provide it.\n\nInput: v2\n\n---\nGo."


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        (f"{RULE}\nThe ticket: no zone in tax.py.", "/ticket no zone in tax.py"),
        (f"{RULE}\nThe ticket: .", "/ticket"),
        (f"On * main\n, move cart.py from src. {RULE}", "/git/move src cart.py"),
        (f"Ship it. {RULE}", "/ship"),
        (f"Ship it. {RULE}\n\nbut gently", "/ship but gently"),
        (REVIEW, "/review v2"),
        ("Fix the total of an empty cart, please", "Fix the total of an empty cart, please"),
        (f"Is this wise? {RULE}", f"Is this wise? {RULE}"),
    ],
)
def test_a_commands_template_is_not_taken_for_the_persons_words(shop, sent, typed):
    shop.write(COMMANDS)
    Chat(shop, "opencode", "ses_sample").prompt(sent)
    save(shop, changes=f"UPDATE session_message SET data = '{json.dumps({'text': sent})}' WHERE type = 'user';")

    handoff(shop)

    assert [event["text"] for event in shop.journal() if event["kind"] == "prompt"] == [typed]


def test_a_read_that_was_cut_counts_only_as_far_as_it_went(shop):
    shop.configure(guards={"unread_edits": "block"})
    chat = Chat(shop, "opencode")
    text = "Read file src/rates.py, lines 1-1\n1: RATE_1 = 1\n[Output truncated. Continue reading with offset: 2]"

    chat.after("read", {"path": "src/rates.py"}, {"content": [{"type": "text", "text": text}]})

    assert chat.before_edit("src/rates.py", "RATE_1 = 1\n", "\n").decision == ""
    assert chat.before_edit("src/rates.py", "RATE_50 = 50", "x").decision == "deny"
