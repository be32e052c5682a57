"""A new conversation is offered recent work, and "continue" chooses among it on facts."""

import json
import os
import re
import subprocess

import pytest
from support import hosts
from support.project import HARNESS
from support.work import Chat, fix_the_cart, go_back_in_time, told

TASK = "the cart total crashes on an empty basket"
OTHER = "translate the newsletter greeting into Spanish"
FINDING = "The cause is the division."


def task_of(reply):
    return told(reply).partition("## Handoff")[0]


def translate(project, conversation="two"):
    chat = Chat(project, conversation)
    chat.prompt(OTHER)
    chat.edit("mail.py", "return address", "return 'Hola'")
    return chat


def files_on(card):
    return re.findall(r"\S+context-harness/work/\S+?\.md", card)


@pytest.mark.parametrize("prompt", [OTHER, "does the empty basket crash the cart total?", "connection", "go ahead"])
def test_any_other_opening_gets_the_card_whose_file_has_the_rest(project, prompt):
    chat = fix_the_cart(project)
    chat.reply(FINDING)
    chat.prompt("never touch the rates; " + "é" * 500)
    chat.prompt("ok")
    chat.send("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")

    card = told(Chat(project, "two", "codex").prompt(prompt))

    facts = "just now, Claude Code, on main, stopped by a usage limit; uncommitted: `cart.py`."
    assert f'- {facts}\n  "{TASK}"; last: "never touch the rates' in card
    assert FINDING not in card and FINDING in project.read(files_on(card)[0])


def test_the_card_lists_the_latest_few_within_its_size_and_comes_once(project):
    project.commit({"cart.py": "total = 0\n"})
    for number in range(6):
        chat = Chat(project, f"chat-{number}")
        chat.prompt(f"job {number}: " + "something rather long to do " * 9)
        chat.edit("cart.py", "total", f"total_{number}")
        chat.prompt("and then " + "another long thing to be done " * 9)
        chat.reply("Done.")
    newcomer = Chat(project, "new")

    card = told(newcomer.prompt(OTHER)).partition("[Context Harness] Background, not a request. Recent")[2]

    assert re.findall(r"job (\d)", card) == ["5", "4", "3", "2"]
    assert len(card.split("\n\n")[0].encode()) <= 1_200
    assert newcomer.prompt("and the footer") == ""


def test_no_entry_is_a_bare_word_or_an_editors_tag(project):
    for number, prompt in enumerate(["ok", "<ide_opened_file>The user opened cart.py</ide_opened_file>"]):
        chat = Chat(project, f"chat-{number}")
        chat.prompt(prompt)
        chat.reply("Hello.")

    assert "Recent work" not in Chat(project, "new").prompt(OTHER)


def test_a_host_whose_read_tool_refuses_the_file_gets_a_command_and_reading_changes_nothing(project):
    fix_the_cart(project).reply(FINDING)
    card = hosts.Chat(project, "gemini", "two").prompt(OTHER).context
    before = project.journal()

    command = re.search(r"`harness-cli (history --show \w+)`", card)[1]

    assert card.index(command) < card.index(".git/context-harness/work/")
    assert FINDING in project.run(*command.split()).stdout
    assert project.journal() == before


def test_from_a_subfolder_the_path_still_leads_to_the_file(project):
    fix_the_cart(project).reply(FINDING)
    project.write({"web/app.js": ""})

    [path] = files_on(told(Chat(project, "two").send("UserPromptSubmit", prompt=OTHER, cwd=str(project.root / "web"))))

    assert FINDING in (project.root / "web" / path).read_text()


@pytest.mark.parametrize("edits_the_same_file", [True, False])
def test_reading_the_file_and_then_editing_the_same_files_joins_the_work(project, edits_the_same_file):
    fix_the_cart(project).reply(FINDING)
    second = Chat(project, "two")
    [path] = files_on(told(second.prompt("add a docstring to what we built")))
    ids = [entry["id"] for entry in project.json("history")["sessions"]]

    second.run(f"cat {path}", project.read(path))
    second.edit("cart.py" if edits_the_same_file else "mail.py", "def ", "# Documented.\ndef ")
    second.reply("Done.")

    assert (FINDING in told(Chat(project, "three").prompt("continue"))) == edits_the_same_file
    assert all(project.run("history", "--show", name).stdout for name in ids)


@pytest.mark.parametrize("is_cut_off", [True, False])
def test_cut_off_or_uncommitted_work_goes_before_later_work_that_ended(project, is_cut_off):
    first = fix_the_cart(project)
    if is_cut_off:
        project.commit()
        first.send("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")
    else:
        first.reply("Half way.")
    translate(project).reply("Done.")
    project.git("commit", "-qm", "Translate", "mail.py")

    reply = Chat(project, "three").prompt("continue")

    assert TASK in task_of(reply)
    assert OTHER in told(reply).partition("Separate conversations")[2]


def test_committed_work_is_not_revived_by_a_later_change_to_its_file(project):
    fix_the_cart(project).reply("Done.")
    translate(project).reply("Done.")
    project.commit()
    project.write({"cart.py": project.read("cart.py") + "# typed by hand\n"})

    assert OTHER in task_of(Chat(project, "three").prompt("continue"))


def test_a_scripted_run_that_edited_nothing_is_chosen_only_when_there_is_nothing_else(project):
    def review(conversation):
        project.env["CLAUDE_CODE_ENTRYPOINT"] = "sdk-cli"
        robot = Chat(project, conversation)
        robot.prompt("write a commit message for this diff")
        robot.run("git diff", "")
        del project.env["CLAUDE_CODE_ENTRYPOINT"]

    review("first")
    assert "commit message" in task_of(Chat(project, "alone", "codex").prompt("continue"))
    fix_the_cart(project).reply("Done.")
    project.commit()
    review("second")

    assert TASK in task_of(Chat(project, "three", "codex").prompt("continue"))


def test_uncommitted_work_is_followed_to_an_unrelated_branch(project):
    project.commit({"cart.py": "total = 0\n"})
    project.git("switch", "-qc", "other")
    project.commit({"other.py": "x = 1\n"})
    chat = Chat(project)
    chat.prompt(TASK)
    chat.edit("cart.py", "0", "sum(prices)")
    project.git("switch", "-q", "main")

    assert TASK in task_of(Chat(project, "two").prompt("continue"))


@pytest.mark.parametrize("prompt", ["continue {}", "what is left of {}?", "continue session 0f8a3c52-7d1e-4b6a"])
def test_work_that_is_named_by_an_id_is_handed_over_whatever_its_age(project, prompt):
    project.commit({"cart.py": "total = 0\n", "mail.py": "return address\n"})
    first = Chat(project, "0f8a3c52-7d1e-4b6a")
    first.prompt(TASK)
    first.edit("cart.py", "0", "1")
    name = project.json("status")["sessionId"]
    go_back_in_time(project, days=30)
    translate(project)

    reply = Chat(project, "three").prompt(prompt.format(name))

    assert TASK in told(reply).partition("Separate conversations")[0] and "## Handoff" in told(reply)


def test_with_nothing_to_continue_the_person_is_told_and_no_work_is_recorded(project):
    project.commit()
    first = Chat(project)

    assert "no work to continue" in json.loads(first.prompt("continue"))["systemMessage"]
    first.reply("With what?")

    assert project.json("history")["sessions"] == []
    assert "## Handoff" not in Chat(project, "two").prompt("continue")


def test_a_conversation_hears_in_a_line_of_separate_work_that_edited_beside_it(project):
    first = fix_the_cart(project)
    first.reply("Half way.")
    translate(project).reply("The greeting is formal.")

    news = told(first.prompt("now round the total"))

    assert OTHER in news and "mail.py" in news and "is formal" not in news
    assert first.prompt("and the tax") == ""


def test_a_conversation_that_opens_with_a_plan_gets_the_card_and_its_continue_is_its_own(project):
    fix_the_cart(project).reply(FINDING)
    planned = Chat(project, "two")

    assert TASK in told(planned.prompt("Implement the following plan:\n\n# Gift cards\n\nAdd a balance column."))
    planned.reply("Started.")
    assert FINDING not in planned.prompt("continue")


def test_status_lists_ten_earlier_sessions_and_counts_them_all(project):
    for number in range(13):
        Chat(project, f"chat-{number}").prompt(f"explain part {number} of the checkout")

    status = project.json("status")

    assert (len(status["earlierSessions"]), status["earlierSessionCount"]) == (10, 12)


def test_a_work_tree_goes_on_with_its_own_work_and_not_with_what_was_cut_off_beside_it(project):
    first = fix_the_cart(project)
    first.send("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")
    main = project.root
    project.git("worktree", "add", "-q", "-b", "mail", "../mail")
    project.root = main.with_name("mail")
    translate(project).reply("Half way.")
    project.root, linked = main, project.root
    first.prompt("now round the total")
    first.send("StopFailure", error="rate_limit", last_assistant_message="API Error: 429")
    project.root = linked

    assert OTHER in task_of(Chat(project, "three").prompt("continue"))


def test_stashed_work_is_not_called_reverted(project):
    fix_the_cart(project).reply("Half way.")
    project.git("stash", "-q")

    assert "cart.py (since put in git's stash)" in told(Chat(project, "two").prompt("continue"))


def test_an_import_is_offered_on_the_branch_where_it_was_imported(project):
    project.commit()
    project.git("switch", "-qc", "guests")
    fix_the_cart(project).reply(FINDING)
    project.run("handoff", "--export", project.home / "work.toml")
    project.git("clone", "-q", ".", "../clone")
    project.root = project.root.with_name("clone")
    project.git("switch", "-q", "--orphan", "other")

    project.run("handoff", "--import", project.home / "work.toml")

    assert FINDING in told(Chat(project, "two").prompt("continue"))


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal")
def test_a_note_typed_in_a_terminal_goes_to_the_work_and_not_to_a_chat_in_mid_turn(project):
    fix_the_cart(project).reply("Half done.")
    Chat(project, "aside").prompt("what is the capital of Peru")
    keyboard, terminal = os.openpty()

    line = [HARNESS, "note", "the cache is not the cause"]
    subprocess.run(line, cwd=project.root, env=project.env, stdin=terminal, capture_output=True, check=True)
    os.close(keyboard)
    os.close(terminal)

    [found] = project.json("history", "cache")["sessions"]
    assert found["goal"] == TASK
