import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.project import HARNESS
from support.work import Chat, fix_the_cart, go_back_in_time

from context_harness.config import load_config
from context_harness.events import KINDS, Note
from context_harness.record import Record, expiry


def journal_of(project):
    return max(project.root.glob(".git/context-harness/journals/*.jsonl"), key=os.path.getmtime)


def notes(project):
    return [note["text"] for note in project.json("status")["notes"]]


def make_idle(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def end_a_turn_an_hour_later(project):
    (project.root / ".git/context-harness/cache/expired").unlink(missing_ok=True)
    Chat(project, "later").reply("")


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

    assert (done.returncode, "File too large" in done.stderr) == (1, True)
    assert notes(project) == ["before", "after"]


@pytest.mark.parametrize("command", [("note", "more"), ("status",), ("handoff",), ("history",)])
def test_a_newer_format_is_left_untouched(project, command):
    project.run("note", "first")
    newer = journal_of(project)
    newer.write_bytes(b'{"version": 3}\n{"new": "shape"}\n')

    project.run(*command)

    assert "newer than this release" in project.run("handoff", "--session", newer.stem, exit_code=1).stderr
    assert newer.read_bytes() == b'{"version": 3}\n{"new": "shape"}\n'


def test_wrongly_typed_fields_count_as_absent(project):
    fix_the_cart(project)
    with journal_of(project).open("a") as file:
        for name, kind in KINDS.items():
            for wrong in (None, [1], {"a": []}, True, -1e300, 10**400, float("nan")):
                own = {"kind": name, "assistant": "claude-code", "conversation": "one"}
                row = own | {field: wrong for field in kind.defaults if field not in own}
                print(json.dumps(row, separators=(",", ":")), json.dumps({"kind": wrong}), sep="\n", file=file)

    assert "cart.py" in project.run("handoff").stdout
    assert "cart.py" in project.run("status").stdout


def test_old_output_expires_but_words_and_results_stay(project):
    chat = fix_the_cart(project)
    for number in range(4):
        chat.run(f"pytest -k n{number} | cat", "a routine line\n" * 600 + "4 passed")
    chat.reply("The cause is the division by zero.")
    project.run("note", "keep the old rounding")
    old = journal_of(project)
    make_idle(old, 31)

    end_a_turn_an_hour_later(project)

    assert old.stat().st_size < 5000
    status = project.json("status", "--resume", old.stem)
    assert status["task"] == "the cart total crashes on an empty basket"
    assert status["lastCheck"]["result"] == "passed"
    assert "division by zero" in status["handoffMessage"]
    assert notes(project) == ["keep the old rounding"]


def test_each_hour_shrinks_more_than_a_heavy_day_writes(project):
    project.run("note", "today")
    rows = [{"version": 2}, {"kind": "prompt", "text": "never touch the rates"}]
    rows += [{"kind": "command", "text": "make", "output": "line\n" * 1500}] * 100
    old = [journal_of(project).with_name(f"20200101-{number}.jsonl") for number in range(7)]
    for path in old:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        make_idle(path, 40)
    before = sum(path.stat().st_size for path in old)

    end_a_turn_an_hour_later(project)

    assert before - sum(path.stat().st_size for path in old) > 5_000_000
    assert all("never touch the rates" in path.read_text() for path in old)


def test_shrinking_spares_a_journal_that_has_just_grown(project, monkeypatch):
    project.run("note", "long ago " * 5000)
    path = journal_of(project)
    make_idle(path, 31)
    config = load_config(str(project.root))
    journal, lock = Record(config).journal(path.stem), expiry.Journal.lock

    def lock_after_another_writer(shrinking):
        with lock(journal):
            journal.append([Note(text="just now")])
        return lock(shrinking)

    monkeypatch.setattr(expiry.Journal, "lock", lock_after_another_writer)
    monkeypatch.setattr(expiry, "user_folder", lambda: str(project.home))
    expiry.expire(config)

    assert project.journal()[-1]["text"] == "just now"


def test_notes_of_conversations_and_typed_passwords_expire(project):
    Chat(project, "old").prompt("the admin password is Winter2026! for the demo")
    [old] = (project.home / ".local/state/context-harness/conversations").iterdir()
    passwords = project.root / ".git/context-harness/passwords.hashes"
    make_idle(old, 200)
    make_idle(passwords, 31)

    end_a_turn_an_hour_later(project)

    assert (old.exists(), passwords.exists(), len(list(old.parent.iterdir()))) == (False, False, 1)


def test_a_pause_starts_another_session_and_status_lists_the_old_one(project):
    fix_the_cart(project)
    old = journal_of(project)
    go_back_in_time(project, days=8)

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
    handed, _, only_named = project.run("handoff").stdout.partition("**Separate conversations**")
    assert "empty basket" not in handed and "on main" in only_named

    project.git("checkout", "-q", "main")
    assert "empty basket" in project.run("handoff").stdout.partition("**Separate conversations**")[0]


def test_status_creates_nothing_and_refuses_an_unknown_session(project):
    assert project.run("status").stdout.startswith("No session on main.")
    assert "No session starts with 'x'" in project.run("status", "--resume", "x", exit_code=1).stderr
    assert not (project.root / ".context-harness").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_piped_note_is_read_as_people_save_it(project, encoding):
    project.run("note", "-", stdin="el café falla\r\notra vez\r\n".encode(encoding))

    assert notes(project) == ["el café falla\notra vez"]
