import json
import os
import time

import pytest

from context_harness.base import git
from context_harness.config import load_config
from context_harness.events import Event
from context_harness.guards.turns import Turns
from context_harness.session.store import open_session
from context_harness.record.watch import list_at_turn

RESTORE = "git restore src/app.py"


def record(project, kind, **fields):
    open_session(load_config(project.root)).append(Event(kind, "codex", "one", **fields))


def begin_turn(project):
    workspace = load_config(project.root).workspace
    list_at_turn(workspace, "one")
    listed_turn(workspace)


def listed_turn(workspace):
    for _ in range(3000):
        if turn := Turns(workspace, "one").at(time.time()):
            return turn
        time.sleep(0.01)
    raise AssertionError("git never listed the changes")


def test_only_the_conversation_that_made_an_edit_may_discard_it(guarded):
    record(guarded, "edit", path="src/app.py", old="b = 2", new="b = 3")

    assert guarded.action(RESTORE, conversation="one") is None
    assert guarded.action(RESTORE, conversation="two") == "ask"


def test_an_edit_on_top_of_the_users_work_may_not_be_discarded(guarded):
    begin_turn(guarded)
    guarded.write({"src/app.py": "a = 5\nb = 3\n"})
    record(guarded, "edit", path="src/app.py", old="a = 1", new="a = 5")

    assert guarded.action(RESTORE, conversation="one") == "ask"


def test_a_file_that_the_conversation_wrote_may_be_cleaned_until_the_user_adds_to_it(guarded):
    record(guarded, "edit", path="notes.txt", new="To do\n", data={"whole": True})
    assert guarded.action("git clean -f", conversation="one") is None

    guarded.write({"notes.txt": "To do\nMine\n"})
    assert guarded.action("git clean -f", conversation="one") == "ask"


def test_a_change_by_shell_may_be_discarded_if_the_turn_named_the_file_and_changed_it_last(guarded):
    begin_turn(guarded)
    guarded.write({"docs/guide.md": "# Patched\n"})
    record(guarded, "command", text="make test")
    assert guarded.action("git restore docs", conversation="one") == "ask"

    record(guarded, "command", text="python patch.py guide.md")
    assert guarded.action("git restore docs", conversation="one") is None

    os.utime(guarded.root / "docs/guide.md", (time.time() + 60,) * 2)
    assert guarded.action("git restore docs", conversation="one") == "ask"


def test_what_a_command_of_this_turn_made_may_be_deleted_but_not_with_the_users_file(guarded):
    begin_turn(guarded)
    guarded.write({"shots/home.png": "x", "docs/plot.png": "x"})
    record(guarded, "command", text="make pictures")

    assert guarded.action("rm -rf shots docs/plot.png", conversation="one") is None
    assert guarded.action("rm -rf shots", conversation="two") == "ask"
    assert guarded.action("rm -rf docs", conversation="one") == "ask"
    assert guarded.action("rm notes.txt", conversation="one") == "ask"


def test_a_file_that_the_conversation_wrote_may_be_deleted_after_its_formatter_ran(guarded):
    guarded.write({"try.py": "a=1\n"})
    record(guarded, "edit", path="try.py", new="a=1\n", data={"whole": True})
    begin_turn(guarded)
    guarded.write({"try.py": "a = 1\n"})
    assert guarded.action("rm try.py", conversation="one") == "ask"

    record(guarded, "command", text="make format")
    assert guarded.action("rm try.py", conversation="one") is None


def test_build_output_that_git_does_not_ignore_may_be_deleted(guarded):
    guarded.write({"web/node_modules/a/index.js": "x", "web/out/app.js": "x", "web/package-lock.json": "{}"})
    assert guarded.action("rm -rf web") is None

    guarded.write({"web/app.js": "x"})
    assert "in web/app.js. " in guarded.judge("rm -rf web").reason


def test_a_worktree_in_an_ignored_folder_is_not_deleted_unasked(guarded):
    guarded.git("worktree", "add", "-q", "--detach", "build/fix")
    commands = ("rm -rf build", "git clean -ffdX")
    assert [guarded.action(command) for command in commands] == [None, None]

    guarded.write({"build/fix/src/app.py": "a = 9\n"})
    assert [guarded.action(command) for command in commands] == ["ask", "ask"]


@pytest.mark.skipif(os.name == "nt", reason="The slow git is a shell script.")
def test_marking_a_turn_does_not_wait_for_a_slow_git(guarded, monkeypatch):
    release = guarded.home / "release"
    guarded.write({"../bin/git": f"#!/bin/sh\nwhile [ ! -e '{release}' ]; do sleep 0.1; done\n"})
    (guarded.root / "../bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{guarded.root.parent / 'bin'}:{os.environ['PATH']}")
    workspace = load_config(guarded.root).workspace

    try:
        list_at_turn(workspace, "one", git.start_status(workspace).collected())  # It would hang if it waited.
    finally:
        release.touch()

    assert Turns(workspace, "one").at(time.time()) is None


def test_a_broken_journal_leaves_the_guard_on(guarded):
    open_session(load_config(guarded.root))
    next((guarded.root / ".context-harness/sessions").glob("*.jsonl")).write_text('{"version": 99}\n\0')

    assert guarded.action(RESTORE, conversation="one") == "ask"


def test_the_default_branch_is_the_remotes_own(guarded):
    guarded.git("remote", "set-head", "origin", "feature")

    assert guarded.action("git push -f origin feature") == "deny"
    assert guarded.action("git push -f origin main") is None


def test_a_turn_from_before_the_clock_was_set_back_is_forgotten(guarded):
    begin_turn(guarded)
    [listing] = (guarded.root / ".context-harness/cache/listings").iterdir()
    started, _, conversation = listing.name.partition("-")
    later = listing.rename(listing.with_name(f"{int(started) + 3600 * 10**9:020}-{conversation}"))

    begin_turn(guarded)

    assert not later.exists()


@pytest.mark.parametrize("prompt", ["/harness fix b", "round the price to whole cents"])
def test_a_prompt_lists_the_uncommitted_work_with_one_git_status(guarded, tmp_path, prompt):
    trace = tmp_path / "git.trace"
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": prompt}
    env = {"GIT_TRACE": str(trace)}

    guarded.run("hook", "--assistant", "codex", stdin=json.dumps(payload), env=env)

    assert listed_turn(load_config(guarded.root).workspace).uncommitted == ("src/app.py", "notes.txt")
    assert trace.read_text().count("built-in: git status") == 1
