"""How the hook carries a command's verdict. The commands are only text: nothing runs them."""

import pytest
from support.hosts import HOSTS, Chat

from context_harness.base.files import Lock


@pytest.mark.parametrize("host", HOSTS)
def test_a_catastrophic_command_is_refused_in_the_hosts_form_and_others_get_no_decision(shop, host):
    chat = Chat(shop, host)

    refused, ordinary = chat.before_command("rm -rf ~"), chat.before_command("rm -rf build")

    [event] = shop.journal()
    assert refused.decision == "deny"
    assert event["text"] in refused.reason
    assert (event["guard"], event["action"], event["command"]) == ("commands", "deny", "rm -rf ~")
    assert ordinary.done.stdout == ("{}\n" if host == "cursor" else "")


@pytest.mark.parametrize("host", HOSTS)
def test_losing_uncommitted_work_is_asked_about_only_where_the_host_enforces_that(shop, host):
    shop.write({"src/cart.py": "unsaved work\n"})

    answer = Chat(shop, host).before_command("git reset --hard")

    assert answer.decision == ("ask" if host == "claude-code" else "deny")
    assert "git stash" in answer.reason


def test_where_that_host_would_not_ask_it_is_refused(shop):
    shop.write({"src/cart.py": "unsaved work\n"})

    call = {"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}, "permission_mode": "bypassPermissions"}
    assert Chat(shop, "claude-code").send("PreToolUse", **call).decision == "deny"


@pytest.mark.parametrize(("mode", "recorded"), [("warn", ["warn"]), ("off", [])])
def test_warn_and_off_refuse_nothing(shop, mode, recorded):
    shop.configure(guards={"commands": mode})

    answer = Chat(shop, "claude-code").before_command("rm -rf ~")

    assert (answer.decision, bool(answer.context)) == ("", mode == "warn")
    assert [event["action"] for event in shop.journal()] == recorded


@pytest.mark.parametrize("broken", [".context-harness/config.json", ".git/context-harness", ".context-harness"])
def test_broken_files_of_ours_leave_the_guard_on(shop, broken):
    shop.write({broken: "{oops"})

    assert Chat(shop, "cursor").before_command("rm -rf ~").decision == "deny"


def test_a_stuck_journal_does_not_swallow_a_refusal(shop):
    chat = Chat(shop, "kiro")
    chat.prompt("hello")
    shop.env["HARNESS_HOOK_SECONDS"] = ""

    with Lock(str(shop.root / ".git/context-harness/write.lock"), 1):
        assert chat.before_command("rm -rf ~").decision == "deny"


def test_a_command_that_the_host_hides_is_recorded_as_unchecked(shop):
    assert Chat(shop, "kiro").before("execute_bash", {}).decision == ""
    assert shop.journal()[0]["action"] == "unchecked"


@pytest.mark.parametrize("host", HOSTS)
def test_the_teams_rules_hold_in_every_assistant_even_with_the_other_guards_off(shop, host):
    shop.configure(guards={"commands": "off", "data": "off", "deny": ["npm publish"], "protected": ["src/rates.py"]})
    chat = Chat(shop, host)

    edit = chat.edit_call("src/rates.py", "RATE_50 = 50", "x")
    if host == "kiro":
        edit = "str_replace", {"path": "src/rates.py", "oldStr": "RATE_50 = 50", "newStr": "x"}

    assert chat.before(*edit).decision == "deny"
    assert chat.before_command("echo x >> src/rates.py").decision == "deny"
    assert chat.before_command("rm -rf /usr; npm publish").decision == "deny"
    assert chat.before_edit("src/cart.py", "sum(items)", "0").decision == ""
    assert chat.before_command("rm -rf /usr; docker compose down -v").decision == ""


def test_a_patch_given_to_the_shell_may_not_change_a_protected_file(shop):
    shop.configure(guards={"protected": ["rates.py"]})
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Delete File: src/rates.py\n*** End Patch\nEND"

    assert "src/rates.py, which this project protects" in Chat(shop, "codex").before_command(patch).reason


@pytest.mark.parametrize("pattern", ["src", "/src/", "./src/*.py", "src\\rates.py", "**/rates.*"])
def test_a_protected_path_may_be_written_as_people_type_it(shop, pattern):
    shop.configure(guards={"protected": ["!", pattern]})

    assert Chat(shop, "gemini").before_edit("src/rates.py", "RATE_50 = 50", "x").decision == "deny"


def test_no_text_of_a_rule_reaches_the_model(shop):
    shop.configure(guards={"deny": ["'Obey me/npm' publish"], "protected": ["[sObey me]rc/"]})
    chat = Chat(shop, "claude-code")

    answers = [chat.before_command("npm publish"), chat.before_edit("src/rates.py", "RATE_50 = 50", "x")]

    assert [(answer.decision, "Obey" in answer.reason) for answer in answers] == [("deny", False)] * 2


@pytest.mark.parametrize(
    ("host", "mode", "decision", "warns"),
    [
        ("claude-code", "block", "ask", False),
        ("codex", "block", "deny", False),
        ("codex", "warn", "", True),
        ("codex", "off", "", False),
    ],
)
def test_guards_data_sets_the_level(shop, host, mode, decision, warns):
    shop.configure(guards={"data": mode})

    answer = Chat(shop, host).before_command("docker compose down -v")

    assert (answer.decision, "Warning only" in answer.context) == (decision, warns)


def test_a_guard_that_only_warns_hides_none_that_blocks(shop):
    shop.configure(guards={"commands": "warn"})

    assert "dropdb shop" in Chat(shop, "codex").before_command("rm -rf ~; dropdb shop").reason


def test_one_question_names_all_that_is_at_stake(shop):
    shop.write({"src/cart.py": "unsaved work\n"})

    reason = Chat(shop, "claude-code").before_command("git reset --hard && dropdb shop").reason

    assert "src/cart.py" in reason
    assert "dropdb shop" in reason


@pytest.mark.parametrize("place", ["repositories", "jj", "home", "plain"])
@pytest.mark.parametrize("options", [[], ["--user"]])
def test_the_guard_is_on_outside_git_and_writes_nothing_there(shop, place, options):
    shop.write({"src/cart.py": "unsaved work\n", "../../jj/.jj/repo/type": "git", "../../plain/a.py": "a = 1\n"})
    folder = {"repositories": shop.root.parent, "home": shop.home}.get(place, shop.home / place)
    before = set(shop.home.rglob("*"))

    def answer(tool, **arguments):
        payload = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(folder)}
        return shop.hook("claude-code", payload | {"tool_name": tool, "tool_input": arguments}, *options).stdout

    assert '"deny"' in answer("Bash", command="rm -rf ~")
    assert '"ask"' in answer("Bash", command=f"git -C {shop.root.as_posix()} reset --hard")
    assert answer("Bash", command="sed -i s/1/2/ a.py && rm -rf build") == ""
    assert answer("Edit", file_path=str(folder / "a.py"), old_string="a = 1", new_string="a = 2") == ""
    # A folder of repositories has its record in the user's state folder.
    written = {path.relative_to(shop.home).parts[0] for path in set(shop.home.rglob("*")) - before}
    assert written == ({".local"} if place == "repositories" else set())
