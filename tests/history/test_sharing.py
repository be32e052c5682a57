import random
import tomllib

import pytest
from support.hosts import Chat
from support.project import Project
from support.story import CHECKOUT_CODE, DIAGNOSIS, GOAL, ROUNDED, add_coupons
from support.work import fix_the_cart

from context_harness.base.errors import HarnessError
from context_harness.config import load_config
from context_harness.events import Event
from context_harness.history.sharing import export_work, import_work

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def teammate(tmp_path):
    other = Project(tmp_path / "teammate")
    other.git("init", "-q", "-b", "main")
    other.commit({"src/checkout.ts": CHECKOUT_CODE})
    return other


@pytest.fixture
def export(project):
    """A small export, made without hooks."""
    events = [
        Event("prompt", "codex", "a", 1e9, text="add coupons\nin cents, señor"),
        Event("note", time=1e9, text="x"),
    ]
    events.insert(1, Event("edit", "codex", "a", 1e9, path="src/checkout.ts", old="return sum;", new="return 0;"))
    export_work(load_config(project.root), events, str(project.home / "work.toml"))
    return project.home / "work.toml"


def stored(project):
    return {path: path.read_bytes() for path in project.root.glob(".context-harness/sessions/*") if path.is_file()}


def test_a_teammate_continues_and_hears_which_edits_are_missing(project, teammate):
    add_coupons(project)
    file = project.home / "coupons.toml"

    said = project.run("handoff", "--export", file)
    teammate.run("handoff", "--import", file)
    before = stored(teammate)
    again = teammate.run("handoff", "--import", file)

    assert "3 prompts" in said.stdout + said.stderr
    assert "commit and push the work: 1 file" in said.stdout
    assert "(imported)" in teammate.run("history").stdout
    assert "Nothing changed" in again.stdout + again.stderr
    assert stored(teammate) == before
    assert ROUNDED in file.read_text(encoding="utf-8")
    context = Chat(teammate, "gemini").prompt("continue").context
    for fact in (GOAL, "customer's favour", "imported", "src/checkout.ts"):
        assert fact.lower() in context.lower()
    assert "missing" in context
    assert "still holds" not in context
    assert DIAGNOSIS in teammate.run("history", "--show", "2").stdout


def test_an_export_has_no_secret_output_or_machine_path(project):
    chat = fix_the_cart(project)
    paths = f"{project.root / 'cart.py'} {project.home / 'notes.md'} /Users/someone/a.txt C:\\Users\\some one\\b.txt"
    chat.prompt(f"use {TOKEN} for /api/users/7, see {paths}")
    chat.run("cat customers.csv", "a row of customers")
    chat.run(f"cd {project.root} && pytest -q", "a line of output\n4 passed in 0.1s")

    project.run("handoff", "--export", "work.toml")

    text = project.read("work.toml")
    for private in (TOKEN, project.home.parent.name, "someone", "some one", "customers", "a line of output"):
        assert private not in text
    assert "/api/users/7" in text
    (check,) = [event for event in tomllib.loads(text)["event"] if event["kind"] == "command"]
    assert (check["text"], check["exit_code"]) == ("pytest -q", 0)


def test_exporting_needs_work_and_overwrites_only_an_export(project):
    assert "no work" in project.run("handoff", "--export", "work.toml", exit_code=1).stderr.lower()
    fix_the_cart(project)
    code = project.read("cart.py")

    project.run("handoff", "--export", "work.toml")
    project.run("handoff", "--export", "work.toml")

    assert "left alone" in project.run("handoff", "--export", "cart.py", exit_code=1).stderr
    assert project.read("cart.py") == code


def test_a_file_saved_another_way_is_the_same_work(teammate, export):
    text, config = export.read_text(encoding="utf-8"), load_config(teammate.root)
    assert import_work(config, str(export)).startswith("Imported 1 prompt, 1 note, the changed lines of 1 file")

    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        export.write_bytes(f"\n{text}\n".replace("\n", "\r\n").encode(encoding))
        assert "Nothing changed" in import_work(config, str(export))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[: text.rindex("[[event]]")], "cut short"),
        (lambda text: text.replace("coupons", "coupans"), "checksum does not match"),
        (lambda text: text.replace("kind =", "kind", 1), "is damaged"),
        (lambda text: text.replace("version = 1", "version = 2") + "???", "newer than this release"),
        (lambda text: text + "#" * 5_000_000, "larger than 5 MB"),
        (lambda text: "", "was not written by"),
        (lambda text: text.replace("checksum =", "#").replace('"src/', '"../'), "outside the project"),
        (lambda text: text.replace("checksum =", "#").replace('"note"', '"verdict"'), "no known kind"),
        (lambda text: text.replace("checksum =", "#").replace('"x"', "3"), "wrong value for `text`"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_imported(teammate, export, change, cause):
    export.write_text(change(export.read_text(encoding="utf-8")), encoding="utf-8")

    assert cause in teammate.run("handoff", "--import", export, exit_code=1).stderr
    assert stored(teammate) == {}


def test_any_text_survives_the_round_trip(project, teammate):
    chance, file = random.Random(7), str(project.home / "work.toml")
    pieces = ["'", "'''", '"""', "\\", "\n", "\t", "[end]", "[[event]]", "é", "😀", "word", " ", "#", "\\u0041"]
    texts = ["go " + "".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(300)]

    export_work(load_config(project.root), [Event("prompt", "codex", "a", 1e9, text=text) for text in texts], file)
    import_work(load_config(teammate.root), file)

    assert [event["text"] for event in teammate.journal() if event["kind"] == "prompt"] == texts


def test_a_mangled_file_is_imported_or_refused_but_never_crashes(teammate, export):
    chance, config = random.Random(11), load_config(teammate.root)
    whole = export.read_bytes().replace(b"checksum =", b"#")
    outcomes = set()
    for _ in range(200):
        at = chance.randrange(len(whole))
        export.write_bytes(
            whole[:at] + chance.choice([b"", b"\xff", b"[", b"9", b"\n"]) + whole[at + chance.randrange(9) :]
        )
        try:
            import_work(config, str(export))
            outcomes.add("imported")
        except HarnessError:
            outcomes.add("refused")

    assert outcomes == {"imported", "refused"}
