"""What each assistant does its own way, with the samples that show it."""

import json
import os
import shutil
import sqlite3
import unicodedata
from contextlib import closing

import pytest
from support.histories import CONFIG, CURSOR_ID, append_rows, claude_row, claude_tool, stage_history
from support.hosts import SAMPLES, Answer, Chat, faults, sample

from context_harness.assistants.tools import ToolCall, place, with_result
from context_harness.assistants.tools.actions import events_of
from context_harness.assistants.transcripts import find_transcripts, open_transcript, read_conversation
from context_harness.base.workspace import Workspace
from context_harness.handoff.by_hand import launch_command

STRICT = {"done": "block", "edits": "block", "checks": ["npm test"]}
QUESTIONS = {"questions": [{"id": "store", "header": "Store", "question": "Which store?"}]}
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nno Redis"


@pytest.fixture
def at_home(shop, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(shop.env))
    return Workspace(str(shop.root))


def send(project, host, payload, *arguments, **options):
    return Answer(host, project.run("hook", "--assistant", host, *arguments, stdin=payload, exit_code=None, **options))


def recorded(project, kind, *fields):
    return [tuple(event.get(field) for field in fields) for event in project.journal() if event["kind"] == kind]


def details(event):
    common = ("assistant", "conversation", "time", "host_id", "text", "path", "old", "new", "start", "end", "output")
    return {name: value for name, value in event.fields().items() if name not in common}


def told(path, workspace):
    events = read_conversation(open_transcript(str(path), workspace), workspace).events
    return [(event.kind, getattr(event, "path", event.text), details(event)) for event in events]


def test_cursors_failing_check_does_not_pass_the_done_guard(shop):
    shop.configure(guards=STRICT)
    shop.commit({"src/tax.py": "RATE = 0.2\n"})
    prompt, *work, reply, stop = sample(shop, "cursor/turns/failing-check-passes-done-guard.jsonl").splitlines()
    failure = json.loads(sample(shop, "cursor/payloads/postToolUseFailure.Shell.json"))
    failure |= {key: json.loads(work[-1])[key] for key in ("conversation_id", "tool_use_id")}
    send(shop, "cursor", prompt)
    shop.write({"src/tax.py": "RATE = 0.25\n"})

    answers = [send(shop, "cursor", payload) for payload in (*work, json.dumps(failure), reply, stop)]

    assert [answer.decision for answer in answers if answer.decision] == ["block"]
    assert recorded(shop, "command", "failed")[-1] == (True,)


def test_cursors_edit_counts_once_and_needs_no_read(shop):
    shop.configure(guards=STRICT)
    shop.commit({"src/old.py": "X = 1\n"})

    answers = [
        send(shop, "cursor", line) for line in sample(shop, "cursor/turns/edit-reads-first.jsonl").splitlines()[1:]
    ]

    assert [answer.decision for answer in answers] == [""] * 4
    assert [event["kind"] for event in shop.journal()] == ["edit"]


def test_cursor_is_never_asked_as_it_may_approve_unattended(shop):
    shop.write({"README.md": "unsaved work\n"})

    assert Chat(shop, "cursor").before_command("git reset --hard").decision == "deny"


def test_a_prompt_repeated_in_cursor_counts_twice(shop):
    for _ in range(2):
        Chat(shop, "cursor").prompt("try again", generation_id="one")

    assert recorded(shop, "prompt", "text") == [("try again",)] * 2


def test_cursors_data_folder_can_be_moved(shop, at_home):
    stage_history(shop, "cursor")
    os.environ["CURSOR_DATA_DIR"] = str((shop.home / ".cursor").rename(shop.home / "moved"))

    assert [found.conversation for found in find_transcripts(at_home)] == [CURSOR_ID]


def test_a_patch_in_cursors_database_is_an_edit(shop, at_home):
    path = stage_history(shop, "cursor database")
    bubble = sample(shop, "cursor/transcripts/state.vscdb.bubble.apply_patch.json")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE cursorDiskKV SET value = ? WHERE value LIKE '%toolFormerData%'", [bubble])

    assert ("edit", "src/tax.py", {}) in told(path, at_home)


def test_a_copilot_subagents_work_is_its_parents(shop):
    shop.configure(guards=STRICT)
    shop.commit({"src/tax.py": "RATE = 0.2\n"})
    events = ["userPromptSubmitted"] * 2 + ["preToolUse", "postToolUse"] * 2 + ["agentStop"] * 2
    decisions = []
    for event, line in zip(events, sample(shop, "copilot/subagent-hooks.jsonl").splitlines(), strict=True):
        decisions.append(send(shop, "copilot", line, "--event", event).decision)
        if event == "preToolUse" and b'"edit"' in line:
            shop.write({"src/tax.py": "RATE = 0.25\n"})

    assert decisions == [""] * 7 + ["block"]
    assert recorded(shop, "prompt", "text") == [("Raise the tax rate to 25%",)]
    assert recorded(shop, "edit", "conversation") == recorded(shop, "prompt", "conversation")


def test_a_cancelled_copilot_subagent_stops_no_turn(at_home):
    assert told(SAMPLES / "copilot/transcript.subagent-abort.jsonl", at_home) == [("prompt", "Raise the tax rate", {})]


def test_vs_code_is_served_guarded_and_recorded(shop):
    shop.commit({"src/tax.py": "RATE = 0.2\n"})
    command = json.loads(sample(shop, "copilot/vscode/PreToolUse.run_in_terminal.json"))
    prompt = command | {"hook_event_name": "UserPromptSubmit", "prompt": "/harness fix average_price"}
    failed = {"tool_input": {"command": "npm test"}, "tool_response": "1 failing\n\nCommand exited with code 1"}

    bundle, refusal = (send(shop, "copilot", json.dumps(p)).json["hookSpecificOutput"] for p in (prompt, command))
    send(shop, "copilot", sample(shop, "copilot/vscode/PostToolUse.replace_string_in_file.json"))
    send(shop, "copilot", json.dumps(command | failed | {"hook_event_name": "PostToolUse"}))

    assert "def average_price" in bundle["additionalContext"]
    assert refusal["permissionDecision"] == "deny"
    assert recorded(shop, "edit", "assistant", "path", "new") == [("copilot", "src/tax.py", "RATE = 0.25")]
    assert recorded(shop, "command", "output", "exit_code") == [("1 failing", 1)]


def test_vs_codes_saved_conversation_is_found(shop, at_home):
    storage = shop.home / CONFIG / "Code/User/workspaceStorage/1f"
    (storage / "GitHub.copilot-chat/transcripts").mkdir(parents=True)
    (storage / "workspace.json").write_text(json.dumps({"folder": shop.root.as_uri()}))
    edits = {"replacements": [{"filePath": str(shop.root / "src/cart.py"), "oldString": "a", "newString": "b"}]}
    call = {"toolCallId": "t1", "toolName": "multi_replace_string_in_file", "arguments": edits, "success": True}
    rows = [("user.message", {"content": "fix it"}), ("tool.execution_start", call), ("tool.execution_complete", call)]
    append_rows(storage / "GitHub.copilot-chat/transcripts/s1.jsonl", *({"type": t, "data": d} for t, d in rows))

    [found] = find_transcripts(at_home)

    assert [event.text or event.path for event in read_conversation(found, at_home).events] == ["fix it", "src/cart.py"]
    assert find_transcripts(at_home, since=found.updated + 1) == []


@pytest.mark.parametrize("tool", ["control_bash_process", "execute_cmd"])
def test_kiros_other_shell_tools_are_guarded(shop, tool):
    payload = sample(shop, "kiro/payloads/PreToolUse.control_bash_process.json")

    assert send(shop, "kiro", payload.replace(b"control_bash_process", tool.encode())).decision == "deny"


def test_kiros_usage_limit_is_read_from_its_transcript(shop, at_home):
    path = shop.home / "messages.jsonl"
    path.write_bytes(sample(shop, "kiro/transcripts/limit-no-stop/messages.jsonl"))

    events = told(path, at_home)

    assert [kind for kind, _, _ in events] == ["prompt", "reply", "edit", "stop"]
    assert events[-1][1:] == ("You have reached your monthly usage limit.", {"cause": "limit"})


def test_continue_after_kiros_limit_brings_the_diagnosis_and_the_edit(shop):
    shop.commit({"src/tax.py": "RATE = 0.2\n"})
    send(shop, "kiro", sample(shop, "kiro/transcripts/limit-no-stop/prompt.json"))
    shop.write({"src/tax.py": "RATE = 0.25\n"})
    folder = shop.home / ".kiro/sessions/shop/sess_1"
    folder.mkdir(parents=True)
    for name in ("session.json", "messages.jsonl"):
        saved = sample(shop, f"kiro/transcripts/limit-no-stop/{name}")
        (folder / name).write_bytes(saved.replace(b'"timestamp"', b'"long ago"'))

    handoff = Chat(shop, "opencode").prompt("continue").context

    assert "total() ignores quantity" in handoff
    assert "usage limit" in handoff
    assert "src/tax.py" in handoff


def test_kiros_to_do_list_gives_the_open_items(at_home):
    events = told(SAMPLES / "kiro/transcripts/v2-todo_list.jsonl", at_home)

    assert [text for kind, text, _ in events if kind == "todo"] == ["fix the rate\nfix the totals", "fix the totals"]


def test_kiro_is_launched_with_our_agent_once_it_is_there(shop, at_home, monkeypatch):
    monkeypatch.chdir(shop.root)
    monkeypatch.setattr(shutil, "which", str)
    assert launch_command("kiro")[:-1] == ["kiro-cli", "chat"]

    shop.write({".kiro/agents/harness.json": {}})

    assert launch_command("kiro")[:-1] == ["kiro-cli", "chat", "--agent", "harness"]


def test_geminis_compression_adds_no_words(at_home):
    events = [(kind, text) for kind, text, _ in told(SAMPLES / "gemini/compressed.jsonl", at_home)]

    assert events == [("prompt", "Fix the totals"), ("reply", "ok"), ("compact", ""), ("prompt", "go on")]


def test_devins_work_is_not_credited_to_claude_code(shop):
    send(shop, "claude-code", sample(shop, "claude-code/hook-UserPromptSubmit.json"), env={"DEVIN_PROJECT_DIR": "."})

    assert (shop.journal(), faults(shop)) == ([], [])


def test_opencodes_export_is_a_transcript(at_home):
    events = told(SAMPLES / "opencode/export.json", at_home)

    assert [(kind, fields.get("exit_code")) for kind, _, fields in events] == [
        ("prompt", None),
        ("command", 0),
        ("command", 1),
        ("reply", None),
    ]


def test_claude_codes_plans_and_words_in_mid_turn_are_kept(shop, at_home):
    queued = [{"type": "queue-operation", "operation": name, "content": "no cache"} for name in ("enqueue", "remove")]
    path = append_rows(
        shop.home / "chat.jsonl",
        *claude_tool("p1", "ExitPlanMode", {"plan": "Use Redis"}, REFUSAL, failed=True),
        *queued,
        claude_row("assistant", "Right."),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "no cache"}},
        claude_row("user", "A colleague's report", origin={"kind": "peer"}),
        *claude_tool("p2", "ExitPlanMode", {"plan": "Use files"}, "User has approved your plan."),
        claude_tool("p3", "ExitPlanMode", {"plan": "Use both"})[0],
    )

    assert told(path, at_home) == [
        ("plan", "Use Redis", {"approved": False}),
        ("prompt", "no Redis", {}),
        ("prompt", "no cache", {}),
        ("reply", "Right.", {}),
        ("plan", "Use files", {"approved": True}),
        ("plan", "Use both", {}),
    ]


def test_a_claude_code_subagents_calls_count_but_not_its_prompt(shop, at_home):
    inner = [claude_row("user", "Run the tests"), *claude_tool("t1", "Bash", {"command": "pytest"}, "1 passed")]
    rows = [{"type": "progress", "data": {"type": "agent_progress", "message": message}} for message in inner]

    events = told(append_rows(shop.home / "chat.jsonl", claude_row("user", "is it green?"), *rows), at_home)

    assert events == [("prompt", "is it green?", {}), ("command", "pytest", {"exit_code": 0})]


def test_words_typed_to_refuse_a_call_reach_the_journal_at_the_stop(shop):
    path, chat = stage_history(shop, "claude-code"), Chat(shop, "claude-code", "s1")
    call, result = claude_tool("t1", "Bash", {"command": "pip install redis"}, REFUSAL, failed=True)
    rows = [claude_row("user", "add a cache", cwd=str(shop.root)), call, result | {"promptId": "p1"}]
    path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))
    chat.prompt("add a cache")

    chat.stop(prompt_id="p1", transcript_path=str(path))

    assert recorded(shop, "prompt", "text") == [("add a cache",), ("no Redis",)]


def test_a_command_that_codex_left_running_keeps_its_place_before_the_reply(shop, at_home):
    items = [
        {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "npm start"}', "call_id": "c"},
        {"type": "function_call_output", "call_id": "c", "output": "Process running with session ID 7\nOutput:\n"},
        {"type": "message", "role": "assistant", "content": "It runs."},
    ]
    rows = [{"type": "response_item", "payload": item} for item in items]

    events = told(append_rows(shop.home / "chat.jsonl", {"type": "session_meta"}, *rows), at_home)

    assert [text for _, text, _ in events] == ["npm start", "It runs."]


def test_geminis_plan_comes_from_its_file(shop, at_home):
    shop.write({"plans/cache.md": "Use Redis"})
    result = f"Plan rejected. User feedback: no Redis\n\nThe plan is stored at: {shop.root / 'plans/cache.md'}\nRevise."

    plan, answer = events_of(with_result(ToolCall("exit_plan_mode", {}, assistant="gemini"), result), at_home)

    assert (plan.text, details(plan), answer.text) == ("Use Redis", {"approved": False}, "no Redis")


@pytest.mark.parametrize(
    ("host", "tool", "arguments", "result"),
    [
        ("claude-code", "AskUserQuestion", QUESTIONS, {"answers": {"Which store?": "Files"}}),
        (
            "claude-code",
            "AskUserQuestion",
            QUESTIONS,
            'User has answered your questions: "Which store?"="Files". Go on.',
        ),
        ("codex", "request_user_input", QUESTIONS, '{"answers": {"store": {"answers": ["Files"]}}}'),
        ("gemini", "ask_user", QUESTIONS, {"llmContent": '{"answers": {"0": "Files"}}'}),
        ("copilot", "ask_user", {"question": "Which store?"}, "User selected: Files"),
        (
            "copilot",
            "vscode_askQuestions",
            QUESTIONS,
            '{"answers": {"Store": {"selected": ["Files"], "skipped": false}}}',
        ),
        ("opencode", "question", QUESTIONS, {"metadata": {"answers": [["Files"]]}}),
    ],
)
def test_an_answer_in_a_dialog_comes_with_its_question(at_home, host, tool, arguments, result):
    [event] = events_of(with_result(ToolCall(tool, arguments, assistant=host), result), at_home)

    assert (event.kind, event.text, details(event)) == ("answer", "Files", {"question": "Which store?"})


BACKGROUND, INTERRUPTED = {"background": True, "job": "7"}, {"interrupted": True}


@pytest.mark.parametrize(
    ("host", "tool", "result", "failed", "data"),
    [
        ("claude-code", "Bash", {"stdout": "1 passed", "backgroundTaskId": "7"}, False, BACKGROUND),
        ("claude-code", "Bash", {"stdout": "1 passed", "interrupted": True}, False, INTERRUPTED),
        (
            "claude-code",
            "Bash",
            "Exit code 137\n[Request interrupted by user for tool use]\n1 passed",
            True,
            INTERRUPTED,
        ),
        ("claude-code", "Bash", "Exit code 143\nCommand timed out after 2m", True, INTERRUPTED),
        ("codex", "exec_command", "aborted by user after 3.1s", False, INTERRUPTED),
        ("gemini", "run_shell_command", "Command moved to background (PID: 7). Output hidden.", False, BACKGROUND),
        ("gemini", "run_shell_command", "Command was cancelled by user before it could complete.", False, INTERRUPTED),
        ("copilot", "bash", "<command started in background with shellId: 7>", False, BACKGROUND),
        ("copilot", "run_in_terminal", "Command is running in terminal with ID=7", False, BACKGROUND),
        ("opencode", "bash", {"output": "<shell_metadata>\nUser aborted the command"}, False, INTERRUPTED),
    ],
)
def test_a_command_that_did_not_finish_has_no_exit_code(at_home, host, tool, result, failed, data):
    [event] = events_of(with_result(ToolCall(tool, {"command": "pytest"}, assistant=host), result, failed), at_home)

    assert (event.exit_code, details(event)) == (None, data)


def test_a_command_has_its_folder(shop, at_home):
    calls = [ToolCall("Bash", {"command": "pytest"}, cwd=str(cwd)) for cwd in (shop.root, shop.root / "src", shop.home)]

    assert [events_of(call, at_home)[0].cwd for call in calls] == [".", "src", ".."]


@pytest.mark.parametrize("path", ["/c/Work/a.py", "\\\\?\\c:\\Work\\a.py", "/c%3A/Work/a.py", "file:///c%3A/Work/a.py"])
def test_each_spelling_of_a_windows_path_is_the_same(monkeypatch, path):
    monkeypatch.setattr(place, "_ON_WINDOWS", True)

    assert place.portable(path) == "c:/Work/a.py"


@pytest.mark.parametrize("root", ["Tienda ñ", "Tienda Ã±", "Tienda \ufffd", "Tienda ?", "Tienda n\u0303"])
def test_an_edit_is_placed_however_its_accents_arrive(tmp_path, root):
    (tmp_path / "Tienda ñ").mkdir()
    (tmp_path / "Tienda ñ/año\u00a01.py").touch()
    project = place.Place(Workspace(str(tmp_path.resolve() / "Tienda ñ")))
    name = unicodedata.normalize("NFD", "año\u00a01.py")

    assert project.relative(str(tmp_path.resolve() / root / name)) == "año\u00a01.py"
    assert project.relative(str(tmp_path.resolve() / "Otra ñ" / name)) is None
