"""What earlier releases kept in the work tree moves into git's folder: whole, once, and under the same ids."""

import json
import os
import random
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.records import holders, listed, old_edit, old_turn, run_interrupted, write_old_journal
from support.work import CART, Chat, told

from context_harness.config import load_config
from context_harness.record import Record, migration

ID, OTHER = "20261229-042627865-9bf8bf28cd64", "20261230-101010101-0a0abf28cd64"
CARDS, BANNERS = "add gift cards to checkout", "rotate the banners weekly"
POINTER = {"kind": "handoff", "data": {"form": "pointer", "continues": "one"}}
FULL = {"kind": "handoff", "data": {"form": "full", "continues": "one", "carried": "1 edited file"}}
POINTER_OF_ONE = ".context-harness/sessions/conversations/8e025d167a6c86f1972eea39"  # in Claude Code
TWO_JOBS = [*old_turn("one", CARDS, old_edit("cart.py")), *old_turn("two", BANNERS, old_edit("banners.py"))]


@pytest.fixture
def shop(project):
    project.commit({"cart.py": CART})
    return project


def said(project):
    return sorted(event["text"] for event in project.journal() if event["kind"] in ("prompt", "reply"))


def said_in(rows):
    return sorted(row["text"] for row in rows if row["kind"] in ("prompt", "reply"))


def test_each_piece_keeps_its_id_and_nothing_stays_in_the_tree(shop):
    write_old_journal(shop.root, ID, TWO_JOBS)
    old = ("session.json", "active-bundle.md", "cache/faults.json", "sessions/codex-1.seen", "sessions/a.1f.tmp")
    shop.write({f".context-harness/{name}": CARDS for name in old})

    assert list(listed(shop).items()) == [(f"{ID}.2", BANNERS), (ID, CARDS)]
    assert sorted(path.name for path in shop.root.iterdir()) == [".git", "cart.py"]


@pytest.mark.parametrize(
    ("later", "goes_on"),
    [
        (old_turn("two", "now the receipts", FULL), True),
        (old_turn("two", "continue"), True),
        (old_turn("two", "round it as well", POINTER, old_edit("cart.py")), True),
        (old_turn("two", BANNERS, POINTER, old_edit("banners.py")), False),
        (old_turn("two", BANNERS, old_edit("cart.py")), False),
        (old_turn("two", BANNERS, {"kind": "handoff", "data": {"continues": "one"}}), False),  # 0.1.0 told everyone.
        ([row | {"data": {"adopted": True}} for row in old_turn("two", BANNERS)], True),
        ([*old_turn("one", "more", {"kind": "decision", "data": {"copy": "two"}}), *old_turn("two", BANNERS)], True),
    ],
)
def test_facts_decide_which_conversations_are_one_piece(shop, later, goes_on):
    write_old_journal(shop.root, ID, [*old_turn("one", CARDS, old_edit("cart.py")), *later])

    assert (list(listed(shop)) == [ID]) == goes_on


def test_an_id_that_wording_may_have_given_still_opens(shop):
    write_old_journal(shop.root, ID, [*old_turn("one", CARDS, old_edit("cart.py")), *old_turn("two", "fortsätt")])

    assert "fortsätt" in shop.run("history", "--show", f"{ID}.2").stdout


def test_the_old_search_cache_shows_which_ids_were_printed(shop):
    rows = [*old_turn("one", CARDS), *old_turn("two", "gift cards need a PIN", POINTER), *old_turn("three", BANNERS)]
    path = write_old_journal(shop.root, ID, [*rows, *old_turn("four", "a dark theme")])
    (shop.root / ".context-harness/cache").mkdir()
    with closing(sqlite3.connect(shop.root / ".context-harness/cache/history-1.sqlite")) as cache, cache:
        cache.execute("CREATE TABLE records (key, stamp, conversations)")
        printed = {"one": ID, "two": ID, "three": f"{ID}.2"}
        cache.execute("INSERT INTO records VALUES (?, '', ?)", (f"{path} {ID}", json.dumps(printed)))

    assert listed(shop) == {ID: CARDS, f"{ID}.2": BANNERS, f"{ID}.3": "a dark theme"}


def test_events_are_typed_and_what_is_unknown_is_kept(shop):
    rows = old_turn(
        "one",
        f"<system-reminder>Mind the tests.</system-reminder>{CARDS}",
        old_edit("cart.py") | {"mood": "calm", "data": {"tree": {"aa": 1}, "novel": [1]}},
        {"kind": "command", "id": "call-1", "text": "pytest", "exit_code": 0, "data": {"tree": {"bb": 2}}},
        {"kind": "hologram", "data": {"depth": 3}},
        {"kind": "reply", "text": "Found it.", "data": {"agent": True, "imported": True}},
    )
    with write_old_journal(shop.root, ID, [*rows, {"kind": "handoff", "data": {"to": "codex"}}]).open("a") as file:
        file.write('{"kind":"note","text":"half a thou')

    shop.run("history")

    prompt, edit, check, unknown, report, *_, picked, cut = shop.journal()
    assert (prompt["text"], prompt["branch"]) == (CARDS, "main")
    assert (edit["mood"], edit["novel"], unknown["data"]) == ("calm", [1], {"depth": 3})
    assert (check["host_id"], check["result"], check["checksums"]) == ("call-1", "passed", {"aa": 1, "bb": 2})
    assert (report["subagent"], report["source"]) == (True, "transcript")
    assert (picked["kind"], picked["to"]) == ("picked", "codex")
    assert cut["text"].endswith("half a thou")


def test_a_password_that_the_old_release_kept_goes(shop):
    write_old_journal(shop.root, ID, old_turn("one", "their admin login is dana@acme.test / Winter2026! for the demo"))

    assert listed(shop)
    assert holders(shop, "Winter2026") == []


def test_a_running_conversation_goes_on_in_its_work(shop):
    write_old_journal(shop.root, ID, TWO_JOBS, hours_ago=0)

    Chat(shop, "one").prompt("cards must never expire")

    assert list(listed(shop, "expire")) == [ID]
    assert len(listed(shop)) == 2


def test_a_hook_brings_in_every_work_tree(shop):
    shop.git("worktree", "add", "-q", "-b", "side", "../side")
    write_old_journal(shop.root.parent / "side", ID, TWO_JOBS)

    Chat(shop, "new").prompt("hello there")
    shop.git("worktree", "remove", "--force", "../side")

    assert {ID, f"{ID}.2"} <= listed(shop).keys()
    assert {event.get("worktree") for event in shop.journal() if event["conversation"] == "one"} == {"side"}


def test_a_project_that_init_set_up_keeps_its_settings_and_receipt(shop):
    shop.write({".claude/settings.json": '{"hooks": {}}'})
    shop.run("init", "--assistant", "claude-code")
    shutil.move(shop.root / ".git/context-harness/install.json", shop.root / ".context-harness")
    write_old_journal(shop.root, ID, TWO_JOBS)
    shop.write({".context-harness/notes.txt": "mine"})

    shop.run("uninstall")

    assert shop.read(".claude/settings.json") == '{"hooks": {}}'
    assert shop.read(".context-harness/notes.txt") == "mine"
    assert len(listed(shop)) == 2


def test_tracked_and_newer_journals_are_neither_adopted_nor_deleted(shop):
    cloned = write_old_journal(shop.root, ID, TWO_JOBS)
    shop.git("add", "--force", str(cloned))
    write_old_journal(shop.root, OTHER, old_turn("three", "a dark theme"))
    shop.write({".context-harness/sessions/later.jsonl": '{"version": 7}\n'})

    assert listed(shop) == {OTHER: "a dark theme"}
    assert cloned.exists()
    assert shop.read(".context-harness/sessions/later.jsonl") == '{"version": 7}\n'


@pytest.mark.skipif(os.name != "posix", reason="needs links")
@pytest.mark.parametrize("link", ["", "/sessions", f"/sessions/{ID}.jsonl"])
def test_a_linked_journal_is_neither_adopted_nor_deleted(shop, link):
    journal = write_old_journal(shop.home / "other", ID, TWO_JOBS)
    place = shop.root / f".context-harness{link}"
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(shop.home / f"other/.context-harness{link}")

    assert listed(shop) == {}
    assert journal.exists()


def test_an_old_install_that_writes_again_adds_no_doubles(shop):
    kept = write_old_journal(shop.root, ID, TWO_JOBS).read_bytes()
    shop.run("history")
    Chat(shop, "one").prompt("seen by both")
    shop.write({f".context-harness/sessions/{ID}.jsonl": kept})  # as `git stash pop` brings it back
    both = old_turn("one", "seen by both")
    write_old_journal(shop.root, OTHER, both, hours_ago=0)
    shop.write({POINTER_OF_ONE: OTHER})

    assert len(listed(shop)) == 2
    assert said(shop) == said_in([*TWO_JOBS, *both])
    assert CARDS in shop.run("history", "--show", OTHER).stdout


def test_a_prompt_that_two_installs_see_at_once_counts_once(shop):
    write_old_journal(shop.root, ID, old_turn("one", CARDS)[:1], hours_ago=0)
    shop.write({POINTER_OF_ONE: ID})

    Chat(shop, "one").prompt(CARDS)

    assert CARDS in shop.run("history", "--show", ID).stdout
    assert said(shop) == [CARDS]


def test_many_hooks_at_once_bring_it_in_once(shop):
    write_old_journal(shop.root, ID, TWO_JOBS)
    prompts = [f"question number {number}" for number in range(4)]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda prompt: Chat(shop, prompt).prompt(prompt), prompts))

    assert said(shop) == sorted([*said_in(TWO_JOBS), *prompts])


def test_a_hook_that_is_out_of_time_still_makes_progress(shop, monkeypatch):
    monkeypatch.setattr(migration, "_HOOK_SECONDS", 0)
    rows = [row for number in range(150) for row in old_turn("one", f"step {number}")]
    old = write_old_journal(shop.root, ID, rows)

    sizes = []
    while old.exists() and len(sizes) < 5:
        Record(load_config(str(shop.root)), ("codex", "new"))
        sizes.append(len(shop.journal()))

    assert sizes == [200, 400, 450]
    assert [event.get("text") for event in shop.journal()] == [row.get("text") for row in rows]


def test_where_nothing_can_be_written_old_work_is_read_from_memory(shop):
    old = write_old_journal(shop.root, ID, TWO_JOBS)
    shop.write({".git/context-harness": "in the way"})

    assert listed(shop) == {ID: CARDS, f"{ID}.2": BANNERS}
    assert CARDS in shop.run("handoff", "--session", ID).stdout
    assert old.exists()


def test_outside_git_it_migrates_in_place_and_follows_git_init(folder):
    write_old_journal(folder.root, ID, TWO_JOBS)
    Chat(folder, "two").prompt("never on Sundays")
    assert not (folder.root / ".context-harness/sessions").exists()

    folder.git("init", "-q", "-b", "main")
    Chat(folder, "two").prompt("nor on Mondays")

    assert list(listed(folder, "Sundays Mondays")) == [f"{ID}.2"]
    assert "Sundays" in told(Chat(folder, "three", "codex").prompt("continue"))
    assert not (folder.root / ".context-harness").exists()


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", "6"))))
def test_kills_and_full_disks_lose_nothing(shop, seed):
    rng = random.Random(seed)
    shop.git("worktree", "add", "-q", "-b", "side", "../side")
    side = old_turn("three", "a dark theme", old_edit("theme.py"))
    write_old_journal(shop.root, ID, TWO_JOBS, hours_ago=1)
    write_old_journal(shop.root.parent / "side", OTHER, side, hours_ago=2)
    shop.write({".context-harness/session.json": CARDS, ".context-harness/runs/make.passed.log": "built"})

    stopped = run_interrupted(shop, rng.randrange(8), "kill", "status")
    for _ in range(3):
        run_interrupted(shop, rng.randrange(40), rng.choice(["kill", "kill", "full disk"]), "status")

    assert stopped == 137
    assert list(listed(shop).items()) == [(f"{ID}.2", BANNERS), (ID, CARDS), (OTHER, "a dark theme")]
    assert said(shop) == said_in([*TWO_JOBS, *side])
    assert shop.read(".git/context-harness/runs/make.passed.log") == "built"
    assert time.time() - (shop.root / f".git/context-harness/journals/{OTHER}.jsonl").stat().st_mtime > 7000
    assert [path for word in (CARDS, "dark theme") for path in holders(shop, word) if "/.git/" not in path] == []
