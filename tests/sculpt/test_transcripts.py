"""`sculpt --transcript`, and the reviews behind it."""

import json
import random
import re
from pathlib import Path

import pytest
from support.hosts import Chat
from support.model_servers import SILENT, FakeOllama

LONG = "a line of output\n" * 300


def shell(command, output="ok", failed=False):
    return "Bash", {"command": command}, f"Exit code 1\n{output}" if failed else output, failed


def read(path, text):
    listing = "\n".join(f"{number:6}\t{line}" for number, line in enumerate(text.splitlines(), 1))
    return "Read", {"file_path": path}, listing, False


def idle(turns):
    return [shell(f"echo {number}") for number in range(turns)]


def failing_thrice():
    return [shell("make", f"error {number}", failed=True) for number in range(3)]


def save(project, *turns):
    """Write a Claude Code transcript. A turn is a call with its result, or else words of the user."""
    rows = []

    def add(role, content, **message):
        row = {"type": role, "uuid": f"u{len(rows)}", "parentUuid": rows[-1]["uuid"] if rows else None}
        rows.append(row | {"sessionId": "s1", "cwd": str(project.root), "message": {"content": content, **message}})

    for number, turn in enumerate(["fix the cart total", *turns]):
        if isinstance(turn, str):
            add("user", turn)
            continue
        name, given, result, failed = turn
        call = {"type": "tool_use", "id": f"t{number}", "name": name, "input": given}
        add("assistant", [call], id=f"m{number}", usage={"input_tokens": 5000})
        if result is not None:
            add("user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": result, "is_error": failed}])
    path = project.home / "old.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def review(project, path, *arguments):
    report = project.json("sculpt", "--transcript", path, *arguments)
    return report, Path(report["transcript"]).read_text(encoding="utf-8")


def blocks(text, kind):
    contents = [json.loads(line).get("message", {}).get("content") for line in text.splitlines()]
    return [block for content in contents if isinstance(content, list) for block in content if block["type"] == kind]


@pytest.fixture
def ollama(project):
    with FakeOllama() as server:
        project.env |= server.env
        yield server


def test_old_output_gives_way_to_a_line_in_a_new_conversation(project):
    path = save(project, shell("ls -R", LONG), "keep the API as it is", *idle(3))
    original = path.read_bytes()

    report, text = review(project, path)

    assert path.read_bytes() == original
    assert report["actions"] == {"pass_through": 0, "rewrite_context": 1, "rollback": 0, "terminate": 0}
    assert report["resume"] == f"claude --resume {Path(report['transcript']).stem}"
    assert blocks(text, "tool_result")[0]["content"] == "[Hidden: 301 lines. Rerun the command, if safe, to see them.]"
    assert "keep the API as it is" in text
    assert [event["action"] for event in project.journal() if event["kind"] == "decision"] == ["rewrite_context"]


def test_the_report_charts_the_context_and_says_how_to_resume(project):
    printed = project.run("sculpt", "--transcript", save(project, shell("ls -R", LONG), *idle(3))).stdout

    assert all(text in printed for text in ("Context by turn", "|████", "Resume with: claude --resume"))


@pytest.mark.parametrize(
    "turn",
    [
        ("AskUserQuestion", {}, LONG, False),
        ("Bash", {"command": "make"}, "The user doesn't want to proceed. They said: " + LONG, True),
        ("Agent", {"prompt": "explore"}, LONG, False),
        shell("pytest", LONG, failed=True),
    ],
)
def test_what_cannot_be_fetched_again_or_still_fails_is_kept(project, turn):
    report, text = review(project, save(project, turn, *idle(15)))

    assert (report["actions"]["pass_through"], "[Hidden" in text) == (1, False)


def test_a_long_read_keeps_the_definitions_under_discussion(project):
    source = "".join(f"def {name}():\n" + f"    step_of_{name}()\n" * 120 for name in ("ship", "total", "refund"))

    _, text = review(project, save(project, read("cart.py", source), *idle(8)))

    assert text.count("step_of_total") == 120
    assert text.count("step_of_ship") < 5
    assert "def ship" in text


def test_a_read_is_superseded_by_a_real_listing_only(project):
    first = read("cart.py", "old line\n" * 60)
    stub = ("Read", {"file_path": "cart.py"}, "File unchanged since last read.", False)

    assert "old line" not in review(project, save(project, first, read("cart.py", "new line\n" * 60)))[1]
    assert "old line" in review(project, save(project, first, stub))[1]


def test_a_loop_is_rolled_back_to_its_first_round(project):
    rounds = [shell("pytest", f"1 failed in 0.{number}s", failed=True) for number in range(4)]

    report, text = review(project, save(project, shell("ls"), *rounds))

    assert report["actions"]["rollback"] == 1
    assert [block["id"] for block in blocks(text, "tool_use")] == ["t1", "t2"]
    assert "`pytest` failed in the same way 4 times" in text


def test_polling_is_no_loop(project):
    report, _ = review(project, save(project, *[shell("sleep 5; test -f ready", failed=True)] * 6))

    assert report["actions"]["pass_through"] == 1


def test_any_conversation_comes_out_paired_and_with_the_users_words(project):
    choose = random.Random(7)
    kinds = [shell("ls", LONG), shell("make", failed=True), read("a.py", LONG), shell("x", None), "café \ud83d"]
    for _ in range(6):
        turns = [shell("pwd"), *choose.choices(kinds, k=25)]

        _, text = review(project, save(project, *turns))

        rows = [json.loads(line) for line in text.splitlines()]
        assert [b["id"] for b in blocks(text, "tool_use")] == [b["tool_use_id"] for b in blocks(text, "tool_result")]
        assert [row["parentUuid"] for row in rows] == [None, *(row["uuid"] for row in rows[:-1])]
        assert sum(row.get("message", {}).get("content") == kinds[-1] for row in rows) == turns.count(kinds[-1])


def test_a_model_condenses_and_corrects_from_a_short_digest_without_secrets(project, ollama):
    secret = "ghp_" + "aB3dE6" * 6
    answer = {"action": "rewrite_context", "hide": [201], "summary": "The note is stale.", "note": "Look at tax.py."}
    ollama.answer = lambda prompt, schema: answer
    turns = [*idle(200), shell("cat NOTES", f"{secret}\n{LONG}"), *failing_thrice()]

    report, text = review(project, save(project, *turns), "--outer", "ollama")

    (chat,) = ollama.chats
    assert 3000 < len(chat["messages"][-1]["content"]) < 4300
    assert "ghp_aB3" not in json.dumps(chat)
    assert "The note is stale." in text
    assert "Look at tax.py." in text
    assert (report["decisions"][0]["by"], report["decisions"][0]["tokens"]) == ("ollama", 99)


@pytest.mark.parametrize(
    "answer",
    [
        {"action": "dance"},
        {"action": ["rollback"]},
        {"action": "rollback", "turn": 0, "note": "This would lose the user's second message."},
        {"action": "rollback", "turn": 99, "note": "Too far."},
        {"action": "rollback", "turn": 2},
        {"action": "rewrite_context", "hide": ["all"]},
        {"action": "rewrite_context"},
    ],
)
def test_an_invalid_answer_is_a_pass(project, ollama, answer):
    ollama.answer = lambda prompt, schema: answer

    report, _ = review(project, save(project, shell("ls"), "no, the tax", *failing_thrice()), "--outer", "ollama")

    assert report["actions"]["pass_through"] == 1
    assert report["reason"].startswith("Invalid answer")


def test_a_late_answer_is_a_pass(project, ollama):
    project.configure(ollama={"timeout": 0.3})
    ollama.failure = SILENT

    report, _ = review(project, save(project, *failing_thrice()), "--outer", "ollama")

    assert (report["actions"]["pass_through"], report["reason"][:9]) == (1, "No answer")


def test_a_model_is_asked_only_on_a_trigger_and_within_its_share(project, ollama):
    ollama.answer = lambda prompt, schema: {"action": "pass_through"}
    edits = [("Edit", {"file_path": "a.py", "old_string": a, "new_string": b}, "ok", False) for a, b in ("xy", "yx")]

    review(project, save(project, *idle(5)), "--outer", "ollama")
    assert ollama.chats == []
    assert review(project, save(project, *edits), "--outer", "ollama")[0]["reason"] == "An edit to a.py was undone."
    project.configure(sculpt={"input_price": 1, "outer_input_price": 50})
    assert "share" in review(project, save(project, *edits), "--outer", "ollama")[0]["reason"]
    assert len(ollama.chats) == 1


def test_every_turn_shows_the_model_everything_but_secret_files(project, ollama):
    ollama.answer = lambda prompt, schema: {"action": "pass_through"}
    turns = [read(".env", "colour=heliotrope"), shell("cat .env", "colour=heliotrope"), shell("ls", "first-result")]

    review(project, save(project, *turns, *idle(9)), "--outer", "ollama", "--every-turn")

    assert "first-result" in json.dumps(ollama.chats)
    assert "heliotrope" not in json.dumps(ollama.chats)


@pytest.mark.parametrize(("check", "outcome"), [("exit 0", "done"), ("exit 1", "stuck")])
def test_only_the_check_can_call_it_done(project, ollama, check, outcome):
    ollama.answer = lambda prompt, schema: {"action": "terminate", "reason": "It is all done."}

    report, _ = review(project, save(project, *failing_thrice()), "--outer", "ollama", "--check", check)

    assert report["outcome"] == outcome


@pytest.mark.parametrize("content", ["", "hello", '{"role": "user"}\n', '{"type": "user", "message": {}}\n'])
def test_an_unknown_format_is_refused(project, content):
    project.write({"talk.jsonl": content})

    done = project.run("sculpt", "--transcript", "talk.jsonl", exit_code=1)

    assert done.stderr.startswith("Error: ")
    assert not (project.home / ".claude").exists()


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ([], 1, "no conversation"),
        (["--prompt", "x", "--assistant", "codex"], 1, "`codex` is not on PATH"),
        (["--prompt", " "], 2, "empty"),
        (["--prompt", "x", "--transcript", "y"], 2, "not both"),
        (["--prompt", "x", "--max-cost", "nan"], 2, "--max-cost"),
    ],
)
def test_a_wrong_start_says_what_to_do(project, arguments, exit_code, message):
    done = project.run("sculpt", *arguments, env={"PATH": str(project.home)}, exit_code=exit_code)

    assert message in done.stderr


def test_shortening_a_command_leaves_no_half_of_a_secret(project):
    command = f"deploy {'--now ' * 12}ghp" + "_" + "Zq7Xw2" * 6

    report, _ = review(project, save(project, *[shell(command, "refused", failed=True)] * 3))

    assert "failed in the same way" in report["reason"]
    assert "Zq7Xw2" not in json.dumps([report, project.journal()])


def into_the_store(project, path):
    folder = project.home / ".claude/projects" / re.sub(r"\W|_", "-", str(project.root))
    folder.mkdir(parents=True)
    return path.rename(folder / "s1.jsonl")


def test_no_copy_is_written_when_nothing_changes(project):
    path = into_the_store(project, save(project, *idle(2)))

    report = project.json("sculpt")

    assert (report["transcript"], report["resume"]) == (str(path), "claude --resume s1")
    assert list(path.parent.iterdir()) == [path]


def test_an_unchanged_conversation_is_copied_if_it_could_not_be_resumed(project):
    elsewhere = project.json("sculpt", "--transcript", save(project, *idle(2)))
    path = save(project, shell("make", None)).rename(Path(elsewhere["transcript"]).with_name("s1.jsonl"))

    assert ".claude" in elsewhere["transcript"]
    assert "interrupted" in review(project, path)[1]


def test_a_copy_is_the_same_conversation_as_its_original(project):
    into_the_store(project, save(project, shell("ls -R", LONG), *idle(3)))
    copy = Path(project.json("sculpt")["transcript"])
    chat = Chat(project, "claude-code", copy.stem)
    chat.prompt("keep the old rounding")

    bundle = project.run("handoff", "--transcript", copy).stdout

    timeline = project.json("status")["timeline"]
    assert [(stint["task"], stint["commands"]) for stint in timeline] == [("fix the cart total", 4)]
    assert "keep the old rounding" in bundle
    assert "Separate conversations" not in bundle
