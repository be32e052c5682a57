import sqlite3
from contextlib import closing

import pytest
from support.histories import LAYOUTS, SAMPLES, stage_history

FIXED = "prompt command edit command reply"
STORIES = {
    "claude-code": "prompt command read edit command reply",
    "codex": FIXED,
    "gemini": FIXED,
    "copilot": "prompt command command reply",
    "cursor": "prompt reply command read reply edit prompt stop",
    "cursor database": "prompt command reply",
    "kiro": "prompt command reply edit prompt stop",
    "kiro v2": "prompt command reply",
    "kiro 0.x": "prompt",
    "kiro classic": "prompt command reply",
}


@pytest.fixture(autouse=True)
def cart(project):
    project.commit({"src/cart.py": "def total(items):\n    return sum(items)\n"})


def imported(project):
    return [e for e in project.journal() if e.get("source") == "transcript" and e["kind"] != "thought"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_found_and_imported_once(project, layout):
    path = stage_history(project, layout)
    before = path.read_bytes()

    bundle = project.json("handoff")["bundle"]
    project.run("handoff", "--transcript", path)

    events = imported(project)
    assert " ".join(event["kind"] for event in events).removesuffix(" title") == STORIES[layout]
    assert {event["assistant"] for event in events} == {layout.split()[0]}
    assert events[0]["text"] in bundle
    assert path.read_bytes() == before


@pytest.mark.parametrize("place", ["../shop-2", "../../other/shop", ".claude/worktrees/fix"])
def test_a_namesake_or_a_worktree_stays_apart(project, place):
    other = (project.root / place).resolve()
    project.git("worktree", "add", "-q", "--detach", other)
    for layout in LAYOUTS:
        stage_history(project, layout, other)

    project.run("handoff")

    assert imported(project) == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_start_in_a_subfolder_is_found(project, layout):
    stage_history(project, layout, project.root / "src")

    project.run("handoff")

    assert imported(project)[0]["kind"] == "prompt"


@pytest.mark.parametrize(
    ("layout", "variable", "inside"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ""),
        ("codex", "CODEX_HOME", ""),
        ("gemini", "GEMINI_CLI_HOME", ".gemini"),
        ("copilot", "COPILOT_HOME", ""),
        ("kiro", "KIRO_HOME", ""),
    ],
)
def test_a_moved_history_is_found_through_the_hosts_variable(project, layout, variable, inside):
    folder = project.home / stage_history(project, layout).relative_to(project.home).parts[0]
    (project.home / "moved" / inside).parent.mkdir(exist_ok=True)
    folder.rename(project.home / "moved" / inside)

    project.run("handoff", env={variable: str(project.home / "moved")})

    assert imported(project)[0]["assistant"] == layout


@pytest.mark.parametrize("root", ["/Users/dev/store", "C:\\\\Users\\\\dev\\\\store"])
@pytest.mark.parametrize("layout", ["claude-code", "codex", "cursor"])
def test_a_transcript_from_another_machine_names_our_files(project, layout, root):
    text = (SAMPLES / next(iter(LAYOUTS[layout]))).read_text(encoding="utf-8")
    (project.home / "sent.jsonl").write_text("\ufeff" + text.replace("/home/dev/shop", root), "utf-8", newline="\r\n")

    project.run("handoff", "--transcript", project.home / "sent.jsonl")

    assert [event["path"] for event in imported(project) if event["kind"] == "edit"] == ["src/cart.py"]


def test_cursors_database_supplies_the_output_that_its_transcript_lacks(project):
    stage_history(project, "cursor")
    stage_history(project, "cursor database")

    assert "ZeroDivisionError" in project.json("handoff")["bundle"]


def test_a_locked_database_is_named_as_the_cause(project):
    path = stage_history(project, "cursor database")
    with closing(sqlite3.connect(path)) as database:
        database.execute("BEGIN EXCLUSIVE")

        assert "locked" in project.run("handoff", "--transcript", path, exit_code=1).stderr
        assert "locked" in project.run("handoff").stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (b'{"a": 1}\n', "known format"), (b"\x1f\x8b\x08", "compressed")],
)
def test_an_unusable_file_names_the_cause(project, content, cause):
    project.write({"chat.jsonl": content})

    error = project.run("handoff", "--transcript", "chat.jsonl", exit_code=1).stderr

    assert cause in error
