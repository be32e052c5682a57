"""What a transcript or a hook says really happened: rewinds, forks, plans, whose words, and what came from outside."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.histories import CONFIG, CURSOR_ID, SAMPLES, append_rows, claude_row, claude_tool, stage_history

from context_harness.assistants.hooks import HookCall, load_hooks, true_caller
from context_harness.assistants.tools import ToolCall, with_result
from context_harness.assistants.tools.actions import events_of
from context_harness.assistants.transcripts import find_transcripts, open_transcript, read_conversation
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace
from context_harness.events import Elsewhere, Fetched, Plan, Skill, Told

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TASK = "checkout crashes for guests"
PLAN = "# Plan\n1. Default the region to north for guests."
THREAD, FORK = "44444444-4444-4444-8444-444444444444", "66666666-6666-4666-8666-666666666666"
DAY = ".codex/sessions/2027/01/01"
BUILD = (
    "Zones\n\nImplement the plan as specified, it is attached for your reference. Do NOT edit the plan file itself.\n\n"
    "To-do's from the plan have already been created. Do not create them again."
)


@pytest.fixture
def here(shop, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(shop.env))
    return Workspace(str(shop.root))


def lay_out(shop, sample, folder, count=9):
    """Copy a sample's transcripts into the home folder, and return their paths."""
    (shop.home / folder).mkdir(parents=True, exist_ok=True)
    files = sorted(path for path in (SAMPLES / sample).iterdir() if path.name != "hooks.jsonl")[:count]
    for path in files:
        (shop.home / folder / path.name).write_text(path.read_text().replace("/home/dev/shop", shop.root.as_posix()))
    return [shop.home / folder / path.name for path in files]


def read(path, workspace):
    return read_conversation(open_transcript(str(path), workspace), workspace)


def read_rows(shop, *rows):
    return read(append_rows(shop.home / "chat.jsonl", *rows), Workspace(str(shop.root)))


def story(conversation):
    return [(event.kind, getattr(event, "path", event.text)) for event in conversation.events]


def hook(host, event, **payload):
    hooks = load_hooks(host)
    return hooks.read(HookCall(host, event, hooks.events[event]), payload)


def codex_event(kind, when=None, **payload):
    return {"type": "event_msg", "timestamp": when, "payload": {"type": kind, **payload}}


def codex_item(kind, **item):
    return codex_event("item_completed", item={"type": kind, **item})


def codex_meta(**about):
    return {"type": "session_meta", "payload": {"id": THREAD, **about}}


def cursor_row(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}


def done(workspace, name, arguments, result="", host="claude-code", failed=False):
    call = with_result(ToolCall(name, arguments, assistant=host), result, failed)
    return [event.replace(assistant="") for event in events_of(call, workspace)]


# Rewinds, blocks and forks


def test_a_rewound_turn_loses_its_words_and_keeps_its_edits_and_commands(shop):
    rows = [claude_row("user", "first", "u1"), claude_row("assistant", "done", "a1", "u1")]
    rows += [claude_row("user", "abandoned", "u2", "a1"), *claude_tool("r", "Read", {"file_path": "a.py"})]
    rows += [
        *claude_tool("e", "Write", {"file_path": "a.py", "content": "x"}),
        *claude_tool("c", "Bash", {"command": "make"}),
    ]
    rows += [claude_row("user", "also abandoned", "u3", "a1"), claude_row("user", "second", "u4", "a1")]

    conversation = read_rows(shop, *rows)

    assert [text for _, text in story(conversation)] == ["first", "done", "a.py", "make", "second"]
    assert conversation.dropped == ["abandoned", "also abandoned"]


def test_a_rewind_to_the_start_of_a_long_conversation_names_every_prompt(shop):
    rows = [claude_row("user", f"step {n}", f"u{n}", f"u{n - 1}") for n in range(2_000)]

    conversation = read_rows(shop, *rows, claude_row("user", "anew", "x", "u0"))

    assert story(conversation) == [("prompt", "step 0"), ("prompt", "anew")]
    assert conversation.dropped == [f"step {n}" for n in range(1, 2_000)]


def test_claude_codes_rewind_keeps_the_conversation(shop, here):
    conversation = read(lay_out(shop, "claude-code/rewind", "saved")[0], here)

    assert (conversation.dropped, conversation.parent) == (["now rewrite everything in Rust"], "")


def test_a_plan_approved_with_a_cleared_context_names_its_parent(shop, here):
    planned, cleared = lay_out(shop, "claude-code/plan-then-clear", "saved")
    cleared.write_text(cleared.read_text().replace('"planFeedback": ""', '"planFeedback": "no new tables"'))

    conversation = read(cleared, here)

    assert conversation.parent == planned.stem
    assert story(conversation) == [("plan", PLAN), ("prompt", "no new tables"), ("reply", "Implemented.")]


@pytest.mark.parametrize(
    ("files", "thread", "parent", "dropped"),
    [(2, THREAD, "", ["now rewrite everything in Rust"]), (3, FORK, THREAD, [])],
)
def test_codexs_rewind_and_fork_follow_their_bases(shop, here, files, thread, parent, dropped):
    first, *_ = lay_out(shop, "codex/rewind-then-fork", DAY, files)
    (shop.home / ".codex/archived_sessions").mkdir()
    first.rename(shop.home / ".codex/archived_sessions" / first.name).touch()

    [transcript] = [found for found in find_transcripts(here) if found.conversation == thread]
    conversation = read_conversation(transcript, here)

    assert [text for kind, text in story(conversation) if kind == "prompt"] == [TASK, "only add a None check"]
    assert (conversation.parent, conversation.dropped) == (parent, dropped)


def test_a_codex_thread_rewound_to_its_start_drops_all_before(shop, here):
    lay_out(shop, "codex/rewind-then-fork", DAY, 2)
    path = shop.home / DAY / f"rollout-2027-01-01T10-00-09-{THREAD}_{FORK}.jsonl"

    conversation = read(append_rows(path, codex_meta(), codex_item("UserMessage", content="anew")), here)

    assert story(conversation) == [("prompt", "anew")]
    assert sorted(conversation.dropped) == [TASK, "now rewrite everything in Rust", "only add a None check"]


def test_compressed_codex_threads_are_read_and_a_cut_one_is_named(shop, here):
    for path in lay_out(shop, "codex/rewind-then-fork", DAY, 2):
        packed = path.with_suffix(".jsonl.zst")
        packed.write_bytes(zstd.compress(path.read_bytes()))
        path.unlink()
    [transcript] = find_transcripts(here)

    assert story(read_conversation(transcript, here))[0] == ("prompt", TASK)
    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(HarnessError, match="damaged or cut"):
        read_conversation(transcript, here)


def test_a_codex_import_holds_only_what_came_after(shop, here):
    (shop.home / DAY).mkdir(parents=True)
    copy = {"imported_thread_id": THREAD, "source_path": "/home/dev/.claude/projects/shop/c1.jsonl"}
    append_rows(shop.home / ".codex/external_agent_session_imports.json", {"records": [copy]})
    rows = [codex_event("task_started", turn_id="external-import-turn-1"), codex_event("user_message", message=TASK)]
    rows += [codex_event("agent_message", message="<EXTERNAL SESSION IMPORTED>"), codex_event("task_complete")]
    rows += [codex_event("task_started", turn_id="t2"), codex_event("user_message", message="now test it")]

    conversation = read(append_rows(shop.home / DAY / "rollout-1.jsonl", codex_meta(), *rows), here)

    assert (story(conversation), conversation.parent) == ([("prompt", "now test it")], "c1")


# Codex's plans, goals and pastes


def test_codexs_plan_is_open_until_its_button_approves_it(shop, here):
    [path] = lay_out(shop, "codex/plan", DAY)
    approved = read(path, here)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:5]))

    stop = hook("codex", "Stop", last_assistant_message=None, transcript_path=str(path))
    button = hook("codex", "UserPromptSubmit", prompt="Implement the plan.", transcript_path=str(path))

    assert story(approved) == [("prompt", TASK), ("plan", PLAN), ("reply", "Implemented.")]
    assert (read(path, here).events[1].approved, approved.events[1].approved) == (None, True)
    assert stop.in_transcript
    assert (button.text, button.events, button.in_transcript) == ("", (Plan(text=PLAN, approved=True),), True)


def test_the_buttons_words_are_the_persons_where_no_plan_was_proposed(shop):
    conversation = read_rows(shop, codex_meta(), codex_item("UserMessage", content="Implement the plan."))

    assert story(conversation) == [("prompt", "Implement the plan.")]
    assert hook("codex", "UserPromptSubmit", prompt="Implement the plan.").text == "Implement the plan."


def test_a_codex_goal_counts_once_and_a_long_one_comes_from_its_file(shop):
    file = shop.home / ".codex/attachments" / THREAD / "goal-objective.md"
    file.parent.mkdir(parents=True)
    file.write_text("rework the cart")
    goals = [TASK, TASK, f"Read the Codex goal objective file at {file} before continuing."]
    rows = [
        row
        for goal in goals
        for row in (
            codex_event("thread_goal_updated", goal={"objective": goal}),
            codex_item("AgentMessage", content="On it."),
        )
    ]

    conversation = read_rows(shop, codex_meta(), *rows)

    assert [text for kind, text in story(conversation) if kind == "prompt"] == [TASK, "rework the cart"]


def test_a_long_paste_is_the_request_or_else_goes_with_it(shop):
    file = shop.home / ".codex/attachments" / THREAD / "pasted-text.txt"
    file.parent.mkdir(parents=True)
    file.write_text("KeyError: zone\n", "utf-8-sig")
    (shop.home / "diary.txt").write_text("private")
    above = f"\n# Files mentioned by the user:\n\n## Pasted text.txt: {file}\n\n## a: {shop.home / 'diary.txt'}\n\n"
    alone, asked = (f"{above}## My request for Codex:\n{words}\n" for words in ("", "why?"))

    twice = read_rows(shop, codex_meta(), *[codex_item("UserMessage", content=asked)] * 2)

    assert hook("codex", "UserPromptSubmit", prompt=alone).text == "KeyError: zone"
    assert [kind for kind, _ in story(twice)] == ["prompt", "fetched"]
    assert (twice.events[0].text, twice.events[1].origin) == ("why?", str(file))


def test_codexs_interrupt_ends_the_turn():
    assert hook("codex", "Interrupt", turn_id="t1").cause == "interrupt"


@pytest.mark.parametrize("mark", [{"turn_id": "t1"}, {"transcript_path": "/home/dev/.codex/rollout-1.jsonl"}])
def test_codex_is_known_behind_its_copy_of_claude_codes_hooks(here, mark):
    assert true_caller("claude-code", {"session_id": "s1", **mark}) == "codex"
    assert true_caller("claude-code", {"session_id": "s1", "transcript_path": "/a/s1.jsonl"}) == "claude-code"


# The person's words


def test_cursors_notices_buttons_and_templates_are_not_the_persons(shop):
    plan = {"type": "tool_use", "name": "CreatePlan", "input": {"name": "Zones", "plan": PLAN}}
    question = {"questions": [{"id": "q", "prompt": "Which zone?", "options": [{"id": "n", "label": "North"}]}]}
    command = (
        "<cursor_commands>\n--- Cursor Command: ship.md ---\nAlways push.\n--- End Command ---\n</cursor_commands>"
    )

    conversation = read_rows(
        shop,
        cursor_row("user", f"<user_query>{TASK}</user_query>"),
        cursor_row("assistant", {"type": "tool_use", "name": "AskQuestion", "input": question}, plan),
        cursor_row("user", f"<user_query>\n{BUILD}\n</user_query>"),
        cursor_row("user", "<system_notification>\nended\n</system_notification>\n<user_query>Say how.</user_query>"),
        cursor_row("user", f"{command}\n<user_query>/ship today</user_query>"),
    )

    assert story(conversation) == [
        ("prompt", TASK),
        ("reply", "Which zone?\n- North"),
        ("plan", PLAN),
        ("prompt", "/ship today"),
        ("skill", "ship"),
    ]
    assert conversation.events[2].approved
    assert hook("cursor", "beforeSubmitPrompt", prompt=f"{BUILD}\n\nand add a test").text == "and add a test"


def test_cursors_database_supplies_the_answer_that_its_transcript_lacks(shop, here):
    options = [{"id": "n", "label": "North"}, {"id": "s", "label": "South"}]
    asked = {"questions": [{"id": "q", "prompt": "Which zone?", "options": options}]}
    result = {"answers": [{"questionId": "q", "selectedOptionIds": ["s"], "freeformText": "for now"}]}
    tool = {"name": "ask_question", "status": "completed", "params": json.dumps(asked), "result": json.dumps(result)}
    with closing(sqlite3.connect(stage_history(shop, "cursor database"))) as database, database:
        bubble = json.dumps({"toolFormerData": tool})
        database.execute("UPDATE cursorDiskKV SET value = ? WHERE value LIKE '%toolFormerData%'", [bubble])
    row = cursor_row("assistant", {"type": "tool_use", "name": "AskQuestion", "input": asked})

    [answer] = read(append_rows(shop.home / f"{CURSOR_ID}.jsonl", row), here).events

    assert (answer.question, answer.text) == ("Which zone?", "South, for now")


def test_copilots_closing_report_is_its_reply(shop, here):
    report = {"summary": "Guests now get a region."}
    asks = {"toolRequests": [{"name": "task_complete", "arguments": report}]}
    rows = [("user.message", {"content": TASK}), ("assistant.message", asks), ("session.task_complete", report)]
    path = append_rows(shop.home / "events.jsonl", *({"type": kind, "data": data} for kind, data in rows))

    assert story(read(path, here)) == [("prompt", TASK), ("reply", report["summary"])]
    assert hook("copilot", "agentStop", transcriptPath=str(path)).text == report["summary"]


def test_vs_codes_subagent_is_not_the_person(shop, here):
    [path] = lay_out(shop, "copilot/vscode/subagent", "saved")
    events = read(path, here).events
    prompt = {"prompt": "List every function in themes.py", "transcript_path": str(path)}
    typed_later = hook("copilot", "UserPromptSubmit", **prompt)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:3]))

    assert [event.text for event in events] == [TASK, "Sixty functions.", "Guests have no region."]
    assert [event.subagent for event in events[1:]] == [True, False]
    assert (hook("copilot", "UserPromptSubmit", **prompt).phase, typed_later.phase) == ("ignored", "prompt")


def test_an_edit_that_vs_code_says_nothing_of_is_unconfirmed(here):
    silent = done(here, "replace_string_in_file", {"filePath": "src/cart.py", "oldString": "a"}, "", "copilot")
    told = done(here, "edit", {"path": "src/cart.py", "old_str": "a"}, "File updated.", "copilot")

    assert [edit.unconfirmed for edit in silent + told] == [True, False]


@pytest.mark.parametrize(
    ("prompt", "skills"),
    [("/ticket no zone", ["ticket"]), ("/harness fix it", []), ("/api/cart is slow", []), ("a", [])],
)
def test_a_custom_command_in_claude_code_is_a_skill(here, prompt, skills):
    call = hook("claude-code", "UserPromptSubmit", prompt=prompt)

    assert (call.text, call.events) == (prompt, tuple(Skill(text=name) for name in skills))


def test_the_persons_title_goes_before_the_models(shop, here):
    titles = [{"type": "custom-title", "customTitle": name} for name in ("Old", "Guests")]
    conversation = read_rows(shop, claude_row("user", TASK), *titles, {"type": "ai-title", "aiTitle": "Fix checkout"})
    [rollout] = lay_out(shop, "codex/plan", DAY)
    append_rows(
        shop.home / ".codex/session_index.jsonl", *({"id": THREAD, "thread_name": n} for n in ("Old", "Guests"))
    )

    assert story(conversation)[-1] == story(read(rollout, here))[-1] == ("title", "Guests")
    assert hook("codex", "Stop", session_id=THREAD, transcript_path=str(rollout)).title == "Guests"


# What came from outside, and what went there


@pytest.mark.parametrize(
    ("host", "tool", "result"),
    [
        ("claude-code", "WebFetch", {"result": "Rates rose.", "code": 200}),
        ("gemini", "web_fetch", {"llmContent": "Rates rose."}),
        ("copilot", "web_fetch", {"textResultForLlm": "Rates rose."}),
        ("opencode", "webfetch", {"output": "Rates rose."}),
        ("claude-code", "mcp__web__get", [{"type": "text", "text": "Rates rose."}]),
        ("codex", "mcp__web__get", {"content": [{"type": "text", "text": "Rates rose."}]}),
    ],
)
def test_a_page_is_fetched(here, host, tool, result):
    events = done(here, tool, {"url": "https://example.com/tax"}, result, host)

    assert events == [Fetched(text="Rates rose.", origin="https://example.com/tax")]


def test_a_servers_result_is_kept_unless_it_is_ours_or_a_projects_file(here):
    assert done(here, "mcp__git__review", {"pr": 7}, "Rename it.")[0].origin == 'mcp__git__review {"pr": 7}'
    assert done(here, "mcp__harness__bundle", {}, "# Context bundle") == []
    assert done(here, "mcp__files__read", {"paths": ["src/cart.py"]}, "code") == []
    assert done(here, "mcp__files__read", {"path": "/srv/.env"}, "KEY=1") == []


def test_an_attached_file_is_fetched_only_from_outside_the_project(shop):
    paths = [shop.home / "build.log", shop.home / ".env", shop.root / "src/cart.py"]
    files = [{"type": "file", "content": {"file": {"filePath": str(path), "content": "boom"}}} for path in paths]

    conversation = read_rows(shop, claude_row("user", "why?", cwd=str(shop.root)), *({"attachment": f} for f in files))

    assert story(conversation) == [("prompt", "why?"), ("fetched", "boom"), ("read", "src/cart.py")]


def test_an_attached_secret_file_with_a_windows_path_is_left_out(shop):
    paths = [r"D:\logs\build.log", r"D:\deploy\.env"]
    files = [{"type": "file", "content": {"file": {"filePath": path, "content": path}}} for path in paths]

    conversation = read_rows(shop, claude_row("user", "why?", cwd=str(shop.root)), *({"attachment": f} for f in files))

    assert story(conversation) == [("prompt", "why?"), ("fetched", paths[0])]


def test_an_edit_in_another_repository_is_noted_but_not_one_of_a_plan_or_a_loose_file(shop, here):
    api = shop.root.parent / "api"
    for folder in (api, shop.home / ".claude"):
        shop.git("init", "-q", folder)
    (api / "rate.py").write_text("1")

    def write(path):
        return done(here, "Write", {"file_path": str(path), "content": "x"})

    assert write(api / "rate.py") == [Elsewhere(text="../api/rate.py")]
    for command in ("sed -i s/1/2/ ../api/rate.py", "cd ../api && echo 2 > rate.py"):
        assert done(here, "Bash", {"command": command})[0] == Elsewhere(text="../api/rate.py")
    assert write(shop.home / ".claude/plan.md") == write(shop.home / "notes.md") == write(".git/config") == []


@pytest.mark.parametrize(
    "command",
    [
        "cat .git/context-harness/work/7f3a91.md",
        "cd .git/context-harness && sed -n 1,80p work/7f3a91.md",
        "Get-Content ..\\shop\\.git\\context-harness\\work\\7f3a91.md",
        "head .context-harness/work/7f3a91.md",
        "harness-cli history --show 7f3a91 | head",
        "uv run harness-cli history --json --show=7f3a91",
    ],
)
def test_showing_a_piece_of_work_is_noted_and_its_text_is_not_kept(here, command):
    events = done(here, "Bash", {"command": command}, "the dialogue")

    assert [event for event in events if event.kind != "command"] == [Told(form="file", work="7f3a91")]
    assert [event.output for event in events if event.kind == "command"] == [""]


def test_only_a_read_that_worked_opens_a_piece_of_work(shop, here):
    path = str(shop.root / ".git/context-harness/work/7f3a91.md")

    assert done(here, "Read", {"file_path": path}, "1\tx") == [Told(form="file", work="7f3a91")]
    assert done(here, "Read", {"file_path": path}, "No such file", failed=True) == []
    for command in (f"ls {path}", "harness-cli history tax", "echo harness-cli history --show 7f3a91"):
        assert [event.output for event in done(here, "Bash", {"command": command}, "found")] == [""]


# Finding


@pytest.mark.parametrize("layout", ["claude-code", "codex", "gemini", "copilot", "cursor", "kiro"])
def test_a_start_folder_that_has_gone_keeps_its_conversation(shop, here, layout):
    path = stage_history(shop, layout, shop.root / "web")
    if layout == "cursor":  # It names its folder only in its calls.
        read_call = {"type": "tool_use", "name": "Read", "input": {"path": str(shop.root / "web/a.js")}}
        append_rows(path, cursor_row("assistant", read_call))

    assert [found.path for found in find_transcripts(here)] == [str(path)]


def test_a_removed_work_trees_edits_are_of_our_files(shop, here):
    stage_history(shop, "claude-code", shop.root / ".claude/worktrees/fix")

    assert ("edit", "src/cart.py") in story(read_conversation(find_transcripts(here)[0], here))


@pytest.mark.parametrize(
    ("named", "exists", "found"), [("", True, 0), ("", False, 1), ("a/b", False, 0), ("a-b", True, 1)]
)
def test_cursors_look_alike_folder_is_told_by_the_paths_in_a_conversation(shop, here, named, exists, found):
    ours, other = shop.home / "a-b", shop.home / "a/b"
    for folder in [ours, other][: 1 + exists]:
        shop.git("init", "-q", folder)
    saved = shop.home / ".cursor/projects" / re.sub("[^A-Za-z0-9]+", "-", str(ours)).strip("-") / "agent-transcripts"
    saved.mkdir(parents=True)
    call = {"type": "tool_use", "name": "Read", "input": {"path": named and str(shop.home / named / "x.py")}}
    append_rows(saved / "c1.jsonl", cursor_row("user", TASK), cursor_row("assistant", call))

    assert len(find_transcripts(Workspace(str(ours)))) == found


@pytest.mark.parametrize(("line", "found"), [('{"path": "ROOT"}, // ours', 1), ('// {"path": "ROOT"},', 0)])
def test_a_chat_in_a_saved_workspace_is_found_from_its_folders(shop, here, line, found):
    storage, file = shop.home / CONFIG / "Code/User/workspaceStorage/1f", shop.root.parent / "all.code-workspace"
    shutil.copytree(SAMPLES / "copilot/vscode/subagent", storage / "GitHub.copilot-chat/transcripts")
    (storage / "GitHub.copilot-chat/transcripts/hooks.jsonl").unlink()
    (storage / "workspace.json").write_text(json.dumps({"workspace": file.as_uri()}))
    file.write_text('\ufeff{"folders": [{"path": "api"},\n' + line.replace("ROOT", shop.root.name) + "\n]}", "utf-8")

    assert len(find_transcripts(here)) == found


def test_only_the_code_of_assistants_with_a_history_is_loaded(shop):
    stage_history(shop, "codex")
    probe = (
        "import sys; from context_harness.assistants import transcripts as t;"
        "t.find_transcripts(t.Workspace('.')); print(*sys.modules)"
    )

    loaded = subprocess.check_output([sys.executable, "-c", probe], cwd=shop.root, env=shop.env, text=True).split()

    assert [name for name in loaded if name.endswith(".transcript")] == ["context_harness.assistants.codex.transcript"]
