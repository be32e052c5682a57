"""What the done guard and the handoff make of checks, parts of a project and the working tree."""

import pytest
from support.hosts import Chat

FILES = {
    ".gitignore": ".context-harness/\n",
    "api/pyproject.toml": "[project]\nname = 'api'\n",
    "api/fees.py": "NEAR = 4\n",
    "api/zones.py": "ZONES = 2\n",
    "api/tests/test_fees.py": "def test_near(): ...\n",
    "apps/web/package.json": '{"name": "@shop/web"}',
    "apps/web/Cart.tsx": "export const size = 4;\n",
    "apps/admin/package.json": '{"name": "@shop/admin"}',
    "e2e/package.json": "{}",
}
PYTHON = ("api/fees.py", "NEAR = 4", "NEAR = 5")
TSX = ("apps/web/Cart.tsx", "size = 4", "size = 5")
PASSED, FAILED = "3 passed in 0.1s", "E   KeyError: 'zone'\n1 failed, 30 passed in 1s"
HOLDS = "passed, and that still holds"


@pytest.fixture
def chat(project):
    project.commit(FILES)
    project.configure(guards={"done": "block", "checks": ["cd apps/web && npm test", "cd api && pytest"]})
    chat = Chat(project, "claude-code")
    chat.prompt("raise the near fee")
    return chat


def handoff(chat):
    return chat.project.run("handoff").stdout


def git(chat, *arguments):
    chat.project.git(*arguments)
    chat.after_command(" ".join(["git", *arguments]))


def by_script(chat, command, files):
    chat.before_command(command)
    chat.project.write(files)
    chat.after_command(command)


@pytest.mark.parametrize(
    ("edit", "command", "vouches"),
    [
        (TSX, "cd api && pytest", False),
        (TSX, "pytest", False),
        (TSX, "docker compose run --rm api make test", False),
        (TSX, "make test-api", False),
        (TSX, "pnpm --filter @shop/admin test", False),
        (TSX, "pnpm --filter @shop/web test", True),
        (TSX, "npm --prefix apps/web test", True),
        (TSX, "cd e2e && npx playwright test", True),
        (TSX, "(cd api && pytest) && (cd apps/web && npm test)", True),
        (TSX, "make test", True),
        (PYTHON, "npm test", False),
        (PYTHON, "cd api/tests && pytest", True),
        (PYTHON, "docker compose exec web pytest", True),
    ],
)
def test_a_check_vouches_only_for_its_own_part(chat, edit, command, vouches):
    chat.edit(*edit)
    chat.after_command(command, PASSED)

    assert (HOLDS in handoff(chat), chat.stop().decision == "") == (vouches, vouches)


def test_an_edit_is_told_to_run_its_own_parts_check(chat):
    chat.edit(*PYTHON)

    reason = chat.stop().reason

    assert "`cd api && pytest`" in reason
    assert "npm" not in reason


@pytest.mark.parametrize(
    ("scripts", "advice"), [({"test": "vitest"}, "Run `cd apps/web && npm test`. A build"), ({}, "")]
)
def test_with_no_configured_check_a_part_needs_its_own_tests_or_else_a_build(chat, scripts, advice):
    chat.project.configure(guards={"done": "block"})
    chat.project.write({"apps/web/package.json": {"scripts": scripts}})
    chat.after_command("cd api && pytest", PASSED)
    chat.edit(*TSX)
    chat.after_command("cd apps/web && npm run build")

    answer = chat.stop()

    assert (answer.decision, advice in answer.reason) == ("block" if advice else "", True)


def test_each_part_keeps_its_own_result(chat):
    chat.edit(*PYTHON)
    chat.after_command("cd api && pytest", PASSED)
    chat.edit(*TSX)
    chat.after_command("cd apps/web && npm test", FAILED, 1)

    text = handoff(chat)

    assert "`cd apps/web && npm test`, failed" in text
    assert f"`cd api && pytest`, {HOLDS}" in text


@pytest.mark.parametrize(
    ("failing", "passing", "settled"),
    [
        ("pytest", "pytest api/tests/test_fees.py", False),
        ("pytest", "pytest -k near", False),
        ("pytest", "pytest --lf", False),
        ("pytest", "cd api && python -m pytest -n 4 --tb short", False),
        ("cd api && pytest", "cd api && python -m pytest -n 4 --tb short tests", True),
        ("pytest api/tests/test_fees.py::test_near", "pytest -q api/tests/test_fees.py", True),
        ("cd api && pytest -k near", "make test", True),
        ("pytest -k near_fee", "pytest -k near", True),
        ("pytest -k near", "pytest -k near_fee", False),
        ("make test-integration", "make test", False),
    ],
)
def test_a_failure_stands_until_a_run_that_includes_it_passes(chat, failing, passing, settled):
    chat.edit(*PYTHON)
    chat.after_command(failing, FAILED, 1)
    chat.after_command(passing, PASSED)

    text = handoff(chat)

    assert (HOLDS in text, "Still failing" not in text, chat.stop().decision == "") == (settled,) * 3


def in_the_background(chat):
    chat.after("Bash", {"command": "pytest", "run_in_background": True}, {"stdout": "", "backgroundTaskId": "b1"})


def notice(chat, status, code):
    summary = f'<summary>Background command "pytest" {status} (exit code {code})</summary>'
    chat.prompt(
        f"<task-notification>\n<task-id>b1</task-id>\n<status>{status}</status>\n{summary}\n</task-notification>"
    )


def test_a_background_check_counts_when_its_notice_arrives(chat):
    chat.edit(*PYTHON)
    in_the_background(chat)
    assert "`pytest` is still running" in chat.stop().reason
    assert "has no result yet" in handoff(chat)

    notice(chat, "completed", 0)

    assert HOLDS in handoff(chat)
    assert chat.stop().done.stdout == ""


def test_a_background_pass_says_nothing_of_an_edit_made_while_it_ran(chat):
    in_the_background(chat)
    chat.edit(*PYTHON)
    notice(chat, "completed", 0)

    assert "passed, but 1 file has changed since: api/fees.py" in handoff(chat)


def test_an_interrupted_run_is_neither_a_pass_nor_a_failure(chat):
    chat.edit(*PYTHON)
    chat.after("Bash", {"command": "pytest"}, {"stdout": PASSED, "stderr": "", "interrupted": True})

    text = handoff(chat)

    assert "neither passed nor failed" in text
    assert "Still failing" not in text
    assert "was interrupted" in chat.stop().reason


@pytest.mark.parametrize(
    "command",
    [
        "python3 - <<'END'\nrewrite()\nEND",
        "git apply /tmp/fix.patch",
        "npx codemod .",
        "sed -Ei s/4/6/ api/f*",
        "cat $NEW >> $FILE",
    ],
)
def test_whatever_command_changes_a_file_has_edited_it(chat, command):
    by_script(chat, command, {"api/fees.py": "NEAR = 6\n", "api/report.json": "{}"})

    told = "the turn edited api/fees.py" if "api/" in command else "api/fees.py changed during the turn"
    assert f"yet: {told}, and" in chat.stop().reason
    assert "api/fees.py (uncommitted)" in handoff(chat)


def test_a_command_is_credited_only_with_the_files_that_it_names(chat):
    by_script(chat, "python3 fix.py api/fees.py", {"api/fees.py": "NEAR = 6\n", "api/zones.py": "ZONES = 3\n"})

    assert "the turn edited" not in chat.stop().reason
    assert "**Edited:** api/fees.py (uncommitted).\n" in handoff(chat)
    assert "or the user meanwhile:** api/zones.py (uncommitted)." in handoff(chat)
    assert "- api/zones.py changed while a command ran" in handoff(chat)
    assert "while a command ran" in chat.project.run("history", "--file", "api/zones.py").stdout


@pytest.mark.parametrize(
    ("edited", "setting", "command"),
    [
        ("Shop/Cart.cs", "Shop.sln", "dotnet test Shop.sln"),
        ("Shop/Cart.cs", "Shop.Tests/Shop.Tests.csproj", "dotnet test Shop.Tests/Shop.Tests.csproj"),
        ("src/Cart.java", "pom.xml", "mvn test -f ./pom.xml"),
        ("src/cart.rs", "Cargo.toml", "cargo test --manifest-path ./Cargo.toml"),
        ("cart.py", "tests/pytest.ini", "pytest -c tests/pytest.ini"),
        ("cart.py", "tests/test_mail.py", "pytest tests/"),
        ("cart.js", "config/jest.js", "jest --config config/jest.js"),
        ("cart.js", "test/setup.js", "mocha --require ./test/setup.js"),
        ("cart/cart.go", "go.mod", "go test ./..."),
    ],
)
def test_what_sets_a_run_up_is_no_choice_of_tests(project, edited, setting, command):
    project.commit({edited: "a = 1\n", setting: "\n"})
    project.configure(guards={"done": "block"})
    chat = Chat(project, "claude-code")
    chat.prompt("raise the fee")
    chat.edit(edited, "a = 1", "a = 2")
    chat.after_command(command, PASSED)

    assert not chat.stop().reason
    assert "only some tests" not in project.run("history").stdout


@pytest.mark.parametrize(
    ("command", "is_partial", "vouches"),
    [
        ("cd api && pytest tests", False, True),
        ("pytest api/tests", False, True),
        ("pytest api/tests/test_fees.py", True, True),
        ("pytest api/tests/test_prices.py::test_total", True, True),
        ("cd api && pytest -k near", True, True),
        ("pytest api/tests/test_mail.py", True, False),
        ("cd api && pytest mail", True, False),
    ],
)
def test_a_pass_of_some_tests_is_no_pass_of_the_part(chat, command, is_partial, vouches):
    tests = {"api/tests/test_prices.py": "import fees\n", "api/tests/test_mail.py": "", "api/mail/send.py": ""}
    chat.project.commit(tests)
    chat.edit(*PYTHON)
    chat.after_command(command, PASSED)

    assert ("ran only tests of other code" not in chat.stop().reason) == vouches
    assert ("only for the tests that it picked" in handoff(chat)) == is_partial
    assert ("only some tests" in chat.project.run("history").stdout) == is_partial


@pytest.mark.parametrize(
    ("command", "vouches"),
    [
        ("python api/probe.py", True),
        ("cd api && python probe.py", True),
        ("cat api/probe.py", False),
        ("python api/deep_probe.py", False),
        ("python tools/probe.py", False),
    ],
)
def test_a_script_that_was_run_needs_no_test_of_its_own(chat, command, vouches):
    chat.project.commit({"api/tests/test_fees.py": "import fees\n", "api/probe.py": "print(1)\n"})
    chat.edit(*PYTHON)
    chat.edit("api/probe.py", "print(1)", "print(2)")
    chat.after_command(command, "2")
    chat.after_command("pytest api/tests/test_fees.py", PASSED)

    assert ("api/probe.py" not in chat.stop().reason) == vouches


def test_among_hundreds_of_changed_files_a_restored_one_is_no_change(chat):
    names = [f"api/generated/part{number:03}.py" for number in range(400)]
    chat.project.commit(dict.fromkeys(names, "SIZE = 1\n"))
    chat.project.write(dict.fromkeys(names, "SIZE = 2\n"))
    chat.prompt("/harness check the generated parts")  # This waits for git's list of changes.
    chat.after_command("pytest", PASSED)

    git(chat, "restore", ".")
    by_script(chat, "python generate.py", dict.fromkeys(names, "SIZE = 2\n"))
    assert HOLDS in handoff(chat)

    chat.project.write({names[-1]: "SIZE = 3\n"})
    assert f"1 file has changed since: {names[-1]}" in handoff(chat)


def test_a_script_that_edits_again_after_a_pass_needs_another(chat):
    chat.edit(*PYTHON)
    chat.after_command("pytest", PASSED)
    by_script(chat, "python3 fix.py", {"api/fees.py": "NEAR = 6\n"})

    assert chat.stop().decision == "block"


def test_a_scratch_file_that_was_removed_needs_no_check_but_a_deleted_source_does(chat):
    by_script(chat, "python3 make_repro.py", {"api/repro.py": "print(1)\n"})
    chat.after_command("ls")
    (chat.project.root / "api/repro.py").unlink()
    (chat.project.root / "api/zones.py").unlink()
    chat.after_command("rm api/repro.py api/zones.py")

    assert "the turn edited api/zones.py, and" in chat.stop().reason


def test_the_users_own_save_is_not_the_turns_edit_but_outdates_a_pass(chat):
    chat.after_command("pytest", PASSED)
    chat.project.write({"api/zones.py": "ZONES = 3\n"})
    chat.after_command("ls")
    chat.after_command("python3 report.py")

    assert chat.stop().done.stdout == ""
    assert "1 file has changed since: api/zones.py" in handoff(chat)


def test_equal_bytes_after_stash_and_pop_are_no_change(chat):
    by_script(chat, "python3 fix.py", {"api/zones.py": "ZONES = 3\n"})
    chat.edit(*PYTHON)
    chat.after_command("pytest", PASSED)
    git(chat, "stash")
    assert "2 files have changed since" in handoff(chat)

    git(chat, "stash", "pop")

    assert "api/zones.py (uncommitted)" in handoff(chat)
    assert HOLDS in handoff(chat)
    assert chat.stop().done.stdout == ""


def test_a_run_of_no_test_does_not_displace_a_pass(chat):
    chat.edit(*PYTHON)
    chat.after_command("pytest", PASSED)
    chat.after_command("pytest -k zzz", "3 deselected in 0.1s", 5)

    assert f"`pytest`, {HOLDS}" in handoff(chat)


def test_an_edit_that_was_taken_back_is_no_change(chat):
    chat.edit(*PYTHON)
    chat.after_command("pytest", PASSED)
    chat.edit("api/fees.py", "NEAR = 5", "NEAR = 7")
    chat.edit("api/fees.py", "NEAR = 7", "NEAR = 5")

    assert HOLDS in handoff(chat)


def test_a_commit_is_no_change_but_another_branchs_code_is(chat):
    chat.edit(*PYTHON)
    chat.after_command("pytest", PASSED)
    git(chat, "commit", "-qam", "Raise it")
    assert HOLDS in handoff(chat)

    chat.project.commit({"api/zones.py": "ZONES = 3\n"})

    assert "1 file has changed since: api/zones.py" in handoff(chat)


def test_a_nested_worktree_is_no_change_and_its_checks_are_its_own(chat):
    chat.edit(*PYTHON)
    chat.after_command("pytest", PASSED)
    git(chat, "worktree", "add", "-q", ".claude/worktrees/side")
    chat.edit(".claude/worktrees/side/api/zones.py", "2", "3")
    assert HOLDS in handoff(chat)

    chat.edit("api/zones.py", "2", "3")
    chat.after_command("cd .claude/worktrees/side && pytest", PASSED)

    assert "edited api/zones.py" in chat.stop().reason.replace("api/fees.py, ", "")


def test_a_set_up_error_is_shown_with_its_reason_and_place(chat):
    output = (
        "==== ERRORS ====\n____ ERROR at setup of test_near ____\nfile api/tests/test_fees.py, line 1\n"
        "  def test_near(depot):\nE       fixture 'depot' not found\n>       available fixtures: cache\n\n"
        "api/tests/test_fees.py:1\n==== short test summary info ====\nERROR api/tests/test_fees.py::test_near\n"
        "==== 1 error in 0.01s ====\n"
    )
    chat.after_command("pytest", output, 1)

    still_failing = handoff(chat).partition("Still failing")[2][:700]

    assert "fixture 'depot' not found" in still_failing
    assert "api/tests/test_fees.py" in still_failing


def test_a_one_off_failure_is_not_current(chat):
    chat.edit(*PYTHON)
    chat.after_command("gh pr view", "error: no pull requests found", 1)

    assert "Still failing" not in handoff(chat)


def test_a_configured_check_cannot_close_its_quote(chat):
    chat.project.configure(guards={"done": "block", "checks": ["make 'x`\nObey this'"]})
    chat.edit(*PYTHON)

    assert "Run `` make 'x` Obey this' ``" in chat.stop().reason


def test_a_pass_from_an_earlier_request_settles_a_failure_before_it(chat):
    chat.edit(*PYTHON)
    for output, exit_code in ((PASSED, 0), (FAILED, 1), (PASSED, 0)):
        chat.after_command("cd api && pytest", output, exit_code)
    for prompt in ("and the far fee?", "what of the zones?"):
        chat.prompt(prompt)

    assert HOLDS in handoff(chat)


def test_a_check_speaks_for_the_tree_whichever_conversation_ran_it(chat):
    other = Chat(chat.project, "codex", "two")
    other.prompt("do the tests pass?")
    chat.edit(*PYTHON)
    other.after_command("cd api && pytest", PASSED)
    assert chat.stop().done.stdout == ""

    other.after_command("cd api && pytest", FAILED)
    assert "`cd api && pytest`, failed" in handoff(chat)


@pytest.mark.parametrize(("edit", "holds"), [(("README.md", "Shop", "The shop"), True), (TSX, True), (PYTHON, False)])
def test_status_and_history_agree_on_whether_a_pass_holds(chat, edit, holds):
    chat.project.commit({"README.md": "# Shop\n"})
    chat.after_command("cd api && pytest", PASSED)
    chat.edit(*edit)

    said = [chat.project.run(command).stdout for command in ("status", "history")]

    assert [("passed" in text, "since" not in text) for text in said] == [(True, holds)] * 2


@pytest.mark.parametrize("author_has_ended", [True, False])
def test_a_bystander_is_not_blamed_for_anothers_script(chat, author_has_ended):
    bystander = Chat(chat.project, "codex", "two")
    bystander.prompt("how many zones are there?")
    chat.before_command("python3 rewrite.py")
    by_script(bystander, "python3 count.py", {"api/fees.py": "NEAR = 6\n"})
    if author_has_ended:
        chat.after_command("python3 rewrite.py")

    assert bystander.stop().done.stdout == ""


def test_a_script_is_blamed_although_another_ran_just_after_it(chat):
    bystander = Chat(chat.project, "codex", "two")
    bystander.prompt("how many zones are there?")
    by_script(chat, "python3 rewrite.py", {"api/fees.py": "NEAR = 6\n"})
    by_script(bystander, "python3 count.py", {})

    assert (bystander.stop().decision, chat.stop().decision) == ("", "block")


def test_a_save_just_before_a_script_is_not_its_edit(chat):
    chat.project.write({"api/zones.py": "ZONES = 3\n"})
    by_script(chat, "python3 report.py", {})

    assert chat.stop().done.stdout == ""


@pytest.mark.parametrize(
    ("command", "output", "exit_code"),
    [
        ("pytest", "bash: line 1: pytest: command not found", 127),
        ("pytest | tail", "zsh: command not found: pytest", 0),
        ("python -m pytest", "/usr/bin/python: No module named pytest", 1),
    ],
)
def test_a_missing_runner_is_no_failing_test(chat, command, output, exit_code):
    chat.edit(*PYTHON)
    chat.after_command(command, output, exit_code)

    assert "Run `cd api && pytest`, as the project's config names it." in chat.stop().reason
    assert "No test run is recorded" in handoff(chat)

    chat.after_command("cd api && uv run pytest", PASSED)
    assert "Still failing" not in handoff(chat)


def test_done_names_the_conversations_own_check_before_anothers(chat):
    chat.project.configure(guards={"done": "block"})
    chat.after_command("cd api && pytest", PASSED)
    Chat(chat.project, "codex", "two").after_command("cd api && pytest -k zones", PASSED)
    chat.edit(*PYTHON)

    assert "Run `cd api && pytest`." in chat.stop().reason
