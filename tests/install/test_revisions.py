import re

import pytest
from support.installed import problems

from context_harness.cli import run_cli
from context_harness.install.texts import PLACEHOLDER, stamp

RULE = ".cursor/rules/context-harness.mdc"
RELEASED_COMMANDS = "init uninstall orchestrate handoff note status doctor run guard trust sculpt mcp hook"


def outdated(text):
    """Return an installed text as another release would have written it."""
    text = re.sub(r"context-harness revision \d+, checksum \w+", PLACEHOLDER, text)
    return stamp(text.replace("harness-cli", "harness-tool").rstrip("\n")) + "\n"


@pytest.mark.parametrize(("path", "role"), [(RULE, "rule"), ("CLAUDE.md", "steering")])
def test_outdated_text_is_reported_and_synced(project, path, role):
    project.run("init", "--assistant", "cursor", "--assistant", "claude-code")
    current = project.read(path)
    project.write({path: outdated(current)})

    [problem] = problems(project)
    assert f"{path}: the {role} is outdated." in problem
    assert f"Updated {path}" in project.run("init").stdout
    assert project.read(path) == current


@pytest.mark.parametrize(("path", "role"), [(RULE, "rule"), ("CLAUDE.md", "steering")])
def test_text_that_the_user_changed_is_reported_and_kept(project, path, role):
    project.run("init", "--assistant", "cursor", "--assistant", "claude-code")
    theirs = outdated(project.read(path)).replace("go on without it", "ask me")
    project.write({path: theirs})

    [problem] = problems(project)
    assert f"{path}: the {role} was changed by hand." in problem
    assert "changed by hand" in project.run("init").stderr
    assert project.read(path) == theirs


def test_other_line_ends_and_a_bom_are_not_a_change(project):
    project.run("init")
    for path in (RULE, "CLAUDE.md", ".cursor/hooks.json"):
        project.write({path: "\ufeff" + project.read(path).replace("\n", "\r\n")})

    again = project.run("init")

    assert (again.stdout[:17], again.stderr) == ("Nothing to change", "")


@pytest.mark.parametrize("change", [('"timeout": 60', '"timeout": 5'), ("harness-cli", ".venv/bin/harness-cli")])
def test_a_hook_that_the_user_tuned_is_kept(project, change):
    project.run("init", "--assistant", "cursor")
    theirs = project.read(".cursor/hooks.json").replace(*change, 1)
    project.write({".cursor/hooks.json": theirs})

    assert "beforeSubmitPrompt was changed by hand" in project.run("init").stderr
    assert project.read(".cursor/hooks.json") == theirs


@pytest.mark.parametrize("command", RELEASED_COMMANDS.split())
def test_every_released_command_still_answers(command):
    with pytest.raises(SystemExit, match=r"^0$"):
        run_cli([command, "--help"])
