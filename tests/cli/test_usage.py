"""What a person meets on a first try, or after a slip."""

import os
import re
import subprocess

import pytest
from support.project import HARNESS

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX terminal and shell")


def on_a_terminal(project, *arguments, typed=b"", env=None):
    """Return what an 80-column terminal would show."""
    import pty

    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    env = project.env | {"COLUMNS": "80"} | (env or {})
    with subprocess.Popen([HARNESS, *arguments], cwd=project.root, env=env, **streams):
        os.close(theirs)
        os.write(ours, typed)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:  # how Linux says that the program has gone
            pass
    os.close(ours)
    return shown.decode()


def test_help_lists_everyday_commands_first_and_each_on_one_line(project):
    listing = project.run("--help", env={"COLUMNS": "80"}).stdout.partition("Everyday commands:\n")[2]
    everyday, set_up, other = (re.findall(r"(?m)^  (\S*)", group) for group in listing.split("\n\n"))

    assert ("status" in everyday, "init" in set_up, "hook" in other) == (True, True, True)
    assert all(everyday + set_up + other)
    assert "..." not in listing


def test_a_misspelt_command_names_the_nearest(project):
    assert "Did you mean 'status'?" in project.run("stauts", exit_code=2).stderr
    assert "Did you mean" not in project.run("xyzzy", exit_code=2).stderr


@pytest.mark.parametrize("words", ["guard git reset --hard", "guard git status", "note use --force here"])
def test_unquoted_text_is_told_to_use_quotes(project, words):
    assert "single quotes" in project.run(*words.split(), exit_code=2).stderr


def test_a_note_may_be_a_list(project):
    project.run("note", "- the cache is fine\n- the hash is not", "--assistant=kiro")

    assert [(e["assistant"], e["text"]) for e in project.journal()] == [
        ("kiro", "- the cache is fine\n- the hash is not")
    ]


@pytest.mark.parametrize("arguments", [[], ["-h"], ["--assistant", "claude"]])
def test_a_hook_line_without_a_known_assistant_says_so(project, arguments):
    done = project.run("hook", *arguments)

    assert done.stdout == ""
    assert "claude-code" in done.stderr


@posix
def test_a_deleted_current_folder_is_named(project):
    script = 'mkdir gone && cd gone && rmdir ../gone && "$0" status'
    done = subprocess.run(["sh", "-c", script, HARNESS], cwd=project.root, env=project.env, capture_output=True)

    assert done.returncode == 1
    assert b"The current folder has been deleted" in done.stderr


@posix
def test_reading_a_terminal_says_how_to_finish(project):
    assert "Ctrl-D" in on_a_terminal(project, "note", "-", typed=b"keep the rounding\n\x04")
    assert project.journal()[0]["text"] == "keep the rounding"


@posix
def test_doctor_fits_a_terminal_and_honours_no_color(project):
    project.run("init", "--assistant", "kiro")

    plain = on_a_terminal(project, "doctor", env={"NO_COLOR": "1"})

    assert "\x1b[32mok" in on_a_terminal(project, "doctor")
    assert "\x1b" not in plain
    assert "\x1b" not in on_a_terminal(project, "doctor", env={"TERM": "dumb"})
    assert max(map(len, plain.splitlines()[1:])) <= 80


def completions(project, line):
    words = {"COMP_WORDS": f"harness-cli {line}", "COMP_CWORD": str(len(line.split()))}
    return project.run(env={"_HARNESS_CLI_COMPLETE": "bash_complete", **words}).stdout.split()


def test_values_complete(project):
    project.run("note", "starts a session")

    assert completions(project, "handoff --transcript s") == ["file,s"]
    assert completions(project, "sculpt --transcript s") == ["file,s"]
    assert completions(project, "orchestrate --orchestrator o") == ["plain,ollama", "plain,openai"]
    work = project.json("status")["sessionId"]
    assert completions(project, f"status --resume {work[0]}") == [f"plain,{work}"]


def test_no_description_has_a_comma_at_which_fish_would_cut_it(project):
    def described(line):
        words = {"COMP_WORDS": f"harness-cli {line}", "COMP_CWORD": line.rpartition(" ")[2]}
        return project.run(env={"_HARNESS_CLI_COMPLETE": "fish_complete", **words}).stdout.splitlines()

    commands = described("")
    options = [row for command in commands for row in described(command.split()[0].removeprefix("plain,") + " --")]

    assert len(options) > len(commands) >= 13
    assert [row for row in commands + options if row.count(",") > 1] == []


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("install", "init"),
        ("bundle", "orchestrate"),
        ("help", "--help"),
        ("export", "handoff --export FILE"),
        ("serach", "history"),
    ],
)
def test_another_tools_word_names_ours(project, typed, meant):
    assert f"Did you mean '{meant}'?" in project.run(typed, exit_code=2).stderr


@pytest.mark.parametrize(
    ("words", "example"),
    [
        ("orchestrate", 'harness-cli orchestrate "checkout fails'),
        ("orchestrate --prompt fix the cart", 'harness-cli orchestrate "checkout fails'),
        ("handoff codex", "harness-cli handoff --to cursor"),
        ("init codex", "harness-cli init --assistant codex"),
    ],
)
def test_a_command_of_the_wrong_shape_is_shown_the_right_one(project, words, example):
    assert example in project.run(*words.split(), exit_code=2).stderr


def test_indexing_the_whole_home_folder_is_announced(project):
    assert "is not a project" in project.run("orchestrate", "--prompt", "cart", cwd=project.home).stderr
    assert "is not a project" not in project.run("orchestrate", "--prompt", "cart").stderr
