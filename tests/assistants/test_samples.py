import json

import pytest
from support.hosts import SAMPLES, Answer, faults, sample

CART = {"path": "src/cart.py"}
TASK = {"kind": "task", "text": "fix the crash in src/cart.py when the price list is empty"}
PROMPT = [{"kind": "prompt", "text": "fix the cart test"}]
EDIT = [{"kind": "edit", **CART}]
PASSED = [{"kind": "command", "text": "sh check.sh", "output": "3 passed", "exit_code": 0}]
FAILED = [{"kind": "command", "text": "sh check.sh", "output": "1 failed\nAssertionError: total", "exit_code": 1}]
STOP = [{"kind": "reply", "text": "Fixed; 3 tests pass."}, {"kind": "stop"}]
BUNDLE = [TASK, {"kind": "bundle"}]
RECORDED = {
    "claude-code/hook-UserPromptSubmit.json": PROMPT,
    "claude-code/hook-PostToolUse.json": PASSED,
    "claude-code/hook-PostToolUseFailure.json": FAILED,
    "claude-code/hook-PostToolUse-edit.json": EDIT,
    "claude-code/hook-SessionStart-compact.json": [{"kind": "compact"}, {"kind": "told", "form": "restored"}],
    "claude-code/hook-Stop.json": STOP,
    "codex/hook-UserPromptSubmit.json": PROMPT,
    "codex/hook-PostToolUse.json": [{"kind": "command", "output": "3 passed\n", "exit_code": None}],
    "codex/hook-PostToolUse-failed.json": [{"kind": "command", "exit_code": None}],
    "codex/hook-PostToolUse-edit.json": EDIT,
    "codex/hook-Stop.json": STOP,
    "gemini/hook-BeforeAgent.json": PROMPT,
    "gemini/hook-AfterTool.json": PASSED,
    "gemini/hook-AfterTool-failed.json": FAILED,
    "gemini/hook-AfterTool-edit.json": EDIT,
    "gemini/hook-AfterAgent.json": STOP,
    "copilot/hook-userPromptSubmitted.json": [{"kind": "prompt", "text": "run the tests"}],
    "copilot/hook-postToolUse-failed.json": [{"kind": "command", "output": "1 failed\nboom", "exit_code": 1}],
    "copilot/hook-PostToolUse-from-claude-settings.json": [{"kind": "command", "output": "REAL2", "exit_code": 0}],
    "cursor/payloads/beforeSubmitPrompt.json": BUNDLE,
    "cursor/payloads/beforeSubmitPrompt.windows.bin": [{"text": "corrige el cálculo del envío"}, {"kind": "bundle"}],
    "cursor/payloads/afterAgentResponse.json": [{"kind": "reply"}],
    "cursor/payloads/afterFileEdit.json": EDIT,
    "cursor/payloads/afterShellExecution.json": [{"text": "npm test", "exit_code": None}],
    "cursor/payloads/beforeSubmitPrompt.sdk-generation-id.json": [{"kind": "task"}, {"kind": "bundle"}],
    "cursor/payloads/postToolUse.Shell.json": [{"text": "true", "exit_code": 0}],
    "cursor/payloads/postToolUseFailure.Shell.json": [{"text": "npm test", "exit_code": None}],
    "cursor/payloads/postToolUse.Delete.json": [{"kind": "edit", "path": "src/old.py"}],
    "cursor/payloads/postToolUse.Read.three-lines-only.json": [{"kind": "read", **CART}],
    "kiro/payloads/v2-stop.assistant_response.json": [{"text": "total() ignores quantity."}, {"kind": "stop"}],
    "claude-code/hook-UserPromptSubmit-notice.json": [{"kind": "job_end", "exit_code": 3}],
    "cursor/payloads/stop.json": [{"kind": "stop", "text": "ended with an error"}],
    "kiro/payloads/UserPromptSubmit.json": BUNDLE,
    "kiro/payloads/userPromptSubmit.skill.json": BUNDLE,
    "kiro/payloads/PostToolUse.no-input.json": [{"kind": "command", "exit_code": 1}],
}
PAYLOADS = sorted(
    path.relative_to(SAMPLES).as_posix()
    for path in [*SAMPLES.glob("*/hook-*"), *SAMPLES.glob("*/payloads/*")]
    if path.name not in ("environment-by-event.json", "PreToolUse.control_bash_process.json")
)


@pytest.mark.parametrize("name", PAYLOADS)
def test_every_sample_payload_is_recorded_and_answered(shop, name):
    host, expected = name.split("/")[0], RECORDED.get(name, [])
    line = ["claude-code"] if "claude-settings" in name else [host]
    line += ["--event", name.removesuffix(".json").split("-")[1]] if line == ["copilot"] else []

    answer = Answer(host, shop.run("hook", "--assistant", *line, stdin=sample(shop, name)))

    events = [event for event in shop.journal() if event["kind"] != "synced"]
    assert len(events) == len(expected)
    assert [{key: event.get(key) for key in keys} for event, keys in zip(events, expected, strict=True)] == expected
    assert {event["assistant"] for event in events} <= {host}
    assert (answer.decision, faults(shop)) == ("", [])
    if len(expected) == 2 and expected[1] == {"kind": "bundle"}:
        assert answer.context.startswith("# Context bundle")
    elif host == "cursor":
        assert answer.done.stdout == "{}\n"
    elif answer.is_invited:
        assert answer.context == ""
    elif "compact." not in name:
        assert answer.done.stdout == ""


def test_codexs_exit_code_comes_from_its_transcript(shop):
    payload = json.loads(sample(shop, "codex/hook-PostToolUse-failed.json"))
    item = {"type": "CommandExecution", "id": payload["tool_use_id"], "exit_code": 3}
    rows = [{"payload": {"item": item}}, {"payload": {"item": item | {"id": "other", "exit_code": 0}}}]
    transcript = shop.home / "rollout.jsonl"
    transcript.write_text("".join(json.dumps(row) + "\n" for row in rows) + f'{{"cut": "{item["id"]}')

    shop.hook("codex", payload | {"transcript_path": str(transcript)})

    assert shop.journal()[0]["exit_code"] == 3


def kiro_saves(project, conversation, *payloads):
    folder = project.home / ".kiro/sessions/shop" / conversation
    folder.mkdir(parents=True)
    (folder / "session.json").write_text(json.dumps({"id": conversation, "workspacePaths": [str(project.root)]}))
    rows = ({"id": f"m{number}", "payload": payload} for number, payload in enumerate(payloads))
    (folder / "messages.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("common", [{"session_id": "sess_1"}, {}])
def test_kiros_reply_and_edits_come_from_its_transcript_once_and_count_for_done(shop, common):
    shop.configure(guards={"done": "block", "checks": ["pytest"]})
    shop.hook("kiro", common | {"hook_event_name": "UserPromptSubmit", "prompt": "fix it"})
    kiro_saves(
        shop,
        "sess_1",
        {"type": "user", "content": "fix it"},
        {"type": "tool_call", "toolCallId": "1", "toolName": "fs_write", "args": {"path": "src/cart.py", "text": "x"}},
        {"type": "tool_result", "toolCallId": "1", "content": "Created", "success": True},
        {"type": "assistant", "operationType": "Say", "content": "It divided by zero."},
    )

    first, second = (shop.hook("kiro", common | {"hook_event_name": "Stop"}).stdout for _ in range(2))

    assert (json.loads(first)["decision"], second) == ("block", "")
    assert [event["kind"] for event in shop.journal() if event["kind"] != "synced"] == [
        "prompt",
        "edit",
        "reply",
        "verdict",
        "verdict",
        "stop",
    ]
    assert shop.journal()[2]["text"] == "It divided by zero."


def test_without_an_id_kiros_transcript_of_other_work_is_left_alone(shop):
    shop.hook("kiro", {"hook_event_name": "userPromptSubmit", "prompt": "fix it"})
    kiro_saves(shop, "sess_1", {"type": "user", "content": "other work"}, {"type": "assistant", "content": "Did it."})

    shop.hook("kiro", {"hook_event_name": "stop"})

    assert [event["kind"] for event in shop.journal() if event["kind"] != "synced"] == ["prompt", "stop"]
