import random

import pytest

from context_harness.assistants.tools import ToolCall, with_result
from context_harness.assistants.tools.actions import events_of
from context_harness.base.workspace import Workspace
from context_harness.events import Edit, Visit

PATCH = """*** Begin Patch
*** Update File: src/a.py
@@ def total
 line 1
-line 2
+two
@@
-line 9
+nine
*** Add File: src/new.py
+fresh
*** Delete File: src/b-1-c.py
*** End Patch"""


@pytest.fixture
def workspace(project):
    lines = "".join(f"line {number}\n" for number in range(1, 101))
    project.write({"src/a.py": lines, "src/b-1-c.py": lines, ".env": "PLAIN=value\n"})
    return Workspace(str(project.root))


def shell(workspace, command, output="", exit_code=0):
    return events_of(ToolCall("Bash", {"command": command}, output, exit_code, assistant="claude-code"), workspace)


def reads(events):
    return " ".join(f"{e.path.removeprefix('src/')}:{e.start}-{e.end}" for e in events if e.kind == "read")


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("cat src/a.py", "", "a.py:0-0"),
        ("cat -n 'src/a.py' 2>/dev/null", "", "a.py:0-0"),
        ("cat src/*.py", "", "a.py:0-0 b-1-c.py:0-0"),
        ("cd src && sed -n '10,20p;30p' a.py", "", "a.py:10-20 a.py:30-30"),
        ("(cd src; head a.py); tail -n 5 src/a.py", "", "a.py:1-10 a.py:96-100"),
        ("sed -n '90,$p' src/a.py", "", "a.py:90-100"),
        ("nl -ba src/a.py | sed -n 5,8p", "", "a.py:5-8"),
        ("head -50 src/a.py | tail -10", "", "a.py:41-50"),
        ("tail -n +98 < src/a.py", "", "a.py:98-100"),
        ("awk 'NR>=3 && NR<6' src/a.py", "", "a.py:3-5"),
        ("Get-Content src\\a.py | Select-Object -Skip 10 -First 5", "", "a.py:11-15"),
        ("grep -n -A1 'line 7' src/a.py", "7:line 7\n8-line 8\n--\n70:line 70", "a.py:7-8 a.py:70-70"),
        ("grep -n x src/a.py", "7:at 10:30: x\n8-a:1: y", "a.py:7-8"),
        ("rg -n -C1 x", "src/b-1-c.py-3-a\nsrc/b-1-c.py:4:x\nsrc/b-1-c.py-5-y:2:", "b-1-c.py:3-5"),
        ("cd src; rg -n --heading x | head", "a.py\n4:x\n\nb-1-c.py\n9:x", "a.py:4-4 b-1-c.py:9-9"),
        ("grep -A2 'line 41' src/a.py", "line 41\nline 42\nline 43", "a.py:41-43"),
        ("sed -n '/line 5$/,/line 6/p' src/a.py", "line 5\nline 6", "a.py:5-6"),
        ("cat src/a.py | wc -l", "100", ""),
        ("cat src/a.py > /tmp/copy", "", ""),
        ("grep -c line src/a.py", "100", ""),
        ("echo 'cat src/a.py'", "", ""),
        ("python - <<EOF\ncat src/a.py\nEOF", "", ""),
        ("cd $SOMEWHERE && cat src/a.py", "", ""),
        ("cat ../outside.py src/missing.py", "", ""),
    ],
)
def test_a_read_by_shell_has_the_lines_that_were_shown(workspace, command, output, expected):
    assert reads(shell(workspace, command, output)) == expected


@pytest.mark.parametrize(
    ("command", "exit_code", "expected"),
    [
        ("sed -i 's/a/b/' src/a.py && pytest", 1, ["src/a.py", "command"]),
        ("pytest; perl -pi -e 's/a/b/' src/a.py", 0, ["command", "src/a.py"]),
        ("cat > src/new.py <<'EOF'\nx > y\nEOF\npython src/new.py", 1, ["src/new.py", "command"]),
        ("echo x | tee -a src/a.py", 0, ["src/a.py", "command"]),
        ("echo x | Add-Content src/a.py; Set-Content -Path src/b.py x", 0, ["src/a.py", "src/b.py", "command"]),
        ("sed -i 's/a/b' src/a.py", 1, ["command"]),
        ("make && sed -i 's/a/b/' src/a.py && ls", 2, ["command"]),
        ("pytest > out.txt; pytest | tee out.txt; echo done >&2", 0, ["command"]),
        ("echo 'a > b' > /dev/null", 0, ["command"]),
    ],
)
def test_only_a_plain_edit_by_shell_counts_and_in_its_place(workspace, command, exit_code, expected):
    assert [getattr(event, "path", event.kind) for event in shell(workspace, command, "", exit_code)] == expected


def test_a_secret_file_is_kept_out_of_commands(workspace):
    assert shell(workspace, "cat .env", "PLAIN=value")[-1].output == ""
    assert "value" not in shell(workspace, "echo PLAIN=value >> .env")[-1].text


@pytest.mark.parametrize(
    "command", ["cat .env*", "head .e*", "git show HEAD:.env", "grep -rh X --include=*.env .", "ls; cut -c1- <.env"]
)
def test_a_secret_file_is_known_by_a_wildcard_or_a_revision(workspace, command):
    assert shell(workspace, command, "PLAIN=value")[-1].output == ""


@pytest.mark.parametrize("command", ["uv run --env-file .env pytest | tail", "source .env && pytest | tail"])
def test_a_check_that_only_loads_a_secret_file_keeps_its_output(workspace, command):
    assert shell(workspace, command, "1 passed")[-1].output == "1 passed"


def test_a_patch_gives_one_edit_for_each_hunk(workspace):
    events = events_of(ToolCall("apply_patch", {"command": PATCH}, assistant="codex"), workspace)

    assert [event.replace(assistant="") for event in events] == [
        Edit(path="src/a.py", old="line 1\nline 2", new="line 1\ntwo"),
        Edit(path="src/a.py", old="line 9", new="nine"),
        Edit(path="src/new.py", new="fresh\n", whole=True),
        Edit(path="src/b-1-c.py", deleted=True),
    ]


def test_a_multi_edit_gives_each_of_its_edits(workspace):
    edits = [{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": "", "replace_all": True}]

    events = events_of(ToolCall("MultiEdit", {"file_path": "src/a.py", "edits": edits}), workspace)

    assert [(event.old, event.new, event.all) for event in events] == [("a", "b", False), ("c", "", True)]


@pytest.mark.parametrize(
    ("assistant", "name", "arguments", "response", "expected"),
    [
        ("claude-code", "Read", {"file_path": "src/a.py", "offset": 99, "limit": 50}, "  99→x\n 100→y", "a.py:99-100"),
        ("claude-code", "Grep", {"path": "src/a.py"}, {"content": "4-a\n5:b"}, "a.py:4-5"),
        ("gemini", "read_file", {"file_path": "src/a.py"}, "Status: Showing lines 1-60 of 100", "a.py:1-60"),
        ("copilot", "view", {"path": "src/a.py", "view_range": [90, -1]}, "", "a.py:90-100"),
        ("cursor", "Read", {"path": "src/a.py", "offset": 5, "limit": 2}, "", "a.py:5-6"),
        ("kiro", "fs_read", {"operations": [{"mode": "Line", "path": "src/a.py", "end_line": 9}]}, "", "a.py:1-9"),
    ],
)
def test_a_read_tool_has_its_true_lines(workspace, assistant, name, arguments, response, expected):
    call = with_result(ToolCall(name, arguments, assistant=assistant), response)

    assert reads(events_of(call, workspace)) == expected


@pytest.mark.parametrize(
    ("assistant", "name", "arguments", "response", "failed"),
    [
        ("claude-code", "Read", {"file_path": "src/a.py"}, "File does not exist.", True),
        ("claude-code", "Bash", {"command": "pytest"}, "The user doesn't want to proceed with this tool use.", True),
        ("codex", "apply_patch", PATCH, "apply_patch verification failed: no such lines", False),
        ("gemini", "replace", {"file_path": "src/a.py", "old_string": "a"}, {"error": {"message": "none"}}, False),
        ("copilot", "edit", {"path": "src/a.py", "old_str": "a"}, {"resultType": "failure"}, False),
        ("cursor", "run_terminal_cmd", {"command": "pytest"}, '{"rejected": true}', False),
        ("kiro", "fs_write", {"path": "src/a.py", "text": ""}, {"success": False, "result": ["denied"]}, False),
    ],
)
def test_what_failed_or_was_refused_is_not_done(workspace, assistant, name, arguments, response, failed):
    assert events_of(with_result(ToolCall(name, arguments, assistant=assistant), response, failed), workspace) == []


def test_any_command_line_gives_exactly_one_command(workspace):
    pieces = [
        *"'\"`\\()|&;<>$#*\n\0 ",
        "<<E",
        "\nE\n",
        " cat ",
        " sed -n ",
        " sed -i ",
        " tail -n ",
        " cd ",
        " grep -n ",
    ]
    pieces += [" src/a.py ", "0", "9,2p", "+3", " tee ", " apply_patch ", " git grep ", "\ud800", " awk 'NR>0,NR<0'"]
    rng = random.Random(1)
    for _ in range(3000):
        command, output = ("x" * end + "".join(rng.choices(pieces, k=rng.randrange(12))) for end in (0, 1))
        events = shell(workspace, command + ";x", output, rng.choice([0, 1, None]))

        assert [event.kind for event in events].count("command") == 1
        assert all(0 <= event.start <= event.end for event in events if isinstance(event, Visit))
