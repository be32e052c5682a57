import re
import zlib

import pytest
from support.installed import problems
from support.project import CHECKOUT

from context_harness.base import retired
from context_harness.cli import run_cli
from context_harness.install.texts import PLACEHOLDER, REVISION, stamp

RULE = ".cursor/rules/context-harness.mdc"
RELEASED_COMMANDS = "init uninstall orchestrate handoff note status doctor run guard trust sculpt mcp hook"


def as_revision(text, revision):
    """Return an installed text as another release would have written it."""
    text = re.sub(r"context-harness revision \d+, checksum \w+", PLACEHOLDER, text).replace("prints it", "shows it")
    return stamp(text.rstrip("\n"), revision) + "\n"


@pytest.mark.parametrize(("path", "role"), [(RULE, "rule"), ("CLAUDE.md", "steering")])
def test_outdated_text_is_reported_and_synced(project, path, role):
    project.run("init", "--assistant", "cursor", "--assistant", "claude-code")
    current = project.read(path)
    project.write({path: as_revision(current, 0)})

    [problem] = problems(project)
    assert f"{path}: the {role} is outdated." in problem
    assert f"Updated {path}" in project.run("init").stdout
    assert project.read(path) == current


@pytest.mark.parametrize(("path", "role"), [(RULE, "rule"), ("CLAUDE.md", "steering")])
def test_text_that_the_user_changed_is_reported_and_kept(project, path, role):
    project.run("init", "--assistant", "cursor", "--assistant", "claude-code")
    theirs = as_revision(project.read(path), 0).replace("go on without it", "ask me")
    project.write({path: theirs})

    [problem] = problems(project)
    assert f"{path}: the {role} was changed by hand." in problem
    assert "changed by hand" in project.run("init").stderr
    assert project.read(path) == theirs


def test_a_teammates_newer_text_is_not_downgraded(project):
    project.run("init", "--assistant", "cursor")
    newer = as_revision(project.read(RULE), REVISION + 1)
    project.write({RULE: newer})

    assert "newer release" in project.run("init").stderr
    assert project.read(RULE) == newer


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


def test_a_change_to_the_templates_raises_the_revision():
    templates = sorted((CHECKOUT / "templates/install").iterdir(), key=lambda path: path.name)

    checksum = zlib.crc32(b"".join(path.read_bytes() for path in templates))

    assert (REVISION, f"{checksum:08x}") == (2, "1b2681d4"), "Raise REVISION, then put both new values here."


@pytest.mark.parametrize("command", RELEASED_COMMANDS.split())
def test_every_released_command_still_answers(command):
    with pytest.raises(SystemExit, match=r"^0$"):
        run_cli([command, "--help"])


def test_a_retired_command_does_nothing_and_names_its_replacement(monkeypatch, capsys):
    monkeypatch.setitem(retired.COMMANDS, "show", "`harness-cli handoff`")

    with pytest.raises(SystemExit, match=r"^0$"):
        run_cli(["show", "--any", "flag"])

    assert capsys.readouterr() == ("", "`show` is retired, and did nothing. Use `harness-cli handoff` instead.\n")
