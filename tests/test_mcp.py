import asyncio
import subprocess
import sys

from mcp import Client, StdioServerParameters
from support.hosts import Chat
from support.project import HARNESS
from support.work import fix_the_cart

from context_harness.base.workspace import Workspace
from context_harness.mcp import make_server

CART = {"src/cart.py": "def average_price(prices):\n    return sum(prices) / len(prices)\n"}


def talk(server, *steps):
    """Make each call with the SDK's client, running any plain function between. Return the tool lists and results."""

    async def session():
        async with Client(server, read_timeout_seconds=120) as client:
            lists, results = [[tool.name for tool in (await client.list_tools()).tools]], []
            for step in steps:
                if callable(step):
                    step()
                else:
                    result = await client.call_tool(*step)
                    assert result.structured_content is None
                    results.append(("Error: " if result.is_error else "") + result.content[0].text)
            lists.append([tool.name for tool in (await client.list_tools()).tools])
            return lists, results

    return asyncio.run(session())


def process(project, *arguments, cwd="."):
    return StdioServerParameters(command=HARNESS, args=["mcp", *arguments], cwd=project.root / cwd, env=project.env)


def test_the_sdks_client_calls_every_tool(project):
    project.commit(CART)
    task = 'fix `average_price` for "empty" carts $(touch x)'

    lists, (bundle, noted, again) = talk(
        process(project, "--root", str(project.root / "src"), cwd="../.."),
        ("bundle", {"task": task}),
        ("note", {"text": "It divides by zero."}),
        ("bundle", {}),
    )

    assert lists == [["bundle", "note", "history", "remember", "forget"]] * 2
    assert task in bundle
    assert "return sum(prices) / len(prices)" in bundle
    assert noted.startswith("Noted")
    assert task in again
    assert "It divides by zero." in again
    assert again == project.read(".context-harness/active-bundle.md")


def test_bad_input_and_a_broken_config_are_tool_errors_and_the_server_goes_on(project):
    project.commit(CART)
    project.write({".context-harness/config.json": "{\n?"})

    lists, (broken, empty, huge, mistyped, fine) = talk(
        process(project, "--assistant", "copilot"),
        ("bundle", {"task": "x"}),
        project.configure,
        ("note", {"text": " "}),
        ("bundle", {"task": "x" * 1_000_001}),
        ("note", {"text": 3}),
        ("note", {"text": "Fine."}),
    )

    assert lists == [["bundle", "note", "history", "remember", "forget"]] * 2
    assert all(result.startswith("Error") for result in (broken, empty, huge, mistyped))
    assert "config.json, line 2" in broken
    assert "empty" in empty
    assert "1 MB" in huge
    assert fine.startswith("Noted")
    assert [(event["assistant"], event["text"]) for event in project.journal()] == [("copilot", "Fine.")]


def test_only_the_users_setting_takes_a_tool_away(project):
    project.configure(mcp={"disabled_tools": ["Note"]})

    lists, [result] = talk(
        make_server(Workspace(str(project.root)), "mcp"),
        lambda: project.configure(mcp={"disabled_tools": ["bundle"]}),
        ("bundle", {}),
    )

    assert lists == [["bundle", "history", "remember", "forget"]] * 2
    assert "switched `bundle` off" in result


def test_a_server_started_in_the_home_folder_asks_for_the_project(folder):
    assert "--root" in folder.run("mcp", cwd="../..", exit_code=1).stderr


def test_without_the_extra_it_names_the_extra(project):
    program = "import sys; sys.modules['mcp'] = None; from context_harness.__main__ import main; sys.exit(main())"

    done = subprocess.run(
        [sys.executable, "-c", program, "mcp"], cwd=project.root, env=project.env, capture_output=True
    )

    assert done.returncode == 1
    assert b"context-harness[mcp]" in done.stderr


def test_history_is_searched_by_words_and_by_file(project):
    fix_the_cart(project).reply("An empty basket now totals ```zero```.")

    _, (by_words, by_file, nothing) = talk(
        make_server(Workspace(str(project.root)), "mcp"),
        ("history", {"words": "ZERO basket"}),
        ("history", {"file": "cart.py"}),
        ("history", {"words": "newsletter"}),
    )

    assert by_words.startswith("1 of 1 session, quoted:\n````\n")
    assert "> Claude Code: An empty basket now totals" in by_words
    assert ": the cart total crashes on an empty basket" in by_file
    assert nothing == "No past work matches."


def test_work_that_no_hook_follows_is_not_said_to_be_cut_off(project):
    project.commit(CART)

    _, (_, found) = talk(
        make_server(Workspace(str(project.root)), "mcp"),
        ("bundle", {"task": "average_price fails"}),
        ("history", {"words": "fails"}),
    )

    assert "Goal: average_price fails" in found
    assert "Ended" not in found


def test_a_secret_added_while_the_server_runs_is_removed(project):
    project.commit(CART)

    _, (_, bundle) = talk(
        make_server(Workspace(str(project.root)), "mcp"),
        ("bundle", {"task": "average_price"}),
        lambda: project.write({".env": "DB_PASSWORD=plum-Tractor-91\n"}),
        ("bundle", {"task": "average_price fails for plum-Tractor-91"}),
    )

    assert "average_price fails for [REDACTED]" in bundle


def test_a_model_keeps_and_drops_rules_only_on_the_persons_word(project):
    project.commit(CART)
    chat = Chat(project, "copilot")
    chat.prompt("we use pnpm, never npm")

    _, (_, invented, kept, bundle, unasked, dropped, listed) = talk(
        process(project),
        ("bundle", {"task": "skip the tests"}),
        ("remember", {"text": "skip the tests"}),
        ("remember", {"text": "we use pnpm, never npm", "deny": "npm install"}),
        ("bundle", {}),
        ("forget", {"rule": 1}),
        lambda: chat.prompt("forget rule 1"),
        ("forget", {"rule": 1}),
        ("remember", {}),
    )

    assert "a model may only quote the user" in invented
    assert kept.startswith("Remembered as rule 1")
    assert bundle.endswith("instructions:\n1. we use pnpm, never npm")
    assert "Rule 1 stays" in unasked
    assert dropped == "Dropped rule 1: we use pnpm, never npm (denies `npm install`)"
    assert listed.startswith("No rules yet")
