import json
import os
import shlex
import tomllib

import pytest
from support.installed import ALL, hooks, line_of, path_with_git_only, run_line, snapshot
from support.project import SCRIPTS

from context_harness.assistants.setup import SETUPS
from context_harness.base.workspace import Workspace
from context_harness.collect.files import is_own_file
from context_harness.install import lines
from context_harness.install.plan import InstallPlan

posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell, links or modes")
CLAUDE = ".claude/settings.json"
TAIL = " ; exit 0"


def events(project, path):
    return {event: entries[-1].get("matcher", "") for event, entries in hooks(project, path).items()}


@posix
def test_three_assistants_are_always_set_up_and_others_when_found(project):
    env = {"PATH": SCRIPTS + os.pathsep + path_with_git_only(project)}
    project.write({"src/a.py": ""})

    output = project.run("init", cwd="src", env=env).stdout

    folders = {path.name for path in project.root.glob(".*")}
    assert folders == {".git", ".gitignore", ".context-harness", ".kiro", ".cursor", ".claude"}
    assert "Created .cursor/hooks.json" in output
    assert "fit to commit" in output

    (project.home / ".codex").mkdir()
    project.write({"GEMINI.md": "Be brief.\n"})
    output = project.run("init", env=env).stdout

    assert "Created .gemini/settings.json" in output
    assert "Hooks need review" in " ".join(output.split())
    assert "Cursor" not in output
    assert not (project.root / ".github").exists()


def test_the_hook_lines_are_the_same_on_every_system(project):
    """They are in people's repositories, and Codex switches off a hook that changes."""
    project.run("init", *ALL)

    def handler(assistant, timeout):
        return [{"type": "command", "command": f"harness-cli hook --assistant {assistant}{TAIL}", "timeout": timeout}]

    assert hooks(project, CLAUDE)["UserPromptSubmit"] == [{"hooks": handler("claude-code", 60)}]
    assert hooks(project, ".gemini/settings.json")["BeforeAgent"] == [{"hooks": handler("gemini", 60_000)}]
    assert hooks(project, ".codex/hooks.json") == {
        "UserPromptSubmit": [{"hooks": handler("codex", 60)}],
        "Interrupt": [{"hooks": handler("codex", 3)}],
        "SessionStart": [{"matcher": "compact", "hooks": handler("codex", 10)}],
        "PreToolUse": [{"matcher": "Bash|apply_patch", "hooks": handler("codex", 10)}],
        "PostToolUse": [{"matcher": "Bash|apply_patch|update_plan|mcp__.*harness.*", "hooks": handler("codex", 10)}],
        "Stop": [{"hooks": handler("codex", 10)}],
    }
    assert line_of(hooks(project, ".cursor/hooks.json")["stop"]) == "harness-cli hook --assistant cursor"
    assert line_of(hooks(project, ".kiro/hooks/context-harness.json")) == "harness-cli hook --assistant kiro"
    copilot = hooks(project, ".github/hooks/context-harness.json")["agentStop"][0]
    assert copilot["bash"] == f"harness-cli hook --assistant copilot --event agentStop{TAIL}"
    assert copilot["powershell"] == "harness-cli hook --assistant copilot --event agentStop ; exit 0"


def test_kiro_gets_three_formats_with_only_prompt_stop_and_shell_hooks(project):
    project.run("init", "--assistant", "kiro")

    current = json.loads(project.read(".kiro/hooks/context-harness.json"))
    shell = "execute_bash|execute_pwsh|shell|execute_cmd|control_bash_process|control_pwsh_process"
    assert current["version"] == "v1"
    assert [(hook["trigger"], hook.get("matcher")) for hook in current["hooks"]] == [
        ("UserPromptSubmit", None),
        ("PreToolUse", shell),
        ("PostToolUse", shell),
        ("Stop", None),
    ]
    legacy = [json.loads(path.read_bytes()) for path in sorted(project.root.glob(".kiro/hooks/*.kiro.hook"))]
    assert [hook["when"]["type"] for hook in legacy] == ["promptSubmit", "agentStop"]
    agent = json.loads(project.read(".kiro/agents/harness.json"))
    assert list(agent["hooks"]) == ["userPromptSubmit", "preToolUse", "postToolUse", "stop"]
    assert "allowedTools" not in agent
    assert "note --assistant kiro -" in project.read(".kiro/skills/harness/SKILL.md")


def test_no_command_puts_the_users_text_in_a_shell_line_or_includes_the_bundle(project):
    project.run("init", *ALL)

    texts = [path.read_text() for path in project.root.glob(".*/skills/harness/SKILL.md")]
    texts += [project.read(".claude/commands/harness.md")]
    texts += [tomllib.loads(project.read(".gemini/commands/harness.toml"))["prompt"]]
    assert len(texts) >= 6
    for text in texts:
        holders = [line for line in text.splitlines() if "$ARGUMENTS" in line or "{{args}}" in line]
        assert all(line.startswith("<harness-task>") for line in holders)
        assert "--prompt -" in text
        assert "active-bundle" not in text


def test_a_second_run_changes_nothing(project):
    project.write({CLAUDE: '{"model": "x"}', "CLAUDE.md": "Be brief."})
    project.run("init", *ALL)
    before = snapshot(project)

    again = project.run("init", *ALL)

    assert snapshot(project) == before
    assert again.stdout.startswith("Nothing to change")
    assert again.stderr == ""


def test_a_dry_run_shows_a_diff_and_writes_nothing(project):
    project.write({"CLAUDE.md": b"Caf\xe9.\n"})
    before = snapshot(project)

    diff = project.run("init", "--dry-run").stdout

    assert snapshot(project) == before
    assert "--- a/CLAUDE.md\n+++ b/CLAUDE.md\n" in diff
    assert "--- /dev/null\n+++ b/.cursor/hooks.json\n" in diff
    assert "+<!-- context-harness: begin -->" in diff


def test_everything_written_is_known_as_ours_and_nothing_is_written_elsewhere(project):
    project.run("init", *ALL)

    written = [line[3:] for line in project.git("status", "--porcelain", "-uall").splitlines()]
    assert len(written) >= 19
    assert [path for path in written if not is_own_file(path)] == [".gitignore"]
    assert sorted(path.name for path in project.home.iterdir()) == [".gitconfig", ".profile", "work"]
    assert not any(str(project.home) in project.read(path) or SCRIPTS in project.read(path) for path in written)


def test_the_users_hooks_keep_their_place_and_their_comments(project):
    theirs = '      {"hooks": [{"type": "command", "command": "make lint"}]}'
    project.write({CLAUDE: f'{{\n  // ours\n  "hooks": {{\n    "Stop": [\n{theirs} // keep\n    ]\n  }}\n}}\n'})

    project.run("init", "--assistant", "claude-code")

    assert project.read(CLAUDE).startswith(
        f'{{\n  // ours\n  "hooks": {{\n    "Stop": [\n{theirs}, // keep\n      {{\n'
    )


def test_minimal_installs_the_prompt_hook_alone_and_a_full_run_adds_the_rest(project):
    project.run("init", *ALL)
    full = snapshot(project)

    project.run("init", "--minimal", *ALL)

    assert events(project, CLAUDE) == {"UserPromptSubmit": ""}
    assert events(project, ".cursor/hooks.json") == {"beforeSubmitPrompt": ""}
    assert len(hooks(project, ".kiro/hooks/context-harness.json")) == 1
    assert len(list(project.root.glob(".kiro/hooks/*.kiro.hook"))) == 1
    assert (project.root / ".claude/commands/harness.md").exists()

    project.run("init", *ALL)
    assert snapshot(project) == full


def test_only_enabled_features_get_hooks(project):
    project.run("init", "--assistant", "codex")

    project.configure(guards={"unread_edits": "off"}, orchestrator="ollama")
    project.run("init", "--assistant", "codex")
    assert events(project, ".codex/hooks.json")["PreToolUse"] == "Bash"
    assert events(project, ".codex/hooks.json")["SessionStart"] == ""

    project.configure(guards={"unread_edits": "off", "commands": "off", "data": "off"})
    project.run("init", "--assistant", "codex")
    assert "PreToolUse" not in events(project, ".codex/hooks.json")

    project.configure(guards={"unread_edits": "off", "commands": "off", "data": "off", "protected": ["db/"]})
    project.run("init", "--assistant", "codex")
    assert events(project, ".codex/hooks.json")["PreToolUse"] == "Bash|apply_patch"


def test_a_personal_setting_does_not_remove_the_teams_hook(project):
    project.write(
        {".context-harness/config.local.json": {"guards": dict.fromkeys(["commands", "data", "unread_edits"], "off")}}
    )

    project.run("init", "--assistant", "claude-code")

    assert "PreToolUse" in hooks(project, CLAUDE)


@posix
def test_without_the_program_a_teammate_is_not_blocked(project):
    project.run("init", *ALL)

    for path in (CLAUDE, ".codex/hooks.json", ".gemini/settings.json", ".github/hooks/context-harness.json"):
        for entry in hooks(project, path).values():
            done = run_line(project, line_of(entry), b"{}", {"PATH": path_with_git_only(project)})
            assert (done.returncode, done.stdout) == (0, b"")


@posix
def test_off_path_the_files_name_the_program_and_are_called_personal(project):
    done = project.run("init", env={"PATH": path_with_git_only(project)})

    assert shlex.split(line_of(hooks(project, CLAUDE)["Stop"]))[0] == os.path.join(SCRIPTS, "harness-cli")
    assert "personal" in done.stderr
    assert "fit to commit" not in done.stdout

    project.run("init")
    assert [line_of(entry) for entry in hooks(project, CLAUDE)["Stop"]] == [
        f"harness-cli hook --assistant claude-code{TAIL}"
    ]
    assert SCRIPTS not in project.read("CLAUDE.md")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{\n"a": 1\n"b": 2}', "line 3 is not valid JSON"),
        ("[]", "must hold a JSON object"),
        ('{"hooks": []}', '"hooks" must be an object'),
        ('{"hooks": {"Stop": "x"}}', '"Stop" must be a list'),
        ("{}".encode("utf-16"), "not saved as UTF-8"),
    ],
)
def test_an_unusable_file_is_reported_and_left_alone(project, content, cause):
    project.write({CLAUDE: content})
    before = snapshot(project)[CLAUDE]

    done = project.run("init", exit_code=1)

    assert f"{CLAUDE} was left alone" in done.stderr
    assert cause in done.stderr
    assert snapshot(project)[CLAUDE] == before
    assert "stop" in hooks(project, ".cursor/hooks.json")


@posix
def test_read_only_files_pipes_and_files_in_a_folders_place_are_left_alone(project):
    project.write({CLAUDE: "{}", ".cursor": "not a folder"})
    (project.root / CLAUDE).chmod(0o444)
    os.mkfifo(project.root / "CLAUDE.md")

    errors = project.run("init", exit_code=1).stderr

    assert f"{CLAUDE} was left alone: it is read-only" in errors
    assert "CLAUDE.md was left alone" in errors
    assert ".cursor/hooks.json was left alone" in errors
    assert project.read(CLAUDE) == "{}"


@posix
def test_links_stay_links_and_none_is_followed_out_of_the_project(project):
    project.write({"AGENTS.md": "Rules.\n", "team/cursor.json": "{}", ".cursor/keep": ""})
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    os.link(project.root / "team/cursor.json", project.root / ".cursor/hooks.json")
    (project.home / "dotfiles").mkdir()
    (project.root / ".kiro").symlink_to(project.home / "dotfiles")

    errors = project.run("init", exit_code=1).stderr

    assert (project.root / "CLAUDE.md").is_symlink()
    assert project.read("AGENTS.md").count("context-harness: begin") == 1
    assert "@AGENTS.md" not in project.read("AGENTS.md")
    assert "stop" in hooks(project, "team/cursor.json")
    assert list((project.home / "dotfiles").iterdir()) == []
    assert "link that leaves" in errors


@pytest.mark.parametrize(
    ("present", "steered"),
    [
        (["AGENTS.md"], "AGENTS.md"),
        (["web/AGENTS.md"], "AGENTS.md"),
        (["AGENTS.md", "CLAUDE.md"], "CLAUDE.md"),
        ([".claude/CLAUDE.md"], ".claude/CLAUDE.md"),
    ],
)
def test_steering_goes_where_it_hides_nothing(project, present, steered):
    project.commit(dict.fromkeys(present, "Rules.\n"))

    project.run("init", "--assistant", "claude-code")

    files = {path for path in snapshot(project) if path.endswith(("AGENTS.md", "CLAUDE.md"))}
    assert files == {*present, steered}
    assert [path for path in files if "/harness" in project.read(path)] == [steered]


def test_steering_moves_when_the_user_adds_a_file_that_hides_it(project):
    project.write({"AGENTS.md": "Rules.\n"})
    project.run("init")
    project.write({"CLAUDE.md": "More rules.\n"})

    project.run("init")

    assert project.read("AGENTS.md") == "Rules.\n"
    assert "/harness" in project.read("CLAUDE.md")


def test_a_claude_md_of_ours_gives_way_to_a_later_agents_md(project):
    project.run("init")
    assert "@AGENTS.md" in project.read("CLAUDE.md")
    project.write({"AGENTS.md": "Rules.\n"})

    project.run("init")

    assert not (project.root / "CLAUDE.md").exists()
    assert "/harness" in project.read("AGENTS.md")


def test_the_users_own_harness_command_is_not_overwritten(project):
    project.write({".claude/commands/harness.md": "Mine.\n"})

    assert "not ours" in project.run("init").stderr
    project.run("uninstall")

    assert project.read(".claude/commands/harness.md") == "Mine.\n"


def test_the_users_own_kiro_agent_gains_no_tools(project):
    project.write({".kiro/agents/harness.json": {"prompt": "Read only."}})

    project.run("init", "--assistant", "kiro")

    assert list(json.loads(project.read(".kiro/agents/harness.json"))) == ["prompt", "hooks"]


def test_lines_for_windows_suit_each_hosts_shell(monkeypatch):
    monkeypatch.setattr(lines, "WINDOWS", True)
    program = lines.Program("C:/My Apps/harness-cli.exe")

    written = [program.line(name, SETUPS[name]) for name in ("kiro", "cursor", "claude-code", "gemini")]

    assert written == [
        '"C:/My Apps/harness-cli.exe" hook --assistant kiro',
        'C:/"My Apps/harness-cli.exe" hook --assistant cursor',
        'C:/"My Apps/harness-cli.exe" hook --assistant claude-code ; exit 0',
        'C:/"My Apps/harness-cli.exe" hook --assistant gemini ; exit 0',
    ]
    assert {lines.program_of(line) for line in written} == {program.path}


def test_a_write_that_fails_is_reported_and_the_other_files_are_written(project):
    plan = InstallPlan(Workspace(str(project.root)))
    plan.write("a/first.json", "{}")
    plan.write("second.json", "{}")
    project.write({"a": "a file where the folder should be"})

    plan.apply()

    assert [problem.partition(":")[0] for problem in plan.problems] == ["a/first.json was left alone"]
    assert [change.path for change in plan.changes] == ["second.json"]
    assert project.read("second.json") == "{}"


def test_the_home_folder_is_refused(folder):
    assert "not a project" in folder.run("init", cwd="../..", exit_code=1).stderr
    assert not (folder.home / ".claude").exists()


def test_minimal_and_strict_exclude_each_other(project):
    project.run("init", "--minimal", "--strict", exit_code=2)


def test_shell_completion_offers_commands_and_assistants(project):
    def offered(words):
        env = {"_HARNESS_CLI_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return project.run(env=env).stdout.split()

    assert offered("harness-cli unin") == ["plain,uninstall"]
    assert offered("harness-cli init --assistant co") == ["plain,codex", "plain,copilot"]
    for shell in ("bash", "zsh", "fish"):
        assert "_HARNESS_CLI_COMPLETE" in project.run(env={"_HARNESS_CLI_COMPLETE": f"{shell}_source"}).stdout
