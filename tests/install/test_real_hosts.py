"""The real assistants accept what `init` writes."""

import json
import re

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

    [fired] = re.findall("Last fired: (.*)", project.run("doctor").stdout)
    assert len(fired.split(", ")) == 4, "the prompt, before and after the command, and the stop"


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "copilot"])
def test_a_teammate_without_the_program_can_work(project, name):
    project.run("init", *ALL)
    assistant = RealAssistant(project, name)
    assistant.env["PATH"] = assistant.env["PATH"].partition(":")[2]

    run = assistant.ask("hello", [{"shell": "command -v harness-cli || echo absent$((1+1))"}, {"text": "Done."}])

    assert "absent2" in run.sent()
