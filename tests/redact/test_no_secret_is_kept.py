"""One secret, by every way in, reaches nothing that we print or keep."""

import json
import random
import string
import sys
import time

import pytest
from support.work import fix_the_cart

NOISE = "".join(random.Random(4).choices(string.ascii_letters + string.digits, k=36))
TOKEN = "ghp" + "_" + NOISE
FORMS = {
    "provider": TOKEN,
    "unknown provider": f"acme_{NOISE}",
    "wrapped": f"api_key = SecretStr('{NOISE}')",
    "coloured": f"\x1b[36mpassword\x1b[0m=\x1b[32m{NOISE}\x1b[0m",
    "dsn": f"app:{NOISE}@tcp(db:3306)/shop",
}


def kept(project):
    files = (file for file in project.root.glob("**/*context-harness/**/*") if file.is_file())
    return "".join(file.read_bytes().decode("utf-8", "replace") for file in files)


@pytest.mark.parametrize("secret", FORMS.values(), ids=FORMS)
def test_by_any_way_in(project, secret):
    chat = fix_the_cart(project)
    project.commit({"pay.py": f"def cart_total():\n    pay()  # {secret}\n"}, f"Pay the cart total {secret}")
    project.write({"app.log": f"ERROR cart total failed: {secret}\n", "new.py": f"# cart total {secret}\n"})
    chat.edit("cart.py", "def total", f"# {secret}\ndef total")
    chat.run(f"pytest # {secret}", f"KeyError: {secret}", exit_code=1)
    chat.send("PostToolUse", tool_name="TodoWrite", tool_input={"todos": [{"content": secret, "status": "pending"}]})
    chat.reply(f"The cause is {secret}")
    failing = (sys.executable, "-c", "import sys; sys.exit(input())")

    shown = [
        chat.prompt(f"/harness review the cart total with {secret}"),
        project.run("run", "--", *failing, stdin=secret, exit_code=1).stdout,
        project.run("handoff", "--message", secret).stdout,
        project.run("status", "--json").stdout,
    ]

    assert all("[REDACTED]" in text for text in shown)
    assert NOISE[-12:].lower() not in ("".join(shown) + kept(project)).lower()


def test_in_the_name_of_a_branch(project):
    project.commit()
    project.git("checkout", "-q", "-b", f"fix/rotate-{TOKEN}")
    project.run("note", "first")
    project.orchestrate("second", "--new-session")

    status = project.json("status")

    assert status["branch"] == status["earlierSessions"][0]["branch"] == "fix/rotate-[REDACTED]"
    assert NOISE not in json.dumps(status) + project.run("doctor", "--verbose").stdout + kept(project)


def test_a_value_of_env_wherever_it_turns_up(project):
    value = "winter is coming"
    chat = fix_the_cart(project)
    project.write({".env": f"SMTP_PASSWORD='{value}'\n", "app.log": f"ERROR cart total refused {value}\n"})
    chat.run("node mail.js", f"Error: bad login {value}", exit_code=1)
    chat.edit("cart.py", "def total", f"# {value}\ndef total")
    failing = (sys.executable, "-c", "import sys; sys.exit(input())")

    shown = [
        chat.prompt(f"/harness review the cart total, which fails with {value}"),
        project.run("run", "--", *failing, stdin=value, exit_code=1).stdout,
        project.run("handoff").stdout,
    ]

    assert value not in "".join(shown) + kept(project)


DEEP_ENV, DEEP_VALUE = "z/apps/web/settings/.env", "Hn3kQ8vTz1Lr"


@pytest.fixture
def chat_in_a_large_project(project):
    """Its first hooks have already searched the project for .env files."""
    project.commit({f"pages/{number}/index.html": "" for number in range(300)} | {"z/apps/web/settings/a.txt": ""})
    return fix_the_cart(project)


def test_a_value_of_a_new_deep_env_file_in_the_next_prompt(project, chat_in_a_large_project):
    project.write({DEEP_ENV: f"MAILGUN={DEEP_VALUE}\n"})

    chat_in_a_large_project.prompt(f"mail refuses {DEEP_VALUE}, why?")

    assert "mail refuses [REDACTED]" in kept(project) and DEEP_VALUE not in kept(project)


def test_a_value_of_a_deep_env_file_that_the_assistant_made(project, chat_in_a_large_project):
    project.write({DEEP_ENV: f"MAILGUN={DEEP_VALUE}\n"})
    chat_in_a_large_project.run(f"cp ~/mail.txt {DEEP_ENV}", "")

    chat_in_a_large_project.run("node mail.js", f"Error: refused {DEEP_VALUE}", exit_code=1)

    assert "refused [REDACTED]" in kept(project) and DEEP_VALUE not in kept(project)


def test_a_value_of_a_deep_env_file_that_the_person_made_between_turns(project, chat_in_a_large_project):
    project.write({DEEP_ENV: f"MAILGUN={DEEP_VALUE}\n"})
    chat_in_a_large_project.prompt("try the mail again")
    deadline = time.monotonic() + 60
    while "settings" not in project.read(".git/context-harness/cache/env-files-found"):  # while the model thinks
        assert time.monotonic() < deadline
        time.sleep(0.05)

    chat_in_a_large_project.run("node mail.js", f"Error: refused {DEEP_VALUE}", exit_code=1)

    assert "refused [REDACTED]" in kept(project) and DEEP_VALUE not in kept(project)
