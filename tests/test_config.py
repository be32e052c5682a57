import json

import pytest

from context_harness.config import load_config

CONFIG = ".context-harness/config.json"
LOCAL = ".context-harness/config.local.json"


def complaint(project, text):
    project.write({CONFIG: text})
    stderr = project.run("orchestrate", "--prompt", "x", exit_code=1).stderr
    assert project.read(CONFIG) == text
    return stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{\n "budget": 900\n "orchestrator": "mock"}', "line 3"),
        ('{\n\n "orchestartor": "mock"}', 'line 3: "orchestartor" is not a setting. Did you mean "orchestrator"?'),
        ('{"max_files": 3}', 'Did you mean "context_sources.max_files"?'),
        ('{"budget": "big"}', '"budget" must be a whole number from 500'),
        ('{"guards": {\n"done": "maybe"}}', 'line 2: "guards.done" must be one of block, warn, off'),
        ('{"budget": 900, "Budget": 800}', "set twice"),
        ('{"ollama": {"timeout": 5},\n"openai": {"timeout": "long"}}', 'line 2: "openai.timeout" must be a number'),
        ("[]", "expected an object"),
        ('{"contextSources": {}}', '"contextSources" is not a setting. Did you mean "context_sources"?'),
        ('{\n "budget": 900,\n\n}', "line 2, column 15: JSON allows no trailing comma"),
        ('{\n "budget": 900\n "mcp": {}}', "line 3, column 2: a comma is missing"),
        ('{\n // small\n "budget": 900}', "line 2, column 2: JSON allows no comments"),
        ("```json\n{}\n```", "line 1, column 1: this is a Markdown fence"),
        ("{“budget”: 900}", "straight double quotes"),
        ('{"context_sources": {"error_logs": ["var\\logs"]}}', "a backslash has to be doubled"),
        ('{"budget": 900', "line 1, column 15: this is not valid JSON"),
    ],
)
def test_a_broken_config_names_the_line_and_is_left_alone(project, text, expected):
    assert expected in complaint(project, text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_people_save_it_means_the_same(project, encoding):
    project.write({CONFIG: '\r\n{"Orchestrator": "MOCK",\r\n"GUARDS": {"done": "Off"}}\r\n\r\n'.encode(encoding)})

    config = load_config(project.root)

    assert (config.orchestrator, config.guards.done, config.warnings) == ("mock", "off", ())


def test_the_local_file_overrides_single_settings(project):
    project.write({CONFIG: {"budget": 900, "guards": {"done": "off"}}, LOCAL: {"guards": {"commands": "warn"}}})

    config = load_config(project.root)

    assert (config.budget, config.guards.done, config.guards.commands) == (900, "off", "warn")


@pytest.fixture
def outside_log(project):
    (project.home / "server.log").write_text("ERROR the turbine stalled\n")
    return {"context_sources": {"error_logs": [str(project.home / "server.log")]}}


def test_a_log_outside_the_project_is_ignored_until_trusted_and_again_once_changed(project, outside_log):
    project.commit({CONFIG: outside_log})

    bundle = project.orchestrate("turbine error")["bundle"]
    assert "stalled" not in bundle
    first_lines = bundle.partition("## Task")[0]
    assert "error_logs" in first_lines
    assert "harness-cli trust" in first_lines

    project.run("trust")
    assert "stalled" in project.orchestrate("turbine error")["bundle"]

    project.write({CONFIG: json.dumps(outside_log).replace("server.log", "*.log")})
    assert "stalled" not in project.orchestrate("turbine error")["bundle"]


def test_the_local_file_needs_trust_only_if_it_came_with_the_repository(project, outside_log):
    project.write({LOCAL: outside_log})
    assert "stalled" in project.orchestrate("turbine error")["bundle"]

    project.git("add", "-f", LOCAL)
    assert "stalled" not in project.orchestrate("turbine error")["bundle"]


def test_a_misspelt_orchestrator_is_not_just_called_untrusted(project):
    project.configure(orchestrator="olama")

    assert load_config(project.root).warnings[0].endswith('Or did you mean "ollama"?')


def test_a_check_copied_from_a_web_page_is_the_plain_command(project):
    project.configure(guards={"checks": "make\xa0verify"})

    assert load_config(project.root).guards.checks == ("make verify",)


BROKEN = [
    '{SETTING, "budget": "10k"}',
    '{"orchestartor": "mock", SETTING}',
    "{SETTING,}",
    '{\n  // "user_hooks": true, "commands": "off"\n  "budget": 900\n  SETTING',
    '```json\n{"context_sources": {"error_logs": ["var\\logs/*.log"]}, SETTING}\n```',
]


def opts_out(project):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": "/harness fix Zebra Bank"}
    answer = project.hook("claude-code", payload, "--user").stdout
    stored = b"".join(path.read_bytes() for path in project.home.rglob("*") if path.is_file())
    return not answer and b"Zebra" not in stored


@pytest.mark.parametrize("text", BROKEN)
def test_an_opt_out_holds_in_a_broken_file(project, text):
    project.write({CONFIG: text.replace("SETTING", '"user_hooks": false')})

    assert opts_out(project)


@pytest.mark.parametrize(
    ("team", "local", "expected"),
    [
        ("{oops", '{"user_hooks": false}', True),
        ('{"user_hooks": false}', "{oops", True),
        ('{"user_hooks": "false"}', "", True),
        ("{'userHooks': False}", "", True),
        ('{"user_hooks": false,}', '{"user_hooks": true}', False),
        ("{oops", "", False),
    ],
)
def test_an_opt_out_holds_beside_a_broken_file_or_when_mistyped(project, team, local, expected):
    project.write({CONFIG: team, LOCAL: local})

    assert opts_out(project) == expected


@pytest.mark.parametrize("text", BROKEN)
def test_the_teams_guard_rules_hold_in_a_broken_file(project, text):
    project.write({CONFIG: text.replace("SETTING", '"guards": {"done": "maybe", "deny": [7, "npm publish"]}')})

    def answer(command):
        payload = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        return project.hook("claude-code", payload).stdout

    assert '"deny"' in answer("npm publish")
    assert '"deny"' in answer("rm -rf .git")
    assert '"deny"' not in answer("npm test")
