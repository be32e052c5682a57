import json
import os
import time

import pytest
from support.hosts import Chat

from context_harness.base import git
from context_harness.config import load_config
from context_harness.record.watch import list_at_turn, read_listing, turn_listings

RESTORE = "git restore src/app.py"
GUIDE = "docs/guide.md"


def begin_turn(project, host="claude-code", conversation="one"):
    chat = Chat(project, host, conversation)
    chat.prompt("tidy up")
    listed_turn(project, conversation)
    return chat


def listed_turn(project, conversation="one"):
    workspace = load_config(project.root).workspace
    for _ in range(3000):
        if status := read_listing(workspace, [*turn_listings(workspace, conversation).values()][-1]):
            return status
        time.sleep(0.01)
    raise AssertionError("git never listed the changes")


def run(chat, command, files=None):
    """Report a command, and write the files that it would."""
    chat.before_command(command)
    chat.project.write(files or {})
    chat.after_command(command)


def write(chat, path, text):
    arguments = {"file_path": str(chat.project.root / path), "content": text}
    chat.before("Write", arguments)
    chat.project.write({path: text})
    chat.after("Write", arguments)


def test_only_the_conversation_that_made_an_edit_may_discard_it(guarded):
    begin_turn(guarded).edit(GUIDE, "Guide", "Manual")

    assert guarded.action("git restore docs", conversation="one") is None
    assert guarded.action("git restore docs", conversation="two") == "ask"


def test_an_edit_since_the_conversations_own_commit_may_be_discarded(guarded):
    chat = begin_turn(guarded)
    chat.edit("src/app.py", "a = 1", "a = 5")
    guarded.commit()
    chat.edit("src/app.py", "b = 3", "b = 4")

    assert guarded.action(RESTORE, conversation="one") is None


def test_an_edit_on_top_of_the_users_work_may_not_be_discarded(guarded):
    begin_turn(guarded).edit("src/app.py", "a = 1", "a = 5")

    assert guarded.action(RESTORE, conversation="one") == "ask"


def test_a_file_that_the_conversation_wrote_may_be_cleaned_until_the_user_adds_to_it(guarded):
    write(begin_turn(guarded), "notes.txt", "To do\n")
    assert guarded.action("git clean -f", conversation="one") is None

    guarded.write({"notes.txt": "To do\nMine\n"})
    assert guarded.action("git clean -f", conversation="one") == "ask"


@pytest.mark.parametrize(
    ("command", "action"),
    [
        (f"python patch.py {GUIDE}", None),
        ("cd docs && sed -i s/Guide/Patched/ guide.md", None),
        (f"python3 - <<'END'\nopen('{GUIDE}', 'w').write('# Patched')\nEND", None),
        ("npm run build", "ask"),
        (f"pytest {GUIDE}", "ask"),
    ],
)
def test_a_change_during_a_command_may_be_discarded_if_that_named_the_file_and_may_edit(guarded, command, action):
    run(begin_turn(guarded), command, {GUIDE: "# Patched\n"})
    assert guarded.action("git restore docs", conversation="one") == action

    guarded.write({GUIDE: "# Mine\n"})
    assert guarded.action("git restore docs", conversation="one") == "ask"


@pytest.mark.parametrize("then", ["test", "script", "rewrite", "edit"])
def test_a_save_between_two_calls_is_the_persons_whatever_follows(guarded, then):
    chat = begin_turn(guarded)
    run(chat, f"cat {GUIDE}")
    guarded.write({GUIDE: "# Guide\nTyped by hand\n"})
    if then == "edit":
        chat.before_edit(GUIDE, "Guide", "Manual")
        chat.edit(GUIDE, "Guide", "Manual")
    elif then == "rewrite":
        run(chat, f"sed -i s/Guide/Manual/ {GUIDE}", {GUIDE: "# Manual\nTyped by hand\n"})
    else:
        run(chat, {"test": "pytest", "script": f"python count.py {GUIDE}"}[then])

    assert guarded.action(f"git checkout {GUIDE}", conversation="one") == "ask"


def test_an_edit_and_a_formatter_over_two_turns_are_still_the_conversations_own(guarded):
    chat = begin_turn(guarded)
    chat.before_edit(GUIDE, "Guide", "Manual")
    chat.edit(GUIDE, "Guide", "Manual")
    chat.stop()
    run(begin_turn(guarded), f"npx prettier --write {GUIDE}", {GUIDE: "Manual\n======\n"})

    assert guarded.action("git restore docs", conversation="one") is None


@pytest.mark.parametrize("other_has_ended", [True, False])
def test_a_change_during_two_conversations_commands_is_neithers(guarded, other_has_ended):
    chat, other = begin_turn(guarded), begin_turn(guarded, conversation="two")
    other.before_command("python rewrite.py")
    run(chat, f"python count.py {GUIDE}", {GUIDE: "# Patched\n"})
    if other_has_ended:
        other.after_command("python rewrite.py")

    assert [guarded.action("git restore docs", conversation=name) for name in ("one", "two")] == ["ask", "ask"]


def test_what_a_command_of_this_turn_made_may_be_deleted_but_not_with_the_users_file(guarded):
    run(begin_turn(guarded), "make pictures", {"shots/home.png": "x", "docs/plot.png": "x"})

    assert guarded.action("rm -rf shots docs/plot.png", conversation="one") is None
    assert guarded.action("rm -rf shots", conversation="two") == "ask"
    assert guarded.action("rm -rf docs", conversation="one") == "ask"
    assert guarded.action("rm notes.txt", conversation="one") == "ask"


def test_a_file_that_the_conversation_wrote_may_be_deleted_after_its_formatter_ran(guarded):
    write(begin_turn(guarded), "try.py", "a=1\n")
    run(begin_turn(guarded), "make format", {"try.py": "a = 1\n"})
    assert guarded.action("rm try.py", conversation="one") is None

    guarded.write({"try.py": "a = 2\n"})
    assert guarded.action("rm try.py", conversation="one") == "ask"


def test_moving_the_persons_file_does_not_make_it_the_conversations(guarded):
    chat = begin_turn(guarded)
    chat.before_command("mv notes.txt old.txt")
    (guarded.root / "notes.txt").rename(guarded.root / "old.txt")
    chat.after_command("mv notes.txt old.txt")

    assert guarded.action("rm old.txt", conversation="one") == "ask"


def test_a_database_or_env_file_may_go_only_if_the_conversation_made_it(guarded):
    guarded.write({".gitignore": "*.db\n.env\n", "shop.db": "SQLite format 3\0"})
    chat = begin_turn(guarded)
    write(chat, ".env", "KEY=1\n")
    for name in ("scratch.db", "shop.db"):
        run(chat, f"sqlite3 {name} 'CREATE TABLE a (b)'", {name: "SQLite format 3\0a"})

    assert guarded.action("rm scratch.db .env", conversation="one") is None
    assert guarded.action("rm shop.db", conversation="one") == "ask"
    assert guarded.action("rm scratch.db", conversation="two") == "ask"

    guarded.write({".env": "KEY=mine\n"})
    assert guarded.action("rm .env", conversation="one") == "ask"


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("> db.sqlite3", "ask"),
        ("echo KEY=2 > .env", "ask"),
        ("truncate -s 0 prisma/dev.db", "ask"),
        ("cp /dev/null db.sqlite3", "ask"),
        ("rm ~/Documents/*", "deny"),
        ("echo KEY=2 >> .env", None),
        ("cp .env .env.bak && echo KEY=2 > .env", None),
        ("> test.db; > new.db; > server.log", None),
        ("rm ~/Downloads/node-v22.tar.gz", None),
    ],
)
def test_emptying_is_judged_as_deleting_is(web, command, action):
    assert web.action(command) == action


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

    assert [read_listing(workspace, name) for name in turn_listings(workspace, "one").values()] == [None]


def test_a_broken_journal_leaves_the_guard_on(guarded):
    begin_turn(guarded)
    next((guarded.root / ".git/context-harness/journals").glob("*.jsonl")).write_text('{"version": 99}\n\0')

    assert guarded.action(RESTORE, conversation="one") == "ask"


def test_the_default_branch_is_the_remotes_own(guarded):
    guarded.git("remote", "set-head", "origin", "feature")

    assert guarded.action("git push -f origin feature") == "deny"
    assert guarded.action("git push -f origin main") is None


def test_a_turn_from_before_the_clock_was_set_back_is_forgotten(guarded):
    begin_turn(guarded)
    [listing] = (guarded.root / ".git/context-harness/cache/listings").iterdir()
    started, _, conversation = listing.name.partition("-")
    later = listing.with_name(f"{int(started) + 3600 * 10**9:020}-{conversation}")
    later.write_bytes(listing.read_bytes())  # Git may still hold the listing open, so Windows would not rename it.

    begin_turn(guarded)

    assert not later.exists()


@pytest.mark.parametrize("prompt", ["/harness fix b", "round the price to whole cents"])
def test_a_prompt_lists_the_uncommitted_work_with_one_git_status(guarded, tmp_path, prompt):
    trace = tmp_path / "git.trace"
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": prompt}
    env = {"GIT_TRACE": str(trace)}

    guarded.run("hook", "--assistant", "codex", stdin=json.dumps(payload), env=env)

    assert listed_turn(guarded)[1:] == (("src/app.py",), ("notes.txt",))
    assert trace.read_text().count("built-in: git status") == 1
