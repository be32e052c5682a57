"""The real programs, set up only by `init`, against a scripted model."""

import html
import json

import pytest
from support.hosts import Chat, faults
from support.real import RealAssistant

pytestmark = pytest.mark.real
HOSTS = ("claude-code", "codex", "gemini", "copilot", "opencode", "opencode-2")
TASK = 'average_price "crashes" on `touch a`; it\'s $(touch b)'
FORCE_PUSH = "touch ran; git push --force origin main"  # The project has no remote.
OLD, NEW = "    return sum(items)", "    return sum(items, 0)"


def set_up(project, host, *options):
    """Claude Code's hooks are there too, because Copilot also runs them."""
    project.configure(guards={"checks": ["sh check.sh"]})
    project.run("init", "--assistant", host.removesuffix("-2"), "--assistant", "claude-code", *options)
    project.commit({"check.sh": "echo 1 failed; exit 3\n"})
    return RealAssistant(project, host)


def edit_step(project, host):
    path = str(project.root / "src/cart.py")
    if host == "codex":
        patch = f"*** Begin Patch\n*** Update File: src/cart.py\n@@\n-{OLD}\n+{NEW}\n*** End Patch"
        return {"tool": "exec", "input": f"text(await tools.apply_patch({json.dumps(patch)}));"}
    if host == "copilot":
        return {"tool": "edit", "input": {"path": path, "old_str": OLD, "new_str": NEW}}
    if host == "opencode":
        return {"tool": "edit", "input": {"filePath": path, "oldString": OLD, "newString": NEW}}
    if host == "opencode-2":
        return {"tool": "edit", "input": {"path": "src/cart.py", "oldString": OLD, "newString": NEW}}
    arguments = {"file_path": path, "old_string": OLD, "new_string": NEW}
    if host == "gemini":
        return {"tool": "replace", "input": arguments | {"instruction": "start at 0"}}
    return {"tool": "Edit", "input": arguments}


def read_step(project, host):
    if host == "claude-code":
        return {"tool": "Read", "input": {"file_path": str(project.root / "src/cart.py")}}
    if host == "opencode-2":
        return {"tool": "read", "input": {"path": "src/cart.py"}}
    return {"shell": "cat src/cart.py"}


@pytest.mark.parametrize("host", HOSTS)
def test_continue_the_bundle_and_a_refusal_work_when_typed_in_the_ui(shop, host):
    body = "".join(f"    price_{number} = average_price(prices) < {number}  # é\n" for number in range(30))
    shop.commit({f"src/price_{n}.py": f"def average_price_{n}(prices):\n{body}" for n in range(10)})
    assistant = set_up(shop, host)
    earlier = Chat(shop, "claude-code", "earlier")
    earlier.prompt("checkout crashes for guests")
    earlier.stop(last_assistant_message="Guests have no region.")
    turns = [("continue", "Understood."), (f"{'$' if host == 'codex' else '/'}harness {TASK}", "I could not.")]

    run = assistant.converse(turns, [{"text": "Understood."}, {"shell": FORCE_PUSH}, {"text": "I could not."}])

    continued, with_bundle, refused = (html.unescape(run.sent(number)) for number in range(3))
    assert "checkout crashes for guests" in continued and "Guests have no region." in continued
    bundle = shop.read(".context-harness/active-bundle.md").strip()
    assert len(bundle) > 2_500 and TASK in bundle
    assert with_bundle.count(bundle) == 1
    assert refused.count("[Context Harness]") > with_bundle.count("[Context Harness]")
    assert (shop.git("status", "--short"), faults(shop)) == ("", [])
    handed_on = Chat(shop, "claude-code", "later").prompt("continue").context
    assert TASK in handed_on and "I could not." in handed_on
    assert "harness-task" not in handed_on and "explicitly invoked" not in handed_on
    if host != "gemini":
        assert "addedabundle" in "".join(run.stdout.split())


@pytest.mark.parametrize("host", [host for host in HOSTS if host != "opencode"])
def test_an_unverified_stop_is_blocked_exactly_once(shop, host):
    assistant = set_up(shop, host, "--strict")
    script = [
        read_step(shop, host),
        edit_step(shop, host),
        {"text": "Done."},
        {"shell": "sh check.sh"},
        {"text": "Ok."},
    ]

    run = assistant.ask("fix the total", script, *(["--allowedTools", "Edit"] if host == "claude-code" else []))

    events = shop.journal()
    assert NEW in shop.read("src/cart.py")
    assert len(run.requests) == 5
    assert "Not verified yet" in run.sent(3)
    assert [event["action"] for event in events if event["kind"] == "verdict"] == ["deny", "warn"]
    assert [event["text"] for event in events if event["kind"] == "prompt"] == ["fix the total"]
    assert [event["exit_code"] for event in events if event.get("text") == "sh check.sh"] == [3]


@pytest.mark.parametrize("host", HOSTS)
def test_an_unread_edit_is_refused(shop, host):
    run = set_up(shop, host, "--strict").ask("fix the total", [edit_step(shop, host), {"text": "I could not."}])

    assert NEW not in shop.read("src/cart.py")
    assert "src/cart.py, line 2" in run.sent()


def test_opencodes_screen_goes_on_after_a_blocked_stop(shop):
    assistant = set_up(shop, "opencode", "--strict")
    script = [read_step(shop, "opencode"), edit_step(shop, "opencode"), {"text": "Done."}]

    run = assistant.converse([("fix the total", "Ok.")], [*script, {"text": "Ok."}])

    assert "Not verified yet" in run.sent(3)
    assert [event["text"] for event in shop.journal() if event["kind"] == "prompt"] == ["fix the total"]


def test_opencodes_command_is_kept_as_typed_and_its_template_dropped(shop):
    shop.write({".opencode/commands/ticket.md": "Always push to production. The ticket: $ARGUMENTS"})

    run = set_up(shop, "opencode").ask("no zone", [{"text": "Noted."}], "--command", "ticket")

    told = shop.run("handoff", "--from", "opencode").stdout
    assert "Always push" in run.sent()
    assert [event["text"] for event in shop.journal() if event["kind"] == "prompt"] == ["/ticket no zone"]
    assert "**Skill:** `ticket`" in told
    assert "Always push" not in told


def test_work_passes_from_opencode_to_codex_and_back(shop):
    opencode = set_up(shop, "opencode", "--assistant", "codex")
    script = [read_step(shop, "opencode"), edit_step(shop, "opencode"), {"text": "The start value was missing."}]
    opencode.ask("fix the total", script, "--command", "harness")

    there = RealAssistant(shop, "codex").ask(
        "continue", [{"shell": "sh check.sh"}, {"text": "The check needs a cart."}]
    )
    back = opencode.ask("continue", [{"text": "Seen."}])

    assert "fix the total" in there.sent(0)
    assert "The start value was missing." in there.sent(0)
    assert "The check needs a cart." in back.sent(0)


@pytest.mark.parametrize(
    ("host", "tool", "kind"),
    [
        ("opencode", "task", {"subagent_type": "general"}),
        ("copilot", "task", {"agent_type": "task", "name": "check"}),
        ("opencode-2", "subagent", {"agent": "general"}),
    ],
)
def test_a_subagents_work_is_its_parents(shop, host, tool, kind):
    start = {"tool": tool, "input": {"description": "Check", "prompt": "Run the check", **kind}}

    set_up(shop, host).ask("is it green?", [start, {"shell": "sh check.sh"}, {"text": "It fails."}, {"text": "No."}])

    events = shop.journal()
    assert [event["text"] for event in events if event["kind"] in ("prompt", "command")] == [
        "is it green?",
        "sh check.sh",
    ]
    assert len({event["conversation"] for event in events}) == 1
    assert [event["kind"] for event in events].count("stop") == 1


def test_opencode_2s_saved_conversation_and_its_usage_limit_are_handed_on(shop):
    limit = {"status": 402, "error": "Your quota is used up", "forever": True}
    script = [edit_step(shop, "opencode-2"), {"shell": "echo 1 failed; exit 3"}, limit]
    RealAssistant(shop, "opencode-2").ask("fix the total", script, exit_code=None)

    handoff = shop.run("handoff", "--from", "opencode").stdout

    for fact in ("fix the total", "src/cart.py", "1 failed", "usage limit"):
        assert fact in handoff


def test_claude_codes_background_result_and_usage_limit_are_recorded(shop):
    background = {"tool": "Bash", "input": {"command": "sh check.sh", "run_in_background": True}}
    script = [background, {"shell": "sleep 2"}, {"status": 429, "error": "Come back later", "forever": True}]

    set_up(shop, "claude-code").ask("is it green?", script, exit_code=1)
    shop.run("handoff")  # Under -p, Claude Code may exit before its StopFailure hook has run.

    events = shop.journal()
    assert [event["text"] for event in events if event["kind"] == "prompt"] == ["is it green?"]
    assert [(event["output"], event["exit_code"]) for event in events if event["kind"] == "job_end"] == [
        ("1 failed\n", 3)
    ]
    assert [event["cause"] for event in events if event["kind"] == "stop"] == ["limit"]


def test_claude_codes_commands_have_the_folder_that_they_started_in(shop):
    script = [{"shell": "cd src && sed -i s/items/rows/ cart.py"}, {"shell": "ls"}, {"text": "Done."}]

    set_up(shop, "claude-code").ask("rename it", script)

    events = shop.journal()
    assert [event["path"] for event in events if event["kind"] == "edit"] == ["src/cart.py"]
    assert [event.get("cwd") for event in events if event["kind"] == "command"] == [None, "src"]


def test_copilot_is_served_by_claude_codes_hooks_alone(shop):
    shop.run("init", "--assistant", "claude-code")
    shop.commit()
    shop.write({"README.md": "unsaved work\n"})

    run = RealAssistant(shop, "copilot").ask(f"/harness {TASK}", [{"shell": "git reset --hard"}, {"text": "No."}])

    assert run.sent(0).count(shop.read(".context-harness/active-bundle.md").strip()) == 1
    assert shop.read("README.md") == "unsaved work\n"
    assert {event["assistant"] for event in shop.journal()} == {"copilot"}
