"""Triage in Kiro, fix in Cursor, review in Claude Code, each in its own payloads and transcripts."""

import json

from support.demo import DEMO_TASK, stage_demo
from support.work import Chat

DIAGNOSIS = "The crash is because the API now wraps the list in items, so users is an object and has no map."


def triage_in_kiro(project):
    session = {"session_id": "sess_7c2e9a14"}
    project.hook("kiro", session | {"hook_event_name": "UserPromptSubmit", "prompt": f"/harness {DEMO_TASK}"})
    folder = project.home / ".kiro/sessions/shop/sess_7c2e9a14"
    folder.mkdir(parents=True)
    (folder / "session.json").write_text(json.dumps({"id": "sess_7c2e9a14", "workspacePaths": [str(project.root)]}))
    payloads = [
        {"type": "user", "content": f"/harness {DEMO_TASK}"},
        {"type": "assistant", "operationType": "Say", "content": DIAGNOSIS},
        {"type": "turn_end", "stopReason": "end_turn"},
    ]
    rows = (json.dumps({"id": f"m{number}", "payload": payload}) + "\n" for number, payload in enumerate(payloads))
    (folder / "messages.jsonl").write_text("".join(rows))
    project.hook("kiro", session | {"hook_event_name": "Stop"})


def fix_in_cursor(project):
    def send(event, **fields):
        common = {"conversation_id": "3f6b1c52", "generation_id": "a1d04e9b", "cursor_version": "3.20.17"}
        common |= {"workspace_roots": [str(project.root)], "hook_event_name": event}
        return project.hook("cursor", common | fields).stdout

    given = send("beforeSubmitPrompt", prompt="continue", attachments=[])
    path, old, new = "demo-app/UserList.tsx", "setUsers(data)", "setUsers(data.items)"
    project.write({path: project.read(path).replace(old, new)})
    send("afterFileEdit", file_path=str(project.root / path), edits=[{"old_string": old, "new_string": new}])
    send("afterAgentResponse", text="UserList now stores data.items, so the crash is fixed.")
    send("stop", status="completed", loop_count=0)
    return json.loads(given)["additional_context"]


def test_the_last_assistant_has_the_diagnosis_and_the_edit(project):
    stage_demo(project)
    project.configure()
    triage_in_kiro(project)
    given_to_cursor = fix_in_cursor(project)

    reply = Chat(project, "9d1f").prompt("/harness review the fix")

    bundle = json.loads(reply)["hookSpecificOutput"]["additionalContext"]
    view = json.loads(project.read(".context-harness/session.json"))
    assert DIAGNOSIS in given_to_cursor
    assert DIAGNOSIS in bundle
    assert "setUsers(data.items)" in bundle
    assert "demo-app/UserList.tsx (uncommitted)" in bundle
    assert view["assistantsUsed"] == ["kiro", "cursor", "claude-code"]
    assert DIAGNOSIS in view["handoffMessage"]
