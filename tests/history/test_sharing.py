import os
import random
import shutil
import tomllib

import pytest
from support.hosts import Chat
from support.project import CHECKOUT, Project
from support.story import CHECKOUT_CODE, DIAGNOSIS, GOAL, ROUNDED, add_coupons
from support.work import NEW, fix_the_cart

from context_harness.base.errors import HarnessError
from context_harness.config import load_config
from context_harness.events import Edit, Note, Prompt
from context_harness.history.sharing import export_work, import_work
from context_harness.record import Record

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
CODEX = {"assistant": "codex", "conversation": "a", "time": 1e9}


def record_of(project):
    return Record(load_config(project.root))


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
        Prompt(**CODEX, text="add coupons\nin cents, señor"),
        Edit(**CODEX, path="src/checkout.ts", old="return sum;", new="return 0;"),
        Note(time=1e9, text="x"),
    ]
    export_work(record_of(project), events, str(project.home / "work.toml"))
    return project.home / "work.toml"


def stored(project):
    return {path: path.read_bytes() for path in project.root.glob(".git/context-harness/journals/*") if path.is_file()}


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
    for fact in (GOAL, "customer's favour", "teammate", "src/checkout.ts"):
        assert fact.lower() in context.lower()
    assert "missing" in context
    assert "still holds" not in context
    assert DIAGNOSIS in teammate.run("history", "--show", teammate.json("history")["sessions"][0]["id"]).stdout


def test_a_change_that_may_be_the_users_stays_so_for_the_teammate(project, teammate):
    teammate.commit({"zones.py": "ZONES = 3\n"})
    events = [
        Prompt(**CODEX, text="add coupons"),
        Edit(**CODEX, path="src/checkout.ts", shell=True),
        Edit(**CODEX, path="zones.py", shell=True, unconfirmed=True),
    ]
    export_work(record_of(project), events, str(project.home / "work.toml"))

    teammate.run("handoff", "--import", project.home / "work.toml")

    handoff = teammate.run("handoff").stdout
    assert "**Edited:** src/checkout.ts" in handoff
    assert "or the user meanwhile:** zones.py" in handoff


def test_an_export_has_no_secret_output_or_machine_path(project):
    chat = fix_the_cart(project)
    routes = "/home/settings /Users/42/profile /root/admin"
    paths = f"{project.root / 'cart.py'} {project.home / 'notes.md'} {routes}"
    chat.prompt(f"use {TOKEN} for /api/users/7, see {paths}")
    chat.run("cat customers.csv", "a row of customers")
    chat.run(f"cd {project.root} && pytest -q", "a line of output\n4 passed in 0.1s")

    project.run("handoff", "--export", "work.toml")

    text = project.read("work.toml")
    for private in (TOKEN, project.home.parent.name, "customers", "a line of output"):
        assert private not in text
    assert f"/api/users/7, see .{os.sep}cart.py ~{os.sep}notes.md {routes}" in tomllib.loads(text)["event"][2]["text"]
    (check,) = [event for event in tomllib.loads(text)["event"] if event["kind"] == "command"]
    assert (check["text"], check["exit_code"]) == ("pytest -q", 0)


def test_an_export_holds_no_text_of_an_ignored_file(project):
    chat = fix_the_cart(project)
    files = ["local.py", "gone/local.py", "clients.csv"]
    project.write(dict.fromkeys(files, "x") | {".gitignore": "local.py\n"})
    for path in files:
        chat.edit(path, "x", "Zebra Bank")
    shutil.rmtree(project.root / "gone")
    project.write({".harnessignore": "clients.csv\n"})

    project.run("handoff", "--export", "work.toml")

    edits = [event for event in tomllib.loads(project.read("work.toml"))["event"] if event["kind"] == "edit"]
    assert {edit["path"]: edit.get("new") for edit in edits} == {"cart.py": NEW} | dict.fromkeys(files)


def test_an_import_follows_its_branch_and_hides_no_own_work(project, teammate):
    project.commit()
    project.git("checkout", "-qb", "coupons")
    add_coupons(project)
    project.run("handoff", "--export", project.home / "work.toml")
    teammate.git("branch", "coupons")
    own = Chat(teammate, "codex", "own")
    own.prompt("add a dark theme")
    own.edit("src/checkout.ts", "export", "export default")
    own.stop(last_assistant_message="Done.")

    said = teammate.run("handoff", "--import", project.home / "work.toml", "--message", "ask Ana first").stdout
    (imported,) = [session for session in teammate.json("history")["sessions"] if session["source"] == "import"]

    assert f'"continue {imported["id"]}"' in said
    assert "Edits that this work tree lacks: src/checkout.ts." in said
    assert imported["branch"] == "coupons"
    assert "> Teammate: " in teammate.run("history", "floats").stdout
    assert "dark theme" in Chat(teammate, "gemini", "a").prompt("continue").context.partition("## Handoff")[0]
    teammate.git("checkout", "-qf", "coupons")
    assert "ask Ana first" in Chat(teammate, "gemini", "b").prompt("continue").context


def test_an_export_of_0_2_0_arrives_whole(teammate):
    file = CHECKOUT / "tests/samples/stored/0.2.0/export.toml"

    teammate.run("handoff", "--import", file)

    *arrived, picked = teammate.journal()
    assert picked["kind"] == "picked"
    for table, event in zip(tomllib.loads(file.read_text(encoding="utf-8"))["event"], arrived, strict=True):
        assert (event["source"], event["branch"], event["time"]) == ("teammate", "main", table.pop("time").timestamp())
        table.pop("conversation", None)
        assert table.items() <= event.items()


def test_exporting_needs_work_and_overwrites_only_an_export(project):
    assert "no work" in project.run("handoff", "--export", "work.toml", exit_code=1).stderr.lower()
    fix_the_cart(project)
    code = project.read("cart.py")

    project.run("handoff", "--export", "work.toml")
    project.run("handoff", "--export", "work.toml")

    assert "left alone" in project.run("handoff", "--export", "cart.py", exit_code=1).stderr
    assert project.read("cart.py") == code


def test_a_file_saved_another_way_is_the_same_work(teammate, export):
    text, record = export.read_text(encoding="utf-8"), record_of(teammate)
    assert import_work(record, str(export)).startswith("Imported 1 prompt, 1 note, the changed lines of 1 file")

    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        text = text.replace('handoff"\n', 'handoff"  # from a teammate\n')
        export.write_bytes(f"\n{text}\n".replace("\n", "\r\n").encode(encoding))
        assert "Nothing changed" in import_work(record, str(export))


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
    pieces = ["'", "'''", '"""', "\\", "\n", "\t", "[end]", "[[event]]", "é", "😀", "word", "\r\n", " ", "#", "\\u0041"]
    texts = ["go " + "".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(300)]

    export_work(record_of(project), [Prompt(**CODEX, text=text) for text in texts], file)
    import_work(record_of(teammate), file)

    assert [event["text"] for event in teammate.journal() if event["kind"] == "prompt"] == texts


def test_a_mangled_file_is_imported_or_refused_but_never_crashes(teammate, export):
    chance, record = random.Random(11), record_of(teammate)
    whole = export.read_bytes().replace(b"checksum =", b"#")
    outcomes = set()
    for _ in range(200):
        at = chance.randrange(len(whole))
        export.write_bytes(
            whole[:at] + chance.choice([b"", b"\xff", b"[", b"9", b"\n"]) + whole[at + chance.randrange(9) :]
        )
        try:
            import_work(record, str(export))
            outcomes.add("imported")
        except HarnessError:
            outcomes.add("refused")

    assert outcomes == {"imported", "refused"}
