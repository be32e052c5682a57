"""`init --user` and `uninstall --user`."""

import json
import os
import shutil

import pytest
from support.installed import ALL, hooks, line_of, path_with_git_only, problems, run_line, snapshot

posix = pytest.mark.skipif(os.name == "nt", reason="needs links, or a PATH made of them")
CLAUDE = ".claude/settings.json"
CART = {"src/cart.py": "def total(prices):\n    return sum(prices)\n"}
REMOVAL = {"tool_name": "Bash", "tool_input": {"command": "rm -rf .git"}}


def write_home(project, files):
    project.write({f"../../{path}": content for path, content in files.items()})


def fire(project, file, event, cwd=".", **payload):
    """Send an event through the line in a settings file, and return the answer."""
    payload |= {"hook_event_name": event, "session_id": "a", "cwd": str((project.root / cwd).resolve())}
    done = run_line(project, line_of(hooks(project, file)[event]), json.dumps(payload).encode(), cwd=cwd)
    assert done.returncode == 0
    return done.stdout.decode()


def test_it_serves_a_repository_that_was_never_set_up_from_a_subfolder_and_git_stays_clean(project):
    project.commit(CART)
    before = snapshot(project)
    project.run("init", "--user", "--assistant", "claude-code")
    assert snapshot(project) == before

    answer = fire(project, project.home / CLAUDE, "UserPromptSubmit", "src", prompt="/harness fix total")

    assert "sum(prices)" in answer
    assert '"deny"' in fire(project, project.home / CLAUDE, "PreToolUse", **REMOVAL)
    assert project.git("status", "--porcelain", "-uall") == ""
    assert problems(project) == []


@pytest.mark.parametrize("place", ["no repository", "the home folder in git", "opted out"])
def test_where_it_does_not_apply_it_writes_nothing_and_doctor_says_so(folder, place):
    if place == "the home folder in git":
        folder.git("init", "-q", folder.home)
    if place == "opted out":
        folder.git("init", "-q")
        folder.write({".context-harness/config.local.json": {"user_hooks": False}})
    folder.run("init", "--user", "--assistant", "claude-code")
    before = snapshot(folder, folder.home)

    for event in hooks(folder, folder.home / CLAUDE):
        answer = fire(folder, folder.home / CLAUDE, event, prompt="/harness fix it", **REMOVAL)
        if event == "PreToolUse" and place != "opted out":
            assert '"deny"' in answer
        else:
            assert answer.strip() in ("", "{}")

    if place == "opted out":  # Where the conversation began is noted, so that a `cd` does not end the opt-out.
        shutil.rmtree(folder.home / ".local/state/context-harness/conversations")
    assert snapshot(folder, folder.home) == before
    assert "Those of `init --user` record nothing here" in folder.run("doctor", "--verbose").stdout


@pytest.mark.parametrize(("name", "file"), [("claude-code", CLAUDE), ("codex", ".codex/hooks.json")])
def test_with_project_hooks_too_each_event_counts_once(project, name, file):
    project.commit(CART)
    project.run("init", "--user", "--assistant", name)
    project.run("init", "--assistant", name)
    both = (project.home / file, file)
    ran = {"tool_name": "Bash", "tool_input": {"command": "make build"}, "tool_response": "built"}

    answers = [fire(project, path, "UserPromptSubmit", prompt="/harness fix total") for path in both]
    for path in (*both, *reversed(both)):  # The same command, run twice.
        fire(project, path, "PostToolUse", **ran)

    assert ["sum(prices)" in answer for answer in answers] == [True, False]
    assert [event["kind"] for event in project.journal()].count("command") == 2


@pytest.mark.parametrize(
    "files",
    [
        {},
        {CLAUDE: "", ".cursor/hooks.json": "{}", ".gemini/settings.json": "// none yet", ".local/state/other": "x"},
        {
            CLAUDE: '\ufeff{\r\n\t"model": "x",\r\n\t"hooks": {\r\n\t\t"Stop": [ ]\r\n\t},\r\n}',
            ".codex/hooks.json": '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}]}}',
            ".claude/CLAUDE.md": "My rules.",
        },
    ],
    ids=["no files", "empty files", "odd files"],
)
def test_uninstall_restores_every_byte(project, files):
    write_home(project, files)
    (project.home / ".copilot/hooks").mkdir(parents=True)
    before = snapshot(project, project.home)
    project.run("init", "--user", *ALL)
    assert project.run("init", "--user", *ALL).stdout.startswith("Nothing to change")

    project.run("uninstall", "--user", "--assistant", "cursor")
    assert "hook --assistant claude-code --user" in project.read(project.home / CLAUDE)
    project.run("uninstall", "--user")

    assert snapshot(project, project.home) == before


def test_a_dry_run_writes_nothing(project):
    before = snapshot(project, project.home)

    assert "+++ b/" in project.run("init", "--user", "--assistant", "codex", "--dry-run").stdout
    assert snapshot(project, project.home) == before


@posix
def test_only_the_assistants_that_the_user_has_are_set_up(project):
    env = {"PATH": path_with_git_only(project)}
    write_home(project, {".cursor/argv.json": "{}", ".vscode/extensions/github.copilot-chat-1.0/package.json": "{}"})

    done = project.run("init", "--user", env=env, cwd=project.home)

    assert {path.name for path in project.home.glob(".*/")} == {".cursor", ".vscode", ".copilot", ".local"}
    assert done.stderr == ""


def test_an_assistants_moved_folder_is_used(project):
    env = {"CODEX_HOME": str(project.home / "elsewhere"), "GEMINI_CLI_HOME": str(project.home / "other")}

    project.run("init", "--user", "--assistant", "codex", "--assistant", "gemini", env=env)

    assert "Stop" in hooks(project, project.home / "elsewhere/hooks.json")
    assert "AfterAgent" in hooks(project, project.home / "other/.gemini/settings.json")


def test_kiros_command_line_gets_its_moved_folder_and_its_ide_the_usual_one(project):
    env = {"KIRO_HOME": str(project.home / "elsewhere")}
    files = [project.home / folder / "hooks/context-harness.json" for folder in ("elsewhere", ".kiro")]

    project.run("init", "--user", "--assistant", "kiro", env=env)
    assert ["UserPromptSubmit" in file.read_text() for file in files] == [True, True]
    project.run("uninstall", "--user", env=env)

    assert [file.exists() for file in files] == [False, False]


@posix
def test_settings_that_are_linked_from_dotfiles_stay_linked(project):
    write_home(project, {"dotfiles/claude.json": '{"model": "x"}\n', ".claude/keep": ""})
    (project.home / CLAUDE).symlink_to("../dotfiles/claude.json")
    before = snapshot(project, project.home)

    project.run("init", "--user", "--assistant", "claude-code")
    assert "Stop" in hooks(project, project.home / "dotfiles/claude.json")
    project.run("uninstall", "--user")

    assert snapshot(project, project.home) == before


def test_broken_settings_are_left_alone_and_the_rest_is_done(project):
    write_home(project, {CLAUDE: "{oops"})

    assert "line 1 is not valid JSON" in project.run("init", "--user", *ALL, exit_code=1).stderr

    assert project.read(project.home / CLAUDE) == "{oops"
    assert "Stop" in hooks(project, project.home / ".codex/hooks.json")


def test_doctor_checks_the_users_files_and_their_off_switch(project):
    write_home(project, {CLAUDE: {"disableAllHooks": True}})
    project.run("init", "--user", "--assistant", "claude-code")
    (project.home / ".claude/commands/harness.md").unlink()

    lost, switch = problems(project, exit_code=1)

    assert "`harness-cli init --user --assistant claude-code`" in lost
    assert "Remove disableAllHooks" in switch


def test_uninstall_in_a_project_says_how_to_opt_out(project):
    project.run("init", "--user", "--assistant", "codex")

    assert '{"user_hooks": false}' in project.run("uninstall").stderr


def test_an_option_for_one_project_is_refused(project):
    project.run("init", "--user", "--strict", exit_code=2)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no limit on file size to stand in for a full disk")
@pytest.mark.parametrize("rules", [5, 200])
def test_a_hard_linked_file_survives_a_full_disk(project, rules):
    settings = project.home / ".claude/settings.json"
    settings.parent.mkdir()
    text = json.dumps({"hooks": {}, "permissions": {"allow": [f"Bash(tool{n}:*)" for n in range(rules)]}}, indent=2)
    settings.write_text(text)
    os.link(settings, project.home / "dotfiles.json")

    done = run_line(project, "ulimit -f 1; harness-cli init --user --assistant claude-code")

    assert b"settings.json was left alone" in done.stderr
    assert settings.read_text() == text


@posix
def test_with_no_assistant_it_succeeds_and_says_what_to_do_next(project):
    before = snapshot(project, project.home)
    path = path_with_git_only(project)

    done = project.run("init", "--user", env={"PATH": path})

    assert "init --user --assistant NAME" in done.stdout
    assert {name for name in snapshot(project, project.home) if not name.startswith("bare-path")} == set(before)
