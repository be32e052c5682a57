import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.project import HARNESS
from support.work import Chat, fix_the_cart, go_back_in_time


def journal_of(project):
    return max((project.root / ".context-harness/sessions").glob("*.jsonl"))


def notes(project):
    return [note["text"] for note in project.json("status")["notes"]]


def make_idle(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_twenty_writers_lose_nothing(project):
    texts = [f"finding {number}" for number in range(20)]

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda text: project.run("note", text), texts))

    assert sorted(notes(project)) == sorted(texts)


def test_a_line_cut_by_a_kill_costs_only_itself(project):
    project.run("note", "before")
    with journal_of(project).open("ab") as file:
        file.write(b'{"kind":"note","text":"cut \xc3')

    project.run("note", "after")

    assert notes(project) == ["before", "after"]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_full_disk_is_named_and_loses_no_earlier_record(project):
    project.run("note", "before")
    limited = ["sh", "-c", 'ulimit -f 2; exec "$@"', "sh", HARNESS, "note", "long " * 2000]

    done = subprocess.run(limited, cwd=project.root, env=project.env, capture_output=True, text=True)
    project.run("note", "after")

    assert (done.returncode, "Free some space" in done.stderr) == (1, True)
    assert notes(project) == ["before", "after"]


@pytest.mark.parametrize("command", [("note", "more"), ("status",), ("handoff",)])
def test_a_newer_format_is_left_untouched(project, command):
    project.run("note", "first")
    journal_of(project).write_bytes(b'{"version": 2}\n{"new": "shape"}\n')

    done = project.run(*command, exit_code=1)

    assert "newer than this release" in done.stderr
    assert journal_of(project).read_bytes() == b'{"version": 2}\n{"new": "shape"}\n'


def test_wrongly_typed_fields_count_as_absent(project):
    fix_the_cart(project)
    kinds = "prompt task reply read edit command todo note stop bundle handoff verdict decision".split()  # noqa: SIM905
    with journal_of(project).open("a") as file:
        for kind in kinds:
            for wrong in (None, [1], {"a": []}, True, -1e300, float("nan")):
                data = dict.fromkeys(("continues", "diagnosis", "guard", "action", "branch", "command"), wrong)
                fields = dict.fromkeys(("time", "text", "path", "start", "output", "exit_code"), wrong)
                own = {"kind": kind, "assistant": "claude-code", "conversation": "one"}
                print(json.dumps(own | fields | {"data": data}), json.dumps({"kind": wrong}), sep="\n", file=file)

    assert "cart.py (uncommitted)" in project.run("handoff").stdout
    assert "cart.py" in project.run("status").stdout


def test_old_output_expires_but_words_and_results_stay(project):
    chat = fix_the_cart(project)
    for number in range(4):
        chat.run(f"pytest -k n{number} | cat", "a routine line\n" * 600 + "4 passed")
    chat.reply("The cause is the division by zero.")
    project.run("note", "keep the old rounding")
    old = journal_of(project)
    make_idle(old, 31)

    project.run("note", "new work")

    assert old.stat().st_size < 5000
    status = project.json("status", "--resume", old.stem)
    assert status["task"] == "the cart total crashes on an empty basket"
    assert status["lastCheck"]["result"] == "passed"
    assert "division by zero" in status["handoffMessage"]
    assert notes(project) == ["keep the old rounding"]


def test_each_start_of_a_conversation_shrinks_more_than_a_heavy_day_writes(project):
    project.run("note", "today")
    rows = [{"version": 1}, {"kind": "prompt", "text": "never touch the rates"}]
    rows += [{"kind": "command", "text": "make", "output": "line\n" * 1500}] * 100
    old = [journal_of(project).with_name(f"20200101-{number}.jsonl") for number in range(7)]
    for path in old:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        make_idle(path, 40)
    before = sum(path.stat().st_size for path in old)

    Chat(project).send("SessionStart", source="startup")

    assert before - sum(path.stat().st_size for path in old) > 5_000_000
    assert all("never touch the rates" in path.read_text() for path in old)


def test_a_pause_starts_another_session_and_status_lists_the_old_one(project):
    fix_the_cart(project)
    old = journal_of(project)
    make_idle(old, 8)

    result = project.json("handoff")

    assert "empty basket" not in result["bundle"]
    assert f"handoff --session {old.stem}" in result["warnings"][0]
    assert "empty basket" in project.run("status").stdout.partition("Earlier sessions")[2]


def test_each_branch_resumes_its_own_session(project):
    project.commit()
    project.git("branch", "docs")
    go_back_in_time(project, days=1)
    fix_the_cart(project)
    project.commit()
    project.git("checkout", "-q", "docs")
    assert "empty basket" not in project.run("handoff").stdout

    project.git("checkout", "-q", "main")
    assert "empty basket" in project.run("handoff").stdout


def test_status_creates_nothing_and_refuses_an_unknown_session(project):
    assert project.run("status").stdout.startswith("No session on main.")
    assert "No session starts with 'x'" in project.run("status", "--resume", "x", exit_code=1).stderr
    assert not (project.root / ".context-harness").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_piped_note_is_read_as_people_save_it(project, encoding):
    project.run("note", "-", stdin="el café falla\r\notra vez\r\n".encode(encoding))

    assert notes(project) == ["el café falla\notra vez"]
