import pytest
from support.project import Project

from context_harness.cli.guard import _MAX_BYTES


def test_a_refusal_gives_the_fact_and_exits_1(unchanging):
    done = unchanging.run("guard", "rm -rf ..", cwd="src", exit_code=1)

    assert done.stdout.startswith(f"Refused. `rm` would delete {unchanging.root.as_posix()}, which is the project's")


def test_an_ordinary_command_exits_0(unchanging):
    assert unchanging.run("guard", "rm -rf build").stdout == "Not refused. No rule applies.\n"


def test_no_part_of_the_text_is_run(unchanging):
    done = unchanging.run("guard", 'rm -rf "$(touch ran)"; git -c core.fsmonitor="touch ran" restore docs')

    assert "not fully checked" in done.stdout
    assert not (unchanging.root / "ran").exists()


def test_a_script_saved_on_windows_is_read_from_standard_input(unchanging):
    script = "\ufeffcd ..\r\nrd /s /q shop\r\n".encode("utf-16-le")

    assert "project's root" in unchanging.run("guard", "--shell", "cmd", "-", stdin=script, exit_code=1).stdout


def test_a_broken_config_leaves_the_guard_on(guarded):
    guarded.write({".context-harness/config.json": "{"})

    assert "stays on" in guarded.run("guard", "rm -rf .git", exit_code=1).stderr


def test_a_mebibyte_gets_a_verdict(unchanging):
    done = unchanging.run("guard", "-", stdin=f"echo {'a' * 2**20}; rm -rf ~", exit_code=1)

    assert "the home folder" in done.stdout


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A folder with two repositories, of which one has a change, and with a jj workspace."""
    folder = Project(tmp_path_factory.mktemp("plain"), "all")
    for name in ("backend", "site"):
        folder.write({f"{name}/app.py": "a = 1\n"})
        for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
            folder.git("-C", name, *arguments)
    folder.write({"backend/app.py": "a = 2\n", "jj/.jj/repo/store/type": "git", "jj/build/a.o": "x"})
    folder.write({"notes/shop.sqlite3": "SQLite format 3\0", "notes/.context-harness/sessions/a.jsonl": "{}\n"})
    return folder


@pytest.mark.parametrize(
    ("cwd", "command", "expected"),
    [
        (".", "rm -rf ~", "the home folder"),
        (".", "cd backend && git checkout -- .", "backend: app.py"),
        (".", "git -C backend reset --hard", "backend: app.py"),
        (".", 'for d in */; do git -C "$d" reset --hard; done', "backend: app.py"),
        (".", "rm -rf backend", "backend: app.py"),
        (".", "cd site && rm -rf .git", "that no remote has"),
        (".", "git -C site push -f origin main", "the default branch"),
        (".", "git -C site reset --hard && rm site/app.py", "No rule applies"),
        (".", "git reset --hard", "No rule applies"),
        ("jj", "rm -rf .jj", "jj repository"),
        ("jj", "rm -rf ./*", "the project's root"),
        ("jj", "rm -rf build", "No rule applies"),
        ("notes", "rm shop.sqlite3", "shop.sqlite3"),
        ("notes", "rm -rf .context-harness", "the only record"),
        ("../..", "rm -rf *", "the home folder"),
        ("../..", "rm -rf Documents", "a standard folder"),
        ("../..", "rm -rf work", "backend: app.py"),
        ("../..", "rm -rf .cache/pip work/all/jj/build", "No rule applies"),
        ("/", "rm -rf /usr", "a system folder"),
    ],
)
def test_outside_git_a_command_is_judged_where_it_acts_and_nothing_is_written(plain, cwd, command, expected):
    before = {path: path.stat().st_mtime_ns for path in plain.home.rglob("*")}

    done = plain.run("guard", command, cwd=cwd, exit_code=int(expected != "No rule applies"))

    assert expected in done.stdout
    assert {path: path.stat().st_mtime_ns for path in plain.home.rglob("*")} == before


def test_an_oversized_command_is_refused_with_advice_that_fits(guarded):
    done = guarded.run("guard", "-", stdin="x" * (_MAX_BYTES + 1), exit_code=None)

    assert done.stderr.strip().endswith("MB. Shorten it.")
