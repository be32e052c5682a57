import json
import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.hosts import SAMPLES, Chat, faults, sample
from support.model_servers import FakeOllama
from support.project import HARNESS

from context_harness.assistants.hook_log import last_fired
from context_harness.base.files import Lock
from context_harness.base.workspace import Workspace
from context_harness.hooks import serve
from context_harness.hooks.run import HookRun


def with_stdin_left_open(project, arguments, data=b"", env=None):
    reading, writing = os.pipe()
    os.write(writing, data)
    command, env = [HARNESS, "hook", *arguments], project.env | (env or {})
    try:
        return subprocess.check_output(command, stdin=reading, cwd=project.root, env=env, timeout=50).decode()
    finally:
        os.close(reading)
        os.close(writing)


@pytest.mark.parametrize("stdin", [b"", b"\xef\xbb\xbf", b"not json", b"[1]", b"\xff\xfe\x00", b"[" * 9999, b"{}"])
def test_input_that_is_no_payload_lets_the_prompt_through(shop, stdin):
    assert shop.run("hook", "--assistant", "claude-code", stdin=stdin).stdout == ""
    assert shop.run("hook", "--assistant", "cursor", stdin=stdin).stdout == "{}\n"
    assert shop.journal() == []


@pytest.mark.parametrize("arguments", [[], ["--assistant"], ["--assistant", "vim"], ["--what", "-x"]])
def test_a_wrong_line_exits_0_and_tells_doctor(shop, arguments):
    assert shop.run("hook", *arguments, stdin="{}").stdout == ""
    assert "needs --assistant" in faults(shop)[0]


def test_an_unknown_flag_is_ignored_and_an_unknown_event_is_reported(shop):
    shop.hook("Codex", {"hook_event_name": "UserPromptSubmit", "prompt": "hello"}, "--from-the-future")
    shop.hook("codex", {"hook_event_name": "Teleport"})

    assert [event["text"] for event in shop.journal()] == ["hello"]
    assert "'Teleport'" in faults(shop)[0]
    assert list(last_fired(Workspace(str(shop.root)))["codex"]) == ["UserPromptSubmit"]


def test_stdin_left_open_is_read_as_far_as_the_payload(shop):
    payload = b"\xef\xbb\xbf" * 2 + sample(shop, "kiro/payloads/UserPromptSubmit.json").strip()

    assert "average_price" in with_stdin_left_open(shop, ["--assistant", "kiro"], payload)
    assert with_stdin_left_open(shop, ["--assistant", "kiro"]) == ""


@pytest.mark.parametrize("flag", [["--event", "promptSubmit"], []])
def test_kiro_0_x_gives_its_prompt_in_the_environment(shop, flag):
    env = json.loads(sample(shop, "kiro/payloads/environment-by-event.json"))

    for event in ("postToolUse", "agentStop"):
        assert with_stdin_left_open(shop, ["--assistant", "kiro", "--event", event], env=env[event]) == ""
    assert "average_price" in with_stdin_left_open(shop, ["--assistant", "kiro", *flag], env=env["promptSubmit"])
    assert faults(shop) == []


@pytest.mark.skipif(os.name == "nt", reason="Windows has no os.openpty")
def test_a_terminal_is_not_read(shop):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b'{"hook_event_name": "Stop"}\n')

    subprocess.run([HARNESS, "hook", "--assistant", "codex"], stdin=terminal, cwd=shop.root, env=shop.env, check=True)

    os.close(keyboard)
    os.close(terminal)
    assert shop.journal() == []


def test_fifty_megabytes_are_recorded_by_their_ends(shop):
    Chat(shop, "gemini").after_command("pytest", "first\n" + "noise } noise\n" * 3_500_000 + "1 failed", 1)

    [event] = shop.journal()
    assert (event["output"][:5], event["output"][-8:], event["exit_code"]) == ("first", "1 failed", 1)
    assert len(event["output"].encode()) <= 8_000


def test_a_conversation_is_told_once_that_a_broken_config_does_not_apply(shop):
    chat = Chat(shop, "claude-code")
    shop.write({".context-harness/config.json": '{"guards": {"deny": ["npm publish"],}}'})

    first, second = chat.prompt("add a coupon field"), chat.prompt("and validate it")

    assert "no trailing comma" in first.json["systemMessage"]
    assert "default settings" in first.json["systemMessage"]
    assert (first.context, second.json) == ("", {})


def test_a_broken_config_and_a_deleted_folder_still_give_a_bundle(shop):
    chat = Chat(shop, "claude-code")
    shop.write({".context-harness/config.json": "{oops"})

    answer = chat.prompt("/harness average_price crashes")
    shutil.rmtree(shop.root / ".context-harness")
    shutil.rmtree(shop.root / ".git/context-harness", ignore_errors=True)

    assert "len(prices)" in answer.context
    assert "config.json, line 1" in answer.json["systemMessage"]
    assert "len(prices)" in chat.prompt("/harness average_price crashes").context


@pytest.mark.skipif(os.name == "nt", reason="Windows has no limit on file size to stand in for a full disk")
def test_a_full_disk_lets_the_prompt_through(shop):
    import resource

    payload = json.dumps(Chat(shop, "codex").payload("UserPromptSubmit", prompt="$harness fix it")).encode()
    done = subprocess.run(
        [HARNESS, "hook", "--assistant", "codex"],
        input=payload,
        env=shop.env,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )

    assert (done.returncode, done.stderr) == (0, b"")
    assert "decision" not in json.loads(done.stdout)


def test_a_stuck_journal_ends_at_the_deadline(shop):
    chat = Chat(shop, "cursor")
    chat.prompt("first")

    with Lock(str(shop.root / ".git/context-harness/write.lock"), 1):
        answer = chat.prompt("second", env={"HARNESS_HOOK_SECONDS": ""})

    assert answer.json == {"continue": True}
    assert faults(shop)[0].startswith("Gave up after")


def test_a_stuck_journal_costs_the_record_but_not_the_bundle(shop):
    chat = Chat(shop, "claude-code")
    chat.prompt("first")

    with Lock(str(shop.root / ".git/context-harness/write.lock"), 1):
        answer = chat.prompt("/harness average_price divides by zero", env={"HARNESS_HOOK_SECONDS": "9"})

    assert "def average_price" in answer.context
    assert "was not saved" in answer.json["systemMessage"]


def test_twenty_hooks_at_once_lose_and_mix_nothing(shop):
    chats = [Chat(shop, "claude-code", "a"), Chat(shop, "cursor", "b")]

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda number: chats[number % 2].after_command(f"make {number}", f"{number}" * 3000), range(20)))

    recorded = {(event["conversation"], event["text"], event["output"]) for event in shop.journal()}
    assert recorded == {("ab"[number % 2], f"make {number}", f"{number}" * 3000) for number in range(20)}
    assert len(list(shop.root.glob(".git/context-harness/journals/*.jsonl"))) == 2


def test_doctors_test_records_nothing(shop):
    answer = Chat(shop, "codex").prompt("$harness fix it", env={"HARNESS_HOOK_TEST": "1"})

    assert list(answer.json) == ["harness"]
    assert not (shop.root / ".git/context-harness").exists()


def test_no_secret_reaches_our_folder(shop):
    secret = "ghp_" + "a1B2c3" * 6
    chat = Chat(shop, "gemini")
    chat.prompt(f"use {secret}")
    chat.before_command(f"TOKEN={secret} rm -rf ~")
    chat.after_command(f"echo {secret}", secret)
    chat.stop(prompt_response=secret)

    files = [path for path in (shop.root / ".git/context-harness").rglob("*") if path.is_file()]
    assert len(shop.journal()) == 5
    assert [path.name for path in files if secret.encode() in path.read_bytes()] == []


def test_fields_of_any_type_raise_nothing(shop, monkeypatch):
    monkeypatch.chdir(shop.root)
    monkeypatch.setenv("HOME", str(shop.home))
    monkeypatch.setenv("USERPROFILE", str(shop.home))
    generator = random.Random(int(os.environ.get("FUZZ_SEED", 1)))
    junk = [None, 1, -1.5, True, "", "\0", "\ud800", "a" * 5000, [], [None], [{}], {}, {"command": 1}, {"path": []}]
    paths = [*SAMPLES.glob("*/hook-*"), *SAMPLES.glob("*/payloads/*.json")]
    for path in sorted(path for path in paths if path.stem != "environment-by-event"):
        name = path.relative_to(SAMPLES).as_posix()
        host = name.split("/")[0]
        event = path.stem.split("-")[1] if path.stem.startswith("hook-") else ""
        for _ in range(8):
            payload = json.loads(sample(shop, name).replace(b"/harness", b""))
            inner = generator.choice([payload, *(value for value in payload.values() if isinstance(value, dict))])
            keys = sorted(set(inner) - {"hook_event_name"})
            inner[generator.choice(keys or ["command"])] = generator.choice(junk)
            serve(HookRun(host), payload, event)

    assert faults(shop) == []


def test_a_session_start_warms_the_chosen_model(shop):
    with FakeOllama() as ollama:
        shop.configure(orchestrator="ollama")

        answer = Chat(shop, "gemini").send("SessionStart", env=ollama.env, source="startup")

        for _ in range(200):
            if not ollama.requests:
                time.sleep(0.05)
        assert (answer.done.stdout, len(ollama.requests) > 0) == ("", True)


def test_a_guard_judges_a_payload_with_a_bad_byte(shop):
    payload = Chat(shop, "claude-code").payload(
        "PreToolUse", tool_name="Bash", tool_input={"command": "rm -rf .git #?"}
    )

    done = shop.run("hook", "--assistant", "claude-code", stdin=json.dumps(payload).encode().replace(b"?", b"\xff"))

    assert '"deny"' in done.stdout
