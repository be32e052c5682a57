"""The files of integrations/hooks/."""

import json
import os
import re
import shlex
import sys

import pytest
from support.installed import hooks, line_of, path_with_git_only, run_line
from support.project import CHECKOUT, HARNESS

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
FOLDER = CHECKOUT / "integrations/hooks"
KIRO = shlex.join(["sh", str(FOLDER / "kiro-orchestrate.sh")])
CURSOR = shlex.join([sys.executable, str(FOLDER / "cursor-refresh.py")])
CODE = "return sum(prices) / len(prices)"
PROMPT = "/harness fix average_price"


@pytest.fixture
def shop(project):
    project.commit({"cart.py": f"def average_price(prices):\n    {CODE}\n"})
    return project


def payload(project, event, **fields):
    return json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(project.root), **fields}).encode()


def test_the_kiro_script_prints_the_bundle(shop):
    done = run_line(shop, KIRO, payload(shop, "UserPromptSubmit", prompt=PROMPT))

    assert CODE in done.stdout.decode()


def test_the_kiro_script_serves_0x_whose_input_never_ends_and_whose_path_is_short(shop):
    (shop.home / ".local/bin").mkdir(parents=True)
    (shop.home / ".local/bin/harness-cli").symlink_to(HARNESS)
    silent, held = os.pipe()

    done = run_line(
        shop, f"{KIRO} --event promptSubmit", silent, {"USER_PROMPT": PROMPT, "PATH": path_with_git_only(shop)}
    )

    os.close(held), os.close(silent)
    assert CODE in done.stdout.decode()


def test_the_kiro_script_passes_a_refusal_on(shop):
    shop.write({"cart.py": "unsaved work\n"})
    call = {"tool_name": "execute_bash", "tool_input": {"command": "git reset --hard"}}

    done = run_line(shop, KIRO, payload(shop, "PreToolUse", **call))

    assert done.returncode == 2
    assert b"git stash" in done.stderr


def test_the_cursor_script_refreshes_and_delivers_the_bundle(shop):
    shop.configure()
    fields = {"cursor_version": "3.20.17", "workspace_roots": [str(shop.root)], "conversation_id": "c"}

    done = run_line(shop, CURSOR, payload(shop, "beforeSubmitPrompt", prompt=PROMPT, **fields))

    assert CODE in json.loads(done.stdout)["additional_context"]
    assert CODE in shop.read(".context-harness/active-bundle.md")


@pytest.mark.parametrize(("line", "answer"), [(KIRO, b""), (CURSOR, b"{}\n")], ids=["kiro", "cursor"])
def test_without_the_program_the_scripts_block_nothing(shop, line, answer):
    done = run_line(shop, line, b"{}", {"PATH": path_with_git_only(shop)})

    assert (done.returncode, done.stdout, done.stderr) == (0, answer, b"")


def test_the_claude_code_page_shows_the_hook_that_init_installs_and_it_works(shop):
    settings, command = re.findall(r"```\w+\n(.*?)```", (FOLDER / "claude-code.md").read_text(), re.DOTALL)
    by_hand = json.loads(settings)["hooks"]
    shop.run("init", "--minimal", "--assistant", "claude-code")
    assert by_hand == hooks(shop, ".claude/settings.json")

    expanded = command.split("---")[2].replace("$ARGUMENTS", "fix average_price")
    for prompt in (PROMPT, expanded):
        done = run_line(shop, line_of(by_hand), payload(shop, "UserPromptSubmit", prompt=prompt))
        assert CODE in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
