"""From `init` to `uninstall`, through the installed lines in the system's own shell. CI runs it under Wine too."""

import json
from concurrent.futures import ThreadPoolExecutor

from support.installed import hooks, line_of, problems, put_on_login_path, run_line, snapshot
from support.project import Project


def test_set_up_work_switch_and_uninstall(tmp_path):
    project = Project(tmp_path, "Mi Tienda ñ")
    project.git("init", "-q", "-b", "main")
    project.commit({"cart.py": "def total(prices):\r\n    return sum(prices)\r\n", ".claude/settings.json": "{\r\n}"})
    put_on_login_path(project)
    before = snapshot(project, project.home)
    project.run("init", "--assistant", "claude-code")
    project.run("init", "--user", "--assistant", "claude-code", "--assistant", "codex")
    claude, codex = ".claude/settings.json", project.home / ".codex/hooks.json"

    def fire(file, event, **payload):
        payload |= {"hook_event_name": event, "session_id": "a" if file == claude else "b", "cwd": str(project.root)}
        return run_line(project, line_of(hooks(project, file)[event]), json.dumps(payload).encode()).stdout.decode()

    assert "sum(prices)" in fire(claude, "UserPromptSubmit", prompt="/harness round the total to cents")
    assert '"deny"' in fire(claude, "PreToolUse", tool_name="Bash", tool_input={"command": "rm -rf .git"})
    fire(claude, "Stop", last_assistant_message="The total needs Decimal.")
    assert "The total needs Decimal." in fire(codex, "UserPromptSubmit", prompt="continue")

    notes = {f"note {number}" for number in range(20)}
    with ThreadPoolExecutor(len(notes)) as writers:
        list(writers.map(lambda note: project.run("note", note), notes))
    assert sorted(event["text"] for event in project.journal() if event["kind"] == "note") == sorted(notes)
    assert problems(project) == []

    project.run("uninstall", "--purge")
    project.run("uninstall", "--user")
    assert snapshot(project, project.home) == before
