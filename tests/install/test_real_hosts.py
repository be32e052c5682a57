"""The real assistants accept what `init` writes."""

import json
import re
import shutil

import pytest
from support.installed import ALL
from support.real import RealAssistant

pytestmark = pytest.mark.real
RULE = "Name every variable after a zebra."
STEERING = "begun in another assistant"


def first_request(project, name, prompt="hello"):
    return json.dumps(RealAssistant(project, name).ask(prompt, [{"text": "Done."}]).requests[0])


@pytest.mark.parametrize("agents_md_comes", ["before init", "after init"])
def test_claude_code_still_reads_agents_md_and_gets_the_steering(project, agents_md_comes):
    project.write({"AGENTS.md": RULE} if agents_md_comes == "before init" else {})
    project.run("init", *ALL)
    project.write({"AGENTS.md": RULE} if agents_md_comes == "after init" else {})

    sent = first_request(project, "claude-code")

    assert (sent.count(RULE), sent.count(STEERING)) == (1, 1)


@pytest.mark.parametrize(("name", "listing"), [("codex", "- harness:"), ("copilot", "<name>harness</name>")])
def test_with_all_six_set_up_the_skill_is_listed_once(project, name, listing):
    project.write({"AGENTS.md": RULE})
    project.run("init", *ALL)

    sent = first_request(project, name)

    assert (sent.count(listing), sent.count(RULE)) == (1, 1)


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "copilot"])
def test_every_kind_of_hook_fires_and_doctor_shows_it(project, name):
    project.run("init", "--assistant", name)

    RealAssistant(project, name).ask("hello", [{"shell": "echo hi"}, {"text": "Done."}])

    [fired] = re.findall("Last fired: (.*)", project.run("doctor", "--verbose").stdout)
    assert len(fired.split(", ")) == 4, "the prompt, before and after the command, and the stop"


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "copilot"])
def test_a_teammate_without_the_program_can_work(project, name):
    project.run("init", *ALL)
    (project.home / ".profile").unlink()  # Some assistants start a login shell, which would find the program there.
    assistant = RealAssistant(project, name)
    folders = assistant.env["PATH"].split(":")
    assistant.env["PATH"] = ":".join(folder for folder in folders if not shutil.which("harness-cli", path=folder))

    run = assistant.ask("hello", [{"shell": "command -v harness-cli || echo absent$((1+1))"}, {"text": "Done."}])

    assert "absent2" in run.sent()


def test_after_one_user_install_the_work_goes_round_three_assistants_in_a_repository_never_set_up(project):
    project.commit({"src/cart.py": "def total(prices):\n    return sum(prices)\n"})
    claude, codex, gemini = (RealAssistant(project, name) for name in ("claude-code", "codex", "gemini"))
    claude.harness("init", "--user", cwd=project.home)
    edit = {"shell": "sed -i s/sum/math.fsum/ cart.py"}

    first = claude.ask("/harness make total exact", [edit, {"text": "It still lacks the import."}], cwd="src")
    second = codex.ask("continue", [{"text": "Rounding is left to do."}], cwd="src")
    third = gemini.ask("continue", [{"text": "Done."}], cwd="src")

    assert "return sum(prices)" in first.sent(0)
    assert "make total exact" in second.sent(0) and "It still lacks the import." in second.sent(0)
    assert "make total exact" in third.sent(0) and "Rounding is left to do." in third.sent(0)
    assert project.git("status", "--porcelain", "-uall") == " M src/cart.py\n"


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "copilot"])
def test_with_user_and_project_hooks_each_event_counts_once(project, name):
    project.commit({"cart.py": "def total(prices):\n    return sum(prices)\n"})
    assistant = RealAssistant(project, name)
    project.run("init", "--user", *ALL)
    project.run("init", *ALL)
    prompt = "$harness fix total" if name == "codex" else "/harness fix total"

    run = assistant.ask(prompt, [{"shell": "make first"}, {"shell": "make first"}, {"text": "Done."}])

    kinds = [event["kind"] for event in project.journal()]
    assert run.sent(0).count("return sum(prices)") == 1
    assert (kinds.count("command"), kinds.count("stop")) == (2, 1)


def test_opencode_2_loads_the_users_plug_in_beside_the_projects(project):
    project.commit({"cart.py": "def total(prices):\n    return sum(prices)\n"})
    assistant = RealAssistant(project, "opencode-2")
    project.run("init", "--user", "--assistant", "opencode")
    project.run("init", "--assistant", "opencode")

    run = assistant.converse([("/harness fix total", "Done.")], [{"text": "Done."}])

    assert run.sent(0).count("return sum(prices)") == 1
    assert "Plugin failed" not in run.stdout
