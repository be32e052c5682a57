import json
import os

import pytest
from support.work import CART, FAILURE, Chat, fix_the_cart


def handoff(project, *arguments):
    return project.json("handoff", *arguments)["bundle"]


def section(bundle):
    return bundle.partition("## Handoff")[2].partition("\n## ")[0]


def context(reply):
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"]


def test_it_holds_the_task_corrections_findings_failure_and_code(project):
    chat = fix_the_cart(project)
    chat.prompt("no, keep the signature as it is")
    chat.run("cd . && pytest -q | tail -3", FAILURE)
    chat.reply("The cause is that total divides by the number of prices.")

    result = project.json("handoff", "--to", "codex", "--message", "rounding comes next")

    for fact in ("empty basket", "keep the signature", "divides by the number", "`pytest -q`, failed", "ZeroDivision"):
        assert fact in result["bundle"]
    assert "rounding comes next" in result["bundle"]
    assert result["files"] == ["cart.py"]
    assert result["bundle"] == project.read(".context-harness/active-bundle.md")


def test_a_check_keeps_its_folder_and_a_pass_elsewhere_does_not_clear_it(project):
    chat = fix_the_cart(project)
    project.write({"my api/package.json": "{}", "web/package.json": "{}"})
    chat.run(f'(cd web && ls); cd "{project.root.as_posix()}/my api" && npm test', FAILURE, exit_code=1)
    chat.run("cd web && npm test")

    told = section(handoff(project))

    assert "The last check, `cd web && npm test`, passed" in told
    assert "**Still failing:**\n```\n$ cd 'my api' && npm test" in told


def test_hooks_alone_carry_a_list_that_changes_item_by_item_and_a_sub_agents_report(project):
    chat = fix_the_cart(project)
    calls = [("TaskCreate", {"subject": f"Step {n}"}, {"task": {"id": n}}) for n in "123"]
    calls += [("TaskUpdate", {"taskId": n, "status": s}, {}) for n, s in (("1", "completed"), ("2", "in_progress"))]
    calls += [("Agent", {}, {"content": [{"type": "text", "text": "The cause is the empty list."}]})]
    for name, given, response in calls:
        chat.send("PostToolUse", tool_name=name, tool_input=given, tool_response=response)

    told = context(Chat(project, "two", "codex").prompt("continue"))

    assert "to-do list:**\n```\nStep 2\nStep 3\n" in told
    assert "The cause is the empty list." in told


def test_a_pass_holds_until_a_file_changes(project):
    chat = fix_the_cart(project)
    chat.run("pytest tests/test_cart.py::test_empty", FAILURE, exit_code=1)
    chat.run("pytest tests")
    assert "passed, and that still holds" in handoff(project)
    assert project.json("status")["failing"] == []

    project.write({"mail.py": "changed = True\n"})

    assert "passed, but 1 file has changed since: mail.py" in handoff(project)
    assert project.json("status")["lastCheck"]["holds"] is False


@pytest.mark.parametrize(
    ("afterwards", "said"),
    [
        (lambda project: project.commit(), "since committed"),
        (lambda project: project.write({"cart.py": CART}), "since reverted"),
        (lambda project: project.write({"cart.py": "total = sum\n"}), "changed since"),
        (lambda project: (project.root / "cart.py").unlink(), "deleted"),
    ],
)
def test_an_edit_is_checked_against_the_tree(project, afterwards, said):
    fix_the_cart(project)
    afterwards(project)

    assert f"cart.py ({said}" in handoff(project)


@pytest.mark.parametrize(("reply", "is_claim"), [("All tests pass.", True), ("Let me see if the tests pass.", False)])
def test_a_claim_with_no_run_behind_it_is_marked(project, reply, is_claim):
    fix_the_cart(project).reply(reply)

    assert ("claimed success" in handoff(project)) == is_claim


def test_unrelated_conversations_are_not_blended(project):
    fix_the_cart(project).reply("The cause is the division.")
    other = Chat(project, "two")
    other.prompt("translate the newsletter greeting into Spanish")
    other.edit("mail.py", "return address", "return 'Hola'")
    other.reply("The greeting is in mail.py.")

    text = section(handoff(project))

    assert "The greeting is in mail.py." in text
    assert "division" not in text
    assert text.count("empty basket") == 1
    assert "empty basket" in text.partition("Separate conversations")[2]


def test_asking_for_bundles_is_no_work(project):
    project.commit({"cart.py": CART})
    project.orchestrate("the cart total")

    assert "## Handoff" not in project.orchestrate("the cart total again")["bundle"]


def test_an_unrelated_task_drags_in_no_finished_work(project):
    fix_the_cart(project).reply("Done.")
    project.commit()

    result = project.orchestrate("send_newsletter should validate the address")

    assert result["files"][0] == "mail.py"
    assert "The dialogue so far" not in result["bundle"]
    assert project.json("status")["goal"] == "send_newsletter should validate the address"


def test_secrets_reach_no_journal_or_bundle(project):
    secret = "ghp" + "_" + "a1B2" * 9
    chat = fix_the_cart(project)
    chat.prompt(f"use the token {secret}")
    chat.run(f"TOKEN={secret} pytest", f"KeyError: {secret}", exit_code=1)

    assert secret not in handoff(project, "--message", secret)
    for file in project.root.rglob("*"):
        assert file.is_dir() or secret.encode() not in file.read_bytes()


def test_a_pasted_bundle_is_not_quoted_back(project):
    fix_the_cart(project)
    Chat(project, "two", "codex").prompt("go on with this:\n" + handoff(project) + "\nbut keep it short")

    bundle = handoff(project)

    assert "but keep it short" in bundle
    assert bundle.count("Context bundle") == 1
    assert "empty basket" in bundle


def test_the_approved_plan_is_carried_and_a_stale_list_is_not(project):
    chat = fix_the_cart(project)
    chat.send("PostToolUse", tool_name="ExitPlanMode", tool_input={"plan": "Guard the zero first."}, tool_response={})
    todos = {"todos": [{"content": "Ask about coupons", "status": "pending"}]}
    chat.send("PostToolUse", tool_name="TodoWrite", tool_input=todos, tool_response={})
    assert "Ask about coupons" in handoff(project)

    for topic in ("taxes", "labels", "shipping", "refunds"):
        chat.prompt(f"now the {topic}")

    told = section(handoff(project))
    assert "plan, approved: Guard the zero first." in told
    assert "Ask about coupons" not in told


@pytest.mark.skipif(os.name != "posix", reason="the stand-in assistant is a shell script")
def test_launch_names_the_file_instead_of_passing_the_bundle(project):
    fix_the_cart(project)
    program = project.home / "codex"
    program.write_text('#!/bin/sh\necho "$#: $1"\ncat .context-harness/active-bundle.md >&2\nexit 7\n')
    program.chmod(0o755)
    path = {"PATH": f"{project.home}:{project.env['PATH']}"}

    done = project.run("handoff", "--to", "codex", "--launch", env=path, exit_code=7)

    assert done.stdout.startswith(
        "1: [Context Harness] Continue the work handed off in .context-harness/active-bundle.md"
    )
    assert "empty basket" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (("handoff", "--launch"), 2, "needs --to"),
        (("handoff", "--from", "kiro", "--transcript", "x"), 2, "not both"),
        (("handoff", "--from", "kiro"), 1, "no saved conversation"),
        (("note", " "), 1, "is empty"),
    ],
)
def test_bad_input_is_explained(project, arguments, exit_code, message):
    assert message in project.run(*arguments, exit_code=exit_code).stderr


def test_a_command_names_the_projects_files_as_a_teammate_would(project):
    fix_the_cart(project).run(f"pytest {project.root / 'cart.py'}")

    assert "The last check, `pytest cart.py`, passed" in handoff(project)


def test_a_diagnosis_is_not_cut_to_its_first_sentences(project):
    fix_the_cart(project).reply("The cause is in total. " + "It divides by the count. " * 60 + "So guard the zero.")

    assert "So guard the zero." in handoff(project)


def test_a_long_task_is_told_whole_and_once(project):
    project.commit({"cart.py": CART})
    Chat(project).prompt("the cart total crashes\n" + "".join(f"step {number} of the report\n" for number in range(60)))

    bundle = handoff(project)

    assert [bundle.count(f"step {number} of") for number in (0, 30, 59)] == [1, 1, 1]


def test_a_failing_git_costs_neither_the_status_nor_the_handoff(project):
    fix_the_cart(project)
    (project.root / ".git/index").write_bytes(b"damaged")

    assert project.json("status")["edits"] == [{"path": "cart.py", "state": "present"}]
    assert "empty basket" in context(Chat(project, "two", "codex").prompt("continue"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_lines_that_were_being_read_are_quoted_from_a_file_saved_on_windows(project, encoding):
    lines = [f"value_{number} = compute({number})" for number in range(900)]
    project.commit({"table.py": "\r\n".join(lines).encode(encoding)})
    chat = Chat(project)
    chat.prompt("speed it up")
    chat.send("PostToolUse", tool_name="Read", tool_input={"file_path": "table.py", "offset": 700, "limit": 9})

    result = project.json("handoff")

    assert result["snippets"] == [{"path": "table.py", "start": 700, "end": 708}]
    assert "\n".join(lines[699:708]) in result["bundle"]


def test_the_failing_test_is_quoted_and_the_rest_of_its_file_is_not(project):
    chat = fix_the_cart(project)
    project.write({"test_cart.py": "".join(f"def test_{n}():\n    assert total([{n}])\n\n\n" for n in range(100))})
    trace = f'Traceback (most recent call last):\n  File "{project.root}/test_cart.py", line 282, in test_70\n'
    chat.run("python -m unittest", trace + "AssertionError: 0\n\nFAILED (failures=1)", exit_code=1)

    code = handoff(project).partition("## Code")[2]

    assert "total([70])" in code and "total([10])" not in code


def test_a_long_plan_leaves_room_for_the_persons_words(project):
    chat = fix_the_cart(project)
    plan = "".join(
        f"## Step {number}\nMove the next part of the total into its own function.\n" for number in range(200)
    )
    chat.send("PostToolUse", tool_name="ExitPlanMode", tool_input={"plan": plan}, tool_response={})
    said = ["the prices come from the shop in cents", "guests see the same total as members"]
    for text in (*said, "commit"):
        chat.prompt(text)

    listed = handoff(project)

    assert [text for text in said if text not in listed] == []


def test_a_failure_that_was_overtaken_is_not_called_failing(project):
    chat = fix_the_cart(project)
    chat.run("pytest tests/test_cart.py", FAILURE, exit_code=1)
    chat.edit("cart.py", "return", "return +")
    chat.run("pytest")

    text = handoff(project)

    assert text.index("`pytest tests/test_cart.py`: failed") < text.index("`pytest`: passed")
    assert "Still failing" not in text
