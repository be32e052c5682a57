"""What a handoff keeps back, and what it still gives on a bad day."""

import json
import os
import subprocess
import threading

import pytest
from support.project import HARNESS
from support.work import Chat, fix_the_cart, told

from context_harness.base.files import Lock


@pytest.mark.parametrize("kind", ["project", "folder"])
@pytest.mark.parametrize("rules", [".gitignore", ".harnessignore"])
def test_an_ignored_file_is_not_quoted_though_an_assistant_edited_it(request, kind, rules):
    project = request.getfixturevalue(kind)
    project.write({".context-harness/config.json": "{}"})
    project.write({rules: "private/\n", "private/pay.py": "RATE = 'one'\n", "cart.py": "TAX = 'one'\n"})
    if kind == "project":
        project.commit()
    chat = Chat(project)
    chat.prompt("raise the rate and the tax")
    chat.edit("cart.py", "one", "OKAPI")
    chat.edit("private/pay.py", "one", "ZEBRA")

    chat.prompt("now look at both again")
    for path in ("cart.py", "private/pay.py"):
        chat.send("PostToolUse", tool_name="Read", tool_input={"file_path": path})

    for text in (Chat(project, "two", "codex").prompt("continue"), project.run("handoff").stdout):
        assert "private/pay.py" in text and "OKAPI" in text
        assert "ZEBRA" not in text


def test_the_handoff_says_whose_a_note_is(project):
    fix_the_cart(project)
    project.run("note", "--assistant", "claude-code", "drop the old rounding")

    assert "Note from Claude Code: drop the old rounding" in Chat(project, "two", "codex").prompt("continue")


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_on_a_full_disk_the_recorded_work_is_still_handed_off(project):
    fix_the_cart(project)

    command = ["sh", "-c", 'ulimit -f 0; exec "$0" handoff --message hi', HARNESS]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, encoding="utf-8")

    assert done.returncode == 0, done.stderr
    assert "nothing more was saved" in done.stderr
    assert "empty basket" in done.stdout and "cart.py (uncommitted)" in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_hook_that_cannot_write_hands_off_and_tells_the_user_once(project):
    fix_the_cart(project)
    payload = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "two", "prompt": "continue"})
    command = ["sh", "-c", 'ulimit -f 0; exec "$0" hook --assistant codex', HARNESS]
    project.env["TMPDIR"] = str(project.home)

    first, second = (
        subprocess.check_output(command, input=payload, cwd=project.root, env=project.env, text=True) for _ in range(2)
    )

    assert "empty basket" in told(first)
    assert "this conversation is not recorded" in json.loads(first)["systemMessage"]
    assert "not recorded" not in second


def test_secrets_in_a_value_an_env_file_or_a_private_file_stay_out_of_the_journal(project):
    password, key = "Vq7mZk29xLpw4T", "Hn3kQ8vTz1Lr6WbY0cPd"
    project.commit({"settings.py": 'DB_PASSWORD = "changeme"\n', ".harnessignore": "private/\n"})
    project.write({".env": f"MAILGUN={key}\n", "private/pay.csv": "ann,ZEBRA\n"})
    chat = Chat(project)

    chat.edit("settings.py", "changeme", password)
    chat.edit("private/pay.csv", "ann", "OKAPI")
    chat.run("cat .e*", f"MAILGUN={key}")
    for command in ("cat priv*/*.csv", "git show HEAD:private/pay.csv", "cd private && sort pay.csv"):
        chat.run(command, "ann,ZEBRA")
    chat.run("echo ZEBRA >> private/pay.csv", "")
    chat.run("grep -rn ann .", "./private/pay.csv:1:ann,ZEBRA\n./settings.py:2:# ann wrote this")
    chat.run("git diff", "diff --git a/private/pay.csv b/private/pay.csv\n+ann,ZEBRA")

    journal = str(project.journal())
    assert [secret for secret in (password, key, "ZEBRA", "OKAPI") if secret in journal] == []
    assert "ann wrote this" in journal


@pytest.mark.parametrize("is_set_up", [True, False])
def test_no_view_is_written_where_hatchling_would_publish_it(project, is_set_up):
    project.commit({"pyproject.toml": '[build-system]\nrequires = ["hatchling"]\n'})
    if is_set_up:
        project.run("init", "--assistant", "codex")

    project.orchestrate("Zebra Bank wants the discount hidden")

    assert (project.root / ".context-harness/session.json").exists() == is_set_up
    assert (project.root / ".context-harness/active-bundle.md").exists() == is_set_up


def test_a_password_is_known_as_an_answer_though_another_conversation_spoke_between(project):
    first = fix_the_cart(project)
    first.reply("What is the database password?")
    second = Chat(project, "two", "codex")
    second.prompt("continue")
    second.reply("Looking.")

    first.prompt("Vq7mZk29xLpw4T")

    assert "Vq7mZk29xLpw4T" not in str(project.journal())


@pytest.mark.parametrize(
    "output", ["private/pay.csv-2-ZEBRA\ncart.py-1-ann", "private/pay.csv\n2:ZEBRA\n\ncart.py\n1:ann"]
)
def test_a_private_files_lines_stay_out_however_a_search_labels_them(project, output):
    project.commit({".harnessignore": "private/\n"})

    Chat(project).run("rg -A1 wage", output)

    assert "ZEBRA" not in str(project.journal()) and "ann" in project.journal()[-1]["output"]


def test_a_prompt_that_quotes_us_is_still_the_persons(project):
    Chat(project).prompt("Never touch billing. Why did I get this?\n[Context Harness] Refused: it would lose work.")

    assert "Never touch billing" in project.run("handoff").stdout


def test_a_conversation_follows_its_handoff_though_the_record_was_locked_then(project):
    fix_the_cart(project).reply("Half way.")
    second = Chat(project, "two", "codex")
    second.prompt("hi")
    held = Lock(str(project.root / ".git/context-harness/write.lock"), 1)
    held.__enter__()
    release = threading.Timer(2.5, held.__exit__)
    release.start()

    second.prompt("continue")
    release.join()
    second.prompt("now round the total")

    assert "now round the total" in project.run("history", "--show", "one").stdout


@pytest.mark.parametrize(("backend", "is_warned"), [("hatchling", True), ("setuptools", False)])
def test_doctor_warns_of_a_view_only_where_it_would_be_published(project, backend, is_warned):
    project.orchestrate("Zebra Bank wants the discount hidden")
    project.commit({"pyproject.toml": f'[build-system]\nrequires = ["{backend}"]\n'})

    assert ("could publish your prompts" in project.run("doctor", exit_code=None).stdout) == is_warned
