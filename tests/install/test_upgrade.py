"""Projects that an earlier release set up. samples/released/ holds every file that each release's `init` wrote."""

import json

import pytest
from support.installed import snapshot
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
    assert {check["status"] for check in project.json("doctor")["checks"]} == {"ok"}

    project.run("uninstall")
    assert snapshot(project) == {}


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
