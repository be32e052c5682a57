"""Each moment at which a conversation is behind, and what its model is told then."""

import json
import os
import time

import pytest
from support.work import FAILURE, Chat, fix_the_cart, go_back_in_time, told

from context_harness.wording import asks_to_go_on

TASK = "the cart total crashes on an empty basket"
OTHER = "translate the newsletter greeting into Spanish"


@pytest.mark.parametrize("assistant", ["claude-code", "codex"])
def test_continue_brings_the_whole_handoff_with_code_once(project, assistant):
    chat = fix_the_cart(project)
    chat.run("pytest -q", FAILURE, exit_code=1)
    chat.reply("The cause is the división. " * 500)
    second = Chat(project, "two", assistant)

    reply = second.prompt("continue")

    assert len(told(reply).encode()) <= 10_000
    for fact in ("not a request", TASK, "división", "pytest -q", "ZeroDivision", "## Code", "def total(prices)"):
        assert fact in told(reply)
    assert "Claude Code" in json.loads(reply)["systemMessage"]
    assert second.prompt("continue") == ""
    assert len([event for event in project.journal() if event["kind"] == "told"]) == 1


def test_the_person_sees_the_goal_who_worked_and_where_to_read_it(project):
    fix_the_cart(project).reply("The cause is the division.")

    notice = json.loads(Chat(project, "two", "codex").prompt("continue"))["systemMessage"]

    assert TASK in notice and "Claude Code" in notice and "\n" not in notice
    assert "The cause is the division." in project.read(notice.split()[-1])


@pytest.mark.parametrize(
    "prompt",
    [
        *("Continue.", "ok, please keep going", "where were we?", "pick up where Claude left off", "Resume the work"),
        *("continue, and round half up", "continue fixing the cart", "sigue", "Continúa por favor", "Mach weiter"),
        *("Продолжай", "继续", "请继续之前的工作", "続けてください", "계속해줘", "devam et"),
    ],
)
def test_asking_to_go_on_is_known_in_many_languages(prompt):
    assert asks_to_go_on(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        *("resume upload is broken on Safari", "why does continue skip the last row?", "hello", "what is 2+2?"),
        *(
            "add a Gemini provider",
            "Add dark mode, so far there is none",
            "Resume uploading fails on Safari",
            "Show where Claude was configured",
            "review the privacy policy wording",
            "update the fixtures",
            *("不要继续", "続けないで", "添加一个继续按钮到结账页面", "forget the previous session", "connection"),
            "pick up location is missing from the form",
            "Continue the loop when a row is empty",
            "Resume the upload after a network error",
            "ニュースレターを翻訳して",
        ),
    ],
)
def test_other_requests_are_not_taken_for_it(prompt):
    assert not asks_to_go_on(prompt)


def test_after_a_greeting_continue_still_works(project):
    fix_the_cart(project)
    second = Chat(project, "two")
    second.prompt("hello")
    second.reply("Hello.")

    assert "## Code" in told(second.prompt("continue"))


def test_committed_work_still_continues(project):
    fix_the_cart(project).reply("Done.")
    project.commit()
    go_back_in_time(project, days=3)

    assert "cart.py (since committed)" in told(Chat(project, "two").prompt("continue"))


@pytest.mark.parametrize(("settings", "days"), [({"auto": False}, 0), ({"max_age_hours": 12}, 1), ({}, 8)])
def test_settings_and_age_withhold_it(project, settings, days):
    fix_the_cart(project)
    project.configure(handoff=settings)
    go_back_in_time(project, days)

    assert TASK not in Chat(project, "two", "codex").prompt("continue")


def test_an_old_conversation_hears_once_what_others_did(project):
    first = fix_the_cart(project)
    first.reply("Half way.")
    second = Chat(project, "two", "codex")
    second.prompt("continue, and send no mail to guests")
    project.write({"mail.py": "guests = False\n"})
    second.run("sed -i s/True/False/ mail.py", "")
    second.reply("Guests now get no mail.")

    news = told(first.prompt("ok, I am back"))

    for fact in ("since your last turn", "Codex", "send no mail to guests", "mail.py", "Guests now get no mail."):
        assert fact in news
    assert TASK not in news
    assert first.prompt("and then?") == ""


@pytest.mark.parametrize("aside", ["what does HTTP 418 mean?", "write a haiku on HTTP 418"])
def test_a_side_question_is_no_news_and_does_not_displace_the_work(project, aside):
    first = fix_the_cart(project)
    first.reply("Half way.")
    side = Chat(project, "two", "codex")
    side.prompt(aside)
    side.reply("It is a teapot.")

    text = told(Chat(project, "three").prompt("continue"))

    assert TASK in text[:400] and "teapot" not in text
    assert first.prompt("round it too") == ""


@pytest.mark.parametrize(
    "steps",
    [
        [("prompt", "fix teh"), ("reply", "Your message is cut off.")],
        [("prompt", "sdfg")],
        [("prompt", "how do I centre a div"), ("reply", "Flex."), ("prompt", "and down the page"), ("reply", "Align.")],
        [("prompt", "start the dev server"), ("run", "npm run dev"), ("reply", "It runs.")],
    ],
)
def test_a_slip_a_chat_or_a_chore_does_not_displace_the_work(project, steps):
    fix_the_cart(project).reply("Half way.")
    side = Chat(project, "two")
    for step, text in steps:
        getattr(side, step)(text)

    assert TASK in told(Chat(project, "three").prompt("continue"))[:400]


def test_a_note_from_the_terminal_stays_with_its_work(project):
    fix_the_cart(project).reply("Half way.")
    project.run("note", "ask Jo about rounding")
    other = Chat(project, "two")
    other.prompt(OTHER)
    other.edit("mail.py", "return address", "return 'Hola'")
    project.run("note", "the newsletter greeting is formal")

    text = told(Chat(project, "three").prompt("continue"))

    assert "is formal" in text and "ask Jo" not in text
    assert "ask Jo" not in told(Chat(project, "four").prompt("/harness rename the signup form"))
    assert "ask Jo" in project.run("handoff", "--session", "one").stdout


def test_a_diagnosis_after_finished_work_is_what_continues(project):
    fix_the_cart(project).reply("Done.")
    project.commit()
    triage = Chat(project, "two")
    triage.prompt("why does the newsletter crash?")
    triage.run("cat mail.py", "")
    triage.reply("The address can be None.")

    assert "The address can be None." in told(Chat(project, "three", "codex").prompt("continue"))


def test_the_persons_words_return_after_a_compaction(project):
    chat = fix_the_cart(project)
    chat.prompt("never touch the rates")
    chat.prompt("now round the total")

    text = told(chat.send("SessionStart", source="compact"))

    for fact in (TASK, "never touch the rates", "now round the total", "cart.py (uncommitted)"):
        assert fact in text


@pytest.mark.parametrize(
    "steps",
    [
        ["checkout -b fix"],
        ["switch -c fix", "branch -m fix-cart"],
        ["branch -m trunk"],
        ["checkout -b fix", "commit -am WIP", "checkout -b fix-more"],
    ],
)
def test_a_new_conversation_follows_the_work_to_a_branch_made_or_renamed_from_it(project, steps):
    fix_the_cart(project).reply("Half way.")
    for step in steps:
        project.git(*step.split())

    assert TASK in Chat(project, "two", "codex").prompt("continue")


def test_a_branch_that_was_made_just_before_the_work_does_not_inherit_it(project):
    project.commit()
    project.git("branch", "docs")
    go_back_in_time(project, days=0.01)
    Chat(project).prompt(TASK)
    project.git("checkout", "-q", "docs")

    assert "## Handoff" not in Chat(project, "two").prompt("continue")


@pytest.mark.parametrize("budget", [500, 1000, 2500])
def test_a_small_budget_is_kept_and_spent_on_the_request(project, budget):
    chat = fix_the_cart(project)
    chat.prompt("round the total " + "and mind the cents " * 100)
    chat.reply("Shall I round half up? " * 100)
    chat.prompt("yes, half up")
    project.configure(budget=budget)

    texts = [told(Chat(project, "two").prompt("continue")), told(chat.send("SessionStart", source="compact"))]

    for text in (*texts, project.run("handoff").stdout):
        assert len(text.encode()) <= budget and "yes, half up" in text
        assert text.count("```") % 2 == 0


def test_another_branchs_work_stays_out(project):
    project.commit({"cart.py": "total = 0\n"})
    project.git("branch", "old")
    chat = Chat(project)
    chat.prompt(TASK)
    project.git("checkout", "-qb", "fix")
    chat.edit("cart.py", "0", "1")
    project.commit()

    for number, step in enumerate(["checkout old", "checkout main", "checkout -b docs"]):
        project.git(*step.split())
        assert "## Handoff" not in Chat(project, f"new-{number}").prompt("continue")
    project.git("checkout", "fix")
    assert TASK in Chat(project, "last").prompt("continue")


def test_a_conversation_keeps_its_session_through_a_rebase_a_pause_and_a_new_session_elsewhere(project):
    chat = fix_the_cart(project)
    project.commit()
    with pytest.raises(AssertionError, match="execution failed"):  # The failed step leaves the rebase open.
        project.git("rebase", "-q", "--exec", "false", "HEAD~1")
    assert TASK in Chat(project, "two").prompt("continue")
    chat.prompt("during the rebase")
    project.git("rebase", "--abort")
    go_back_in_time(project, days=20)
    chat.prompt("after the holiday")
    Chat(project, "three").prompt(f"/harness --new {OTHER}")
    chat.prompt("beside the new session")

    first, second = (project.run("history", "--show", name).stdout for name in ("one", "three"))
    assert all(text in first for text in ("during the rebase", "after the holiday", "beside the new"))
    assert "beside" not in second


def save_transcript(project, conversation, *messages):
    """Write what Claude Code keeps of a conversation: (role, text), where the role "limit" is its error."""
    folder = project.home / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in str(project.root))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{conversation}.jsonl").open("w") as file:
        for role, text, seconds_ago in messages:
            when = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - seconds_ago))
            row = {"type": "user" if role == "user" else "assistant", "cwd": str(project.root), "gitBranch": "main"}
            row |= {"sessionId": conversation, "timestamp": f"{when}.999Z", "isApiErrorMessage": role == "limit"}
            print(json.dumps(row | {"message": {"content": [{"type": "text", "text": text}]}}), file=file)


def test_what_hooks_missed_is_read_from_the_transcript(project):
    fix_the_cart(project)
    save_transcript(
        project,
        "one",
        ("user", "before we start: never touch the rates", 600),
        ("user", TASK, 5),
        ("assistant", "The cause is the division by the count.", 0),
        ("limit", "You've hit your limit · resets 3pm", 0),
    )

    text = told(Chat(project, "two", "codex").prompt("continue"))

    for fact in ("never touch the rates", "division by the count", "stopped by a usage limit", "resets 3pm"):
        assert fact in text
    assert [event.get("text") for event in project.journal()].count(TASK) == 1


def test_work_from_before_init_continues_but_its_own_conversation_is_told_nothing(project):
    project.commit({"cart.py": "total = 0\n"})
    save_transcript(project, "one", ("user", TASK, 600), ("assistant", "The cause is the division.", 590))

    assert "division" not in Chat(project, "one").prompt("continue")
    assert "The cause is the division." in Chat(project, "two", "codex").prompt("continue")


@pytest.mark.parametrize("has_transcript", [False, True])
def test_work_dated_in_the_future_is_older_than_what_was_done_since(project, has_transcript):
    fix_the_cart(project).reply("Done.")
    go_back_in_time(project, days=-2)
    if has_transcript:
        save_transcript(project, "one", ("user", TASK, -2 * 86400), ("assistant", "It divided.", -2 * 86400))
    later = Chat(project, "two")
    later.prompt(OTHER)
    later.edit("mail.py", "return address", "return 'Hola'")

    assert OTHER in told(Chat(project, "three", "codex").prompt("continue"))[:300]
    assert OTHER in project.json("status")["task"]


def test_work_dated_in_the_future_is_newer_than_what_was_done_before(project):
    fix_the_cart(project).reply("Done.")
    [earlier] = project.root.glob(".git/context-harness/journals/*")
    earlier.rename(project.home / "aside")
    later = Chat(project, "two")
    later.prompt(OTHER)
    later.edit("mail.py", "return address", "return 'Hola'")
    go_back_in_time(project, days=-2)
    (project.home / "aside").rename(earlier)

    assert OTHER in told(Chat(project, "three", "codex").prompt("continue"))[:300]


def test_a_transcript_dated_in_the_future_counts_from_when_it_was_saved(project):
    project.commit({"cart.py": "total = 0\n"})
    save_transcript(project, "one", ("user", TASK, -86400), ("assistant", "It divided.", -86400))
    later = Chat(project, "two")
    later.prompt(OTHER)
    later.reply("Hola.")

    assert OTHER in told(Chat(project, "three", "codex").prompt("continue"))[:300]


def test_a_clock_set_back_does_not_reorder_the_work(project):
    chat = fix_the_cart(project)
    chat.run("pytest")
    chat.reply("Done.")
    go_back_in_time(project, days=-1)
    chat.prompt("now round the total")
    chat.run("pytest", FAILURE, exit_code=1)

    text = told(Chat(project, "two", "codex").prompt("continue"))

    assert "now round the total" in text[:300]
    assert "failed" in text and "still holds" not in text


@pytest.mark.skipif(os.name != "posix", reason="git's slowness is a shell script")
def test_slow_git_costs_a_detail(project):
    fix_the_cart(project)
    monitor = project.home / "monitor"
    monitor.write_text("#!/bin/sh\nsleep 20\nexit 1\n")
    monitor.chmod(0o755)
    project.git("config", "core.fsmonitor", str(monitor))
    project.env["HARNESS_HOOK_SECONDS"] = "8"

    text = told(Chat(project, "two", "codex").prompt("continue, and round half up"))

    assert TASK in text and "git" in text
    assert "round half up" in str(project.journal())
    assert "git status took too long" in project.read(".git/context-harness/cache/faults.json")


def test_replies_of_several_assistants_are_told_in_the_order_in_which_they_were_made(project):
    first = fix_the_cart(project)
    first.reply("The cause is that I filter in Python. " * 3)
    second = Chat(project, "two")
    second.prompt("continue")
    second.edit("mail.py", "return address", "return sql")
    second.reply("The search is now in SQL.")
    second.prompt("now the button label")
    second.reply("The label is in the template, because it is translated there.")
    assert "The search is now in SQL." in told(first.prompt("back again, what about rounding"))
    first.reply("Rounding is half up.")

    text = told(first.send("SessionStart", source="compact"))

    said = ["I filter in Python", "now in SQL", "in the template", "Rounding is half up"]
    assert sorted(said, key=text.rindex) == said


def test_an_imported_edit_that_came_after_the_last_commit_is_missing(project):
    chat = fix_the_cart(project)
    project.commit(message="WIP")
    chat.edit("cart.py", "def total(prices):", "def total(prices):\n    prices = list(prices)")
    project.run("handoff", "--export", project.home / "work.toml")
    project.git("clone", "-q", ".", "../clone")
    project.root = project.root.with_name("clone")

    project.run("handoff", "--import", project.home / "work.toml")

    assert "cart.py (an imported edit is missing" in told(Chat(project, "two").prompt("continue"))
    assert project.json("status")["edits"] == [{"path": "cart.py", "state": "missing"}]
