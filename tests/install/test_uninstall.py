import json
import os
import random
import shutil

import pathspec
import pytest
from support.installed import ALL, hooks, snapshot

from context_harness.assistants import ASSISTANTS
from context_harness.assistants.setup import SETUPS
from context_harness.base.workspace import Workspace
from context_harness.install import jsonc
from context_harness.install.hook_entries import Hooks
from context_harness.install.lines import Program
from context_harness.install.plan import InstallPlan

CLAUDE = ".claude/settings.json"
THEIRS = {"type": "command", "command": "make lint"}
AWKWARD = [
    {},
    {CLAUDE: "", ".cursor/hooks.json": "{}", ".gemini/settings.json": "// none yet", "CLAUDE.md": ""},
    {
        CLAUDE: '\ufeff{\r\n\t"hooks": {\r\n\t\t"Stop": [ ]\r\n\t},\r\n}',
        ".cursor/hooks.json": '{"hooks":{"stop":[{"command":"x"}]}}',
        ".codex/hooks.json": '{ "hooks": {} }\n\n',
        ".github/hooks/context-harness.json": '{"hooks": {"agentStop": [ ], "userPromptSubmitted": [ ]}}',
        ".gemini/settings.json": b'{\n    "name": "caf\xe9" /* cp1252 */\n}\n',
        ".kiro/agents/harness.json": '{"name": "harness"}',
        "AGENTS.md": "\ufeff# Rules\r\nNo line break at the end",
    },
]


@pytest.mark.parametrize("files", AWKWARD, ids=["no files", "empty files", "odd files"])
def test_uninstall_restores_every_byte(project, files):
    project.write(files)
    (project.root / ".github/hooks").mkdir(parents=True, exist_ok=True)
    for name in files:
        (project.root / name).chmod(0o640)
    before = snapshot(project)
    project.run("init", *ALL)

    project.run("uninstall")

    assert snapshot(project) == before


@pytest.mark.parametrize("files", AWKWARD, ids=["no files", "empty files", "odd files"])
def test_a_teammates_fresh_clone_is_restored_too(project, files):
    project.commit({"go.mod": "", **files})
    before = snapshot(project)
    project.run("init", *ALL)
    project.commit()
    project.git("clone", "-q", ".", "../clone")
    project.root = project.root.parent / "clone"

    assert project.run("init", *ALL).stdout.startswith("Nothing to change")
    project.run("uninstall")

    assert snapshot(project) == before


def test_with_neither_receipt_nor_history_the_users_content_is_still_exact(folder):
    folder.write({CLAUDE: '{\n  "model": "x" // why\n}', "CLAUDE.md": "Rules."})
    before = snapshot(folder)
    folder.run("init")
    shutil.rmtree(folder.root / ".context-harness")

    folder.run("uninstall")

    assert snapshot(folder) == before


def test_any_series_of_settings_is_undone_exactly(tmp_path):
    files = [(name, file) for name in ASSISTANTS for file in SETUPS[name].hook_files]
    for seed in range(int(os.environ.get("FUZZ_ROUNDS", "120"))):
        rng = random.Random(seed)
        name, file = rng.choice(files)
        lists = {event: rng.choice([[], [THEIRS]]) for event in rng.sample(list(file.events), 2)}
        members = [("a", 1), ("hooks", rng.choice([[], [THEIRS]] if file.event_key else [{}, lists])), ("z", [])]
        members.append((f"hooks/{rng.choice(list(file.events))}", []))
        document = dict(rng.sample([*members, *file.required.items()], rng.randrange(4)))
        original = json.dumps(document, indent=rng.choice([None, 1, 4, "\t"])) + rng.choice(["", "\n", " // end"])
        original = original.replace("\n", rng.choice(["\n", "\r\n"]))
        plan = InstallPlan(Workspace(str(tmp_path)))
        plan.write(file.path, original)
        for _ in range(3):
            part = Hooks(
                plan, file.path, "hooks", file, name, Program(rng.choice(["harness-cli", "/it's my/harness-cli"]))
            )
            features = ["prompt", *rng.sample(["journal", "commands", "edits", "warm-up"], rng.randrange(5))]
            part.sync(features)
            assert set(part.states(features).values()) == {"current"}, part.text
        part.remove()
        assert part.text == original


def test_later_edits_are_kept(project):
    project.run("init")
    settings = json.loads(project.read(CLAUDE))
    settings["model"] = "x"
    settings["hooks"]["Stop"][0]["hooks"].append(THEIRS)
    settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = 99
    cursor = jsonc.put(project.read(".cursor/hooks.json"), ("hooks", "stop", 1), {"command": "x"})
    skill = project.read(".kiro/skills/harness/SKILL.md") + "Answer in Spanish.\n"
    project.write({CLAUDE: settings, ".cursor/hooks.json": cursor, ".kiro/skills/harness/SKILL.md": skill})
    project.write({"CLAUDE.md": "Above.\n" + project.read("CLAUDE.md") + "Below.\n"})
    project.configure(budget=4000)

    warnings = project.run("uninstall", "--purge").stderr

    assert json.loads(project.read(CLAUDE)) == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}, "model": "x"}
    assert json.loads(project.read(".cursor/hooks.json")) == {"version": 1, "hooks": {"stop": [{"command": "x"}]}}
    assert project.read("CLAUDE.md") == "Above.\nBelow.\n"
    assert project.read(".kiro/skills/harness/SKILL.md") == skill
    assert json.loads(project.read(".context-harness/config.json")) == {"budget": 4000}
    assert ".kiro/skills/harness/SKILL.md" in warnings
    assert "config.json" in warnings


def test_a_command_of_the_users_that_also_runs_us_is_kept_and_not_doubled(project):
    line = "nice harness-cli hook --assistant cursor | tee log"
    project.write({".cursor/hooks.json": {"hooks": {"stop": [{"command": line}]}}})

    project.run("init", "--assistant", "cursor")
    assert hooks(project, ".cursor/hooks.json")["stop"] == [{"command": line}]

    assert "kept" in project.run("uninstall").stderr
    assert hooks(project, ".cursor/hooks.json") == {"stop": [{"command": line}]}


def test_sessions_stay_until_purged(project):
    project.commit({"cart.py": "def total(): ...\n"})
    before = snapshot(project)
    project.run("init")
    project.orchestrate("fix total")
    project.run("run", "--", "git", "status")
    project.run("note", "not the cache")

    assert "--purge" in project.run("uninstall").stdout
    assert "not the cache" in [event.get("text") for event in project.journal()]
    assert project.git("status", "--porcelain") == ""

    project.run("uninstall", "--purge")
    assert snapshot(project) == before


def test_removing_one_assistant_leaves_the_others(project):
    project.run("init", "--assistant", "cursor")
    before = snapshot(project)
    project.run("init", "--assistant", "kiro")

    project.run("uninstall", "--assistant", "kiro")

    assert snapshot(project).keys() == before.keys()
    assert snapshot(project)[".cursor/hooks.json"] == before[".cursor/hooks.json"]


def test_a_dry_run_removes_nothing(project):
    project.run("init")
    project.run("note", "keep me")
    before = snapshot(project)

    output = project.run("uninstall", "--purge", "--dry-run").stdout

    assert snapshot(project) == before
    assert "--- a/.cursor/hooks.json\n+++ /dev/null" in output
    assert "Would remove .git/context-harness/journals" in output


def test_a_file_that_broke_since_is_reported_and_can_be_finished_later(project):
    project.write({CLAUDE: "{}"})
    before = snapshot(project)
    project.run("init")
    installed = project.read(CLAUDE)
    project.write({CLAUDE: installed + "oops"})

    assert f"{CLAUDE} was left alone" in project.run("uninstall", exit_code=1).stderr

    project.write({CLAUDE: installed})
    project.run("uninstall")
    assert snapshot(project) == before


def test_where_we_never_were_nothing_is_touched(project):
    project.write({CLAUDE: "{broken", "scripts/harness-cli.py": "mine", "CLAUDE.md": "Rules.".encode("utf-16")})
    before = snapshot(project)

    assert project.run("uninstall", "--purge").stdout == "Nothing to remove.\n"
    assert snapshot(project) == before


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_purge_follows_no_link(project):
    project.write({"data/sessions/keep.txt": "mine"})
    (project.root / ".context-harness").symlink_to("data")

    project.run("uninstall", "--purge")

    assert project.read("data/sessions/keep.txt") == "mine"


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_purge_keeps_what_git_tracks_and_what_a_link_points_to(project):
    project.commit({"data/keep.txt": "mine", ".context-harness/sessions/cloned.jsonl": "{}"})
    (project.root / ".context-harness/runs").symlink_to("../data")

    done = project.run("uninstall", "--purge")

    assert (project.read("data/keep.txt"), project.read(".context-harness/sessions/cloned.jsonl")) == ("mine", "{}")
    assert "Removed" not in done.stdout
    assert done.stderr.count("Kept the links, and the files that git tracks") == 2


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to delete an open file")
def test_purge_does_the_rest_while_a_file_is_in_use_and_can_be_finished_later(project):
    project.run("init", "--assistant", "cursor")
    project.run("note", "x")
    project.write({".git/context-harness/cache/index.lock": ""})

    with open(project.root / ".git/context-harness/cache/index.lock", "rb"):
        done = project.run("uninstall", "--purge", exit_code=1)

    assert "index.lock is read-only or in use" in done.stderr
    assert "Removed .git/context-harness/journals" in done.stdout
    project.run("uninstall", "--purge")
    assert snapshot(project) == {}


def test_purge_deletes_the_refs_of_abandoned_work(project):
    ref = "refs/context-harness/abandoned/run-3"
    project.commit()
    before = project.git("for-each-ref")
    project.git("update-ref", ref, "HEAD")

    assert f"Would remove {ref}" in project.run("uninstall", "--purge", "--dry-run").stdout
    assert ref in project.git("for-each-ref")

    assert f"Removed {ref} (was " in project.run("uninstall", "--purge").stdout
    assert project.git("for-each-ref") == before


@pytest.mark.parametrize("rules", [None, b"", b"dist/", b"dist/\n\n", b"\xef\xbb\xbfdist/\r\n*.log\r\n"])
@pytest.mark.parametrize("is_clone", [False, True])
def test_the_root_gitignore_covers_our_private_files_until_uninstall(project, rules, is_clone):
    if rules is not None:
        project.write({".gitignore": rules})
    project.commit()
    before = snapshot(project)

    project.run("init", "--assistant", "codex")
    spec = pathspec.GitIgnoreSpec.from_lines(project.read(".gitignore").splitlines())  # as Hatchling reads it
    names = ["session.json", "active-bundle.md", "config.local.json", "config.json"]
    assert [name for name in names if not spec.match_file(f".context-harness/{name}")] == ["config.json"]
    assert "Nothing to change" in project.run("init", "--assistant", "codex").stdout

    if is_clone:
        project.commit()
        for receipt in project.root.rglob("install.json"):
            receipt.unlink()
    project.run("uninstall")
    assert snapshot(project) == before


def test_uninstall_leaves_no_private_file_for_git_to_pick_up(project):
    project.run("init", "--assistant", "codex")
    project.run("orchestrate", "--prompt", "Zebra Bank wants a discount")
    project.write({".context-harness/config.local.json": {"budget": 900}})
    (project.root / ".context-harness/.gitignore").unlink(missing_ok=True)

    project.run("uninstall")

    assert project.git("status", "--porcelain") == ""
    assert not (project.root / ".context-harness/session.json").exists()
