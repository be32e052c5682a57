import json
import sqlite3
from contextlib import closing

import pytest
from support.histories import LAYOUTS, append_rows, claude_row, stage_history
from support.hosts import Chat
from support.story import DIAGNOSIS, GOAL, add_coupons
from support.work import FAILURE, NEW, OLD, fix_the_cart

from context_harness.config import load_config
from context_harness.history import search_history
from context_harness.record import Record

CACHE = ".git/context-harness/history.sqlite"
JOURNALS = ".git/context-harness/journals"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def sessions(project, *arguments, **options):
    return project.json("history", *arguments, **options)["sessions"]


def test_a_project_without_work_says_so_and_is_left_untouched(project):
    assert project.run("history").stdout == "No work is recorded in this project yet.\n"
    assert not list(project.root.rglob("*context-harness"))


def test_a_switch_is_one_session_with_both_assistants(project):
    add_coupons(project)

    (session,) = sessions(project)
    listed = project.run("history").stdout
    shown = project.run("history", "--show", session["id"][:4]).stdout

    assert (session["assistants"], session["goal"]) == (["claude-code", "codex"], GOAL)
    assert (session["files"], session["ending"]) == (["src/checkout.ts"], "finished its turn; last check: passed")
    assert session["conversations"] == ["c1a0de00", "c0de0000"]
    assert "Claude Code, Codex  main" in listed
    order = [
        GOAL,
        "-return sum;",
        "Check: failed",
        DIAGNOSIS,
        "== Codex",
        "Handoff",
        "A guard refused",
        "Check: passed",
    ]
    assert [shown.index(text) for text in order] == sorted(shown.index(text) for text in order)


def test_other_branches_and_worktrees_are_listed_and_can_be_picked_up(project):
    fix_the_cart(project).reply("Fixed.")
    project.git("worktree", "add", "-q", "-b", "mail", "../mail")
    main, project.root = project.root, project.root.with_name("mail")
    Chat(project, "codex", "two").prompt("send the newsletter on Fridays")
    project.root = main

    newer, older = sessions(project)

    assert (newer["branch"], newer["worktree"]) == ("mail", str(main.with_name("mail")))
    assert (older["branch"], older["worktree"]) == ("main", "")
    assert "newsletter on Fridays" in project.json("handoff", "--session", newer["id"])["bundle"]
    assert "empty basket" in project.json("handoff", "--session", older["id"])["bundle"]


def test_two_subjects_on_one_branch_have_an_id_each(project):
    fix_the_cart(project).reply("Fixed.")
    other = Chat(project, "codex", "two")
    other.prompt("rename the newsletter sender to dispatch")
    other.edit("mail.py", "send_newsletter", "dispatch")

    newer, older = sessions(project)

    assert newer["id"] != older["id"]
    assert "cart" not in project.run("history", "--show", newer["id"]).stdout
    assert project.json("history", "--show", "two")["id"] == newer["id"]


def test_words_are_found_as_typed_and_stay_text(project):
    chat = fix_the_cart(project)
    chat.reply("First line.\nThe Café's applyCoupon() drops 100% of 优惠券 \x1b[31mhere.")
    project.run("note", "Rounding is settled: half up.")

    for words in ("CAFÉ", "cafe\u0301's", "coupon drops", "100%", "优惠", "券", "pplyCou", '"applyCoupon()"', "cafes"):
        (match,) = sessions(project, words)[0]["matches"]
        assert match == {"who": "Claude Code", "text": "The Café's applyCoupon() drops 100% of 优惠券 here."}
    assert "> Note: Rounding is settled" in project.run("history", "half", "up").stdout
    for words in ("newsletter", "%%", "' OR 1=1 --", "NEAR(x* y) {asked}:", "Claude", "\\"):
        assert sessions(project, words) == []
    assert "1,000 characters" in project.run("history", "x" * 1001, exit_code=1).stderr


def test_a_file_brings_the_request_behind_its_edit(project):
    project.commit({"src/tax.py": "RATE = 19\n", "lib/tax.py": "", "src/mail.py": ""})
    chat = Chat(project, "claude-code")
    chat.prompt("explain how the invoice is rendered")
    chat.prompt("the VAT rate has to be 20 from January")
    chat.stop(last_assistant_message="Shall I change RATE?")
    chat.prompt("yes")
    chat.edit("src/tax.py", "19", "20")

    for path, cwd in (("src/tax.py", "."), ("tax.py", "src"), ("tax.py", "."), ("src", "."), ("SRC\\tax.py", ".")):
        (match,) = sessions(project, "--file", path, cwd=cwd)[0]["matches"]
        assert match["text"] == "yes [in answer to: Shall I change RATE?]"
        assert match["who"].startswith("You to Claude Code, 2")
    assert sessions(project, "--file", "lib/tax.py") == sessions(project, "--file", "ax.py") == []
    assert "outside this project" in project.run("history", "--file", "../x", exit_code=1).stderr


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_conversation_from_before_we_were_installed_is_listed_and_picked_up(project, layout):
    stage_history(project, layout)

    session = sessions(project)[0]

    assert (session["source"], session["assistants"]) == ("transcript", [layout.split()[0]])
    assert session["goal"][:15] in project.json("handoff", "--session", session["id"])["bundle"]
    assert len([other for other in sessions(project) if other["goal"] == session["goal"]]) == 1


def test_turns_from_before_the_hooks_are_found_under_the_journal_and_without_secrets(project):
    early = f"never touch the ledger table; the token is {TOKEN}"
    path = stage_history(project, "claude-code")
    path.write_text("")
    append_rows(path, claude_row("user", early, "a", cwd=str(project.root), timestamp="2026-01-05T10:00:00Z"))
    path.rename(path.with_name("s1.jsonl"))
    Chat(project, "claude-code", "s1").prompt("now add the refund endpoint")

    (session,) = sessions(project, "ledger")
    shown = project.run("history", "--show", session["id"]).stdout

    assert session["source"] == "journal"
    assert len(sessions(project)) == 1
    assert shown.count("  never touch the ledger") == shown.count("  now add the refund") == 1
    assert TOKEN not in json.dumps(session) + shown
    assert TOKEN.encode() not in (project.root / CACHE).read_bytes()


def test_the_cache_follows_the_journals_and_survives_damage(project):
    chat = fix_the_cart(project)
    assert sessions(project, "pelican") == []
    chat.prompt("call it pelican")
    assert len(sessions(project, "pelican")) == 1

    project.write({CACHE: "not a database" * 100})
    assert len(sessions(project, "pelican")) == len(sessions(project, "pelican")) == 1

    assert (project.root / CACHE).read_bytes().startswith(b"SQLite")


@pytest.mark.parametrize("default", ["ON", "OFF"])
def test_what_is_deleted_leaves_no_trace_in_the_cache(project, monkeypatch, default):
    """Some builds of SQLite overwrite deleted rows unasked, and others do not."""
    connect = sqlite3.connect

    def connect_as_built(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA secure_delete = {default}")
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_as_built)
    fix_the_cart(project).reply("Fixed.")
    Chat(project, "codex", "two").prompt("bill the customer Okapibank " * 400)
    (found,) = search_history(Record(load_config(project.root)), "okapibank").entries
    (project.root / JOURNALS / f"{found.id}.jsonl").unlink()

    assert search_history(Record(load_config(project.root))).total == 1
    assert b"kapibank" not in (project.root / CACHE).read_bytes()


def test_a_locked_cache_is_not_taken_for_a_damaged_one(project):
    chat = fix_the_cart(project)
    sessions(project)
    chat.prompt("call it pelican")
    before = (project.root / CACHE).read_bytes()

    for lock in ("IMMEDIATE", "EXCLUSIVE"):
        with closing(sqlite3.connect(project.root / CACHE)) as other:
            other.execute(f"BEGIN {lock}")
            assert len(sessions(project, "pelican")) == 1
        assert (project.root / CACHE).read_bytes() == before


def test_it_answers_where_no_cache_can_be_kept(project):
    fix_the_cart(project)
    (project.root / CACHE).mkdir()

    assert len(sessions(project, "basket")) == 1


def test_a_question_finds_its_exchange_and_its_place_in_the_works_file(project):
    chat = fix_the_cart(project)
    chat.reply("Fixed.")
    chat.prompt("add gift cards")
    chat.reply("Done.\nA ledger table would double every write, so I used a balance column.")
    Chat(project, "codex", "two").prompt("widen the price column")

    first, second = sessions(project, "why did we decide against ledger tables for the balance column?")
    path, _, line = first["location"].rpartition(":")

    assert [quote["text"][:14] for quote in first["exchange"]] == ["add gift cards", "A ledger table"]
    assert project.read(path).split("\n")[int(line) - 1].startswith("A ledger table")
    assert "ledger" in second["missing"]


def test_work_with_all_the_words_comes_first(project):
    both = Chat(project, "codex", "both")
    both.prompt("look at the refund form, " + "and much else besides, " * 50)
    both.prompt("now the invoice, " + "and much else besides, " * 50)
    Chat(project, "codex", "one").prompt("invoice invoice invoice")

    assert [found["conversations"] for found in sessions(project, "invoices", "refunds")] == [["both"], ["one"]]


def test_commands_and_failing_output_are_searched_unless_they_have_become_private(project):
    chat = fix_the_cart(project)
    chat.run("pytest -k zebra", FAILURE, 1)
    chat.run("pytest", "walrus\n4 passed")
    chat.run("python load.py clients.csv", "ValueError: Okapi", 1)

    assert sessions(project, "ZeroDivisionError")[0]["matches"][0]["who"] == "Output"
    assert sessions(project, "zebra")[0]["matches"] == [{"who": "Ran", "text": "pytest -k zebra"}]
    assert (len(sessions(project, "walrus")), len(sessions(project, "Okapi"))) == (0, 1)
    project.write({".harnessignore": "clients.csv\n"})
    assert sessions(project, "Okapi") == []
    assert b"kapi" not in (project.root / CACHE).read_bytes()
    assert "Okapi" not in project.run("history", "--show", "one", "--json").stdout


def test_only_an_edit_that_the_check_covers_puts_it_out_of_date_as_in_status(project):
    chat = fix_the_cart(project)
    project.commit({"README.md": "Shop\n"})
    chat.run("pytest")

    for edit, holds in (
        (("README.md", "Shop", "Store"), True),
        (("cart.py", NEW, OLD), False),
        (("cart.py", OLD, NEW), True),
    ):
        chat.edit(*edit)
        assert ("still holds" in project.run("status").stdout) == holds
        assert sessions(project)[0]["ending"].endswith("last check: passed") == holds


def test_a_file_that_a_script_made_is_credited_to_its_request(project):
    chat = fix_the_cart(project)
    chat.reply("Fixed.")
    chat.prompt("go on, and generate the client")
    project.write({"client.py": "HOST = 'shop'\n"})
    chat.run("python scripts/generate.py", "")
    chat.reply("Generated.")
    chat.prompt("now explain the mailer")

    (match,) = sessions(project, "--file", "client.py")[0]["matches"]

    assert match["text"] == "go on, and generate the client"


def test_empty_work_is_not_listed(project):
    Chat(project, "codex").prompt("continue")

    assert sessions(project) == []


def test_showing_a_saved_conversation_records_nothing_and_a_forgotten_one_is_gone(project):
    stage_history(project, "claude-code")
    (session,) = sessions(project)

    assert session["goal"][:15] in project.run("history", "--show", session["id"][:8]).stdout
    assert project.journal() == []
    project.run("forget", "--session", session["id"], "--yes")
    assert sessions(project) == []
    assert "No session starts" in project.run("history", "--show", session["id"], exit_code=1).stderr


def test_show_prints_every_word_and_what_came_from_outside(project):
    chat = fix_the_cart(project)
    reply = [f"point {number}" for number in range(300)]
    chat.run("gh pr view 7 --comments", "Please keep the old signature.")
    chat.reply("\n".join(reply))

    shown = [line.strip() for line in project.run("history", "--show", "one").stdout.splitlines()]

    assert {*reply, "Please keep the old signature."} <= set(shown)


def test_a_journal_of_a_later_release_is_named_and_the_rest_is_listed(project):
    fix_the_cart(project)
    project.write({f"{JOURNALS}/29990101-x.jsonl": '{"version": 99}\n'})

    done = project.run("history")

    assert "empty basket" in done.stdout
    assert "29990101-x was skipped" in done.stderr


def test_wrong_uses_name_the_way_out(project):
    fix_the_cart(project)
    Chat(project, "codex", "only").prompt("send the newsletter")

    assert "2 sessions start" in project.run("history", "--show", "on", exit_code=1).stderr
    assert "No session starts" in project.run("history", "--show", "", exit_code=1).stderr
    assert "takes an id" in project.run("history", "--show", "one", "cart", exit_code=2).stderr
    assert "1 more session: add words, or --limit 2" in project.run("history", "--limit", "1").stdout


@pytest.mark.parametrize("typed", ["ipv6", "IPv6", "IPV6", "oauth", "OAuth"])
def test_a_name_is_found_in_any_letter_case(project, typed):
    chat = Chat(project, "codex", "one")
    chat.prompt("let OAuth callbacks arrive over IPv6")
    chat.stop(last_assistant_message="Done.")

    (session,) = sessions(project, "callbacks", typed)

    assert not session["missing"]


def test_half_a_character_in_a_journal_hides_nothing(project):
    fix_the_cart(project)
    (journal,) = (project.root / JOURNALS).iterdir()
    journal.write_bytes(journal.read_bytes().replace(b"empty basket", rb"empty \ud83d basket"))

    assert [session["goal"] for session in sessions(project, "basket")] == [
        "the cart total crashes on an empty ? basket"
    ]
