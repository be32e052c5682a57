"""Every command here is only text: the guard reads it, and nothing runs it."""

import os
import random
import sys
import time
from pathlib import Path

import pytest

from context_harness.guards.commands.interpreter.builtins import BUILTINS
from context_harness.guards.commands.interpreter.follow import BUILTIN_NAMES
from context_harness.guards.tool_calls import is_plainly_harmless


def cases(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("#")]


ACCIDENTS = cases("accidents.txt") + cases("more_accidents.txt")
TABLES = {"refused.txt": "deny", "asked.txt": "ask", "unchecked.txt": "unchecked", "passed.txt": None}
SYSTEM_FOLDER_GLOBS = {"rm -rf /et?", "rm -rf /u*/ "}


@pytest.mark.parametrize(("command", "action"), [(line, TABLES[name]) for name in TABLES for line in cases(name)])
def test_each_command_gets_exactly_the_verdict_of_its_table(unchanging, command, action):
    if command in SYSTEM_FOLDER_GLOBS and os.name != "posix":
        pytest.skip("a glob is matched on the disk, which has no /etc or /usr here")

    assert unchanging.action(command) == action


@pytest.mark.parametrize("line", ACCIDENTS)
def test_work_data_and_the_teams_rules(team, line):
    expected, _, command = line.partition(" ")

    assert (team.action(command) or "pass") == expected


@pytest.mark.parametrize("line", cases("web.txt") + cases("data.txt"))
def test_web_development(web, line):
    expected, _, command = line.partition(" ")

    assert (web.action(command) or "pass") == expected


def test_a_machine_that_loads_code_slowly_gives_the_same_verdict(team, monkeypatch):
    monkeypatch.delitem(sys.modules, "context_harness.guards.team", raising=False)
    monkeypatch.setattr(time, "process_time", lambda: len(sys.modules))  # Each import takes a second.

    assert team.action("find . -name '*.pyc' -delete") is None
    assert "context_harness.guards.team" in sys.modules


def test_a_long_command_is_left_to_the_interpreter_and_its_time_limit(unchanging):
    command = "echo a; " * 700

    assert is_plainly_harmless(command[:800])
    assert not is_plainly_harmless(command)
    assert unchanging.action(command) is None


def test_nothing_that_a_rule_concerns_skips_the_interpreter():
    concerned = cases("refused.txt") + cases("asked.txt")
    concerned += [line[4:] for line in ACCIDENTS + cases("web.txt") + cases("data.txt") if line.startswith("ask ")]
    hidden = [f"ls{separator}{command}" for command in concerned for separator in (";", " && ", "|", "\n", " 2>&1 & ")]

    assert [command for command in concerned + hidden if is_plainly_harmless(command)] == []
    assert not is_plainly_harmless("echo 'a & rd /s /q .git & echo '", "any")  # To cmd, these are no quotes.


@pytest.mark.parametrize(
    "command",
    [
        "cd src && grep -rn 'def main(' . 2>&1 | head -20",
        'git add -A && git commit -m "Round (half up); fix #4"',
        "sed -n '4,9p;20,30p' a.py",
        "npx tsc --noEmit && npm run lint && uv run pytest -q",
        'find . -name "*.tsx" | wc -l',
    ],
)
def test_everyday_commands_skip_the_interpreter(command):
    assert is_plainly_harmless(command)


def test_a_package_script_is_followed_if_its_name_hints_at_erasing(guarded):
    guarded.write({"package.json": '{"scripts": {"nuke": "docker compose down -v", "clean": "rm -rf dist"}}'})

    assert (guarded.action("yarn nuke"), guarded.action("npm run clean")) == ("ask", None)


def test_the_interpreter_knows_the_name_of_every_builtin():
    assert BUILTINS.keys() == BUILTIN_NAMES


def test_half_a_surrogate_pair_does_not_hide_a_catastrophe(unchanging):
    assert unchanging.action("cat > \ud800; rm -rf ~") == "deny"


def test_a_line_for_cmd_is_understood_where_powershell_is_expected(unchanging):
    assert unchanging.action("rd /S /Q .git", shell="powershell") == "deny"
    assert unchanging.action("rd /S /Q build", shell="powershell") is None


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("rd /s /q %USERPROFILE%", "deny"),
        ("cd /d .. && rd /s /q shop", "deny"),
        ('for d in *; do rm -rf "$d"; done', "deny"),
        ("Remove-Item -Recurse -Force .git", "deny"),
        ("rm -rf ~", "deny"),
        ("rm -r -fo $HOME", "deny"),
        ("git reset --hard", "ask"),
        ("cd /d build && rd /s /q .", None),
        ('out=build; rm -rf "$out"/*', None),
        ('$out = "build"; rm -r -fo "$out/*"', None),
        ("cd .\\build; rm -r *", None),
        ("npm test", None),
    ],
)
def test_where_the_shell_is_not_known_each_plausible_one_is_tried(unchanging, command, action):
    assert unchanging.action(command, shell="any") == action


OVERSIZED = {
    "statements": "echo a; " * 125_000,
    "deletions": "".join(f"rm -rf build/{number}\n" for number in range(50_000)),
    "substitutions": "echo " + "$(" * 1000 + "ls" + ")" * 1000,
    "quoted substitutions": "echo " + '"$(echo ' * 1000 + "a" + ')"' * 1000,
    "braces": "echo " + "{a,b}" * 40,
    "recursion": "x='eval $x'; eval $x",
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_a_catastrophe_beside_an_unreadable_part_is_caught(unchanging, kind):
    text = OVERSIZED[kind]

    assert unchanging.action(text) == "unchecked"
    assert unchanging.action(f"rm -rf ~\n{text}") == "deny"
    assert unchanging.action(f"{text}\nrm -rf ~") == "deny"


def test_skimming_still_tells_data_from_commands(unchanging):
    text = OVERSIZED["substitutions"] + "\necho 'a; rm -rf /'\ncat <<EOF\nrm -rf /\nEOF\ncd build && rm -rf *"

    assert unchanging.action(text) == "unchecked"


def test_a_catastrophe_at_the_bottom_of_a_deep_nest_is_caught(unchanging):
    assert unchanging.action("echo " + "$(" * 1000 + "rm -rf ~" + ")" * 1000) == "deny"


def mangled(rng, commands):
    text = rng.choice(commands)
    for _ in range(rng.randint(1, 3)):
        other, cut = rng.choice(commands), rng.randrange(len(text) + 1)
        start = rng.randrange(len(other))
        piece = rng.choice([other[start : start + 9], rng.choice("\0\n\\'\"`$(){}[]<>|&;*²é "), ""])
        text = text[:cut] + piece + text[cut + rng.randrange(4) :]
    return text


def test_mangled_commands_get_a_verdict(unchanging):
    rng, commands = random.Random(1), [line for name in TABLES for line in cases(name)]

    actions = {
        unchanging.action(mangled(rng, commands), shell=rng.choice(["bash", "bash", "powershell", "cmd"]))
        for _ in range(1000)
    }

    assert actions == {None, "unchecked", "ask", "deny"}


@pytest.mark.parametrize(
    ("rule", "denied", "allowed"),
    [
        ("docker-compose", "docker-compose up", "docker compose up"),
        ("python -m pytest", "python3 -m pytest -q", "pytest"),
        ("python -m pip install", "py -m pip install six", "pip install six"),
        ("pip2", "pip2.7 list", "pip3 list"),
        ("nodejs", "nodejs a.js", "node a.js"),
        ("py", "py a.py", "python a.py"),
        ("npm i", "npm i six", "npm install six"),
    ],
)
def test_a_rule_leaves_the_usual_name_alone(guarded, rule, denied, allowed):
    guarded.configure(guards={"deny": [rule]})

    assert (guarded.action(denied), guarded.action(allowed)) == ("deny", None)


def test_a_denied_command_is_known_under_its_other_names(guarded):
    guarded.configure(guards={"deny": ["pip install", "npm install", "docker compose up"]})
    launchers = ["pip", "pip3", ".venv/bin/pip3.12", "python -m pip", "python3.12 -I -u -m pip", "py -3 -mpip"]
    denied = [f"{launcher} install six" for launcher in launchers] + ["'' ; npm i six", "docker-compose up"]
    others = ["pip3 list", "uv pip install six", "python a.py -m pip install", "npm run i", "docker-compose ps"]

    assert [command for command in denied if guarded.action(command) != "deny"] == []
    assert [command for command in others if guarded.action(command)] == []
