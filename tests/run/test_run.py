import os
import signal
import subprocess
import sys

import pytest
from support.project import HARNESS

windows = pytest.mark.skipif(os.name != "nt", reason="needs cmd.exe and Windows' exit codes")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
NOISY = """
import cart
for number in range(2000):
    print("loaded fixture", number, flush=True)
cart.average([])
"""
BROKEN = "def average(prices):\n    return sum(prices) / len(prices)\n"


def python(project, code, *arguments, **options):
    return project.run("run", "--", sys.executable, "-B", "-c", code, *arguments, **options)


def logs(project):
    return sorted((project.root / ".git/context-harness/runs").iterdir())


def started(project, code):
    """Start a run whose program has made the file `ready` by the time this returns."""
    code = f"import signal, sys, time\n{code}\nopen('ready', 'w').close()\ntime.sleep(60)"
    command = [HARNESS, "run", "--", sys.executable, "-c", code]
    process = subprocess.Popen(command, cwd=project.root, env=project.env, start_new_session=True)
    while not (project.root / "ready").exists():
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.05)
    return process


def test_a_long_failure_prints_the_trace_and_points_to_the_full_log(project):
    project.commit({"cart.py": BROKEN})

    done = python(project, NOISY, exit_code=1)

    [log] = logs(project)
    assert "ZeroDivisionError: division by zero" in done.stdout
    assert "loaded fixture 1000" not in done.stdout
    assert "loaded fixture 1000\n" in log.read_text()
    assert log.name in done.stderr
    assert [(event["kind"], event["exit_code"]) for event in project.journal()] == [("command", 1)]


def test_the_failure_reaches_the_next_bundle_until_the_command_passes(project):
    project.commit({"cart.py": BROKEN, "check.py": NOISY})
    command = ("run", "--", sys.executable, "-B", "check.py")

    project.run(*command, exit_code=1)
    assert "ZeroDivisionError" in project.orchestrate("fix the failure")["bundle"]

    project.write({"cart.py": BROKEN.replace("len(prices)", "max(len(prices), 1)")})
    project.run(*command)
    assert "ZeroDivisionError" not in project.orchestrate("fix the failure", "--new-session")["bundle"]


@pytest.mark.parametrize("code", [0, 2, 255])
def test_the_exit_code_and_a_short_output_are_kept(project, code):
    assert python(project, f"print('héllo'); exit({code})", exit_code=code).stdout == "héllo\n"


def test_arguments_and_input_reach_the_program_unchanged(project):
    done = python(project, "import sys; print(sys.argv[1:], input())", "--help", "a b;$x", "--", stdin="typed\n")

    assert done.stdout == "['--help', 'a b;$x', '--'] typed\n"


def test_secrets_reach_neither_the_screen_nor_a_file(project):
    done = python(project, f"print('key {TOKEN}'); exit(1)", exit_code=1)

    assert done.stdout == "key [REDACTED]\n"
    files = [path for path in project.root.rglob("*") if path.is_file()]
    assert not [path for path in files if TOKEN.encode() in path.read_bytes()]


def test_a_missing_program_exits_127_and_explains_shell_syntax(project):
    assert "name a shell" in project.run("run", "--", "make test && echo ok", exit_code=127).stderr


@posix
def test_a_file_that_cannot_be_run_exits_126(project):
    project.write({"check.sh": "true\n"})

    assert "Permission denied" in project.run("run", "--", "./check.sh", exit_code=126).stderr


@posix
def test_a_crash_is_a_failure_with_the_shells_exit_code(project):
    python(project, "import os; os.kill(os.getpid(), 9)", exit_code=137)

    assert project.journal()[0]["exit_code"] == 137


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_program_and_is_no_failure(project, number):
    process = started(project, f"signal.signal({int(number)}, lambda *_: sys.exit(7))")

    process.send_signal(number)

    assert process.wait(60) == 7
    assert logs(project)[0].name.endswith(".stopped.txt")
    assert "exit_code" not in project.journal()[0]


def test_a_huge_output_keeps_both_ends(project):
    code = "print('first')\nfor _ in range(120_000): print('word ' * 20)\nprint('last')"

    assert python(project, code).stdout.endswith("last\n")

    text = logs(project)[0].read_text()
    assert len(text) < 10_200_000
    assert "\nfirst\n" in text
    assert "bytes of output were not kept" in text


def test_output_that_is_not_text_changes_nothing(project):
    python(project, "import sys; sys.stdout.buffer.write(bytes(range(256)) * 40); exit(3)", exit_code=3)

    assert project.journal()[0]["exit_code"] == 3


@pytest.mark.parametrize("obstacle", [".git/context-harness/journals", ".context-harness/config.json"])
def test_a_failure_to_record_is_only_a_warning(project, obstacle):
    project.write({obstacle: "{ neither a folder nor JSON"})

    done = python(project, "print('boom'); exit(5)", exit_code=5)

    assert done.stdout == "boom\n"
    assert "Warning" in done.stderr


@pytest.mark.parametrize("start", ["src", "../linked"])
def test_the_logs_path_leads_to_it_from_where_the_command_ran(shop, start):
    shop.git("worktree", "add", "-q", "../linked")

    done = python(shop, "print('boom')", cwd=start)

    assert "boom" in (shop.root / start / done.stderr.strip().partition("line): ")[2]).read_text()


def test_where_gits_folder_cannot_be_written_the_log_is_in_the_tree_and_can_be_forgotten(project):
    project.commit({"cart.py": BROKEN})
    project.write({".git/context-harness/runs": "not a folder"})

    done = python(project, NOISY, exit_code=1)

    log = project.root / done.stderr.strip().partition("lines): ")[2]
    assert "ZeroDivisionError" in done.stdout
    assert "loaded fixture 1000" not in done.stdout
    assert "loaded fixture 1000" in log.read_text()
    assert project.git("status", "--porcelain") == ""
    project.run("forget", "--text", "loaded fixture 1000", "--yes")
    assert not log.exists()


@posix
def test_a_closed_pipe_does_not_change_the_exit_code(project):
    command = [HARNESS, "run", "--", sys.executable, "-c", "print('x'); exit(4)"]
    process = subprocess.Popen(command, cwd=project.root, env=project.env, stdout=subprocess.PIPE)
    process.stdout.close()

    assert process.wait(60) == 4


def test_old_and_surplus_logs_expire(project):
    project.write({f".git/context-harness/runs/make-{number:08}.failed.log": "x" for number in range(30)})
    project.write({".git/context-harness/runs/mine.log": "x"})
    os.utime(project.root / ".git/context-harness/runs/mine.log", (1, 1))
    os.utime(project.root / ".git/context-harness/runs/make-00000000.failed.log", (1, 1))

    python(project, "pass")

    names = [log.name for log in logs(project)]
    assert len(names) == 21
    assert "make-00000000.failed.log" not in names
    assert "mine.log" in names
    assert sum(name.endswith(".passed.txt") for name in names) == 1


@posix
def test_a_printed_secret_file_is_saved_nowhere(project):
    project.write({".env": "SHOP=plain-looking-value\n"})

    done = project.run("run", "--", "cat", ".env")

    assert "plain-looking-value" in done.stdout and "nothing was saved" in done.stderr
    holders = [path for path in project.root.rglob("*") if path.is_file() and b"plain-looking" in path.read_bytes()]
    assert holders == [project.root / ".env"]
    assert not (project.root / ".git/context-harness/runs").exists()


@windows
def test_a_script_in_this_folder_gets_its_arguments_intact(project):
    project.write({"echo.py": "import sys; print(sys.argv[1:])", "t.cmd": f'@"{sys.executable}" echo.py %*\r\n'})

    done = project.run("run", "--", "t", "cart|checkout", "a&echo", "two words")

    assert done.stdout.strip() == "['cart|checkout', 'a&echo', 'two words']"


@windows
def test_the_program_does_not_inherit_our_search_rule(project):
    done = python(project, "import os; print(os.environ.get('NoDefaultCurrentDirectoryInExePath'))")

    assert done.stdout.strip() == "None"


@windows
def test_a_crash_keeps_its_windows_exit_code(project):
    python(project, "import os; os._exit(0xC0000005 - 2**32)", exit_code=0xC0000005)
