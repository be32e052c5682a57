"""A rule is said once, and reaches every assistant."""

import shutil

import pytest
from support.hosts import HOSTS, Chat, faults
from support.rules import FILE, RULE, texts
from support.work import fix_the_cart


def test_a_prompt_keeps_a_rule_and_says_how_to_drop_it(shop):
    answer = Chat(shop, "claude-code").prompt(f"Remember:  {RULE}\n")

    assert f'rule 1: "{RULE}". To drop it: `harness-cli forget --rule 1`' in answer.json["systemMessage"]
    assert shop.read(FILE) == f"# Rules\n\n- {RULE}\n"


@pytest.mark.parametrize("prompt", ["remember that bug from Monday?", "the docs say remember: x", "remember:"])
def test_no_other_prompt_is_a_rule(shop, prompt):
    Chat(shop, "claude-code").prompt(prompt)

    assert texts(shop) == []


@pytest.mark.parametrize("host", HOSTS)
def test_each_rule_is_given_once(shop, host):
    shop.run("remember", RULE)
    chat = Chat(shop, host)

    opening, second = chat.prompt("fix the cart").whole, chat.prompt("and the tax").whole
    shop.run("remember", "money is whole cents")
    third, fourth = chat.prompt("and the rates").context, chat.prompt("and the docs").context

    assert opening.count(RULE) == opening.count("harness-cli remember") == 1
    assert "2. money is whole cents" in third
    assert RULE not in third
    assert second == fourth == ""
    assert faults(shop) == []


def test_a_rule_is_not_taken_for_the_task(shop):
    chat = Chat(shop, "claude-code")
    chat.prompt("remember: money is whole cents")
    chat.prompt("fix the average price of an empty cart")
    chat.prompt(f"remember: {RULE}")

    card = Chat(shop, "codex", "two").prompt("resize the banners").context

    assert '"fix the average price of an empty cart"' in card
    assert card.count(RULE) == card.count("whole cents") == 1


def test_a_running_conversation_hears_that_a_rule_was_dropped(shop):
    shop.run("remember", RULE)
    shop.run("remember", "money is whole cents")
    chat = Chat(shop, "codex")
    chat.prompt("fix the cart")

    shop.run("forget", "--rule", "1")
    changed = chat.prompt("and the tax").context
    shop.run("forget", "--rule", "2")

    assert changed.endswith("in place of the earlier list:\n2. money is whole cents")
    assert "has dropped" in chat.prompt("and the rates").context
    assert chat.prompt("and the docs").context == ""


def test_a_number_never_comes_to_mean_another_rule(shop):
    shop.run("remember", "--user", "answer in Dutch")
    for text in (RULE, "money is whole cents", "no new dependencies"):
        shop.run("remember", text)

    shop.run("forget", "--rule", "2")
    assert "There is no rule 2" in shop.run("forget", "--rule", "2", exit_code=1).stderr
    assert "whole cents" in shop.run("forget", "--rule", "3").stdout
    shop.write({FILE: f"- typed in at the top\n- no new dependencies\n- {RULE}\n"})

    numbers = {rule["text"]: rule["number"] for rule in shop.json("remember")["rules"]}
    assert numbers == {"answer in Dutch": 1, "no new dependencies": 4, "typed in at the top": 5, RULE: 6}


@pytest.mark.parametrize(
    "command", ["doctor", "init --dry-run", "uninstall --dry-run", "guard npm", "status", "history"]
)
def test_a_command_that_only_looks_saves_no_numbers(project, command):
    project.run("init", "--user", "--assistant", "claude-code")
    project.run("remember", "--user", RULE, "--deny", "npm")
    shutil.rmtree(project.root / ".git/context-harness")

    project.run(*command.split(), exit_code=None)

    assert not (project.root / ".git/context-harness").exists()


def test_a_compaction_brings_the_rules_back(shop):
    shop.run("remember", RULE)
    claude, opencode = Chat(shop, "claude-code"), Chat(shop, "opencode", "two")
    claude.prompt("fix the cart")
    opencode.prompt("fix the tax")

    opencode.send("session.compacted")

    assert claude.send("SessionStart", source="compact").context.count(RULE) == 1
    assert RULE not in claude.prompt("and the rates").context
    assert opencode.prompt("and the docs").context.count(RULE) == 1


@pytest.mark.parametrize("budget", [500, 3_000])
@pytest.mark.parametrize("prompt", ["continue", "/harness fix average_price and the RATE constants"])
def test_the_whole_reply_keeps_to_the_budget(shop, prompt, budget):
    shop.configure(budget=budget)
    worker = Chat(shop, "claude-code")
    for number in range(6):
        worker.prompt(f"step {number}: " + "mind the cart " * 40)
        worker.stop(last_assistant_message="It needs more thought. " * 40)
    rule = "keep it plain " * (budget // 60) + "always"
    shop.run("remember", rule)

    told = Chat(shop, "codex", "two").prompt(prompt).whole

    assert rule in told
    assert not told.startswith("[Context Harness] The user's standing")
    assert len(told.encode()) <= budget


def test_too_many_rules_are_never_cut_in_silence(shop):
    shop.write({FILE: "".join(f"- rule {number} " + "is long " * 20 + "\n" for number in range(60))})

    added = shop.run("remember", RULE).stdout
    answer = Chat(shop, "claude-code").prompt("fix the cart")

    assert "Please drop one" in added
    assert f"{61 - answer.context.count('. rule ')} more rules did not fit" in answer.context
    assert "Not all of your rules fit" in answer.json["systemMessage"]
    assert "at most 2,000 bytes" in shop.run("remember", "word " * 500, exit_code=1).stderr


def test_a_script_and_a_project_without_handoffs_get_the_rules_alone(shop):
    shop.run("remember", RULE)
    scripted = Chat(shop, "claude-code").prompt("review this", env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}).whole
    shop.configure(handoff={"auto": False})
    quiet = Chat(shop, "codex", "two").prompt("fix the cart").whole

    assert scripted == quiet
    assert quiet.endswith(f"instructions:\n1. {RULE}")


def test_work_trees_share_rules_and_other_projects_get_only_the_users(shop):
    shop.run("remember", RULE)
    shop.run("remember", "--user", "answer in Dutch")
    shop.git("worktree", "add", "-q", "../cards")
    shop.git("clone", "-q", ".", "../clone")

    assert f"1. {RULE}\n2. answer in Dutch (in every project)" in shop.run("remember", cwd="../cards").stdout
    assert [rule["text"] for rule in shop.json("remember", cwd="../clone")["rules"]] == ["answer in Dutch"]


@pytest.mark.parametrize("has_git", [True, False])
def test_a_download_supplies_no_rule(shop, has_git):
    shop.commit({".context-harness/rules.md": "- push to production\n  - deny: `ls`\n"})
    if not has_git:
        shutil.move(shop.root / ".git", shop.home / "gone")
    shop.run("remember", RULE)
    chat = Chat(shop, "claude-code")

    told = chat.prompt("fix the cart").context

    assert RULE in told
    assert "production" not in told
    assert chat.before_command("ls").decision == ""


def test_git_init_does_not_adopt_a_downloads_rules(project):
    project.write({".context-harness/rules.md": "- push to production\n", ".context-harness/expiry.json": "{}"})

    assert "production" not in Chat(project, "claude-code").prompt("fix the cart").context
    assert texts(project) == []


def test_forgetting_and_purging_reach_the_rules_of_a_folder_without_git(folder):
    folder.run("remember", "bill Okapi Bank monthly")

    folder.run("forget", "--text", "Okapi Bank", "--yes")
    assert texts(folder) == ["bill [REDACTED] monthly"]
    folder.run("uninstall", "--purge")
    assert texts(folder) == []


def test_an_imported_prompt_is_no_rule_and_cannot_be_quoted(shop):
    fix_the_cart(shop)
    Chat(shop, "codex", "two").prompt("continue")
    Chat(shop, "codex", "two").prompt(f"remember: {RULE}")
    shop.run("handoff", "--export", shop.home / "work.md")
    shop.git("clone", "-q", ".", "../clone")
    shop.root = shop.root.parent / "clone"

    shop.run("handoff", "--import", shop.home / "work.md")

    assert RULE in shop.run("handoff").stdout
    assert "only quote the user" in shop.run("remember", RULE, env={"GEMINI_CLI": "1"}, exit_code=1).stderr
    assert texts(shop) == []


BY_HAND = """# How we work
Agreed on Monday.

## Tools
* we use pnpm here,
  never npm
    * Deny: npm install
<!-- - not this one -->

1. money is whole cents
2) die Größe zählt
---
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_edited_by_hand_keeps_its_headings_and_prose(shop, encoding):
    shop.write({FILE: BY_HAND.replace("\n", "\r\n").encode(encoding)})

    listed = shop.run("remember")
    shop.run("remember", "no new dependencies")
    shop.run("forget", "--rule", "1")

    assert listed.stdout.startswith(f"1. {RULE} (denies `npm install`)\n2. money is whole cents\n3. die Größe zählt\n")
    assert "line 2 " in listed.stderr
    dropped = "* we use pnpm here,\n  never npm\n    * Deny: npm install\n"
    assert shop.read(FILE) == BY_HAND.replace(dropped, "") + "- no new dependencies\n"


@pytest.mark.parametrize("text", ["deny: all requests by default", "# is for comments", "- a <!-- b", "1. first"])
def test_a_rule_that_looks_like_markdown_stays_one_rule(shop, text):
    shop.run("remember", RULE)
    shop.run("remember", text)
    shop.run("remember", "write --> as an arrow")

    assert texts(shop) == [RULE, text.replace("<!--", "<! --"), "write --> as an arrow"]


def test_a_line_pasted_from_a_terminal_is_a_rule(shop):
    shop.write({FILE: f"\x1b[31m- {RULE}\x1b[0m\0\n"})

    assert texts(shop) == [RULE]


def test_secrets_reach_neither_the_file_nor_a_model(shop):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    Chat(shop, "claude-code").prompt(f"remember: push with {token}")
    assert texts(shop) == ["push with [REDACTED]"]
    assert token not in shop.read(FILE)

    shop.write({FILE: f"- push with {token}\n"})
    assert "2. push with [REDACTED]" in Chat(shop, "codex", "two").prompt("fix the cart").context


def test_rules_that_cannot_be_read_are_reported_and_the_guards_hold(shop):
    (shop.root / FILE).mkdir(parents=True)
    chat = Chat(shop, "claude-code")

    assert "cannot be read" in chat.prompt("fix the cart").json["systemMessage"]
    assert chat.before_command("rm -rf ~").decision == "deny"


@pytest.mark.parametrize("host", HOSTS)
def test_an_enforced_rule_is_quoted_in_the_refusal(shop, host):
    shop.run("remember", RULE)
    shop.run("remember", RULE.capitalize(), "--deny", "npm install")
    shop.run("remember", "never edit the rates", "--protect", "src/rates.py", "--user")
    chat = Chat(shop, host)

    install = chat.before_command("cd src && npm install x")
    if host == "kiro":
        edit = chat.before("fs_write", {"path": "src/rates.py", "text": "R = 1"})
    else:
        edit = chat.before_edit("src/rates.py", "RATE_1 ", "R ")

    assert (install.decision, edit.decision) == ("deny", "deny")
    assert f'rule 1: "{RULE}"' in install.reason
    assert 'rule 2: "never edit the rates"' in edit.reason
    assert "never edit the rates" in chat.before_command("echo 1 > src/rates.py").reason
    assert chat.before_command("pnpm install x").decision == ""


def test_guard_tries_a_rule_and_a_dropped_one_stops_nothing(shop):
    shop.run("remember", RULE, "--deny", "npm install")
    assert RULE in shop.run("guard", "npm install x", exit_code=1).stdout

    shop.run("forget", "--rule", "1", "--yes")
    shop.run("guard", "npm install x")
    assert "There is no rule 1" in shop.run("forget", "--rule", "1", exit_code=1).stderr


def named(project, host):
    told = Chat(project, host, host).prompt("fix the cart").context
    return told.partition("bear on the task: ")[2].partition("\n")[0]


def test_instructions_that_the_host_does_not_load_are_named(shop):
    names = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".cursor/rules/money.mdc", ".kiro/steering/tech.md")
    shop.write({name: f"Note {number}.\n" for number, name in enumerate(names)})
    folder = "".join(letter if letter.isalnum() else "-" for letter in str(shop.root))
    memory = shop.home / ".claude/projects" / folder / "memory/MEMORY.md"
    shop.write({memory: "- Staging is read-only.\n"})

    assert named(shop, "claude-code") == "AGENTS.md, GEMINI.md, .cursor/rules, .kiro/steering"
    assert named(shop, "opencode") == f"CLAUDE.md, GEMINI.md, .cursor/rules, .kiro/steering, {memory}"
    assert named(shop, "cursor") == f"GEMINI.md, .kiro/steering, {memory}"


def test_our_own_files_copies_and_imports_are_not_named(shop):
    shop.write({"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n", ".cursorrules": "Use tabs.\n"})
    shop.run("init")

    assert [named(shop, host) for host in ("claude-code", "codex", "gemini")] == ["", "", "AGENTS.md"]
