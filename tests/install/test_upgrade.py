"""Projects that an earlier release set up. samples/released/ holds every file that each release's `init` wrote."""

import json
import os

import pytest
from support.installed import hooks, line_of, problems, run_line, snapshot
from support.project import CHECKOUT

RELEASES = sorted((CHECKOUT / "tests/samples/released").glob("init-*.json"))


@pytest.mark.skipif(os.name == "nt", reason="the first release's lines need a POSIX shell")
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_the_hook_lines_of_every_release_still_run(shop, release):
    shop.write(json.loads(release.read_bytes()))

    def answer(event, **payload):
        payload |= {"hook_event_name": event, "session_id": "new", "cwd": str(shop.root)}
        line = line_of(hooks(shop, ".codex/hooks.json")[event])
        return run_line(shop, line, json.dumps(payload).encode()).stdout.decode()

    assert '"deny"' in answer("PreToolUse", tool_name="Bash", tool_input={"command": "rm -rf .git"})
    assert "sum(prices)" in answer("UserPromptSubmit", prompt="$harness fix average_price")


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_init_renews_the_lines_of_every_release_in_place(project, release):
    project.write(json.loads(release.read_bytes()))

    project.run("init")

    [entry] = hooks(project, ".claude/settings.json")["UserPromptSubmit"]
    assert line_of(entry) == "harness-cli hook --assistant claude-code ; exit 0"
    assert not any("changed by hand." in problem for problem in problems(project))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_uninstall_and_init_renew_all_that_any_release_wrote(project, release):
    project.write(json.loads(release.read_bytes()))

    project.run("uninstall")
    assert set(snapshot(project)) <= {".context-harness", ".context-harness/config.json"}

    assert project.run("init").stderr == ""
    assert problems(project) == []
