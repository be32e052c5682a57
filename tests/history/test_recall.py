"""`/harness` lists past work that clearly bears on the task, and no other."""

import re
import time

import pytest
from support.work import FAILURE, NEW, Chat, fix_the_cart

REASON = "A ledger table would double every write, so I used a balance column."
QUESTION = "why did we choose a balance column and not a ledger table for gift cards?"


def recalled(project, task, *arguments):
    bundle = project.orchestrate(task, *arguments)["bundle"]
    return bundle.partition("## Past work")[2].partition("\n## ")[0]


@pytest.fixture
def chat(project):
    """Finished work on a branch of its own."""
    project.commit()
    project.git("checkout", "-qb", "cards")
    chat = fix_the_cart(project)
    chat.run("pytest -q", FAILURE.replace("division by zero", "division by zero at cart.py:12"), 1)
    chat.edit("mail.py", "address", "recipient")
    chat.run("pytest -q")
    chat.reply("Fixed.")
    chat.prompt("add gift cards at checkout")
    chat.edit("cart.py", NEW, "return 0")
    chat.reply(f"Done.\n{REASON}")
    project.commit()
    project.git("checkout", "-q", "main")
    return chat


def test_a_question_brings_the_reason_and_the_works_file(project, chat):
    (line,) = recalled(project, QUESTION).strip().splitlines()[1:]

    assert REASON in line
    assert REASON in project.read(re.search(r"\S+\.md", line)[0])


def test_an_error_brings_the_edit_after_which_its_check_passed(project, chat):
    text = recalled(project, "CI says: ZeroDivisionError: division by zero at cart.py:40")

    assert "met the same error; `pytest -q` passed after it edited mail.py" in text


@pytest.mark.parametrize(
    "task", ["add a price column to the orders table", "fix the cart", "ValueError: division by zero"]
)
def test_a_few_shared_words_bring_nothing(project, chat, task):
    assert recalled(project, task) == ""


def test_what_many_pieces_of_work_did_is_routine(project):
    chore = "commit, push and open a pull request"
    for name in "abcd":
        Chat(project, name).prompt(chore)
    project.commit()

    assert recalled(project, chore) == ""


def test_a_fresh_start_and_deleted_work_bring_nothing(project, chat):
    assert recalled(project, QUESTION, "--new-session") == ""
    (found,) = project.json("history", "double", "write")["sessions"]
    (project.root / f".git/context-harness/journals/{found['id']}.jsonl").unlink()

    assert recalled(project, QUESTION) == ""


def test_a_long_journal_is_indexed_while_nobody_waits(project, chat):
    for number in range(12):
        chat.send("Stop", last_assistant_message=f"step {number} " * 2_500)

    assert recalled(project, QUESTION) == ""
    deadline = time.monotonic() + 60
    while REASON not in recalled(project, QUESTION):
        assert time.monotonic() < deadline
