import json

import pytest
from support.hosts import Chat

RATES = "src/rates.py"


@pytest.fixture
def chat(shop):
    shop.configure(guards={"unread_edits": "block"})
    return Chat(shop, "gemini")


def overwrite(chat, path, content):
    return chat.before("write_file", {"file_path": path, "content": content})


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini", "copilot"])
def test_an_unread_edit_is_refused_until_its_lines_are_read(shop, chat, host):
    chat, edit = Chat(shop, host), (RATES, "RATE_50 = 50\nRATE_51 = 51", "RATE_50 = 0")
    chat.after_command(f"sed -n 1,10p {RATES}")

    refused = chat.before_edit(*edit)
    chat.after_command(f"sed -n 50,51p {RATES}", "RATE_50 = 50\nRATE_51 = 51")

    assert refused.decision == "deny"
    assert "src/rates.py, lines 50-51" in refused.reason
    assert chat.before_edit(*edit).decision == ""
    assert Chat(shop, host, "another").before_edit(*edit).decision == "deny"


def test_lines_are_counted_in_a_file_with_cr_line_ends(shop, chat):
    shop.write({RATES: shop.read(RATES).replace("\n", "\r")})

    assert "src/rates.py, lines 50-51" in chat.before_edit(RATES, "RATE_50 = 50\rRATE_51 = 51", "RATE_50 = 0").reason


def test_claude_code_may_change_what_its_search_showed_but_not_overwrite_the_file(shop, chat):
    shop.run("init", "--assistant", "claude-code")
    claude, found = Chat(shop, "claude-code"), {"mode": "content", "content": f"{RATES}:50:RATE_50 = 50"}
    claude.after("Grep", {"pattern": "RATE_50", "output_mode": "content"}, found)

    hooks = json.loads(shop.read(".claude/settings.json"))["hooks"]
    assert "Write" in hooks["PreToolUse"][0]["matcher"] and "Grep" in hooks["PostToolUse"][0]["matcher"]
    assert claude.before_edit(RATES, "RATE_50 = 50", "x").decision == ""
    assert claude.before("Write", {"file_path": RATES, "content": "x = 1\n"}).decision == "deny"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("grep -rn RATE_50 src", "src/rates.py:50:RATE_50 = 50"),
        ("git diff HEAD~1", "+++ b/src/rates.py\n@@ -1 +1 @@\n+RATE_50 = 50"),
        ("git show other", "+++ b/src/rates.py\n@@ -1 +1 @@\n-RATE_50 = 50"),
        ("python show.py src/rates.py", "  50\tRATE_50 = 50"),
        ("cat src/*.py", "RATE_50 = 50"),
    ],
)
def test_lines_that_a_command_showed_count(chat, command, output):
    chat.after_command(command, output)

    assert chat.before_edit(RATES, "RATE_50 = 50", "RATE_50 = 0").decision == ""


def test_the_same_line_in_another_file_does_not_count(shop, chat):
    shop.write({"src/old_rates.py": shop.read(RATES)})
    chat.after_command("cat src/old_rates.py", shop.read(RATES))

    assert chat.before_edit(RATES, "RATE_50 = 50", "RATE_50 = 0").decision == "deny"


def test_attachments_and_the_bundle_count(shop, chat):
    cursor = Chat(shop, "cursor")
    cursor.prompt("lower it", attachments=[{"type": "file", "file_path": str(shop.root / RATES)}])
    chat.prompt("/harness average_price crashes")
    chat.prompt(f"see @{RATES}.")

    assert cursor.before_edit(RATES, "RATE_50 = 50", "x").decision == ""
    assert chat.before_edit(RATES, "RATE_50 = 50", "x").decision == ""
    assert chat.before_edit("src/cart.py", "/ len(prices)", "/ max(len(prices), 1)").decision == ""


def test_reads_and_own_edits_outlast_a_compaction_and_a_new_branch(shop, chat):
    chat = Chat(shop, "codex")
    chat.after_command(f"cat {RATES}")
    chat.edit(RATES, "RATE_50 = 50", "RATE_50 = 49\nEXTRA = 1")
    chat.send("SessionStart", source="compact")
    shop.git("switch", "-c", "fix")

    assert chat.before_edit(RATES, "RATE_50 = 49\nEXTRA = 1\nRATE_51 = 51", "").decision == ""


def test_someone_elses_change_counts_only_where_it_would_be_overwritten(shop, chat):
    before = shop.read(RATES)
    chat.after("read_file", {"file_path": RATES})
    shop.write({RATES: "import math\n" + before.replace(" = ", "=").replace("\n", "\r\n")})

    assert chat.before_edit(RATES, "import math\nRATE_1=1", "import math\nRATE_1=0").decision == ""
    assert overwrite(chat, RATES, "import math\n").decision == ""
    assert "src/rates.py, line 1." in overwrite(chat, RATES, before).reason


def test_new_files_pass_but_a_blind_overwrite_or_insertion_does_not(chat):
    assert overwrite(chat, "src/new.py", "x = 1\n").decision == ""
    assert "lines 1-100" in overwrite(chat, RATES, "x = 1\n").reason
    assert chat.before_command(f"cat > {RATES} <<'END'\nx = 1\nEND").decision == "deny"
    assert chat.before_edit(RATES, "RATE_50 = 50", "RATE_50 = 50\nx = 1").decision == "deny"


def test_a_warning_reaches_the_model_before_the_tool_or_else_after_it(shop):
    codex, gemini, edit = Chat(shop, "codex"), Chat(shop, "gemini"), (RATES, "RATE_50 = 50", "x")

    assert "line 50" in codex.before_edit(*edit).context
    assert gemini.before_edit(*edit).done.stdout == ""
    assert "line 50" in gemini.edit(*edit).context
    assert gemini.after_command("ls").done.stdout == ""
