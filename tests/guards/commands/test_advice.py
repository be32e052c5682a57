"""What a refusal suggests works and loses nothing. Only the advice is run: the refused command stays text."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from context_harness.config import load_config
from context_harness.events import Command
from context_harness.record import Record

DATABASE = "SQLite format 3\0"


def ran(project, command, **fields):
    journal = Record(load_config(project.root)).open_for("codex", "one")
    journal.add(Command(assistant="codex", conversation="one", text=command, **fields))


def follow(project, advice):
    for step in advice.split(" && "):
        program, *arguments = shlex.split(step)
        if program == "git":
            project.git(*arguments)
        else:
            assert [program, arguments[0]] == ["cp", "-R"]
            copy = shutil.copytree if os.path.isdir(arguments[1]) else shutil.copy
            copy(*arguments[1:])


def new_code(project):
    project.write({"app/[id] page/new.py": "a = 1\n"})


def data(project):
    project.commit({".gitignore": "*.db\n.env\ndata/\n"})
    project.write({"my shop.db": DATABASE, ".env": "KEY=1\n", "data/[a].db": DATABASE})


def neighbour(project):
    project.git("clone", "-q", ".", "../code/blog")
    project.write({"../code/blog/draft.md": "Mine\n"})


def neighbours_stash(project):
    neighbour(project)
    project.git("-C", "../code/blog", "stash", "-u")


def neighbours_commit(project):
    neighbour(project)
    project.git("-C", "../code/blog", "add", "-A")
    project.git("-C", "../code/blog", "commit", "-qm", "Draft")


def nested(project):
    project.commit()
    project.git("init", "-q", "tool")
    project.write({"tool/main.py": "a = 1\n"})


def worktree(project):
    project.git("worktree", "add", "-q", "--detach", "../wip")
    project.write({"../wip/src/app.py": "a = 7\n"})


def stashes(project):
    for number in range(5):
        project.write({"src/app.py": f"a = {number}\n"})
        project.git("stash")


def conflict(project):
    project.git("stash")
    project.commit({"src/app.py": "a = 1\nb = 4\n"})
    subprocess.run(["git", "stash", "pop"], cwd=project.root, env=project.env, capture_output=True)
    project.write({"docs/guide.md": "# Mine\n"})


def intent_to_add(project):
    project.git("add", "-N", "notes.txt")


@pytest.mark.parametrize(
    ("prepare", "command", "saver"),
    [
        (new_code, "rm -rf app", "git"),
        (new_code, "git reset --hard", "git"),
        (new_code, "git clean -fd", "git"),
        (new_code, "cd src && rm app.py", "git"),
        (new_code, "cp docs/guide.md src/app.py", "git"),
        (new_code, "mv docs/guide.md notes.txt", "git"),
        (data, "rm 'my shop.db'", "cp"),
        (data, "rm .env", "cp"),
        (data, "rm -rf data", "cp"),
        (neighbour, "rm -rf ../code", "cp"),
        (neighbour, "rm -rf ../code/blog", "cp"),
        (neighbour, "git -C ../code/blog clean -f", "git"),
        (neighbours_stash, "rm -rf ../code", "cp"),
        (neighbours_commit, "rm -rf ../code/blog/.git", "cp"),
        (nested, "git clean -ffd", "cp"),
        (nested, "cd tool && git clean -f", "cp"),
        (worktree, "rm -rf ../wip", "git"),
        (worktree, "git worktree remove -f ../wip", "git"),
        (stashes, "git stash drop", "git"),
        (stashes, "git stash clear", "git"),
        (conflict, "git reset --hard", "cp"),
        (intent_to_add, "git checkout src", "cp"),
    ],
)
def test_after_the_advice_the_command_passes_in_the_same_line_or_a_later_one(guarded, prepare, command, saver):
    prepare(guarded)
    untracked = set(guarded.git("ls-files", "--others", "--exclude-standard").splitlines())
    advice = re.search(r" with `(.*?)` and this will pass", guarded.judge(command).reason)[1]

    assert advice.split()[0] == saver
    assert guarded.judge(f"{advice} && {command}") is None
    follow(guarded, advice)
    assert guarded.judge(command) is None
    assert set(guarded.git("ls-files", "--others", "--exclude-standard").splitlines()) <= untracked


def test_a_copy_that_is_out_of_date_does_not_count_and_is_not_overwritten(guarded):
    data(guarded)
    follow(guarded, re.search("`(cp .*?)`", guarded.judge("rm .env").reason)[1])
    guarded.write({".env": "KEY=2\n"})

    assert ".env.2.bak`" in guarded.judge("rm .env").reason


def test_a_twin_on_disk_is_a_copy_unless_it_goes_too(guarded):
    data(guarded)
    guarded.write({"my shop.db.bak": DATABASE, ".env.example": "KEY=1\n"})

    assert guarded.action("rm *.db .env") is None
    assert guarded.action("rm *.db*") == "ask"


@pytest.mark.parametrize("flags", ["-fdx", "-fdX"])
def test_the_exclusions_that_a_refusal_names_spare_the_data(guarded, flags):
    data(guarded)
    exclusions = re.search("adding `(.*?)`", guarded.judge(f"git clean {flags}").reason)[1]

    assert guarded.judge(f"git clean {flags} {exclusions}") is None
    assert not re.search("db|env|data", guarded.git("clean", "--dry-run", flags, *shlex.split(exclusions)))


def test_a_stash_that_takes_the_ignore_rules_does_not_expose_the_secrets(guarded):
    guarded.write({".gitignore": ".env\n", ".env": "KEY=1\n"})

    assert ".env" in guarded.judge("git stash -u && git clean -fd").reason


@pytest.mark.parametrize("copying", ["cp src/app.py ../old/app.py", "cp src/app.py ../old", "cp -r src ../old"])
def test_the_conversations_own_copy_counts_while_it_is_the_same(guarded, copying):
    guarded.write({"../old/app.py": guarded.read("src/app.py")})
    ran(guarded, copying)
    assert guarded.action("git checkout src", conversation="one") is None

    guarded.write({"src/app.py": "a = 'newer'\n"})
    assert guarded.action("git checkout src", conversation="one") == "ask"


def test_a_conversation_may_put_its_own_backup_back(guarded):
    guarded.write({"../app.old": "a = 1\n"})
    assert guarded.action("cp ../app.old src/app.py", conversation="one") == "ask"

    ran(guarded, "cp src/app.py ../app.old")
    assert guarded.action("cp ../app.old src/app.py", conversation="one") is None


@pytest.mark.parametrize(
    ("making", "erasing"),
    [
        ("createdb trial", "dropdb trial"),
        ("docker compose exec db psql -c 'CREATE DATABASE trial'", "psql trial -c 'TRUNCATE orders'"),
        ("docker volume create trial", "docker volume rm trial"),
        ("kubectl create ns trial", "kubectl delete namespace/trial"),
        ("sqlite3 shop.db 'CREATE TABLE trial (a)'", "sqlite3 shop.db 'DROP TABLE trial'"),
    ],
)
def test_only_the_conversation_that_made_data_may_erase_it(guarded, making, erasing):
    ran(guarded, making, exit_code=1)
    ran(guarded, making, output='ERROR: "trial" already exists')
    assert guarded.action(erasing, conversation="one") == "ask"

    ran(guarded, making, exit_code=0)
    assert guarded.action(erasing, conversation="one") is None
    assert guarded.action(erasing, conversation="two") == "ask"
