import json
import random

import pytest
from support.hosts import HOSTS, Answer, Chat, faults, sample
from support.project import Project

from context_harness.assistants.prompts import parse_invocation

TASK = 'average_price "crashes" on `[]`; it\'s $(touch x) é'


@pytest.mark.parametrize("host", HOSTS)
def test_harness_gets_the_bundle_and_other_prompts_get_nothing(shop, host):
    shop.configure()
    chat = Chat(shop, host)

    answer = chat.prompt(f"/harness {TASK}")

    assert answer.context == shop.read(".context-harness/active-bundle.md")
    assert TASK in answer.context
    assert "return sum(prices) / len(prices)" in answer.context
    assert chat.prompt("what does /harness do?").context == ""
    assert json.loads(shop.read(".context-harness/session.json"))["assistantsUsed"] == [host]
    assert faults(shop) == []


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("/harness fix it", ("fix it", False)),
        ("  /Harness\r\nfix it\n", ("fix it", False)),
        ("$harness fix it", ("fix it", False)),
        ("[$harness](/shop/.codex/skills/harness/SKILL.md) fix it", ("fix it", False)),
        ("/harness", ("", False)),
        ("/harness --new", ("", True)),
        ("/harness --new fix it", ("fix it", True)),
        ("/harness --newline is ignored", ("--newline is ignored", False)),
        ("Skill:\n<harness-task>--new a\n</harness-task> b</harness-task>\nUse it.", ("a\n</harness-task> b", True)),
        ("<harness-task>$ARGUMENTS</harness-task>\nUse the bundle.", ("", False)),
        ("/harnesses", None),
        ("/harness/notes.md is stale", None),
        ("why is <harness-task>x</harness-task> there?", None),
        ("", None),
    ],
)
def test_what_counts_as_harness(prompt, expected):
    assert parse_invocation(prompt) == expected


def test_any_task_survives_typing_and_expansion():
    generator = random.Random(1)
    pieces = ["a", " ", "\n", "$", "/harness", "<harness-task>", "</harness-task>", "`", "é", "--new"]
    for _ in range(2000):
        task = "x" + "".join(generator.choices(pieces, k=8)) + "y"
        for prompt in (f"/harness {task}", f"<harness-task>{task}</harness-task>\n\nUse the bundle."):
            assert parse_invocation(prompt) == (task, False)


def test_a_bare_harness_refreshes_the_task_and_new_starts_a_session(shop):
    chat = Chat(shop, "claude-code")
    chat.prompt("/harness average_price crashes")
    shop.write({"src/cart.py": "def average_price(prices):\n    return mean(prices)\n"})

    refreshed = chat.prompt("/harness").context
    fresh = chat.prompt("/harness --new lower the rates").context

    assert "average_price crashes" in refreshed
    assert "mean(prices)" in refreshed
    assert "average_price crashes" not in fresh
    assert len(list(shop.root.glob(".git/context-harness/journals/*.jsonl"))) == 2


def test_a_larger_budget_is_capped_at_the_hosts_limit(shop):
    body = "".join(f"    discount_{number} = coupon_discount('é', {number})\n" for number in range(40))
    shop.commit({f"src/coupon_{n}.py": f"def coupon_discount_{n}():\n{body}" for n in range(10)})
    shop.configure(budget=50_000)

    bundle = Chat(shop, "codex").prompt("$harness the coupon discount is wrong").context

    assert 2_000 < len(bundle.encode()) <= 10_000


def test_the_first_prompt_in_another_assistant_gets_a_handoff_once_with_a_notice(shop):
    first = Chat(shop, "codex")
    first.prompt("average_price crashes on an empty cart")
    first.stop(last_assistant_message="It divides by len(prices), which is 0.")
    second = Chat(shop, "claude-code", "two")

    answer = second.prompt("continue")

    assert "divides by len(prices)" in answer.context
    assert "Codex" in answer.json["systemMessage"]
    assert second.prompt("go on").done.stdout == ""


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_the_task_is_restored_after_a_compaction(shop, host):
    chat = Chat(shop, host)
    chat.prompt("average_price crashes on an empty cart")

    answer = chat.send("SessionStart", source="compact")

    assert answer.json["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    assert "average_price crashes on an empty cart" in answer.context


def test_cursor_gets_it_back_with_the_next_prompt_only(shop):
    chat = Chat(shop, "cursor")
    chat.prompt("average_price crashes on an empty cart")
    chat.send("preCompact", trigger="auto")

    assert "average_price crashes on an empty cart" in chat.prompt("go on").context
    assert chat.prompt("and then?").context == ""


@pytest.mark.parametrize("lines", [("cursor", "claude-code"), ("claude-code", "cursor"), ("cursor", "cursor")])
def test_cursor_firing_two_hooks_injects_and_records_once(shop, lines):
    payload = sample(shop, "cursor/payloads/beforeSubmitPrompt.json")

    answers = [Answer("cursor", shop.run("hook", "--assistant", line, stdin=payload)) for line in lines]

    assert [bool(answer.context) for answer in answers] == [True, False]
    assert [(event["kind"], event["assistant"]) for event in shop.journal()] == [
        ("task", "cursor"),
        ("bundle", "cursor"),
    ]


def test_a_command_that_two_hooks_report_is_recorded_once_each_time_it_runs(shop):
    chat = Chat(shop, "cursor")
    imported = chat.payload("postToolUse", tool_name="Shell", tool_input={"command": "pytest"}, tool_output="{}")

    for _ in range(2):
        chat.after_command("pytest", "1 passed")
        shop.hook("claude-code", imported)

    assert [event["text"] for event in shop.journal()] == ["pytest", "pytest"]


def test_claude_code_started_from_copilot_is_still_claude_code(shop):
    Chat(shop, "claude-code").prompt("hello", env={"COPILOT_CLI": "1", "CLAUDE_CODE_SESSION_ID": "one"})

    assert shop.journal()[0]["assistant"] == "claude-code"


def test_a_model_that_left_the_project_is_still_recorded_in_it(shop):
    Chat(shop, "claude-code").prompt("hello", cwd=str(shop.home), env={"CLAUDE_PROJECT_DIR": str(shop.root / "src")})

    assert shop.journal()[0]["text"] == "hello"
    assert not (shop.home / ".context-harness").exists()


def test_the_session_view_follows_a_new_task_or_assistant_before_the_turn_ends(shop):
    def view():
        return json.loads(shop.read(".context-harness/session.json"))

    shop.configure()
    chat = Chat(shop, "codex")
    chat.prompt("continue")
    chat.stop()
    chat.prompt("fix the average price of an empty cart")
    assert "average price" in view()["handoffMessage"]

    chat.edit("src/cart.py", "len(prices)", "max(len(prices), 1)")
    chat.stop()
    Chat(shop, "gemini", "two").prompt("continue")
    assert view()["assistantsUsed"] == ["codex", "gemini"]

    chat.prompt("go on")
    assert "average price" in view()["handoffMessage"]


def test_the_session_view_follows_the_conversation_that_speaks(shop):
    shop.configure()
    chat = Chat(shop, "codex")
    chat.prompt("fix the average price of an empty cart")
    chat.edit("src/cart.py", "len(prices)", "max(len(prices), 1)")
    chat.stop()
    Chat(shop, "codex", "two").prompt("/harness --new rename the rates module")

    chat.prompt("go on")

    assert "average price" in json.loads(shop.read(".context-harness/session.json"))["handoffMessage"]


def test_a_payload_that_powershell_passed_on_as_utf_16_is_understood(tmp_path):
    project = Project(tmp_path, "tienda ñ")
    project.git("init", "-q")
    payload = {"hook_event_name": "UserPromptSubmit", "cwd": str(project.root), "prompt": "el café falla"}

    project.run("hook", "--assistant", "codex", stdin=json.dumps(payload, ensure_ascii=False).encode("utf-16"))

    assert [event["text"] for event in project.journal()] == ["el café falla"]
