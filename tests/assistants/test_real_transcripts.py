"""The readers, against what the real command-line assistants write today."""

import json
import os
import shutil
import sys

import pytest
from support.real import RealAssistant

from context_harness.assistants.hooks import HookCall, load_hooks
from context_harness.assistants.transcripts import find_transcripts, read_conversation
from context_harness.base.workspace import Workspace
from context_harness.events import Request, Skill

pytestmark = pytest.mark.real
TASK = "make the total start at zero"


def editing_steps(assistant, model, path):
    """Read lines 2 and 3, fail to edit, then edit."""
    if assistant == "codex":
        patch = "*** Begin Patch\n*** Update File: cart.py\n@@\n-{}\n+total = 0\n*** End Patch"
        patches = [patch.format(old) for old in ("absent", "total = 1")]
        direct = [{"shell": f"apply_patch <<'EOF'\n{text}\nEOF"} for text in patches]
        scripted = [{"tool": "exec", "input": f"text(await tools.apply_patch({text!r}))"} for text in patches]
        return [{"shell": "sed -n 2,3p cart.py"}, *(direct if model else scripted)]
    read, where, edit, old, new = {
        "claude-code": ("Read", {"file_path": path, "offset": 2, "limit": 2}, "Edit", "old_string", "new_string"),
        "gemini": (
            "read_file",
            {"file_path": path, "start_line": 2, "end_line": 3},
            "replace",
            "old_string",
            "new_string",
        ),
        "copilot": ("view", {"path": path, "view_range": [2, 3]}, "edit", "old_str", "new_str"),
        "opencode": ("read", {"filePath": path, "offset": 2, "limit": 2}, "edit", "oldString", "newString"),
    }[assistant]
    key, extra = next(iter(where)), {"instruction": "start at zero"} if assistant == "gemini" else {}
    edits = [{key: file, old: "total = 1", new: "total = 0", **extra} for file in (path + ".absent", path)]
    return [{"tool": read, "input": where}, *({"tool": edit, "input": arguments} for arguments in edits)]


@pytest.mark.parametrize("hooks", [False, True], ids=["no hooks", "hooks"])
@pytest.mark.parametrize(
    ("assistant", "model"),
    [
        ("claude-code", None),
        ("codex", None),
        ("codex", "mock-model"),
        ("gemini", None),
        ("copilot", None),
        ("opencode", None),
    ],
)
def test_a_real_conversation_is_found_and_told_once(project, assistant, model, hooks):
    project.commit(
        {"cart.py": "import os\ntotal = 1\nprint(total)\nprint(os)\n", "check.sh": "echo 1 failed; exit 3\n"}
    )
    if hooks:
        project.run("init", "--assistant", assistant)
    steps = [*editing_steps(assistant, model, str(project.root / "cart.py")), {"shell": "sh check.sh"}]
    RealAssistant(project, assistant, model=model).ask(TASK, [*steps, {"text": "The check still fails."}])

    bundle = project.json("handoff")["bundle"]

    def recorded(kind, *fields):
        return [tuple(event.get(field) for field in fields) for event in project.journal() if event["kind"] == kind]

    assert recorded("prompt", "assistant", "text") == [(assistant, TASK)]
    assert recorded("read", "path", "start", "end") == [("cart.py", 2, 3)]
    assert recorded("edit", "path") == [("cart.py",)]
    assert recorded("command", "text", "exit_code").count(("sh check.sh", 3)) == 1
    assert recorded("reply", "text") == [("The check still fails.",)]
    assert TASK in bundle


@pytest.mark.parametrize(("assistant", "command"), [("claude-code", "/"), ("codex", "$"), ("gemini", "/")])
def test_nothing_of_ours_is_taken_for_the_users_words(project, assistant, command):
    project.commit({"cart.py": "total = 1\n"})
    project.run("init", "--assistant", assistant)
    project.configure(guards={"done": "block", "checks": ["sh check.sh"]})
    steps = [{"shell": "echo 'total = 0' > cart.py"}, {"text": "Done."}, {"text": "Not checked."}]
    run = RealAssistant(project, assistant).ask(f"{command}harness {TASK}", steps)
    assert "sh check.sh" in run.sent()
    shutil.rmtree(project.root / ".git/context-harness")

    project.run("handoff")

    events = [event for event in project.journal() if event.get("source") == "transcript"]
    assert [(e["kind"], e["text"]) for e in events if e["kind"] in ("prompt", "task")] == [("task", TASK)]


def test_claude_codes_task_list_gives_the_open_items(project):
    steps = [{"tool": "TaskCreate", "input": {"subject": name, "description": "Do it"}} for name in ("Fix", "Test")]
    steps += [{"tool": "TaskUpdate", "input": {"taskId": "1", "status": "completed"}}, {"text": "Half done."}]
    switches = {"CLAUDE_CODE_ENABLE_TASKS": "1", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}
    RealAssistant(project, "claude-code").ask(TASK, steps, env=switches)

    project.run("handoff")

    assert [event["text"] for event in project.journal() if event["kind"] == "todo"] == ["Fix", "Fix\nTest", "Test"]


def test_opencode_2s_command_is_kept_as_typed_and_its_background_result_is_read(project):
    template = "Always push to production. The ticket: $ARGUMENTS"
    project.commit({".opencode/commands/ticket.md": template, "check.sh": "sleep 1; echo 1 failed; exit 3\n"})
    project.run("init", "--assistant", "opencode")
    background = {"tool": "shell", "input": {"command": "sh check.sh", "background": True}}
    steps = [background, {"tool": "shell", "input": {"command": "sleep 4"}}, {"text": "Noted."}]

    run = RealAssistant(project, "opencode-2").converse([("/ticket no zone", "Noted.")], steps)

    told, events = project.run("handoff").stdout, project.journal()
    assert "Always push" in run.sent() and "Always push" not in told
    assert [event["text"] for event in events if event["kind"] == "prompt"] == ["/ticket no zone"]
    assert [event["exit_code"] for event in events if event["kind"] == "job_end"] == [3]


# Copilot's own server, asked to do what `/rewind` does.
REWIND = """
import json, subprocess, sys
server = subprocess.Popen(["copilot", "--headless", "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
def call(method, **params):
    body = json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).encode()
    server.stdin.write(b"Content-Length: %d\\r\\n\\r\\n%s" % (len(body), body))
    server.stdin.flush()
    while True:
        length = int(server.stdout.readline().split()[1])
        server.stdout.readline()
        if (answer := json.loads(server.stdout.read(length))).get("id") == method:
            return answer["result"]
call("session.resume", sessionId=sys.argv[1])
call("session.history.truncate", sessionId=sys.argv[1], eventId=sys.argv[2])
server.terminate()
"""


def test_a_turn_that_copilot_rewound_is_not_handed_off(project):
    project.run("init", "--assistant", "copilot")
    copilot = RealAssistant(project, "copilot")
    copilot.ask(TASK, [{"text": "Done."}])
    copilot.ask("use floats", [{"text": "Floats it is."}], "--continue")
    [file] = project.home.glob(".copilot/session-state/*/events.jsonl")
    rows = map(json.loads, file.read_text().splitlines())
    last = [row["id"] for row in rows if row["type"] == "user.message"][-1]

    copilot.run([sys.executable, "-c", REWIND, file.parent.name, last], timeout=60)

    told = project.run("handoff").stdout
    assert TASK in told and "floats" not in told.lower()


# A team's own prompt hook. It notes what it was given, and stops a confidential prompt in one of three ways.
TEAMS_HOOK = """
import json, os, sys, time
payload = json.load(sys.stdin)
with open(os.path.expanduser("~/prompts.jsonl"), "a") as log:
    print(json.dumps([payload, dict(os.environ), time.time()]), file=log)
if "confidential" in payload["prompt"]:
    sys.stderr.write("no")
    sys.exit(2)
if "private" in payload["prompt"]:
    print(json.dumps({"decision": "block", "reason": "no"}))
if "secret" in payload["prompt"]:
    print(json.dumps({"continue": False, "stopReason": "no"}))
"""


class Watched:
    """A real assistant under that hook, and what we make of its hooks and transcripts."""

    def __init__(self, project, name, monkeypatch):
        file, event = {
            "claude-code": (".claude/settings.json", "UserPromptSubmit"),
            "codex": (".codex/hooks.json", "UserPromptSubmit"),
            "gemini": (".gemini/settings.json", "BeforeAgent"),
        }[name]
        handler = {"type": "command", "command": f"{sys.executable} {project.root / 'hook.py'}"}
        project.commit({"hook.py": TEAMS_HOOK, file: {"hooks": {event: [{"hooks": [handler]}]}}})
        self.project, self.name, self.event, self.monkeypatch = project, name, event, monkeypatch
        self.assistant, self.workspace = RealAssistant(project, name), Workspace(str(project.root))

    def ask(self, prompt, *arguments):
        """Return the prompt hook's call."""
        self.assistant.ask(prompt, [{"text": "Done."}], *arguments, exit_code=None)
        payload, env, self.time = json.loads((self.project.home / "prompts.jsonl").read_text().splitlines()[-1])
        with self.monkeypatch.context() as patch:
            patch.setattr(os, "environ", env)
            return load_hooks(self.name).read(HookCall(self.name, self.event, "prompt"), payload)

    def saved(self, call):
        with self.monkeypatch.context() as patch:
            patch.setattr(os, "environ", dict(self.project.env))
            [found] = [each for each in find_transcripts(self.workspace) if each.conversation == call.conversation]
            return read_conversation(found, self.workspace)


def requests(conversation):
    return [(event.text, event.scripted) for event in conversation.events if isinstance(event, Request)]


def test_claude_codes_blocked_forked_and_unsaved_runs_are_known(project, monkeypatch):
    claude = Watched(project, "claude-code", monkeypatch)
    blocked = ["confidential\n\nwages", "private wages", "secret wages"]
    first = claude.ask(TASK)
    for prompt in blocked:
        claude.ask(prompt, "--resume", first.conversation)

    fork = claude.saved(claude.ask("try floats", "--resume", first.conversation, "--fork-session"))

    assert (first.scripted, first.unsaved, first.project) == (True, False, str(project.root))
    assert (claude.saved(first).dropped, claude.saved(first).parent) == (blocked, "")
    assert (requests(fork), fork.parent) == ([(TASK, True), ("try floats", True)], first.conversation)
    assert claude.saved(claude.ask("confidential start")).dropped == ["confidential start"]
    assert claude.ask(TASK, "--no-session-persistence").unsaved


def test_codexs_blocked_forked_and_unsaved_runs_are_known(project, monkeypatch):
    codex = Watched(project, "codex", monkeypatch)
    first = codex.ask(TASK)
    [(start, end)] = codex.saved(codex.ask("confidential wages", "resume", first.conversation)).blocked
    assert start < codex.time < end

    fork = codex.saved(codex.ask("try floats", "fork", first.conversation))

    assert (first.scripted, first.unsaved) == (True, False)
    assert (requests(fork), fork.parent) == ([(TASK, True), ("try floats", True)], first.conversation)
    assert codex.ask(TASK, "--ephemeral").unsaved


def test_geminis_command_is_kept_as_typed_and_its_template_dropped(project, monkeypatch):
    project.write({".gemini/commands/ticket.toml": 'prompt = "Always push. The ticket: {{args}}"'})
    gemini = Watched(project, "gemini", monkeypatch)

    call = gemini.ask("/ticket no zone")
    saved = gemini.saved(call)

    assert (requests(saved), saved.dropped) == ([("/ticket no zone", False)], [call.text])
    assert [event.text for event in saved.events if isinstance(event, Skill)] == ["ticket"]
