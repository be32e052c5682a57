"""Projects that an earlier release set up. samples/released/ holds every file that each release's `init` wrote."""

import json
import os
import shutil

import pytest
from support.installed import ALL, hooks, line_of, problems, run_line, snapshot
from support.project import CHECKOUT

from context_harness.assistants.claude_code.setup import SETUP
from context_harness.assistants.setup import ANY
from context_harness.install.hook_entries import HookEntries, synced
from context_harness.install.lines import Program

RELEASES = sorted((CHECKOUT / "tests/samples/released").glob("init-*.json"))
FEATURES = ["prompt", "journal", "commands"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_what_a_release_wrote_works_upgrades_and_uninstalls(project, release):
    project.write(json.loads(release.read_bytes()))

    assert project.json("doctor")["ok"]
    assert project.run("init").stderr == "", "List the old entries in that assistant's `earlier_hook_files`."
    assert problems(project) == []

    project.run("uninstall")
    assert snapshot(project) == {}


@pytest.mark.parametrize("tail", [" 2>/dev/null || true", "; exit 0"], ids=["from Linux", "from Windows"])
def test_the_first_releases_files_become_those_of_a_fresh_set_up(project, tail):
    released = json.loads(RELEASES[0].read_bytes())
    project.write({path: text.replace(" 2>/dev/null || true", tail) for path, text in released.items()})
    project.run("init")
    upgraded = {path: project.read(path) for path in released}

    project.run("uninstall")
    project.run("init", *ALL)

    for path, text in upgraded.items():
        parse = json.loads if path.endswith(".json") else str  # A new event goes last in an upgraded file.
        assert parse(text) == parse(project.read(path)), path


@pytest.mark.skipif(os.name == "nt", reason="that release's lines need a POSIX shell")
def test_a_project_that_the_first_release_set_up_and_worked_in_goes_on(project):
    project.commit({"cart.py": "def total(prices):\n    return sum(prices)\n", **json.loads(RELEASES[0].read_bytes())})
    stored = CHECKOUT / "tests/samples/stored/0.1.0/sessions"
    project.write({".context-harness/.gitignore": "*\n!/config.json\n"})
    shutil.copytree(stored, project.root / ".context-harness/sessions")
    journals = snapshot(project, project.root / ".context-harness/sessions")

    def answer(event, **payload):
        payload |= {"hook_event_name": event, "session_id": "new", "cwd": str(project.root)}
        line = line_of(hooks(project, ".codex/hooks.json")[event])
        return run_line(project, line, json.dumps(payload).encode()).stdout.decode()

    def works():
        refusal = answer("PreToolUse", tool_name="Bash", tool_input={"command": "rm -rf .git"})
        return '"deny"' in refusal and "sum(prices)" in answer("UserPromptSubmit", prompt="$harness fix total")

    assert "approve each hook" in " ".join(project.run("init").stdout.split())
    assert snapshot(project, project.root / ".context-harness/sessions") == journals
    assert "keep the signature, señor" in project.run("handoff").stdout
    assert works()
    project.git("checkout", "--", ".")  # A teammate's branch still has the old lines.
    assert works()


def test_a_later_release_updates_our_old_entries_but_not_the_users():
    [old] = SETUP.hook_files
    events = {"UserPromptSubmit": {"prompt": ANY}, "PreToolUse": {"commands": "Bash|Zsh"}, "Stop": {"journal": ANY}}
    new = old._replace(events=events)
    earlier = HookEntries("claude-code", SETUP, old, Program("harness-cli"))
    later = earlier._replace(setup=SETUP._replace(hook_files=(new,), earlier_hook_files=(old,)), file=new)
    installed = synced(earlier, "", FEATURES, None)
    tuned = installed.replace('"Bash|PowerShell"', '"Bash"')

    assert json.loads(synced(later, installed, FEATURES, None)) == json.loads(synced(later, "", FEATURES, None))
    assert later.states(tuned, FEATURES)["PreToolUse"] == "changed"
