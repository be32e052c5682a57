"""Cursor and Kiro cannot run here, so their sample payloads go through the lines that `init` installed."""

import json
import os

import pytest
from support.installed import hooks, line_of, run_line
from support.project import CHECKOUT

from context_harness.base.workspace import Workspace
from context_harness.faults import recent_faults

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the samples name POSIX paths")
TASK = "fix the crash in src/cart.py when the price list is empty"
CODE = "return sum(prices) / len(prices)"


@pytest.fixture
def shop(project):
    project.run("init")
    project.commit({"src/cart.py": f"def average_price(prices):\n    {CODE}\n"})
    yield project
    assert recent_faults(Workspace(str(project.root))) == []


def sample(project, host, name):
    [path] = (CHECKOUT / "tests/samples" / host).rglob(name)
    root = str(project.root).encode()
    return path.read_bytes().replace(b"/home/dev/shop", root).replace(b"/c:/Users/dev/shop", root)


def send(project, entry, stdin, env=None):
    done = run_line(project, line_of(entry), stdin, env)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def recorded(project, kind, field="text"):
    return [(event["assistant"], event.get(field)) for event in project.journal() if event["kind"] == kind]


def to_cursor(project, name):
    """An event that needs no hook today goes to the prompt hook's line, which is the same for all."""
    installed = hooks(project, ".cursor/hooks.json")
    entry = installed.get(name.partition(".")[0], installed["beforeSubmitPrompt"])
    return json.loads(send(project, entry, sample(project, "cursor", name)))


def to_kiro(project, name):
    installed = hooks(project, ".kiro/hooks/context-harness.json")
    entry = next((entry for entry in installed if entry["trigger"] == name.partition(".")[0]), installed[0])
    return send(project, entry, sample(project, "kiro", name))


def test_a_cursor_turn(shop):
    assert to_cursor(shop, "sessionStart.json") == {}
    answer = to_cursor(shop, "beforeSubmitPrompt.json")
    assert to_cursor(shop, "beforeShellExecution.json") == {}
    assert to_cursor(shop, "postToolUseFailure.Shell.json") == {}
    shop.write({"src/cart.py": shop.read("src/cart.py").replace(CODE, f"{CODE} if prices else 0")})
    for name in ("afterFileEdit.json", "afterAgentResponse.json", "stop.json"):
        assert to_cursor(shop, name) == {}

    assert answer["continue"] is True
    assert CODE in answer["additional_context"]
    assert recorded(shop, "task") == [("cursor", TASK)]
    assert recorded(shop, "command") == [("cursor", "npm test")]
    assert recorded(shop, "edit", "path") == [("cursor", "src/cart.py")]
    assert recorded(shop, "reply")[0][1].startswith("average_price divides")
    assert len(recorded(shop, "stop")) == 1


def test_a_cursor_prompt_from_windows(shop):
    assert "corrige el cálculo del envío" in to_cursor(shop, "beforeSubmitPrompt.windows.bin")["additional_context"]


def test_cursor_also_running_claude_codes_line_gets_one_bundle(shop):
    first = to_cursor(shop, "beforeSubmitPrompt.json")

    claude = hooks(shop, ".claude/settings.json")["UserPromptSubmit"]
    second = send(shop, claude, sample(shop, "cursor", "beforeSubmitPrompt.json"))

    assert CODE in first["additional_context"]
    assert CODE not in second
    assert recorded(shop, "task") == [("cursor", TASK)]


def test_a_kiro_turn(shop):
    assert to_kiro(shop, "SessionStart.json") == ""
    assert "harness-cli remember" in to_kiro(shop, "UserPromptSubmit.empty.json")
    bundle = to_kiro(shop, "UserPromptSubmit.json")
    for name in ("PreToolUse.json", "PostToolUse.no-input.json", "Stop.json"):
        assert to_kiro(shop, name) == ""

    assert CODE in bundle
    assert recorded(shop, "task") == [("kiro", TASK)]
    assert len(recorded(shop, "stop")) == 1


def test_kiros_v2_engine_sends_the_expanded_skill(shop):
    entry = hooks(shop, ".kiro/agents/harness.json")["userPromptSubmit"]
    payload = sample(shop, "kiro", "userPromptSubmit.skill.json")
    ours = shop.read(".kiro/skills/harness/SKILL.md").split("---\n")[2].replace("$ARGUMENTS", "round average_price")

    assert CODE in send(shop, entry, payload)
    assert CODE in send(shop, entry, json.dumps(json.loads(payload) | {"prompt": ours}).encode())
    assert recorded(shop, "task") == [("kiro", TASK), ("kiro", "round average_price")]


def test_kiro_0x_sends_an_environment_and_leaves_the_input_open(shop):
    events = json.loads(sample(shop, "kiro", "environment-by-event.json"))
    prompt, stop = (json.loads(path.read_bytes()) for path in sorted(shop.root.glob(".kiro/hooks/*.kiro.hook")))
    tool = {"command": line_of(stop).replace("agentStop", "postToolUse")}  # `init` adds none: 0.x hides a tool's input
    silent, held = os.pipe()

    bundle = send(shop, prompt, silent, events["promptSubmit"])
    others = [send(shop, tool, silent, events["postToolUse"]), send(shop, stop, silent, events["agentStop"])]

    os.close(held), os.close(silent)
    assert CODE in bundle
    assert others == ["", ""]
    assert recorded(shop, "task") == [("kiro", TASK)]
    assert len(recorded(shop, "stop")) == 1
