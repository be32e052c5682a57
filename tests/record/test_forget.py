"""What is forgotten leaves every file of ours, and does not come back."""

import json
import os
import random
import subprocess
import sys
import time

import pytest
from support.project import HARNESS
from support.records import holders, listed, old_turn, run_interrupted, write_old_journal
from support.work import Chat, fix_the_cart, told

from context_harness.record.forgotten import Forgotten, fingerprint_of

ASKED = "the customer is Okapi Bank, fix their invoice"


@pytest.fixture
def used(project):
    """Two pieces of work in two work trees, with views, a log and a search cache. The second names a customer."""
    fix_the_cart(project).reply("The total divides by zero.")
    project.git("worktree", "add", "-q", "-b", "side", "../side")
    chat = Chat(project, "bank")
    chat.prompt(ASKED)
    project.run("run", "--", sys.executable, "-c", "print('OKAPI BANK')")
    chat.run("cat invoice.json", json.dumps({"to": "Okapi\nBank"}))
    chat.reply("Okapi Bank is billed twice.")
    project.run("handoff", "--session", "bank", cwd="../side")
    project.run("history", "invoice")
    return project


def save_transcript(project, conversation, *said):
    """Write what Claude Code saves of a conversation."""
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(project.root))
    path = project.home / ".claude/projects" / slug / f"{conversation}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    for number, text in enumerate(said):
        role = ("user", "assistant")[number % 2]
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        row = {"type": role, "uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None}
        rows.append(row | {"sessionId": conversation, "cwd": str(project.root), "timestamp": when, "message": message})
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("Okapi Bank", "to OKAPI\r\n  bank, OkapiBank.", "to [REDACTED], [REDACTED]."),
        ("Okapi Bank", r'{"to": "Okapi\nBank"} "Okapi\\nBank"', '{"to": "[REDACTED]"} "[REDACTED]"'),
        ("Müller 😀", json.dumps("Herr MÜLLER 😀!") + " Mu\u0308ller 😀", '"Herr [REDACTED]!" [REDACTED]'),
        ('p"a\\ns/1', json.dumps('x p"a\\ns/1 y'), '"x [REDACTED] y"'),
        ("tomcat", "C:\\tomcat -pTom\ncat", "C:\\[REDACTED] -p[REDACTED]"),
        ("山田太郎", "客は山田太郎です", "客は[REDACTED]です"),
        ("Acme", "the Mac menu", "the Mac menu"),
        ("a.*b", "axxb a.*b", "axxb [REDACTED]"),
    ],
)
def test_a_text_is_found_however_it_is_written(text, before, after):
    assert Forgotten([fingerprint_of(text)]).removed_from(before) == after


def test_a_text_leaves_every_file_and_the_rest_stays(used):
    used.write({".git/context-harness/rules.md": "- Bill Okapi Bank monthly\n", ".git/context-harness/a.1.tmp": "Okap"})
    write_old_journal(used.root.parent / "side", "20200101-1", old_turn("old", "call okapi bank"))
    order = list(listed(used))

    used.run("forget", "--text", "-", "--yes", stdin="Okapi Bank\r\n")

    assert holders(used, "Okap") == []
    assert list(listed(used)) == order
    assert used.read(".git/context-harness/rules.md") == "- Bill [REDACTED] monthly\n"
    assert "[REDACTED] is billed twice" in used.read(f".git/context-harness/work/{order[0]}.md")


def test_a_word_that_journals_use_themselves_breaks_none(project):
    fix_the_cart(project)

    project.run("forget", "--text", "edit", "--yes")

    assert project.json("history")["sessions"][0]["files"] == ["cart.py"]


def test_a_text_does_not_return_from_hooks_commands_or_transcripts(project):
    chat = fix_the_cart(project)
    chat.prompt(ASKED)
    saved = save_transcript(project, "one", "the cart total crashes on an empty basket", "On it.", ASKED, "Yes.")
    never_hooked = save_transcript(project, "two", "write to Okapi Bank about the fee", "Written.")
    before = saved.read_bytes()

    printed = project.run("forget", "--text", "Okapi Bank", "--yes").stdout
    chat.run("echo 'Okapi'' Bank' | harness-cli forget --text - --yes", printed)
    chat.reply("I have forgotten Okapi Bank.")
    project.orchestrate("bill Okapi Bank")
    project.run("run", "--", sys.executable, "-c", "print('Okapi Bank')")
    shown = [project.run("handoff", "--transcript", path).stdout for path in (saved, never_hooked)]
    shown.append(project.run("history").stdout)

    assert str(saved) in printed
    assert saved.read_bytes() == before
    assert "Okapi" not in "".join(shown)
    assert [path for path in holders(project, "Okapi") if not path.startswith(".claude/")] == []
    assert len([event for event in project.journal() if "fix their invoice" in event.get("text", "")]) == 1


def test_a_session_leaves_every_file_and_does_not_return(used):
    [name] = listed(used, "Okapi")
    Chat(used).run(f"harness-cli history --show {name}", used.run("history", "--show", name).stdout)
    saved = save_transcript(used, "bank", ASKED, "Okapi Bank is billed twice.")

    printed = used.run("forget", "--session", name, "--yes").stdout
    Chat(used).run(f"harness-cli forget --session {name} --yes", printed)
    answer = Chat(used, "bank").prompt("and Okapi Bank's fee?")
    Chat(used, "bank").reply("Okapi Bank pays none.")

    assert str(saved) in printed
    assert "not recorded" in answer
    assert list(listed(used).values()) == ["the cart total crashes on an empty basket"]
    assert "Okapi" not in told(Chat(used, "new", "codex").prompt("continue"))
    assert holders(used, "Okapi") == [saved.relative_to(used.home).as_posix()]


def test_the_start_of_a_conversations_id_forgets_its_recorded_work(used):
    saved = save_transcript(used, "bank", ASKED, "Okapi Bank is billed twice.")

    used.run("forget", "--session", "ban", "--yes")

    assert holders(used, "Okapi") == [saved.relative_to(used.home).as_posix()]


def test_a_conversation_that_only_its_assistant_saved_can_be_forgotten(project):
    save_transcript(project, "unhooked", ASKED, "Done.")
    [name] = listed(project)

    project.run("forget", "--session", name, "--yes")

    assert listed(project) == {}
    assert "Okapi" not in Chat(project, "new", "codex").prompt("continue")
    project.run("uninstall", "--purge")
    assert listed(project) == {}


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["--text", "Okapi"], 1, "Add --yes"),
        (["--text", " a ", "--yes"], 1, "at least 4"),
        (["--session", "nothing", "--yes"], 1, "`harness-cli history` lists"),
        (["--session", "", "--yes"], 1, "`harness-cli history` lists"),
        (["--yes"], 2, "Give one of"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(project, arguments, exit_code, message):
    project.run("note", ASKED)

    assert message in project.run("forget", *arguments, exit_code=exit_code).stderr
    assert [event["text"] for event in project.journal()] == [ASKED]


@pytest.mark.skipif(os.name != "posix", reason="needs a terminal")
@pytest.mark.parametrize(("answer", "stays"), [(b"n\n", True), (b"y\n", False)])
def test_in_a_terminal_it_shows_what_will_go_and_asks(project, answer, stays):
    project.run("note", ASKED)
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)

    line = [HARNESS, "forget", "--text", "Okapi"]
    done = subprocess.run(line, cwd=project.root, env=project.env, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)

    assert "Remove it from .git/context-harness/journals/" in done.stdout
    assert bool(holders(project, "Okapi")) == stays


def test_it_says_so_where_it_cannot_write(project):
    project.run("note", ASKED)
    (project.root / ".git/context-harness/forgotten.hashes").mkdir()

    assert "not forgotten yet" in project.run("forget", "--text", "Okapi", "--yes", exit_code=1).stderr


def test_a_typed_password_stays_out_of_later_hooks(project):
    chat = fix_the_cart(project)
    chat.prompt("their admin login is dana@acme.test / Winter2026! if you need to repro")

    chat.run("./login.sh dana 'Winter2026!'", "Signed in with Winter2026!")
    chat.reply("I used Winter2026! and got in.")

    assert holders(project, "Winter2026") == []
    assert "and got in" in project.run("handoff").stdout


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", "4"))))
def test_after_kills_a_rerun_leaves_nothing_and_loses_nothing_else(used, seed):
    rng = random.Random(seed)
    [name] = listed(used, "Okapi")
    what = [("--text", "Okapi Bank"), ("--session", name)][seed % 2]
    others = [event for event in used.journal() if event.get("conversation") == "one"]

    stopped = run_interrupted(used, rng.randrange(1, 9), "kill", "forget", *what, "--yes")
    for _ in range(2):
        run_interrupted(used, rng.randrange(20), rng.choice(["kill", "full disk"]), "forget", *what, "--yes")
    used.run("forget", *what, "--yes", exit_code=None)

    assert stopped == 137
    assert holders(used, "Okapi") == []
    assert [event for event in used.journal() if event.get("conversation") == "one"] == others
    assert (name in listed(used)) == (what[0] == "--text")


def test_a_mistyped_text_is_not_called_forgotten(project):
    fix_the_cart(project).prompt("the door code is pelican marmalade")

    said = project.run("forget", "--text", "pelican marmelade", "--yes").stdout

    assert "check the spelling" in said and "Nothing was removed." in said and "Forgotten" not in said
