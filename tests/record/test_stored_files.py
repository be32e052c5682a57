"""What users have stored opens whole. samples/stored/ holds the files that each release wrote, and is never edited."""

import json
import shutil
import tomllib

import pytest
from support.project import CHECKOUT
from support.work import CART, NEW, OLD, Chat, told

from context_harness.config import load_config
from context_harness.events import KINDS

RELEASES = sorted((CHECKOUT / "tests/samples/stored").iterdir())
IN_FORMAT_1 = [release for release in RELEASES if (release / "sessions").exists()]
IN_FORMAT_2 = [release for release in RELEASES if (release / "record").exists()]
EXPORTS = [export for release in RELEASES for export in release.glob("export.toml")]
RENAMED = {"id": "host_id", "tree": "checksums", "carried": "text"}
FACTS = ("empty basket", "señor", "Round the total", "divides by", "not the cause")


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, project):
    """The project as it stood, with one edit."""
    project.git("checkout", "-q", "-B", "main")
    project.commit({"cart.py": CART})
    project.write({"cart.py": CART.replace(OLD, NEW)})
    shutil.copytree(request.param, project.root / ".context-harness", copy_function=shutil.copyfile)
    if (request.param / "record").exists():
        (project.root / ".context-harness/record").rename(project.root / ".git/context-harness")
    return project


def settings_in(mapping, path=()):
    for key, value in mapping.items():
        yield from settings_in(value, (*path, key)) if isinstance(value, dict) else [((*path, key), value)]


def test_every_setting_keeps_its_value(stored):
    files = (json.loads(stored.read(f".context-harness/{name}.json")) for name in ("config", "config.local"))
    written = {path: value for file in files for path, value in settings_in(file)}

    config = load_config(str(stored.root))

    assert config.warnings == ()
    for (*section, key), value in written.items():
        found = getattr(getattr(config, section[0]) if section else config, key)
        assert found == (tuple(value) if isinstance(value, list) else value)


@pytest.mark.parametrize("stored", IN_FORMAT_1, indirect=True, ids=lambda path: path.name)
def test_every_event_keeps_every_field(stored):
    [old] = stored.root.glob(".context-harness/sessions/*.jsonl")
    records = [json.loads(line) for line in old.read_bytes().splitlines()[1:]]

    stored.run("history")

    assert len({record["kind"] for record in records}) >= 15
    for record, event in zip(records, stored.journal(), strict=True):
        fields = {RENAMED.get(name, name): value for name, value in (record | record.pop("data", {})).items()}
        defaults = KINDS[event["kind"]].defaults
        changed = {name for name, value in fields.items() if (defaults | event).get(name) != value}
        assert changed <= {"data", "checksums"} | ({"kind", "form"} if record["kind"] == "handoff" else set())


@pytest.mark.parametrize("stored", IN_FORMAT_2, indirect=True, ids=lambda path: path.name)
def test_rules_hold_and_what_was_forgotten_stays_so(stored):
    opening = told(Chat(stored, "three").prompt("is Okapi the code word, or is it Tr0ub4dor-93x"))
    call = {"tool_name": "Bash", "tool_input": {"command": "npm install left-pad"}}

    assert "money is whole cents, never floats" in opening
    assert "we use pnpm" in Chat(stored, "three").send("PreToolUse", **call)
    assert "is [REDACTED] the code word, or is it [REDACTED]" in [event.get("text") for event in stored.journal()]


@pytest.mark.parametrize("stored", IN_FORMAT_2, indirect=True, ids=lambda path: path.name)
def test_rules_keep_their_numbers(stored):
    assert stored.run("remember").stdout.startswith("2. money is whole cents, never floats\n3. we use pnpm")


def test_the_session_goes_on_and_its_view_keeps_its_keys(stored):
    view = json.loads(stored.read(".context-harness/session.json"))

    Chat(stored, "two", "codex").prompt("now round the total to cents")
    Chat(stored, "two", "codex").reply("Done.")

    updated = json.loads(stored.read(".context-harness/session.json"))
    assert "now round the total to cents" in updated["handoffMessage"]
    assert "the cache is not the cause" in updated.pop("handoffMessage")
    assert {key: value for key, value in view.items() if key != "handoffMessage"}.items() <= updated.items()


def test_a_handoff_tells_all_of_it(stored):
    name = json.loads(stored.read(".context-harness/session.json"))["sessionId"]

    bundle = stored.json("handoff", "--session", name)["bundle"]

    for fact in (*FACTS, NEW, "ZeroDivisionError"):
        assert fact in bundle


@pytest.mark.parametrize("export", EXPORTS, ids=lambda path: path.parent.name)
def test_an_export_is_imported_whole_and_goes_on(project, export):
    project.commit({"cart.py": CART.replace(OLD, NEW)})
    written = tomllib.loads(export.read_text(encoding="utf-8"))["event"]

    project.run("handoff", "--import", export)

    imported = [record for record in project.journal() if record.get("source") == "teammate"]
    assert [(r["kind"], r.get("text")) for r in imported] == [(r["kind"], r.get("text")) for r in written]
    handoff = told(Chat(project, "new", "codex").prompt("continue"))
    for fact in (*FACTS, "Guard the division", "pytest -q"):
        assert fact in handoff
