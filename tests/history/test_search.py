import json
import shutil

import pytest
from support.histories import LAYOUTS, append_rows, claude_row, stage_history
from support.hosts import Chat
from support.story import DIAGNOSIS, GOAL, add_coupons
from support.work import fix_the_cart

CACHE = ".context-harness/cache/history-1.sqlite"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def sessions(project, *arguments, **options):
    return project.json("history", *arguments, **options)["sessions"]


def test_a_project_without_work_says_so_and_is_left_untouched(project):
    assert project.run("history").stdout == "No work is recorded in this project yet.\n"
    assert not (project.root / ".context-harness").exists()


def test_a_switch_is_one_session_with_both_assistants(project):
    add_coupons(project)

    (session,) = sessions(project)
    listed = project.run("history").stdout
    shown = project.run("history", "--show", session["id"][:12]).stdout

    assert (session["assistants"], session["goal"]) == (["claude-code", "codex"], GOAL)
    assert (session["files"], session["ending"]) == (["src/checkout.ts"], "finished its turn; last check: passed")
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

    assert newer["id"] == older["id"] + ".2"
    assert "cart" not in project.run("history", "--show", newer["id"]).stdout
    assert project.json("history", "--show", "two")["id"] == newer["id"]


def test_words_are_found_as_typed_and_stay_text(project):
    chat = fix_the_cart(project)
    chat.reply("First line.\nThe Café's applyCoupon() drops 100% of 优惠券 \x1b[31mhere.")
    project.run("note", "Rounding is settled: half up.")

    for words in ("CAFÉ", "cafe\u0301's", "coupon drops", "100%", "优惠", '"applyCoupon()"'):
        (match,) = sessions(project, words)[0]["matches"]
        assert match == {"who": "Claude Code", "text": "The Café's applyCoupon() drops 100% of 优惠券 here."}
    assert "> Note: Rounding is settled" in project.run("history", "half", "up").stdout
    for words in ("coupon newsletter", "%%", "' OR 1=1 --", "caf*"):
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

    shutil.rmtree(project.root / ".context-harness/sessions")
    assert sessions(project, "pelican") == []
    assert not (project.root / CACHE).exists()


def test_a_journal_of_a_later_release_is_named_and_the_rest_is_listed(project):
    fix_the_cart(project)
    project.write({".context-harness/sessions/29990101-x.jsonl": '{"version": 99}\n'})

    done = project.run("history")

    assert "empty basket" in done.stdout
    assert "29990101-x was skipped" in done.stderr


def test_wrong_uses_name_the_way_out(project):
    fix_the_cart(project)
    project.run("orchestrate", "--new-session", "--prompt", "send the newsletter")

    assert "2 sessions start" in project.run("history", "--show", "2", exit_code=1).stderr
    assert "No session starts" in project.run("history", "--show", "", exit_code=1).stderr
    assert "--show ID" in project.run("history", "--html", "page.html", exit_code=2).stderr
    assert "1 more session: add words, or --limit 2" in project.run("history", "--limit", "1").stdout
