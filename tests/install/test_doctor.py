import json
import os
import shutil
import time

import pytest
from support.installed import ALL, path_with_git_only, problems, snapshot
from support.model_servers import closed_port

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import SETUPS
from context_harness.base.workspace import Workspace
from context_harness.config import Config
from context_harness.faults import record_fault
from context_harness.install.doctor import check_sessions, lines
from context_harness.install.plan import InstallPlan

posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
CLAUDE = ".claude/settings.json"


@posix
def test_a_fresh_set_up_is_healthy_and_the_check_changes_nothing(project):
    project.run("init", *ALL)
    before = snapshot(project)

    report = project.run("doctor", "--verbose").stdout

    assert report.endswith("\n0 failures, 0 warnings.\n")
    assert report.count("with a test payload") == report.count("No hook has fired yet") == len(ASSISTANTS)
    assert report.count("unread-edits guard stands aside") == sum(
        bool(row.unread_edits_aside) for row in ASSISTANTS.values()
    )
    assert snapshot(project) == before


def test_without_git_or_init_there_are_warnings_only(folder):
    git, hooks = problems(folder)

    assert git.startswith("warn git") and "git init" in git
    assert hooks.startswith("warn hooks") and "harness-cli init" in hooks
    assert snapshot(folder) == {}


def test_it_shows_when_each_hook_last_fired_and_what_exists(project):
    project.commit({"cart.py": "def total(): ...\n"})
    project.run("init", "--assistant", "claude-code")
    project.hook("claude-code", {"hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": "/harness total"})

    report = project.run("doctor", "--verbose").stdout

    assert "Last fired: UserPromptSubmit just now." in report
    assert "index         2 files" in report
    assert "sessions      1 kept" in report


def test_a_lost_prompt_hook_fails_and_the_fix_works(project):
    project.run("init", "--assistant", "cursor")
    (project.root / ".cursor/hooks.json").unlink()

    [problem] = problems(project, exit_code=1)

    assert problem.startswith("fail cursor: .cursor/hooks.json: the hook for beforeSubmitPrompt")
    project.run(*problem.split("`")[1].split()[1:])
    assert problems(project) == []


def test_a_lost_rule_and_steering_are_warnings(project):
    project.run("init")
    for path in (".kiro/steering/context-harness.md", ".cursor/rules/context-harness.mdc", "CLAUDE.md"):
        (project.root / path).unlink()

    assert [problem.split(":")[0] for problem in problems(project)] == ["warn kiro", "warn cursor", "warn claude-code"]


def test_a_minimal_set_up_is_healthy(project):
    project.run("init", "--minimal")

    assert problems(project) == []


def test_a_guard_that_was_switched_on_lacks_its_hook(project):
    project.configure(guards={"commands": "off", "data": "off", "unread_edits": "off"})
    project.run("init", "--assistant", "claude-code")
    project.configure(guards={"unread_edits": "off"})

    [problem] = problems(project)

    assert "the hook for PreToolUse is missing" in problem


def test_broken_settings_and_a_broken_config_fail_with_their_lines(project):
    project.run("init", "--assistant", "claude-code")
    project.write({CLAUDE: "{\n?" + project.read(CLAUDE), ".context-harness/config.json": '{\n\n"budget": }'})

    config, settings = problems(project, exit_code=1)

    assert config.startswith("fail config: .context-harness/config.json, line 3")
    assert settings.startswith(f"fail claude-code: {CLAUDE}: line 2")


def test_hooks_that_the_host_is_told_to_skip_are_reported(project):
    project.run("init", "--assistant", "claude-code")
    project.write({".claude/settings.local.json": {"disableAllHooks": True}})

    [problem] = problems(project)

    assert "Remove disableAllHooks" in problem


@posix
def test_a_program_that_is_off_path_fails_in_spite_of_exit_0(project):
    project.run("init", "--assistant", "claude-code")
    env = {"PATH": path_with_git_only(project)}

    [problem] = problems(project, exit_code=1, env=env)

    assert problem.startswith("fail claude-code") and "not on PATH" in problem
    project.run("init", "--assistant", "claude-code", env=env)
    assert problems(project, env=env) == []

    [problem] = problems(project)

    assert "work only on this machine" in problem and "now that harness-cli is on PATH" in problem


@posix
def test_no_line_but_our_own_is_run(project):
    project.run("init", "--assistant", "cursor")
    settings = json.loads(project.read(".cursor/hooks.json"))
    lines = ["touch ran", "./harness-cli hook --assistant cursor", "harness-cli hook --assistant cursor; touch ran"]
    settings["hooks"]["stop"] = [{"command": line} for line in lines]
    project.write({".cursor/hooks.json": settings, "harness-cli": "#!/bin/sh\ntouch ran\n"})
    (project.root / "harness-cli").chmod(0o755)

    assert "the hook for stop was changed by hand" in problems(project)[0]
    assert not (project.root / "ran").exists()


@posix
def test_hooks_that_name_a_deleted_program_fail(project):
    project.run("init", "--assistant", "cursor")
    project.write(
        {".cursor/hooks.json": project.read(".cursor/hooks.json").replace("harness-cli", "/gone/harness-cli")}
    )

    assert any("/gone/harness-cli, which does not exist" in problem for problem in problems(project, exit_code=1))


def test_ignored_settings_name_the_trust_command(project):
    project.configure(context_sources={"error_logs": ["../other.log"]})

    assert "error_logs" in problems(project)[0]
    assert "harness-cli trust" in problems(project)[0]


def test_a_stopped_model_is_a_problem(project):
    project.configure(orchestrator="ollama", ollama={"url": f"http://127.0.0.1:{closed_port()}"})

    [check] = [check for check in project.json("doctor", exit_code=None)["checks"] if check["area"] == "orchestrator"]

    assert check["status"] != "ok"
    assert "ollama" in check["message"]


def test_faults_a_damaged_index_and_committed_sessions_are_warnings(project):
    project.run("init", "--assistant", "cursor")
    project.write({".context-harness/sessions/a.jsonl": "private"})
    project.git("add", "-f", ".context-harness/sessions")
    for _ in range(2):
        record_fault(Workspace(str(project.root)), "hook cursor stop", "Traceback\nKeyError: 'x'")
    project.write({".git/context-harness/cache/index.sqlite": "not a database" * 100})

    git, index, fault = problems(project)

    assert "git rm -r --cached" in git
    assert index.startswith("warn index: Damaged")
    assert fault.startswith("warn faults: hook cursor stop (just now, 2 times): KeyError: 'x'")


def test_a_journal_of_a_newer_release_fails(project):
    project.run("note", "x")
    [journal] = project.root.glob(".git/context-harness/journals/*.jsonl")
    journal.write_text('{"version": 99}\n')

    assert problems(project, exit_code=1)[0].startswith("fail sessions")


def test_a_file_in_our_folders_place_fails(project):
    project.run("init", "--assistant", "cursor")
    shutil.rmtree(project.root / ".git/context-harness")
    project.write({".git/context-harness": ""})

    assert problems(project, exit_code=1)[0].startswith("fail sessions: Nothing can be saved")


def test_a_full_disk_fails(project, monkeypatch):
    usage = shutil.disk_usage(project.root)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))

    first, *_ = check_sessions(Config(Workspace(str(project.root))))

    assert (first.status, first.message) == ("fail", "The disk is full, so work is not being recorded.")


def test_an_unknown_default_branch_is_named_and_the_fix_lets_the_guard_protect_it(project):
    project.run("init", "--assistant", "cursor")
    project.commit()
    project.git("init", "-q", "--bare", "-b", "trunk", "../remote.git")
    project.git("remote", "add", "origin", "../remote.git")
    assert problems(project) == []
    project.git("push", "-q", "origin", "HEAD:trunk")

    (problem,) = problems(project)
    project.run("guard", "git push -f origin trunk")
    project.git(*problem.split("`")[1].split()[1:])

    assert problems(project) == []
    project.run("guard", "git push -f origin trunk", exit_code=1)


def test_in_the_home_folder_it_does_not_advise_an_init_that_would_refuse(project):
    (problem,) = problems(project, cwd=project.home)

    assert "not a project" in problem and "init" not in problem


def program_on_path(project, name, script):
    """Return an environment in which a shell script stands in for a program."""
    folder = project.home / "stand-ins"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{project.env['PATH']}"}


@posix
def test_a_name_that_only_this_terminal_resolves_is_a_warning_until_the_user_install_covers_it(project):
    (project.home / ".profile").write_text("PATH=/usr/bin:/bin\n")
    project.run("init", "--assistant", "cursor")

    [problem] = problems(project)

    assert "An IDE started from the desktop may not find harness-cli" in problem
    project.run("init", "--user", "--assistant", "cursor")
    assert problems(project) == []


def test_a_missing_shell_is_named_and_the_install_is_not_blamed(project, monkeypatch):
    monkeypatch.setattr("context_harness.install.lines.WINDOWS", True)
    monkeypatch.setattr(lines, "WINDOWS", True)
    monkeypatch.setenv("PATH", str(project.home))
    line = "harness-cli hook --assistant claude-code ; exit 0"

    [finding] = lines.check_lines(InstallPlan(Workspace(str(project.root))), "claude-code", [line], "init")

    assert finding.status == "warn"
    assert finding.message.startswith("Neither Git Bash nor PowerShell was found")


@posix
@pytest.mark.parametrize(("version", "named"), [("1.19.5", []), ("v2.0.1", ["2.0.1"]), ("", ["of unknown version"])])
def test_an_unsupported_version_is_named(project, monkeypatch, version, named):
    monkeypatch.setenv("PATH", program_on_path(project, "codex", f"echo {version}")["PATH"])

    findings = lines.check_version("codex", SETUPS["codex"]._replace(major_version=1))

    assert [finding.message.partition(" is not supported")[0] for finding in findings] == [f"Codex {n}" for n in named]


@posix
def test_slow_git_is_named(project):
    project.run("init", "--assistant", "cursor")
    script = f'case "$*" in *" status "*) exec sleep 30;; esac\nexec {shutil.which("git")} "$@"'

    [problem] = problems(project, env=program_on_path(project, "git", script))

    assert problem.startswith("warn git: `git status` takes over 1 s")


@pytest.mark.parametrize("file", ["config.json", "config.local.json"])
def test_a_cloned_config_that_weakens_a_guard_is_named(project, file):
    project.run("init", "--assistant", "cursor")
    guards = {"commands": "warn", "data": "off", "unread_edits": "warn", "done": "block"}
    project.write({f".context-harness/{file}": {"guards": guards, "user_hooks": False}})
    assert problems(project) == [], "the user's own choice"
    project.git("add", "-f", f".context-harness/{file}")

    named = [
        problem.split("weakens the guards: ")[1].split(". ")[0] for problem in problems(project) if "weak" in problem
    ]

    assert sorted(named) == ['guards.commands is "warn"', 'guards.data is "off"', "user_hooks is false"]


def test_the_users_own_setting_settles_a_cloned_one(project):
    project.run("init", "--assistant", "cursor")
    project.commit({".context-harness/config.json": {"guards": {"done": "off"}}})

    project.write({".context-harness/config.local.json": {"guards": {"done": "off"}}})

    assert problems(project) == []


@posix
def test_a_link_in_our_folder_is_named(project):
    project.run("init", "--assistant", "cursor")
    (project.root / ".context-harness/runs").symlink_to("..")

    [problem] = problems(project)

    assert "such as .context-harness/runs." in problem


@posix
def test_a_hook_file_that_cursor_will_not_load_fails(project):
    project.write({"team/cursor/hooks.json": "{}"})
    (project.root / ".cursor").symlink_to("team/cursor")
    project.run("init", "--assistant", "cursor")

    [problem] = problems(project, exit_code=1)

    assert ".cursor/hooks.json is behind a link" in problem


def test_protected_paths_without_their_hook_are_a_warning(project):
    project.run("init", "--assistant", "kiro")
    project.configure(guards={"protected": ["migrations/"]})

    assert "the hook for PreToolUse is outdated" in problems(project)[0]
    project.run("init", "--assistant", "kiro")
    assert "fs_write" in project.read(".kiro/hooks/context-harness.json")


def test_hooks_that_fired_only_before_they_changed_are_not_taken_as_working(project):
    project.run("init", "--assistant", "codex")
    project.hook("codex", {"hook_event_name": "Stop", "session_id": "a"})
    assert "None has fired since" not in project.run("doctor", "--verbose").stdout

    os.utime(project.root / ".codex/hooks.json", (time.time() + 5,) * 2)

    report = project.run("doctor", "--verbose").stdout
    assert "None has fired since its settings changed. Trust the folder and approve" in report


def test_only_what_needs_attention_is_shown_unless_asked(project):
    short, verbose = project.run("doctor").stdout, project.run("doctor", "--verbose").stdout

    rows = [line.split()[:3] for line in short.splitlines() if line.startswith(("ok", "warn"))]
    assert rows == [["warn", "hooks", "No"], ["ok", str(verbose.count("\nok")), "checks"]]
    assert "mock: the built-in rules, which need no model" in verbose
