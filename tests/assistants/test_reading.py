import json
import os
import random
import sqlite3
import time
from contextlib import closing

import pytest
from support.histories import CURSOR_ID, LAYOUTS, SAMPLES, append_rows, claude_row, claude_tool, stage_history
from support.hosts import Chat

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.tools import ToolCall, with_result
from context_harness.assistants.tools.actions import events_of
from context_harness.assistants.transcripts import find_transcripts, open_transcript, read_conversation
from context_harness.base.errors import HarnessError
from context_harness.base.workspace import Workspace

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))


def hand_off(project, *rows):
    """Add rows to a transcript, hand it off, and return the journal's events in order of time."""
    project.run("handoff", "--transcript", append_rows(project.home / "chat.jsonl", *rows))
    return sorted(project.journal(), key=lambda event: event["time"])


def texts(events, *kinds):
    return [event.get("text") or event["path"] for event in events if event["kind"] in kinds]


def test_a_prompt_with_large_images_keeps_its_words(project):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVB/" * 800_000 + "=="}}
    row = claude_row("user", [image, image, image, {"type": "text", "text": "match these three screens"}])

    first, second = texts(hand_off(project, row, claude_row("user", "and keep the logo")), "prompt")

    assert "match these three screens" in first
    assert second == "and keep the logo"


def test_only_the_users_own_words_are_prompts(project):
    messages = [
        "<system-reminder>Be brief.</system-reminder>\nwhy is <rules> not closed?",
        "<command-name>/model</command-name>\n<command-args>opus</command-args>",
        "<local-command-stdout>Set model</local-command-stdout>",
        "<command-message>harness</command-message><command-name>/harness</command-name>"
        "<command-args>--new fix the total</command-args>",
        "Stop hook feedback:\n[Context Harness] Run pytest.",
        "[Request interrupted by user]",
        "carry on from this\n\n# Context bundle\n\n## Task\nsomething old",
    ]
    rows = [claude_row("user", text) for text in messages]

    events = hand_off(project, *rows, claude_row("user", "A summary", isCompactSummary=True))

    assert texts(events, "prompt") == ["why is <rules> not closed?", "carry on from this"]
    assert texts(events, "task") == ["fix the total"]


def codex_row(role, text):
    return {"type": "response_item", "payload": {"type": "message", "role": role, "content": [{"text": text}]}}


REWOUND = {
    "claude-code": [
        claude_row("user", "first", "u1"),
        claude_row("assistant", "done", "a1", "u1"),
        claude_row("user", "abandoned", "u2", "a1"),
        claude_row("assistant", "wrong", "a2", "u2"),
        claude_row("user", "second", "u3", "a1"),
    ],
    "codex": [
        *map(codex_row, ["user", "assistant"] * 2, ["first", "done", "abandoned", "wrong"]),
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
        codex_row("user", "second"),
    ],
    "gemini": [
        {"sessionId": "g1", "projectHash": "0"},
        {"id": "1", "type": "user", "content": "first"},
        {"id": "2", "type": "gemini", "content": "draft"},
        {"id": "2", "type": "gemini", "content": "done"},
        {"id": "3", "type": "user", "content": "abandoned"},
        {"id": "4", "type": "gemini", "content": "wrong"},
        {"$rewindTo": "3"},
        {"id": "5", "type": "user", "content": "second"},
    ],
    "kiro": [
        {"id": "1", "payload": {"type": "user", "content": "first"}},
        {"id": "2", "payload": {"type": "assistant", "content": "done"}},
        {"id": "3", "payload": {"type": "tombstone", "kind": "summarization", "effectiveFromMessageId": "1"}},
        {"id": "4", "payload": {"type": "user", "content": "abandoned"}},
        {"id": "5", "payload": {"type": "assistant", "content": "wrong"}},
        {"id": "6", "payload": {"type": "tombstone", "kind": "checkpoint_revert", "effectiveFromMessageId": "4"}},
        {"id": "7", "payload": {"type": "user", "content": "second"}},
    ],
}


@pytest.mark.parametrize("host", REWOUND)
def test_rewound_turns_are_left_out(project, host):
    assert texts(hand_off(project, *REWOUND[host]), "prompt", "reply") == ["first", "done", "second"]


@pytest.mark.parametrize("later", [[], ["second"]])
def test_turns_that_copilot_cut_off_its_file_leave_the_record(project, later):
    chat, path = Chat(project, "copilot"), project.home / "chat.jsonl"

    def save(kind, **data):
        append_rows(path, {"type": kind, "timestamp": time.time(), "data": data})

    def turn(prompt):
        save("hook.start", hookType="userPromptSubmitted")
        chat.prompt(prompt)
        before_the_message = path.read_bytes()
        save("user.message", content=prompt)
        save("assistant.message", content=f"{prompt} is done")
        return before_the_message

    save("session.start", sessionId="one", context={"cwd": str(project.root)})
    turn("first")
    rewound = turn("abandoned")
    turn("abandoned too")
    path.write_bytes(rewound)
    for prompt in later:
        turn(prompt)

    told = project.run("handoff", "--transcript", path).stdout

    assert "abandoned" not in told
    assert all(prompt in told for prompt in ["first", *later])


@pytest.mark.parametrize("host", ["gemini", "opencode", "kiro"])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_document_of_30_megabytes_is_read(project, host, indent):
    task = "fix the total"
    document = {
        "gemini": {"sessionId": "g", "projectHash": "0", "messages": [{"id": "1", "type": "user", "content": task}]},
        "opencode": {"info": {"id": "ses_1"}, "messages": [{"id": "1", "type": "user", "text": task}]},
        "kiro": {"sessionId": "k", "history": [{"message": {"role": "user", "content": task}}]},
    }[host]
    path = project.home / "chat.json"
    path.write_text(json.dumps({"screenshots": ["a b " * 7_500_000]} | document, indent=indent))

    assert task in project.run("handoff", "--transcript", path).stdout


def test_an_edit_with_no_saved_result_counts_only_if_its_file_shows_it(project):
    project.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    project.commit({"made.py": "rate = 1\n", "failed.py": "rate = 1\n", "kept.py": "", "piped.py": "rate = 1\n"})
    project.write({"made.py": "rate = 2\n"})
    change = {"old_string": "rate = 1", "new_string": "rate = 2"}
    calls = [
        {"name": "StrReplace", "input": {"path": "made.py", **change}},
        {"name": "StrReplace", "input": {"path": "failed.py", **change}},
        {"name": "Write", "input": {"path": "refused.py", "contents": "rate = 3"}},
        {"name": "Delete", "input": {"path": "kept.py"}},
        {"name": "Shell", "input": {"command": "echo 'rate = 2' > piped.py"}},
    ]
    turns = [("user", "double it"), ("assistant", calls), ("user", "now explain it")]
    rows = [{"role": role, "message": {"content": content}} for role, content in turns]

    told = project.run("handoff", "--transcript", append_rows(project.home / "chat.jsonl", *rows)).stdout

    assert "piped.py, kept.py, refused.py, failed.py (attempted, with no sign that it was made)" in told
    assert "made.py (uncommitted)" in told


def test_a_rewind_to_the_first_prompt_replaces_the_task(project):
    rows = [claude_row("user", "typo", "u1"), claude_row("assistant", "?", "a1", "u1"), claude_row("user", "ok", "u2")]

    assert texts(hand_off(project, *rows), "prompt", "reply") == ["ok"]


def test_a_transcript_that_is_still_being_written_adds_only_what_is_new(project):
    call, result = claude_tool("t2", "Bash", {"command": "pytest"}, "Exit code 1\n1 failed", failed=True)
    path = append_rows(project.home / "chat.jsonl", claude_row("user", "fix it"))
    append_rows(path, *claude_tool("t1", "Bash", {"command": "pytest"}), call)
    whole = path.read_text() + json.dumps(result) + "\n"
    path.write_text(whole[:-30])
    assert texts(hand_off(project), "prompt", "command") == ["fix it", "pytest"]

    path.write_text(whole)

    assert [event["exit_code"] for event in hand_off(project) if event["kind"] == "command"] == [0, 1]


def test_a_plan_that_was_read_before_its_approval_still_gets_it(project):
    call, result = claude_tool("p1", "ExitPlanMode", {"plan": "Use files"}, "User has approved your plan.")
    hand_off(project, claude_row("user", "add a cache"), call)

    events = hand_off(project, result)

    assert [event.get("approved") for event in events if event["kind"] == "plan"] == [None, True]


def test_a_codex_command_that_outlives_its_wait_gets_its_result(project):
    def exchange(call, name, arguments, output):
        yield {"type": "function_call", "call_id": call, "name": name, "arguments": json.dumps(arguments)}
        yield {
            "type": "function_call_output",
            "call_id": call,
            "output": f"Command: zsh -lc pytest\nChunk ID: 1\n{output}",
        }

    items = [
        *exchange("c1", "exec_command", {"cmd": "pytest"}, "Process running with session ID 7\nOutput:\n..F\n"),
        *exchange("c2", "write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\n1 failed"),
    ]

    events = hand_off(project, *({"type": "response_item", "payload": item} for item in items))

    assert [(e["output"], e["exit_code"]) for e in events if e["kind"] == "command"] == [("..F\n1 failed", 1)]


def test_a_long_conversation_keeps_its_essentials_and_its_recent_work(project):
    def filler(name):
        return [row for n in range(7000) for row in claude_tool(f"{name}{n}", "Bash", {"command": f"ls {n}"}, "x" * 99)]

    events = hand_off(
        project,
        claude_row("user", "the task"),
        *filler("a"),
        claude_row("assistant", "the proposal"),
        claude_row("user", "the correction"),
        *claude_tool("e1", "Write", {"file_path": "kept.py", "content": "x"}),
        *claude_tool("e2", "Write", {"file_path": "refused.py", "content": "x"}, failed=True),
        *filler("b"),
        claude_row("assistant", "the finding"),
    )

    assert texts(events, "prompt", "edit", "reply") == [
        "the task",
        "the proposal",
        "the correction",
        "kept.py",
        "the finding",
    ]
    assert texts(events, "command")[-1] == "ls 6999"
    assert len(events) < 2000


def test_a_check_that_is_long_past_is_still_known(project):
    reads = [row for n in range(15000) for row in claude_tool(f"r{n}", "Read", {"file_path": "a.py"}, "1\tx")]
    check = claude_tool("c", "Bash", {"command": "pytest"}, "Exit code 1\n1 failed", failed=True)

    assert texts(hand_off(project, claude_row("user", "the task"), *check, *reads), "command") == ["pytest"]


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini"])
def test_what_hooks_recorded_is_not_doubled(project, host):
    project.commit({"src/cart.py": "def total(items):\n    return sum(items)\n"})
    path = stage_history(project, host)
    order = ("Prompt", "BeforeAgent", "Tool", "Stop", "AfterAgent")
    for sample in (path for part in order for path in sorted((SAMPLES / host).glob(f"hook-*{part}*.json"))):
        text = sample.read_text().replace("/home/dev/shop", project.root.as_posix())
        project.hook(host, json.loads(text) | {"transcript_path": str(path)})

    project.run("handoff", "--transcript", path)

    kinds = [event["kind"] for event in project.journal()]
    assert [kinds.count(kind) for kind in ("prompt", "command", "edit", "reply")] == [1, 2, 1, 1]


def test_a_transcript_without_times_falls_in_between_what_hooks_recorded(project):
    project.commit({"src/cart.py": "x = 1\n"})
    common = {"conversation_id": CURSOR_ID, "cursor_version": "3", "hook_event_name": "beforeSubmitPrompt"}
    first = "fix the crash in src/cart.py when the price list is empty"
    for prompt in (first, "now check src/checkout.py for the same mistake"):
        project.hook("cursor", common | {"prompt": prompt, "generation_id": prompt})
    stage_history(project, "cursor")

    project.run("handoff")

    kinds = [event["kind"] for event in sorted(project.journal(), key=lambda event: event["time"])]
    assert [kind for kind in kinds if kind in ("prompt", "command", "edit")] == ["prompt", "command", "edit", "prompt"]


def is_sound(event):
    return all(isinstance(getattr(event, name), str) for name, default in event.defaults.items() if default == "")


def damaged(value, rng):
    if rng.random() < 0.04:
        return rng.choice(
            [None, True, -1, 1e300, "", "\ud800\0", "{", "/", "c:/", [], [[]], [None, {}], {}, {"text": 1}]
        )
    if isinstance(value, dict):
        return {key: damaged(item, rng) for key, item in value.items() if rng.random() > 0.02}
    return [damaged(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("layout", [name for name, files in LAYOUTS.items() if next(iter(files)).endswith(".jsonl")])
def test_a_damaged_transcript_gives_sound_events_or_a_message(project, monkeypatch, layout):
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(project.home))
    path, workspace, rng = stage_history(project, layout), Workspace(str(project.root)), random.Random(layout)
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    events = []
    for _ in range(ROUNDS):
        path.write_text("".join(json.dumps(damaged(row, rng)) + "\n" for row in rows))
        try:
            events += read_conversation(open_transcript(str(path), workspace), workspace).events
        except HarnessError as error:
            assert "known format" in str(error)

    assert events
    assert all(map(is_sound, events))


def damaged_cell(cell, rng):
    if rng.random() < 0.04:
        return rng.choice([None, -1, 1e300, "", "{", "[]", "null", b"\xff\0", str(cell)[:40]])
    return json.dumps(damaged(json.loads(cell), rng)) if str(cell).startswith("{") else cell


def database_damager(path):
    """Return a function that fills a database with a damaged copy of its rows."""
    with closing(sqlite3.connect(path)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        tables = {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in names}

    def damage(rng):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for name, rows in tables.items():
                database.execute(f"DELETE FROM {name}")
                for row in rows:
                    cells = [damaged_cell(cell, rng) for cell in row]
                    database.execute(f"INSERT OR IGNORE INTO {name} VALUES ({','.join('?' * len(row))})", cells)

    return damage


def document_damager(path):
    documents = {file: json.loads(file.read_bytes()) for file in sorted(path.parent.glob("*.json"))}

    def damage(rng):
        for file, document in documents.items():
            file.write_text(json.dumps(damaged(document, rng)))

    return damage


@pytest.mark.parametrize("layout", ["cursor database", "kiro classic", "kiro 0.x", "kiro", "kiro v2", "gemini"])
def test_a_damaged_database_or_document_gives_sound_events_or_none(project, monkeypatch, layout):
    monkeypatch.setattr(os, "environ", dict(project.env))
    path, workspace, rng = stage_history(project, layout), Workspace(str(project.root)), random.Random(layout)
    if layout == "gemini":  # as older releases saved it
        header, *messages = map(json.loads, path.read_bytes().splitlines())
        path.with_suffix(".json").write_text(json.dumps(header | {"messages": messages}))
        path.unlink()
    damage = (database_damager if path.suffix in (".vscdb", ".sqlite3") else document_damager)(path)
    events = []
    for _ in range(ROUNDS):
        damage(rng)
        for transcript in find_transcripts(workspace):
            events += read_conversation(transcript, workspace).events

    assert events
    assert all(map(is_sound, events))


def test_opencodes_database_is_read_up_to_an_undo_and_even_if_damaged(project, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(project.env))
    path, workspace = project.home / ".local/share/opencode/opencode.db", Workspace(str(project.root))
    path.parent.mkdir(parents=True)
    messages = json.loads((SAMPLES / "opencode/export.json").read_bytes())["messages"]
    undo = json.dumps({"messageID": messages[2]["info"]["id"]})
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE session (id, parent_id, directory, revert, time_created, time_updated)")
        database.execute("CREATE TABLE message (id, session_id, time_created, time_updated, data)")
        database.execute("CREATE TABLE part (id, message_id, data)")
        database.execute("INSERT INTO session VALUES ('s', NULL, ?, ?, 1, 1)", [str(project.root), undo])
        for message in messages:
            about = message["info"]
            database.execute("INSERT INTO message VALUES (?, 's', 1, 1, ?)", [about["id"], json.dumps(about)])
            parts = [(part["id"], about["id"], json.dumps(part)) for part in message["parts"]]
            database.executemany("INSERT INTO part VALUES (?, ?, ?)", parts)

    def read():
        return [
            event.text for found in find_transcripts(workspace) for event in read_conversation(found, workspace).events
        ]

    assert read() == ["run the tests", "echo 3 passed"]
    damage, rng = database_damager(path), random.Random(1)
    for _ in range(ROUNDS):
        damage(rng)
        assert all(isinstance(text, str) for text in read())


@pytest.mark.parametrize("host", ASSISTANTS)
def test_any_tool_with_damaged_arguments_and_result_gives_sound_events(project, host):
    workspace, rng = Workspace(str(project.root)), random.Random(host)
    arguments = {"command": "cat a", "path": "a", "plan": "P", "questions": [{"question": "Q"}], "task_id": "1"}
    result = {"answers": {"Q": "A"}, "task": {"exitCode": 1}, "metadata": {"answers": [["A"]]}, "content": "x"}
    for tool in [*ASSISTANTS[host].load("hooks").TOOLS.actions] * (ROUNDS // 5):
        call = with_result(ToolCall(tool, damaged(arguments, rng), assistant=host), damaged(result, rng))

        assert all(map(is_sound, events_of(call, workspace)))


def test_a_partial_update_keeps_the_rest_of_a_to_do_list(project):
    def update(merge, *todos):
        call = {"type": "tool_use", "name": "TodoWrite", "input": {"merge": merge, "todos": todos}}
        return {"role": "assistant", "message": {"content": [call]}}

    first = update(False, {"id": "a", "content": "Fix"}, {"id": "b", "content": "Test"})

    events = hand_off(project, first, update(True, {"id": "a", "status": "completed"}))

    assert texts(events, "todo") == ["Fix\nTest", "Test"]
