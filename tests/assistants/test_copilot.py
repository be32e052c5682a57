"""What Copilot's own UI and VS Code send, in shapes taken from runs of both."""

import json

import pytest
from support.hosts import Answer, Chat


def skill(name, body):
    opening = f'The user explicitly invoked the "/{name}" skill. Follow its instructions now.'
    return f'{opening}\n\n<skill-context name="{name}">\n{body}\n</skill-context>'


def vs_code(shop, event, **fields):
    payload = {"timestamp": "2027-01-01T10:00:00Z", "hook_event_name": event, "session_id": "one", **fields}
    return Answer("copilot", shop.hook("copilot", payload))


def test_harness_typed_in_the_ui_gets_the_bundle_and_a_notice(shop):
    answer = Chat(shop, "copilot").prompt(skill("harness", "<harness-task>average_price crashes</harness-task>\n\nGo."))

    assert "def average_price" in answer.context and "explicitly invoked" not in answer.context
    assert ["added a bundle" in notice for notice in answer.notices] == [True]


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (skill("deploy", "Run the steps.\n\n\nARGUMENTS: to staging only"), "/deploy to staging only"),
        (
            f"{skill('deploy', 'Run the steps.')}\n\n{skill('ship', 'Pack.')}\n\nuse /deploy, /ship",
            "use /deploy, /ship",
        ),
    ],
)
def test_of_another_skill_only_what_was_typed_is_handed_on(shop, prompt, typed):
    Chat(shop, "copilot").prompt(prompt)

    handoff = Chat(shop, "claude-code", "next").prompt("continue").context

    assert typed in handoff
    assert "explicitly invoked" not in handoff and "Run the steps" not in handoff


def test_vs_code_gets_one_object_and_no_notice(shop):
    answer = vs_code(shop, "UserPromptSubmit", prompt="/harness average_price crashes")

    assert "def average_price" in json.loads(answer.done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_what_vs_code_types_into_an_open_terminal_is_guarded(shop):
    shop.write({"README.md": "unsaved work\n"})

    def decision(command):
        return vs_code(
            shop, "PreToolUse", tool_name="send_to_terminal", tool_input={"id": "8", "command": command}
        ).decision

    assert [decision("git reset --hard"), decision("y"), decision("")] == ["deny", "", ""]


@pytest.mark.parametrize("search", ["grep_search", "semantic_search"])
def test_an_edit_passes_after_a_search_whose_result_vs_code_hides(shop, search):
    shop.configure(guards={"unread_edits": "block"})
    arguments = {"filePath": str(shop.root / "src/rates.py"), "oldString": "RATE_50 = 50", "newString": "RATE_50 = 0"}
    edit = {"tool_name": "replace_string_in_file", "tool_input": arguments}

    before = vs_code(shop, "PreToolUse", **edit)
    vs_code(shop, "PostToolUse", tool_name=search, tool_input={"query": "RATE_50"}, tool_response="")

    assert (before.decision, vs_code(shop, "PreToolUse", **edit).decision) == ("deny", "")
    assert vs_code(shop, "PreToolUse", **edit, session_id="another").decision == "deny"
