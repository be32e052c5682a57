import time

import pytest
from support.demo import DEMO_TASK, stage_demo

from context_harness.collect.failures import Failure
from context_harness.collect.frames import Frame
from context_harness.rank.failures import weigh_failures
from context_harness.rank.intent import recommend_role


def failure(message, path, function, hours):
    return Failure(message, message, (Frame(path, 1, function),), "app.log", 1, 1, time.time() - hours * 3600)


def chosen(task, cart_hours=0.1, mail_hours=200):
    failures = [
        failure("SMTPError: connection refused", "shop/mail.py", "send_newsletter", mail_hours),
        failure("KeyError: 'price'", "shop/cart.py", "total", cart_hours),
    ]
    return [found.frames[0].path for found, weight in weigh_failures(task, failures) if weight >= 0.3]


@pytest.mark.parametrize("task", ["fix the crash", "why does it fail?", "¿por qué falla?", "", "checkout is broken"])
def test_a_vague_task_means_the_latest_failure(task):
    assert chosen(task) == ["shop/cart.py"]


def test_fix_the_crash_takes_an_old_failure_when_there_is_no_other():
    assert chosen("fix the crash", cart_hours=100) == ["shop/cart.py"]


@pytest.mark.parametrize("task", ["the newsletter is never sent", "fix mail.py", "look into the SMTPError"])
def test_a_task_that_describes_an_old_failure_gets_that_one(task):
    assert chosen(task) == ["shop/mail.py"]


@pytest.mark.parametrize("task", ["add a dark theme", "rename Invoice to Bill", "how does login work?"])
def test_other_work_gets_no_failure_however_fresh(task):
    assert chosen(task) == []


@pytest.mark.parametrize(
    ("role", "tasks"),
    {
        "debugger": "fix the failing tests|login doesn't work|TypeError in cart|arregla el fallo|no funciona el pago",
        "implementer": "add error handling|implement export|add a review page|añade un botón|make the header sticky",
        "reviewer": "review my changes for bugs|what did I change?|revisa este código|is this ready to merge",
        "refactorer": "refactor the error handler|rename foo to bar|simplifica esta función|extract a helper",
        "tester": "write unit tests for the crash|improve coverage|escribe pruebas para el carrito|test the parser",
        "general": "how does the cart add tax?|explain the fixtures|カートについて|dónde está el carrito",
    }.items(),
)
def test_the_wording_suggests_a_role(role, tasks):
    assert {task: recommend_role(task, [], []) for task in tasks.split("|")} == dict.fromkeys(tasks.split("|"), role)


def test_without_telling_words_the_evidence_decides():
    crash = failure("KeyError", "a.py", "f", 0)

    assert recommend_role("カート", [(crash, 0.8)], []) == "debugger"
    assert recommend_role("", [], ["a.py"]) == "reviewer"


def test_a_review_gets_the_diff_and_other_work_at_most_a_line(project):
    project.commit({"cart.py": "def total():\n    return 1\n", "mail.py": "def send():\n    return 1\n"})
    project.commit({"mail.py": "def send():\n    return 2\n"}, "Send twice")

    assert "+    return 2" in project.orchestrate("review my changes")["bundle"]
    assert "+    return 2" not in project.orchestrate("add tax to the cart total")["bundle"]


def test_the_demo_shows_the_error_the_change_and_the_crashing_line(folder):
    stage_demo(folder)

    result = folder.orchestrate(DEMO_TASK)

    assert "TypeError: users.map is not a function" in result["bundle"]
    assert "+  const response = Response.json({ items: USERS" in result["bundle"]
    assert "{users.map((user) => (" in result["bundle"]
    assert {snippet["path"] for snippet in result["snippets"]} <= {"demo-app/UserList.tsx", "demo-app/api.ts"}
    assert result["agent"] == "debugger"
